// `mayi::host` over Streamable HTTP, through the example `conformance_client`.

import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { modern, streamable } from "./servers/http-official.js";
import { asking } from "./support/servers.js";
import { MAYI, ROOT, World } from "./support/world.js";

const CLIENT = join(dirname(MAYI), "examples/conformance_client");
const SUITE = join(ROOT, "e2e/node_modules/.bin/conformance");

async function call(world, server, tool, args = {}) {
  const { code, stdout, stderr } = await world
    .spawn([CLIENT, server.url, tool, JSON.stringify(args)])
    .finished();
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout).content[0].text;
}

const form = (properties) => ({
  message: "Which?",
  requestedSchema: { type: "object", properties, required: Object.keys(properties) },
});

for (const scenario of ["elicitation-sep1034-client-defaults", "sep-2322-client-request-state"]) {
  test(`the official scenario ${scenario} passes`, async (t) => {
    const suite = new World(t).spawn([SUITE, "client", "--command", CLIENT, "--scenario", scenario]);
    const { code, stdout, stderr } = await suite.finished();
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout + stderr, /Passed: 5\/5, 0 failed, 0 warnings/);
  });
}

for (const era of ["legacy", "modern"]) {
  test(`a ${era} server's forms are answered, and checked against what rmcp's types drop`, async (t) => {
    const world = new World(t);
    const server = await asking(world, era, "http");
    const sku = (text) => form({ sku: { type: "string", pattern: "^[A-Z]{3}$", default: text } });
    const questions = JSON.stringify([sku("ABC"), sku("nope"), form({ go: { type: "boolean" } })]);
    assert.deepEqual(JSON.parse(await call(world, server, "ask", { questions })), [
      { action: "accept", content: { sku: "ABC" } },
      { action: "cancel" },
      { action: "accept", content: { go: true } },
    ]);
  });
}

for (const [where, options] of [
  ["ask_on_post", {}],
  ["ask_on_get", {}],
  ["ask_on_get", { enableJsonResponse: true }],
]) {
  test(`a question is heard with ${where} ${JSON.stringify(options)}`, async (t) => {
    const world = new World(t);
    const server = await streamable(world, options);
    await call(world, server, where);
    const replies = server.seen.filter(({ body }) => body?.result).map(({ body }) => body.result);
    // The form needs a name, and the client has none to give.
    assert.deepEqual(replies, [{ action: "cancel" }]);
    assert.equal(server.seen.at(-1).req.method, "DELETE");
  });
}

test("arguments are mirrored in headers for a tool that was never listed", async (t) => {
  const world = new World(t);
  const args = { region: "eu", dry: true, page: { size: 3 } };
  assert.deepEqual(JSON.parse(await call(world, await modern(world), "query", args)), args);
});
