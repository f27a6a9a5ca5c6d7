// A scripted model on loopback. It speaks just enough of three providers' APIs to make tool calls.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * @typedef {{server?: string, tool: string, args: object}} Call without a server, of the host's own tool
 * @typedef {(results: string[]) => Call | undefined} Plan the next call, given the results so far
 */

/** Makes each call once, in turn. @param {Call[]} calls @returns {Plan} */
export function inTurn(...calls) {
  return (results) => calls[results.length];
}

/**
 * Starts the model. `results` has what its calls returned, as JSON text, and `isDone` turns true once it
 * has nothing more to call.
 * @param {import("../../support/world.js").World} world @param {Plan} plan
 */
export async function scriptedModel(world, plan) {
  const model = { url: "", requests: [], results: [], isDone: false };

  /** A request without tools is a side task of the host's, such as finding a title. */
  const nextCall = (hasTools, results) => {
    if (!hasTools) return undefined;
    model.results = results.map((result) => JSON.stringify(result));
    const call = plan(model.results);
    model.isDone ||= !call;
    return call;
  };

  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    model.requests.push(body);
    const api = APIS.find(([path]) => request.url.includes(path))?.[1];
    if (!api) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api(body, nextCall)) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => server.close().closeAllConnections());
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}

function anthropic(body, nextCall) {
  const blocks = body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const results = blocks.filter(({ type }) => type === "tool_result").map(({ content }) => content);
  const call = nextCall(body.tools?.length, results);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: crypto.randomUUID(), type: "message", role: "assistant", content: [], usage };
  const block = call
    ? {
        type: "tool_use",
        id: `toolu_${results.length}`,
        name: call.server ? `mcp__${call.server}__${call.tool}` : call.tool,
        input: {},
      }
    : { type: "text", text: "" };
  const delta = call
    ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
    : { type: "text_delta", text: "Finished." };
  return [
    { type: "message_start", message: { ...message, model: body.model } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function openAi(body, nextCall) {
  const results = body.input.filter(({ type }) => type === "function_call_output").map((it) => it.output);
  const call = nextCall(body.tools?.length, results);
  const item = call
    ? {
        type: "function_call",
        call_id: `call_${results.length}`,
        namespace: call.server && `mcp__${call.server}`,
        name: call.tool,
        arguments: JSON.stringify(call.args),
      }
    : {
        type: "message",
        role: "assistant",
        id: "last",
        content: [{ type: "output_text", text: "Finished." }],
      };
  const response = { id: crypto.randomUUID() };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ];
}

function google(body, nextCall) {
  const parts = body.contents.flatMap((content) => content.parts);
  const results = parts.flatMap(({ functionResponse }) => functionResponse?.response ?? []);
  const call = nextCall(body.tools?.length, results);
  const part = call
    ? { functionCall: { name: call.server ? `mcp_${call.server}_${call.tool}` : call.tool, args: call.args } }
    : { text: "Finished." };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
}

const APIS = [
  ["/messages", anthropic],
  ["/responses", openAi],
  [":streamGenerateContent", google],
];
