// The official TypeScript SDKs' HTTP servers.

import { randomUUID } from "node:crypto";
import { McpServer as LegacyServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { listen } from "./http-mock.js";

const INFO = { name: "official", version: "1.0.0" };
const READ_ONLY = { annotations: { readOnlyHint: true } };
const say = (text) => ({ content: [{ type: "text", text }] });

function legacyServer() {
  const server = new LegacyServer(INFO);
  const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
  const ask = async (options) => {
    const answer = await server.server.elicitInput({ message: "Who?", requestedSchema }, options);
    return say(`hello ${answer.content.name}`);
  };
  server.registerTool("read", READ_ONLY, () => say("done"));
  server.registerTool("ask_on_post", READ_ONLY, (extra) => ask({ relatedRequestId: extra.requestId }));
  server.registerTool("ask_on_get", READ_ONLY, () => ask());
  return server;
}

/** `forget()` ends every session. */
async function withSessions(world, handle) {
  const sessions = new Map();
  const server = await listen(world, (exchange) => handle(exchange, sessions));
  async function forget() {
    for (const transport of sessions.values()) await transport.close();
    sessions.clear();
  }
  world.defer(forget);
  return { ...server, forget };
}

/** 1.x, Streamable HTTP. */
export function streamable(world, options) {
  return withSessions(world, async ({ req, res, body, headers }, sessions) => {
    let transport = sessions.get(headers["mcp-session-id"]);
    if (!transport && headers["mcp-session-id"]) return res.writeHead(404).end();
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized,
        ...options,
      });
      await legacyServer().connect(transport);
    }
    await transport.handleRequest(req, res, body);
  });
}

/** 1.x, HTTP+SSE. */
export function httpSse(world) {
  return withSessions(world, ({ req, res, body }, sessions) => {
    if (req.method === "GET") {
      const transport = new SSEServerTransport("/messages", res);
      sessions.set(transport.sessionId, transport);
      return legacyServer().connect(transport);
    }
    const transport = sessions.get(req.url.split("sessionId=")[1]);
    return transport ? transport.handlePostMessage(req, res, body) : res.writeHead(404).end();
  });
}

/** 2.x, modern only. It checks each header against the body. */
export function modern(world) {
  const mirrored = (type, name) => ({ type, "x-mcp-header": name });
  const properties = {
    region: mirrored("string", "Region"),
    dry: mirrored("boolean", "Dry"),
    page: { type: "object", properties: { size: mirrored("integer", "Size") } },
  };
  const inputSchema = fromJsonSchema({ type: "object", properties });
  const factory = () => {
    const server = new McpServer(INFO);
    server.registerTool("query", { ...READ_ONLY, inputSchema }, (args) => say(JSON.stringify(args)));
    server.registerPrompt("grüße", {}, () => ({ messages: [] }));
    return server;
  };
  return serveFetch(world, createMcpHandler(factory, { legacy: "reject" }));
}

/** Serves a handler of the 2.x SDK. */
export function serveFetch(world, handler) {
  world.defer(() => handler.close());
  return listen(world, async ({ req: { method, url }, res, raw, headers }) => {
    const request = new Request(new URL(url, "http://127.0.0.1"), {
      method,
      headers,
      body: raw || undefined,
    });
    const response = await handler.fetch(request);
    res.writeHead(response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) res.write(chunk);
    res.end();
  });
}
