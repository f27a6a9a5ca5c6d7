// Remote servers that bend the rules as real ones have. Each lists the tools `first` and `read`, and `read` says TEXT.

import { gzipSync } from "node:zlib";
import { event, listen, stream, tool } from "./http-mock.js";

export const TEXT = "Tromsø 東京";

function send(res, type, body, headers = {}) {
  res.writeHead(200, { "content-type": type, ...headers }).end(body);
}

const asJson = (res, text) => send(res, "application/json", text);
const asEvents = (format) => (res, text) => send(res, "text/event-stream", format(text));

/**
 * - `refuses(exchange)`: answers by itself, and returns true
 * - `pages`: the result of `tools/list` for each cursor
 * - `change(message)`: alters each response
 * - `write(res, text)`: sends it
 * - `answersLater`: a call gets 202, and its response goes on the stream that a GET has opened
 * - `path`: what follows `/mcp` in its URL
 */
export const QUIRKS = {
  "answers id 7 with a string": { change: (message) => ({ ...message, id: String(message.id) }) },
  "does so in a stream": {
    change: (message) => ({ ...message, id: String(message.id) }),
    write: asEvents((text) => `data: ${text}\n\n`),
  },
  "takes only ids that fit 32 bits": {
    refuses: ({ body, res }) =>
      body?.id !== undefined && (body.id | 0) !== body.id && res.writeHead(400).end(),
  },
  "names a charset, in capitals": {
    write: (res, text) => send(res, "application/json; charset=UTF-8", text),
  },
  "compresses, whatever the client allows": {
    write: (res, text) => send(res, "application/json", gzipSync(text), { "content-encoding": "gzip" }),
  },
  "writes out the members that a response lacks": {
    // The TypeScript client refuses such a response from anyone.
    onlyFor: "Python",
    change: (message) => ({ ...message, method: null, params: null }),
  },
  "accepts a call, and answers it on the stream of a GET": { answersLater: true },
  "ends its events' lines with CRLF, after a comment and an empty event": {
    write: asEvents((text) => `: hello\r\n\r\nid: 1\r\ndata:\r\n\r\nevent: message\r\ndata:${text}\r\n\r\n`),
  },
  "spreads an event over lines": {
    write: asEvents((text) => `${JSON.stringify(JSON.parse(text), null, 1).replace(/^/gm, "data: ")}\n\n`),
  },
  "splits a character between two chunks": {
    write(res, text) {
      const bytes = Buffer.from(`data: ${text}\n\n`);
      const cut = bytes.indexOf("東") + 1;
      res.writeHead(200, { "content-type": "text/event-stream" }).write(bytes.subarray(0, cut));
      setTimeout(() => res.end(bytes.subarray(cut)), 10);
    },
  },
  "leaves each stream open after its response": {
    write: (res, text) =>
      res.writeHead(200, { "content-type": "text/event-stream" }).write(`data: ${text}\n\n`),
  },
  "has an empty page, and ends its list with an empty cursor": {
    pages: {
      start: { tools: [tool("first")], nextCursor: "a b/+=" },
      "a b/+=": { tools: [], nextCursor: "last" },
      last: { tools: [tool("read")], nextCursor: "" },
    },
  },
  "is slow to list": {
    write: (res, text) => setTimeout(() => asJson(res, text), text.includes("inputSchema") ? 300 : 0),
  },
  "answers a notification with 200 and no body": {
    refuses: ({ body, res }) => body && body.id === undefined && res.writeHead(200).end(),
  },
  "refuses a request without a User-Agent": {
    refuses: ({ headers, res }) => !headers["user-agent"] && res.writeHead(403).end(),
  },
  "has a query in its URL": {
    path: "/?team=a%20b",
    refuses: ({ req, res }) => req.url !== "/mcp/?team=a%20b" && res.writeHead(404).end(),
  },
  "redirects to its URL with a slash": {
    refuses: ({ req, res }) => req.url === "/mcp" && res.writeHead(307, { location: "/mcp/" }).end(),
  },
  "stands behind a balancer that finds the session by its cookie": {
    // Node's `fetch` keeps no cookies.
    worksWith: ["Python"],
    refuses({ what, headers, res }) {
      if (what === "initialize") res.setHeader("set-cookie", "route=node-2; Path=/; HttpOnly");
      return headers["mcp-session-id"] && headers.cookie !== "route=node-2" && res.writeHead(404).end();
    },
  },
};

function answer({ method, params }, pages = { start: { tools: [tool("first"), tool("read")] } }) {
  const serverInfo = { name: "quirky", version: "1" };
  if (method === "initialize") {
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") return { result: pages[params?.cursor || "start"] };
  if (method === "tools/call") return { result: { content: [{ type: "text", text: TEXT }] } };
  return { error: { code: -32601, message: "Method not found" } };
}

export async function quirky(world, quirk) {
  const { refuses, pages, change = (it) => it, write = asJson, path = "", answersLater } = quirk;
  const streams = [];
  const { url } = await listen(world, (exchange) => {
    const { req, res, body } = exchange;
    if (refuses?.(exchange)) return;
    if (req.method === "GET" && answersLater) return streams.push(stream(res));
    if (req.method !== "POST") return res.writeHead(405).end();
    if (body.id === undefined) return res.writeHead(202).end();
    if (body.method === "initialize") res.setHeader("mcp-session-id", "one");
    const response = change({ jsonrpc: "2.0", id: body.id, ...answer(body, pages) });
    if (!answersLater || body.method !== "tools/call") return write(res, JSON.stringify(response));
    res.writeHead(202).end();
    setTimeout(() => streams.at(-1).write(event(response)), 300);
  });
  return { url: url + path };
}

/** An HTTP+SSE server. A POST to its stream's URL gets `status`, or without one a stream too. */
export async function quirkySse(world, status) {
  let events;
  return listen(world, ({ req, res, body }) => {
    if (req.url !== "/mcp") {
      res.writeHead(202).end();
      if (body.id !== undefined) events.write(event({ id: body.id, ...answer(body) }));
    } else if (req.method === "POST" && status) {
      res.writeHead(status).end();
    } else {
      events = stream(res);
      events.write("event: endpoint\ndata: /messages\n\n");
    }
  });
}
