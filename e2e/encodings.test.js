// Text that is not in UTF-8: a file of answers, and a flow's response.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { callArgs } from "./support/call.js";
import { run } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { accept, asks, form } from "./support/questions.js";
import { scripted } from "./support/servers.js";
import { World } from "./support/world.js";

const utf16le = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

test("--answers reads UTF-16, and names the line of bytes that are not text", async (t) => {
  const world = new World(t);
  const server = scripted(world, { eras: ["legacy"] });
  const question = JSON.stringify(asks("legacy", form("Where?", { city: { type: "string" } })));
  const call = (bytes) => {
    writeFileSync(world.path("answers.json"), bytes);
    return run(world, callArgs(server, ["read", question, "--answers", "answers.json"]));
  };
  const text = `[\n${JSON.stringify(accept({ city: "Tromsø" }))}\n]`;
  for (const bytes of [utf16le(text), utf16le(text).swap16(), `\uFEFF${text}`]) {
    const { code, stdout, stderr } = await call(bytes);
    assert.equal(code, 0, stderr);
    assert.match(stdout, /Tromsø/);
  }
  const { code, stderr } = await call(Buffer.from(text, "latin1"));
  assert.equal(code, 2);
  assert.match(stderr, /answers.json:2: it is not text: save it as UTF-8/);
});

test("a flow reads a response in its declared charset", async (t) => {
  const world = new World(t);
  let reply;
  const api = createServer((_, response) => response.writeHead(200, reply.headers).end(reply.body));
  await new Promise((listening) => api.listen(0, "127.0.0.1", listening));
  world.defer(() => api.close().closeAllConnections());
  const blocks = [
    { type: "http_request", id: "got", url: `http://127.0.0.1:${api.address().port}/` },
    { type: "return", id: "end", value: "{{got.city}}" },
  ];
  const folder = world.folder("flows");
  writeFileSync(join(folder, "go.json"), utf16le(JSON.stringify({ name: "go", description: "d", blocks })));
  const host = await connect(world, { options: ["--flows", folder] });
  const json = '{"city": "Tromsø"}';
  for (const [type, body, expected = "Tromsø"] of [
    ["application/json; charset=ISO-8859-1", Buffer.from(json, "latin1")],
    ['text/plain;Charset="utf-16le"', Buffer.from(json, "utf16le")],
    ["application/json; charset=ISO-8859-1", `\uFEFF${json}`],
    ["application/json; charset=unheard-of", json],
    ["not a type", json],
    [null, json],
    ["application/json", Buffer.from(json, "latin1"), "Troms\uFFFD"],
  ]) {
    reply = { headers: type ? { "content-type": type } : {}, body };
    assert.equal((await host.call("go")).content[0].text, expected, type);
  }
});

test("a config in UTF-16 of either order reads like a clean one", async (t) => {
  const world = new World(t);
  const text = '[[rules]]\r\ntool = "blå"\r\naction = "deny"\r\n';
  for (const bytes of [utf16le(text), utf16le(text).swap16()]) {
    writeFileSync(world.path("mayi.toml"), bytes);
    assert.match((await run(world, ["check", "--tool", "blå"])).stdout, /deny, by rule 1/);
  }
});
