// HTTP servers inside the test's own process, on 127.0.0.1: the common part, and a scripted MCP server.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { until } from "../support/wait.js";

/** Serves `handle(exchange)` until the test ends. `seen` holds every exchange. */
export async function listen(world, handle) {
  const seen = [];
  const server = createServer(async (req, res) => {
    const raw = await text(req).catch(() => "");
    const body = raw ? JSON.parse(raw) : undefined;
    const exchange = { req, res, raw, body, headers: req.headers, what: body?.method ?? req.method };
    res.on("close", () => Object.assign(exchange, { closed: true }));
    seen.push(exchange);
    await handle(exchange);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  world.defer(stop);
  /** By JSON-RPC method, or else by HTTP method. */
  const all = (what) => seen.filter((exchange) => exchange.what === what);
  const next = (what, index = 0) => until(`${what} ${index} at the server`, () => all(what)[index]);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, seen, all, next, stop };
}

export function json(res, message, status = 200, headers = {}) {
  res.writeHead(status, { "content-type": "application/json", ...headers });
  res.end(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

export function stream(res) {
  res.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  return res;
}

export const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;

export const DONE = { content: [{ type: "text", text: "done" }] };

export const tool = (name, properties = {}) => ({
  name,
  inputSchema: { type: "object", properties },
  annotations: { readOnlyHint: true },
});

/** A server of both eras. `script` replaces handlers by name; one that returns `false` leaves it to the usual one. */
export function mock(world, script = {}) {
  let sessions = 0;
  const capabilities = { tools: {} };
  const usual = {
    initialize({ res, body: { id, params } }) {
      const serverInfo = { name: "mock", version: "1" };
      const result = { protocolVersion: params.protocolVersion, capabilities, serverInfo };
      json(res, { id, result }, 200, { "mcp-session-id": `session-${++sessions}` });
    },
    "server/discover": ({ res, body: { id } }) =>
      json(res, { id, result: { resultType: "complete", supportedVersions: ["2026-07-28"], capabilities } }),
    "tools/list": ({ res, body: { id } }) => json(res, { id, result: { tools: [tool("read")] } }),
    "tools/call": ({ res, body: { id } }) => json(res, { id, result: DONE }),
    GET: ({ res }) => res.writeHead(405).end(),
  };
  return listen(world, async (exchange) => {
    const { what, res } = exchange;
    if (script[what] && (await script[what](exchange)) !== false) return;
    if (usual[what]) usual[what](exchange);
    else res.writeHead(202).end();
  });
}
