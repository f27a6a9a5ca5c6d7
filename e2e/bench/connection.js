// HTTP/1.1 on one socket. Node's own client takes more CPU than the gateways that are measured, and with two
// cores it would be the limit for them all.

import { once } from "node:events";
import { connect } from "node:net";

/** @typedef {{status: number, head: string, body: string}} Reply */

/** The text of a chunked body that starts at `at`, if all of it is there. @param {string} text @param {number} at */
function unchunked(text, at) {
  if (!text.endsWith("0\r\n\r\n")) return;
  for (let body = "", end = text.indexOf("\r\n", at); end >= 0; end = text.indexOf("\r\n", at)) {
    const length = Number.parseInt(text.slice(at, end), 16);
    if (length === 0) return body;
    body += text.slice(end + 2, end + 2 + length);
    at = end + 4 + length;
  }
}

/** @param {string} text @returns {Reply | undefined} */
function whole(text) {
  const start = text.indexOf("\r\n\r\n") + 4;
  if (start < 4) return;
  const head = text.slice(0, start);
  const length = Number(head.match(/content-length: (\d+)/i)?.[1] ?? 0);
  const isChunked = /transfer-encoding: chunked/i.test(head);
  const body = isChunked
    ? unchunked(text, start)
    : text.length >= start + length
      ? text.slice(start)
      : undefined;
  return body === undefined ? undefined : { status: Number(head.slice(9, 12)), head, body };
}

/** Sends one request at a time, in ASCII. It connects again if its server has closed the socket. */
export class Connection {
  /** @type {import("node:net").Socket | undefined} */
  #socket;
  #text = "";
  /** @type {PromiseWithResolvers<Reply> | undefined} */
  #waiting;

  /** @param {string} url @param {Record<string, string>} headers for each request */
  constructor(url, headers) {
    this.url = new URL(url);
    this.headers = headers;
  }

  /** @param {string} path @param {string} [body] which makes it a POST */
  async send(path, body) {
    const socket = this.#socket?.writable ? this.#socket : await this.#open();
    const headers = Object.entries(this.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const start = `${body === undefined ? "GET" : "POST"} ${path} HTTP/1.1\r\nhost: ${this.url.host}\r\n`;
    this.#waiting = Promise.withResolvers();
    socket.write(`${start}${headers.join("")}content-length: ${body?.length ?? 0}\r\n\r\n${body ?? ""}`);
    const reply = await this.#waiting.promise;
    if (reply.status >= 300)
      throw new Error(`${this.url.origin}${path} answered ${reply.status}: ${reply.body}`);
    return reply;
  }

  async #open() {
    const socket = connect({ port: Number(this.url.port), host: "127.0.0.1", noDelay: true }).setEncoding(
      "latin1",
    );
    socket.on("data", (chunk) => {
      this.#text += chunk;
      const reply = whole(this.#text);
      if (!reply) return;
      this.#text = "";
      this.#waiting?.resolve(reply);
    });
    socket.on("error", (error) => this.#waiting?.reject(error));
    socket.on("end", () => this.#waiting?.reject(new Error(`${this.url.origin} closed the connection`)));
    await once(socket, "connect");
    this.#socket = socket;
    return socket;
  }
}
