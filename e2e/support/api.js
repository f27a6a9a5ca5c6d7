// A client of the inbox's JSON API. It holds every response and event to the served OpenAPI document.

import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { until } from "./wait.js";

const JSON_TYPE = "application/json";

/** Signs in at `signInUrl`, and uses the API under the page that it leads to. `entry` is for `fetch`. */
export async function api(t, signInUrl, entry) {
  const entered = await fetch(signInUrl, { ...entry, redirect: "manual" });
  const cookie = entered.headers.get("set-cookie").split(";")[0];
  const { origin, href } = new URL(entered.headers.get("location"), signInUrl);
  const base = `${href.replace(/\/$/, "")}/api`;
  const document = await (await fetch(`${base}/openapi.json`, { headers: { cookie } })).json();
  const { components } = document;
  const ajv = addFormats(new Ajv2020({ allowUnionTypes: true, keywords: ["components"] }));
  const assertFits = (schema, value) =>
    assert.ok(
      ajv.validate({ ...schema, components }, value),
      `${ajv.errorsText()}: ${JSON.stringify(value)}`,
    );

  /** The response, and what the document says of its content. A header that is null is left out. */
  async function send(path, { id, body, headers, signal } = {}) {
    const method = body === undefined ? "get" : "post";
    const all = Object.entries({ cookie, origin, "content-type": JSON_TYPE, ...headers });
    const options = { method, body, signal, headers: all.filter(([, value]) => value !== null) };
    const response = await fetch(base + path.replace("{id}", id), options);
    const listed = document.paths[path][method].responses[response.status];
    assert.ok(listed, `${method} ${path} does not document the status ${response.status}`);
    const { content } = listed.$ref ? components.responses[listed.$ref.split("/").at(-1)] : listed;
    assert.equal(response.headers.get("content-type"), content ? Object.keys(content)[0] : null);
    return { response, content };
  }

  async function request(path, options) {
    const { response, content } = await send(path, options);
    const text = await response.text();
    const body = content && JSON.parse(text);
    if (content) assertFits(content[JSON_TYPE].schema, body);
    return { status: response.status, body, text };
  }

  const list = async () => (await request("/questions")).body;
  return {
    base,
    cookie,
    request,
    list,
    get: async (id) => (await request("/questions/{id}", { id })).body,
    /** Waits until exactly `count` questions are open. */
    open: (count) =>
      until(`${count} open questions`, async () => {
        const open = await list();
        return open.length === count && open;
      }),
    /** Posts `answer`; a string is sent as it is. */
    async answer(id, answer, headers) {
      const isRaw = typeof answer === "string";
      if (!isRaw) assertFits(components.schemas.Answer, answer);
      return request("/questions/{id}/answer", {
        id,
        headers,
        body: isRaw ? answer : JSON.stringify(answer),
      });
    },
    /** A new event stream. `next(name)` waits for the data of its next event of that name. */
    async follow() {
      const stop = new AbortController();
      t.after(() => stop.abort());
      const { response, content } = await send("/events", { signal: stop.signal });
      let text = "";
      const write = (chunk) => {
        text += chunk;
      };
      // It ends with the test, by the abort or with the server.
      response.body
        .pipeThrough(new TextDecoderStream())
        .pipeTo(new WritableStream({ write }))
        .catch(() => {});
      const all = () =>
        [...text.matchAll(/event: (.*)\ndata: (.*)\n\n/g)].map(([, event, data]) => {
          const parsed = { event, data: JSON.parse(data) };
          assertFits(content["text/event-stream"]["x-itemSchema"], parsed);
          return parsed;
        });
      const taken = {};
      const next = async (name) => {
        taken[name] = (taken[name] ?? -1) + 1;
        const at = taken[name];
        return (await until(`a "${name}" event`, () => all().filter((it) => it.event === name)[at])).data;
      };
      return { all, next };
    },
  };
}
