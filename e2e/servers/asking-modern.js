// A modern-only server on the official 2.x SDK. asking.js says what it does.

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, inputRequired, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { capabilities, finish, listen, overHttp, questionsOf, record, tools } from "./asking.js";

/** One round. The state holds the answers so far. */
function run(request, { mcpReq }) {
  const state = mcpReq.requestState();
  if (!state) record("start", { method: request.method });
  const answers = state ? JSON.parse(state) : [];
  const answer = mcpReq.inputResponses?.[`q${answers.length}`];
  if (answer) {
    record("answer", { answer });
    answers.push(answer);
  }
  const params = questionsOf(request)[answers.length];
  if (!params) return finish(request, answers);
  return inputRequired({
    inputRequests: { [`q${answers.length}`]: { method: "elicitation/create", params } },
    requestState: JSON.stringify(answers),
  });
}

function build() {
  const server = new Server({ name: "asking-modern", version: "1.0.0" }, { capabilities });
  server.setRequestHandler("tools/list", () => ({ tools }));
  for (const method of ["tools/call", "prompts/get", "resources/read"]) server.setRequestHandler(method, run);
  return server;
}

if (overHttp) {
  const handler = createMcpHandler(build, { legacy: "reject" });
  listen(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const init = { method, headers, body, duplex: "half" };
    const reply = await handler.fetch(new Request(`http://${headers.host}${url}`, init));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    // A client cancels by closing the stream.
    await pipeline(reply.body ?? [], response).catch(() => response.destroy());
  });
} else {
  serveStdio(build, { legacy: "reject" });
}
