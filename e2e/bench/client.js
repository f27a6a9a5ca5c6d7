// A bare MCP client, which adds as little as it can to what is measured.

import assert from "node:assert/strict";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { LEGACY, MODERN } from "../support/protocol.js";
import { Connection } from "./connection.js";

const CLIENT = { name: "bench", version: "1" };
const CAPABILITIES = { elicitation: { form: {} } };
const MODERN_META = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": CLIENT,
  "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
};
const agent = new Agent({ keepAlive: true, maxFreeSockets: 32, timeout: 2_000 });

export class Client {
  /** Answers a question. @type {(params: any) => object | Promise<object>} */
  person = () => ({ action: "accept", content: { go: true } });
  /** @type {(text: string) => unknown} */
  #write = () => {};
  /** @type {Map<number, (response: any) => void>} */
  #waiting = new Map();
  #requests = 0;
  #isModern = false;

  /** @param {NodeJS.WritableStream} input @param {NodeJS.ReadableStream} output */
  static onStdio(input, output) {
    const client = new Client();
    client.#write = (text) => input.write(`${text}\n`);
    createInterface({ input: output }).on("line", (line) => client.#receive(line));
    return client;
  }

  /** A legacy session. @param {string} url */
  static onHttp(url) {
    const client = new Client();
    /** @type {Record<string, string>} */
    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    client.#write = (text) =>
      new Promise((sent, failed) => {
        const post = request(url, { method: "POST", headers, agent }, (response) => {
          assert.ok(Number(response.statusCode) < 300, `${url} answered ${response.statusCode} to ${text}`);
          const session = response.headers["mcp-session-id"];
          if (session) Object.assign(headers, { "mcp-session-id": session, "mcp-protocol-version": LEGACY });
          createInterface({ input: response })
            .on(
              "line",
              (line) => /^(data: ?)?\{/.test(line) && client.#receive(line.slice(line.indexOf("{"))),
            )
            .on("close", sent);
        });
        post.on("error", failed).end(text);
      });
    return client;
  }

  /** A legacy session on a socket of its own, for one call at a time and no question. @param {string} url */
  static onSocket(url, more = {}) {
    const [client, { pathname }] = [new Client(), new URL(url)];
    const headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...more,
    };
    const connection = new Connection(url, headers);
    client.#write = async (text) => {
      const { head, body } = await connection.send(pathname, text);
      const session = head.match(/mcp-session-id: (\S+)/i)?.[1];
      if (session) Object.assign(headers, { "mcp-session-id": session, "mcp-protocol-version": LEGACY });
      for (const [message] of body.matchAll(/\{.*/g)) client.#receive(message);
    };
    return client;
  }

  /** Calls the plain server's read-only tool. @param {number} n */
  echo(n, name = "echo") {
    return this.expect(name, { text: `hello ${n}`, n }, `hello ${n}`);
  }

  async greet(era = "legacy") {
    this.#isModern = era === "modern";
    if (this.#isModern) {
      await this.request("server/discover", {});
    } else {
      await this.request("initialize", {
        protocolVersion: LEGACY,
        capabilities: CAPABILITIES,
        clientInfo: CLIENT,
      });
      await this.#send({ method: "notifications/initialized" });
    }
    return this;
  }

  /** @param {string} method @param {object} params @returns {Promise<any>} */
  async request(method, params) {
    const id = ++this.#requests;
    const responded = new Promise((resolve) => this.#waiting.set(id, resolve));
    await this.#send({ id, method, params: this.#isModern ? { ...params, _meta: MODERN_META } : params });
    const { result, error } = await responded;
    assert.ok(result, JSON.stringify(error));
    return result;
  }

  /** Calls a tool, serves its rounds, and checks its text. @param {string} name @param {object} args @param {string} expected */
  async expect(name, args, expected) {
    let result = await this.request("tools/call", { name, arguments: args });
    while (result.resultType === "input_required") {
      const [[key, { params }]] = Object.entries(result.inputRequests);
      const retry = {
        inputResponses: { [key]: await this.person(params) },
        requestState: result.requestState,
      };
      result = await this.request("tools/call", { name, arguments: args, ...retry });
    }
    if (result.isError || result.content[0].text !== expected)
      assert.fail(JSON.stringify(result).slice(0, 500));
  }

  /** @param {object} message */
  #send(message) {
    return this.#write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  /** @param {string} text */
  async #receive(text) {
    const message = JSON.parse(text);
    if (message.method === "elicitation/create") {
      await this.#send({ id: message.id, result: await this.person(message.params) });
    } else if (!message.method) {
      this.#waiting.get(message.id)?.(message);
      this.#waiting.delete(message.id);
    }
  }
}
