// A stdio MCP server without an SDK. It records every line that it gets in DIR/received.
//
// DIR/config.json:
//   eras      the eras that it speaks (both by default)
//   tools     its tools: `read` (read-only), `write` (not) and `bare` (no annotations) by default
//   offers    its capabilities (tools by default); with these it also keeps `subscriptions/listen` open
//   version   the revision that it answers `initialize` with (the client's by default)
//   pageSize  tools on one page of `tools/list`
//   scripts   a script for each method named
//   stubborn  start a child and a grandchild; all three ignore SIGTERM and the end of stdin
//   detached  with `stubborn`: each of those two leaves its parent's process group
//
// A message may bring its own script, as `params.script` or `params.arguments.script`:
//   tools     replaces the tools
//   stderr    a line to print there
//   emit      lines to print on stdout; `{fill, bytes}` stands for a long line
//   exit      exits with this status, or by this signal
//   hold      sends no response
//   result    the response's result; or `error`
//   retry     the script for a modern retry, which brings state or answers
//   later     the script for the next message that brings this same script
//   ask       requests to make of the client, in the message's era; the result's text lists the answers
//   forever   with `ask`: asks again after every answer

import { spawn } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [dir, generation = "0"] = process.argv.slice(2);
const config = JSON.parse(readFileSync(join(dir, "config.json"), "utf8"));
const { eras = ["legacy", "modern"], pageSize = 100 } = config;
const serverInfo = { name: "scripted", version: "1.0.0" };
const capabilities = config.offers ?? { tools: { listChanged: true } };
const uncached = { ttlMs: 0, cacheScope: "private" };
let tools = config.tools ?? [
  { name: "read", description: "Reads a note.", annotations: { readOnlyHint: true } },
  { name: "write", description: "Writes a note.", annotations: { readOnlyHint: false } },
  { name: "bare" },
];

function print(line) {
  process.stdout.write(line.fill ? line.fill.replace("FILL", "x".repeat(line.bytes)) : line);
  process.stdout.write("\n");
}

function listTools(cursor) {
  const start = Number(cursor ?? 0);
  const end = start + pageSize;
  return {
    tools: tools.slice(start, end).map((tool) => ({ inputSchema: { type: "object" }, ...tool })),
    ...(end < tools.length && { nextCursor: String(end) }),
  };
}

function resultOf(method, params, modern) {
  switch (method) {
    case "initialize":
      return { protocolVersion: config.version ?? params.protocolVersion, capabilities, serverInfo };
    case "server/discover":
      return {
        supportedVersions: ["2026-07-28"],
        capabilities,
        ...uncached,
        _meta: { "io.modelcontextprotocol/serverInfo": serverInfo },
      };
    case "tools/list":
      return { ...listTools(params.cursor), ...(modern && uncached) };
    case "tools/call":
      return { content: [{ type: "text", text: `ran ${params.name}` }] };
    default:
      return {};
  }
}

function isModern({ method, params }) {
  return method === "server/discover" || !!params?._meta?.["io.modelcontextprotocol/protocolVersion"];
}

function send(message) {
  print(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

function respond(message, script) {
  const { method, params = {} } = message;
  const modern = isModern(message);
  if (!eras.includes(modern ? "modern" : "legacy")) return { error: { code: -32601, message: "Wrong era" } };
  if (script.error) return { error: script.error };
  const result = script.result ?? resultOf(method, params, modern);
  return { result: { ...(modern && { resultType: "complete" }), ...result } };
}

/** What waits for the response to each request made so far, by id. */
const asked = new Map();

function request(message) {
  const id = `ask-${asked.size}`;
  send({ id, ...message });
  return new Promise((resolve) => asked.set(id, resolve));
}

function listing(answers) {
  return { content: [{ type: "text", text: JSON.stringify(answers) }] };
}

async function askLegacy({ ask, forever }) {
  const answers = [];
  do {
    for (const message of ask) {
      const { result, error } = await request(message);
      answers.push(result ?? { error });
    }
  } while (forever && !answers.at(-1).error);
  return listing(answers);
}

function askModern({ ask, forever }, { inputResponses }) {
  if (inputResponses && !forever) return listing(ask.map((_, index) => inputResponses[`q${index}`]));
  const inputRequests = Object.fromEntries(ask.map((message, index) => [`q${index}`, message]));
  return { resultType: "input_required", inputRequests, requestState: "opaque/+=" };
}

const followed = new Set();

function due(script) {
  const key = JSON.stringify(script);
  if (script.later && followed.has(key)) return due(script.later);
  followed.add(key);
  return script;
}

async function handle(line) {
  appendFileSync(join(dir, "received"), `${line}\n`);
  let message;
  try {
    message = JSON.parse(line);
  } catch {
    return;
  }
  const { id, method, params } = message;
  if (!method) asked.get(id)?.(message);
  const first = due(params?.script ?? params?.arguments?.script ?? config.scripts?.[method] ?? {});
  const script = params?.inputResponses || params?.requestState ? (first.retry ?? {}) : first;
  if (first.ask) script.result = isModern(message) ? askModern(first, params) : await askLegacy(first);
  tools = script.tools ?? tools;
  if (script.stderr) console.error(script.stderr);
  script.emit?.forEach(print);
  if (typeof script.exit === "string") process.kill(process.pid, script.exit);
  else if (script.exit !== undefined) process.stdout.write("", () => process.exit(script.exit));
  else if (method === "subscriptions/listen" && eras.includes("modern") && config.offers) {
    const _meta = { "io.modelcontextprotocol/subscriptionId": id };
    const { notifications } = params;
    send({ method: "notifications/subscriptions/acknowledged", params: { _meta, notifications } });
  } else if (method && id !== undefined && !script.hold) send({ id, ...respond(message, script) });
}

if (config.stubborn) {
  process.on("SIGTERM", () => {});
  setTimeout(() => process.exit(), 600_000);
  if (generation !== "2") {
    const options = { stdio: "ignore", detached: config.detached };
    spawn(process.execPath, [import.meta.filename, dir, String(Number(generation) + 1)], options);
  }
}
appendFileSync(join(dir, "pids"), `${process.pid}\n`);
if (generation === "0") {
  writeFileSync(join(dir, "env.json"), JSON.stringify(process.env));
  // Like Python's text streams, readline also ends a line at a lone carriage return.
  createInterface({ input: process.stdin }).on("line", handle);
}
