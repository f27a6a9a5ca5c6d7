// What works directly works through mayi: each quirky server meets the official TypeScript and Python clients
// directly, through `mayi wrap` and through the hub, and each time the client must see the same.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { QUIRKS, quirky, quirkySse, TEXT } from "./servers/quirky.js";
import { configFile } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { textOf } from "./support/protocol.js";
import { MAYI, ROOT, World } from "./support/world.js";

const expected = (prefix) => ({ names: [`${prefix}first`, `${prefix}read`], text: TEXT });

/** The three ways to each server that `client` can use directly. */
async function ways(world, client) {
  const all = [];
  for (const [name, quirk] of Object.entries(QUIRKS)) {
    if (quirk.onlyFor && quirk.onlyFor !== client) continue;
    const { url } = await quirky(world, quirk);
    const { options } = configFile(world, { settings: { tools: [] }, servers: { q: { url } } });
    if (quirk.worksWith?.includes(client) ?? true) all.push({ name: `${name}: directly`, url, prefix: "" });
    all.push({ name: `${name}: wrap`, command: [MAYI, "wrap", url], prefix: "" });
    all.push({ name: `${name}: hub`, command: [MAYI, "serve", ...options], prefix: "q__" });
  }
  return all;
}

async function meet(world, server, era) {
  const host = await connect(world, { direct: true, server, era });
  const names = [];
  let cursor;
  do {
    const page = await host.client.listTools(cursor && { cursor });
    names.push(...page.tools.map((tool) => tool.name));
    cursor = page.nextCursor;
  } while (cursor);
  const text = textOf(await host.call(`${server.prefix}read`));
  await host.client.close();
  return { names, text };
}

for (const era of ["legacy", "modern"]) {
  test(`the ${era} TypeScript client`, async (t) => {
    const world = new World(t);
    // The servers are legacy ones, so a modern client reaches them only through mayi.
    for (const way of (await ways(world, "TypeScript")).filter((it) => era === "legacy" || !it.url)) {
      await t.test(way.name, async () => assert.deepEqual(await meet(world, way, era), expected(way.prefix)));
    }
  });
}

test("the Python client", async (t) => {
  const world = new World(t);
  const all = await ways(world, "Python");
  const servers = all.map((way) => ({ ...way, tool: `${way.prefix}read`, env: world.env }));
  writeFileSync(world.path("servers.json"), JSON.stringify(servers));
  const program = [join(ROOT, ".tools/py1/bin/python"), join(ROOT, "e2e/clients/use_tool.py")];
  const { code, stdout, stderr } = await world.spawn([...program, "servers.json"]).finished();
  assert.equal(code, 0, stderr);
  for (const [index, seen] of JSON.parse(stdout).entries()) {
    assert.deepEqual(seen, expected(all[index].prefix), all[index].name);
  }
  assert.equal(JSON.parse(stdout).length, all.length);
});

test("an HTTP+SSE server is found, whatever it does with a POST", async (t) => {
  const world = new World(t);
  for (const status of [undefined, 403, 501]) {
    const { url } = await quirkySse(world, status);
    const { options } = configFile(world, { settings: { tools: [] }, servers: { q: { url } } });
    for (const way of [
      { command: [MAYI, "wrap", url], prefix: "" },
      { command: [MAYI, "serve", ...options], prefix: "q__" },
    ]) {
      assert.deepEqual(await meet(world, way, "legacy"), expected(way.prefix), `${status} ${way.command}`);
    }
  }
});
