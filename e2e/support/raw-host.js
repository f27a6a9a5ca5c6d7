import assert from "node:assert/strict";
import { LEGACY, MODERN } from "./protocol.js";
import { until } from "./wait.js";

/**
 * Starts `mayi wrap` for a host that writes its own lines, and makes its era's opening request.
 * Takes what `World.wrap` does, and `era`, `name`, `capabilities` and (for legacy) `version`.
 */
export async function connectRaw(world, setup) {
  const host = new RawHost(world.wrap(setup), setup);
  const reply = await host.open();
  assert.ok(reply.result, `the opening request failed: ${JSON.stringify(reply)}`);
  return host;
}

export class RawHost {
  /** Every line that reached the host, as it was written. */
  lines = [];
  /** The same lines, parsed. */
  received = [];
  #requests = 0;

  constructor(process, setup = {}) {
    this.process = process;
    this.era = setup.era ?? "legacy";
    this.version = setup.version ?? LEGACY;
    this.info = { name: setup.name ?? "raw-host", version: "1.0.0" };
    this.capabilities = setup.capabilities ?? { elicitation: { form: {} } };
    process.onLine((line) => {
      this.lines.push(line);
      this.received.push(JSON.parse(line));
    });
  }

  /** The `_meta` that each modern request carries. */
  get meta() {
    return {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientInfo": this.info,
      "io.modelcontextprotocol/clientCapabilities": this.capabilities,
    };
  }

  async open() {
    if (this.era === "modern") return this.request("server/discover");
    const reply = await this.request("initialize", {
      protocolVersion: this.version,
      capabilities: this.capabilities,
      clientInfo: this.info,
    });
    this.send({ method: "notifications/initialized" });
    return reply;
  }

  /** Writes a string or a buffer, and a line break. */
  sendLine(line) {
    this.process.write(line);
    this.process.write("\n");
  }

  send(message) {
    this.sendLine(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  /** Sends a request without waiting, and returns its id. */
  start(method, params = {}, id = `host-${++this.#requests}`) {
    const meta = this.era === "modern" && { _meta: { ...this.meta, ...params._meta } };
    this.send({ id, method, params: { ...params, ...meta } });
    return id;
  }

  /** Sends a request and waits for the whole response, be it a result or an error. */
  request(method, params, id) {
    return this.response(this.start(method, params, id));
  }

  call(name, args = {}, params = {}) {
    return this.request("tools/call", { name, arguments: args, ...params });
  }

  /** The responses with this id so far. */
  responses(id) {
    return this.received.filter((message) => message.id === id && !message.method);
  }

  response(id) {
    return until(`the response to ${JSON.stringify(id)}`, () => this.responses(id)[0]);
  }

  /** The requests and notifications with this method so far. */
  all(method) {
    return this.received.filter((message) => message.method === method);
  }

  /** Waits for the request or notification with this method and index. */
  next(method, index = 0) {
    return until(`${method} ${index}`, () => this.all(method)[index]);
  }

  /** `kill -9`. */
  crash() {
    return this.process.crash();
  }

  /** A round trip to the scripted server: what was relayed before it has arrived. */
  async sync() {
    const reply = await this.request("script/run");
    assert.ok(reply.result, `the connection is not usable: ${JSON.stringify(reply)}`);
  }
}
