// What asking-legacy.js and asking-modern.js share. Usage: node asking-ERA.js DIR [http]
//
// Each request brings the questions to ask, as a JSON list of `elicitation/create` params: in the argument
// `questions` of a tool or the prompt, or encoded in the URI `ask://questions/...`. The server asks them one by
// one, and returns the answers as JSON text. It records each start, answer, finish and abort in DIR/runs.
// With `http` it serves Streamable HTTP on a free loopback port, and prints the URL.

import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

const [dir, transport] = process.argv.slice(2);
const inputSchema = { type: "object", properties: { questions: { type: "string" } } };

export const overHttp = transport === "http";
export const capabilities = { tools: {}, prompts: {}, resources: {} };
export const tools = [
  { name: "ask", inputSchema, annotations: { readOnlyHint: true } },
  { name: "change", inputSchema, annotations: { readOnlyHint: false } },
];

export function record(event, details) {
  appendFileSync(join(dir, "runs"), `${JSON.stringify({ event, ...details })}\n`);
}

export function questionsOf({ params }) {
  const encoded = params.uri?.split("/").at(-1);
  return JSON.parse(encoded ? Buffer.from(encoded, "base64url") : params.arguments.questions);
}

/** Records the end of a run, and makes the result that the request's method wants. */
export function finish({ method, params }, answers) {
  record("finish", { method, answers });
  const text = JSON.stringify(answers);
  if (method === "resources/read") return { contents: [{ uri: params.uri, text }] };
  const content = { type: "text", text };
  return method === "prompts/get" ? { messages: [{ role: "user", content }] } : { content: [content] };
}

export function listen(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${server.address().port}/mcp`);
  });
  process.stdin.on("end", () => process.exit()).resume();
}
