// Full-featured servers for the conformance suite, on 127.0.0.1.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import {
  createMcpHandler,
  fromJsonSchema,
  inputRequired,
  McpServer,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { listen } from "./http-mock.js";
import { serveFetch } from "./http-official.js";

/** The real `server-everything`. Its own HTTP mode would listen on every interface. */
export function everythingOverHttp(world) {
  const sessions = new Map();
  return listen(world, async ({ req, res, body, headers }) => {
    let transport = sessions.get(headers["mcp-session-id"]);
    if (!transport && headers["mcp-session-id"]) return res.writeHead(404).end();
    if (!transport) {
      const { server, cleanup } = createServer();
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => {
          sessions.delete(id);
          cleanup(id);
        },
      });
      world.defer(() => cleanup(transport.sessionId));
      await server.connect(transport);
    }
    await transport.handleRequest(req, res, body);
  });
}

const text = (text) => ({ type: "text", text });
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "inside" } });
const done = (...content) => ({ content: content.length ? content : [text("done")] });
const said = (...parts) => ({ messages: parts.map((content) => ({ role: "user", content })) });
const object = (properties) => fromJsonSchema({ type: "object", properties });
const STRING = { type: "string" };

async function thrice(step) {
  for (const n of [0, 1, 2]) await step(n).then(() => sleep(20));
  return done();
}

function addTools(server, notify) {
  const logging = ({ mcpReq }) => thrice((n) => mcpReq.log("info", `step ${n}`));
  const needs = (request) => (context) =>
    context.mcpReq.inputResponses ? done() : inputRequired({ inputRequests: { request } });
  const changing = (list) => () => {
    notify()[list]();
    return done();
  };
  const tools = {
    test_simple_text: () => done(),
    test_image_content: () => done(IMAGE),
    test_audio_content: () => done({ type: "audio", mimeType: "audio/wav", data: "AAAA" }),
    test_embedded_resource: () => done(embedded("test://embedded")),
    test_multiple_content_types: () => done(text("all three"), IMAGE, embedded("test://mixed")),
    test_error_handling: () => ({ ...done(text("it failed")), isError: true }),
    test_tool_with_logging: logging,
    test_logging_tool: logging,
    test_tool_with_progress: ({ mcpReq }) =>
      thrice((n) => {
        const params = { progressToken: mcpReq._meta?.progressToken ?? 0, progress: n * 50, total: 100 };
        return mcpReq.notify({ method: "notifications/progress", params });
      }),
    test_missing_capability: needs({
      method: "sampling/createMessage",
      params: { messages: [], maxTokens: 1 },
    }),
    test_streaming_elicitation: needs({
      method: "elicitation/create",
      params: { message: "Name?", requestedSchema: { type: "object", properties: { name: STRING } } },
    }),
    test_trigger_tool_change: changing("toolsChanged"),
    test_trigger_prompt_change: changing("promptsChanged"),
  };
  for (const [name, run] of Object.entries(tools)) server.registerTool(name, { description: name }, run);
  const inputSchema = object({ region: { ...STRING, "x-mcp-header": "Region" } });
  server.registerTool("mirrored", { description: "Wants a header.", inputSchema }, () => done());
}

function addPromptsAndResources(server) {
  const prompt = (name, properties, get) =>
    server.registerPrompt(
      name,
      { description: name, ...(properties && { argsSchema: object(properties) }) },
      get,
    );
  prompt("test_simple_prompt", undefined, () => said(text("hello")));
  prompt("test_prompt_with_image", undefined, () => said(IMAGE, text("look")));
  prompt("test_prompt_with_arguments", { arg1: STRING, arg2: STRING }, (args) =>
    said(text(JSON.stringify(args))),
  );
  prompt("test_prompt_with_embedded_resource", { resourceUri: STRING }, (args) =>
    said(embedded(args.resourceUri)),
  );

  const resource = (name, at, content) =>
    server.registerResource(name, at, { description: name }, (uri) => ({
      contents: [{ uri: uri.href, mimeType: "text/plain", ...(content ?? { text: uri.href }) }],
    }));
  resource("text", "test://static-text");
  resource("binary", "test://static-binary", { mimeType: "image/png", blob: "AAAA" });
  resource("template", new ResourceTemplate("test://template/{id}/data", { list: undefined }));
}

/** The 2.x SDK, in both eras, with the tools, prompts and resources that the suite's scenarios name. */
export function conformant(world) {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "conformant", version: "1.0.0" }, { capabilities: { logging: {} } });
    addTools(server, () => handler.notify);
    addPromptsAndResources(server);
    return server;
  });
  return serveFetch(world, handler);
}
