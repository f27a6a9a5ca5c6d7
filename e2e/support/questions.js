// Questions for servers to ask, and ways to make the asking servers ask them.

import assert from "node:assert/strict";
import { approve, list, output } from "./cli.js";
import { ERAS } from "./protocol.js";
import { PATIENCE_MS, until } from "./wait.js";

export const METHODS = ["tools/call", "prompts/get", "resources/read"];
/** Each host's era with each server's. `config` is for the scripted server. */
export const PAIRS = ERAS.flatMap((era) =>
  ERAS.map((serverEra) => ({
    era,
    serverEra,
    config: { eras: [serverEra] },
    pair: `${era} host, ${serverEra} server`,
  })),
);
export const BOTH_MODES = { form: {}, url: {} };
/** Nothing fetches or opens it. */
export const LINK_URL = "https://accounts.example.test/connect/c4l3nd4r?ticket=t1ck3t";

export function form(message = "Which city?", properties = { city: { type: "string" } }) {
  const requestedSchema = { type: "object", properties, required: Object.keys(properties) };
  return { mode: "form", message, requestedSchema };
}

export function link(message = "Connect your calendar", url = LINK_URL) {
  return { mode: "url", message, url };
}

export function accept(content) {
  return { action: "accept", ...(content && { content }) };
}

/** The request that asks a question in a server's era. */
export function elicit(question, era) {
  const named = era === "legacy" && question.mode === "url";
  return { method: "elicitation/create", params: { ...question, ...(named && { elicitationId: "l-7" }) } };
}

/** The arguments of a call that makes the scripted server ask `questions`. */
export function asks(era, ...questions) {
  return { script: { ask: questions.map((question) => elicit(question, era)) } };
}

/** The arguments or params that make the scripted server send `messages`, and follow the rest of `script`. */
export function emits(messages, script) {
  return {
    script: { emit: messages.map((message) => JSON.stringify({ jsonrpc: "2.0", ...message })), ...script },
  };
}

/** The params of a request that makes an asking server ask `questions`. */
export function paramsFor(method, questions, name = "ask") {
  const json = JSON.stringify(questions);
  return method === "resources/read"
    ? { uri: `ask://questions/${Buffer.from(json).toString("base64url")}` }
    : { name, arguments: { questions: json } };
}

/** Sends that request through an official client. */
export function ask(host, questions, { method = "tools/call", name, signal } = {}) {
  const params = paramsFor(method, questions, name);
  if (method === "tools/call") return host.call(params.name, params.arguments, { signal });
  const options = { timeout: PATIENCE_MS, signal };
  const result = host.client[method === "prompts/get" ? "getPrompt" : "readResource"](params, options);
  result.catch(() => {});
  return result;
}

/** The answers that an asking server got, from its result. */
export function answersIn(result) {
  assert.ok(!result.isError, JSON.stringify(result));
  return JSON.parse((result.content?.[0] ?? result.contents?.[0] ?? result.messages[0].content).text);
}

/** Waits for the open question whose message holds `text`. */
export function listed(world, text) {
  return until(`"${text}" in the inbox`, async () =>
    (await list(world)).find((it) => it.message.includes(text)),
  );
}

/** Accepts that question from the command line, a form with `content`. Returns it as it was listed. */
export async function acceptInInbox(world, text, content) {
  const question = await listed(world, text);
  if (content) await output(world, ["inbox", "answer", question.id, JSON.stringify(content)]);
  else await approve(world, question.id);
  return question;
}
