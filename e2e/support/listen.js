// mayi with `--listen`, and hosts that reach it over HTTP.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { output } from "./cli.js";
import { connect } from "./hosts.js";
import { LEGACY, MODERN } from "./protocol.js";
import { scripted } from "./servers.js";
import { until } from "./wait.js";
import { World } from "./world.js";

/** A question for the scripted server to `ask`, and its answer. */
export const FORM = {
  method: "elicitation/create",
  params: {
    message: "Drop table orders_tmp?",
    requestedSchema: { type: "object", properties: { go: { type: "boolean" } }, required: ["go"] },
  },
};
export const GO = { action: "accept", content: { go: true } };

/** A new world, and mayi listening in front of the scripted server, whose config is `scripts`. */
export async function listening(t, { scripts, ...setup } = {}) {
  const world = new World(t);
  const server = scripted(world, scripts);
  return { world, server, mayi: await listen(world, { server, ...setup }) };
}

/**
 * Starts mayi on a loopback port: `mayi wrap` if there is a `server`, else `mayi serve`.
 * `config` is the text of a mayi.toml, and `under` a command that runs mayi. The rest is as for `World.wrap`.
 */
export async function listen(world, { options = [], config, port = 0, ...setup } = {}) {
  const flags = ["--listen", `127.0.0.1:${port}`, ...options];
  if (config !== undefined) {
    flags.push("--config", `${world.folder("config")}/mayi.toml`);
    writeFileSync(flags.at(-1), config);
  }
  const process = world.wrap({ ...setup, options: flags });
  process.ignoresInput = true;
  const [, origin] = await until("mayi to listen", () => {
    assert.ok(!process.status, `mayi ended: ${process.stderr}`);
    return process.stderr.match(/listening at (http:\S+)\/mcp/);
  });
  const url = `${origin}/mcp`;
  return {
    process,
    origin,
    url,
    /** An official client. `setup` is that of `connect`, with `token`. */
    connect: (setup) => connect(world, { ...setup, direct: true, server: { url } }),
    /** The value of one series in `/metrics`. */
    async metric(series) {
      const lines = (await (await fetch(`${origin}/metrics`)).text()).split("\n");
      return Number(lines.find((line) => line.startsWith(`${series} `))?.split(" ")[1] ?? 0);
    },
    /** A host without an SDK. */
    raw: (setup) => rawHost(world, url, setup),
  };
}

/** Makes an API key, and returns it. */
export async function createKey(world, name, ...options) {
  return (await output(world, ["keys", "create", name, ...options])).trim();
}

/**
 * One HTTP request, with any Host header; a header that is null is left out. `response` resolves with the
 * headers. `messages` fills with the JSON body or the events, and `done()` waits for the body's end.
 */
export function exchange(url, { method = "POST", headers = {}, body, paused = false } = {}) {
  const all = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    ...headers,
  };
  const sent = request(url, {
    method,
    agent: false,
    headers: Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null)),
  });
  const it = { text: "", messages: [], ended: false, abort: () => sent.destroy() };
  it.response = new Promise((resolve, reject) => {
    sent.on("error", reject).on("response", (response) => {
      Object.assign(it, { status: response.statusCode, headers: response.headers });
      it.resume = () => read(it, response);
      if (!paused) it.resume();
      resolve(it);
    });
  });
  it.response.catch(() => {});
  it.gets = (matches) => until(`a message that ${matches}`, () => it.messages.find(matches));
  it.done = async () => {
    await it.response;
    await until("the response to end", () => it.ended);
    return Object.assign(it, { result: it.messages.at(-1)?.result, error: it.messages.at(-1)?.error });
  };
  sent.end(typeof body === "object" ? JSON.stringify(body) : body);
  return it;
}

function read(it, response) {
  let partial = "";
  response.setEncoding("utf8").on("error", () => {});
  response.on("data", (text) => {
    it.text += text;
    const lines = (partial + text).split("\n");
    partial = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) it.messages.push(JSON.parse(line.slice(6)));
  });
  response.on("close", () => {
    if (it.headers["content-type"] === "application/json" && it.text) it.messages.push(JSON.parse(it.text));
    it.ended = true;
  });
}

/** A legacy one has opened its session. Each method returns an `exchange`. */
export async function rawHost(world, url, { era = "legacy", token, capabilities = {} } = {}) {
  const clientInfo = { name: "raw-host", version: "1.0.0" };
  let lastId = 0;
  const host = {
    headers: {
      authorization: token ? `Bearer ${token}` : null,
      "mcp-protocol-version": era === "modern" ? MODERN : LEGACY,
    },
    send(options) {
      const it = exchange(url, { ...options, headers: { ...host.headers, ...options.headers } });
      world.defer(it.abort);
      return it;
    },
    post: (message, options) => host.send({ body: { jsonrpc: "2.0", ...message }, ...options }),
    request(method, params = {}, { id = ++lastId, headers, ...options } = {}) {
      if (era === "legacy") return host.post({ id, method, params }, { headers, ...options });
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientInfo": clientInfo,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        ...params._meta,
      };
      const mirrored = { "mcp-method": method, "mcp-name": params.name ?? params.uri ?? null, ...headers };
      return host.post({ id, method, params: { ...params, _meta } }, { headers: mirrored, ...options });
    },
    call: (name, args = {}, options) => host.request("tools/call", { name, arguments: args }, options),
    /** Opens the stream for what belongs to no request. */
    watch: (options) => host.send({ method: "GET", ...options }).response,
  };
  if (era === "modern") return host;
  const opened = await host
    .request("initialize", { protocolVersion: LEGACY, capabilities, clientInfo })
    .done();
  assert.ok(opened.result, `initialize gave ${opened.status}: ${opened.text}`);
  host.headers["mcp-session-id"] = opened.headers["mcp-session-id"];
  await host.post({ method: "notifications/initialized" }).done();
  return host;
}
