// A legacy-only server on the official 1.x SDK. asking.js says what it does.

import { randomUUID } from "node:crypto";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import {
  CallToolRequestSchema,
  GetPromptRequestSchema,
  ListToolsRequestSchema,
  ReadResourceRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { capabilities, finish, listen, overHttp, questionsOf, record, tools } from "./asking.js";

function build() {
  const server = new Server({ name: "asking-legacy", version: "1.0.0" }, { capabilities });

  async function run(request, { requestId, signal }) {
    record("start", { method: request.method });
    signal.addEventListener("abort", () => record("abort"));
    const answers = [];
    for (const question of questionsOf(request)) {
      const params = question.mode === "url" ? { elicitationId: randomUUID(), ...question } : question;
      const answer = await server.elicitInput(params, { relatedRequestId: requestId, signal });
      record("answer", { answer });
      answers.push(answer);
    }
    return finish(request, answers);
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  for (const schema of [CallToolRequestSchema, GetPromptRequestSchema, ReadResourceRequestSchema]) {
    server.setRequestHandler(schema, run);
  }
  return server;
}

const sessions = new Map();

async function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await build().connect(transport);
  return transport;
}

if (overHttp) {
  listen(async (request, response) => {
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newSession());
    await transport.handleRequest(request, response);
  });
} else {
  await build().connect(new StdioServerTransport());
}
