// `scripts/bundle`, against the official `mcpb` tool.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "./support/hosts.js";
import { MAYI, ROOT, World } from "./support/world.js";

test("the bundle passes the official validator, and its command serves mayi's tools", async (t) => {
  const world = new World(t);
  const options = { cwd: world.dir, env: { ...world.env, MAYI_BIN: MAYI }, encoding: "utf8", stdio: "pipe" };
  const bundle = execFileSync(join(ROOT, "scripts/bundle"), ["out/mayi.mcpb"], options).trim();
  assert.equal(bundle, world.path("out/mayi.mcpb"));

  const folder = world.folder("unpacked");
  const manifest = join(folder, "manifest.json");
  execFileSync("mcpb", ["unpack", bundle, folder], options);
  assert.match(execFileSync("mcpb", ["validate", manifest], options), /validation passes/);

  const { command, args } = JSON.parse(readFileSync(manifest, "utf8")).server.mcp_config;
  const server = { command: [command.replace(/\$\{__dirname\}/, folder), ...args] };
  const { tools } = await (await connect(world, { direct: true, server })).client.listTools();
  assert.ok(tools.some((tool) => tool.name === "elicit_confirm"));
});
