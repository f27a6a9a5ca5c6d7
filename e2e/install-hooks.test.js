// The hooks that `mayi install` adds, and `mayi uninstall` takes out.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { MAYI, World } from "./support/world.js";

const FILES = {
  "claude-code": ".claude/settings.json",
  codex: ".codex/hooks.json",
  "gemini-cli": ".gemini/settings.json",
};
const OWN = { matcher: "Bash", hooks: [{ type: "command", command: "./lint" }] };
const CALL = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Read", tool_input: {} });

/** A home in which the host has no servers, and a hook of its user's. */
function rig(t, host) {
  const world = new World(t);
  world.env.HOME = world.path("me");
  for (const name of ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"]) delete world.env[name];
  const path = join(world.env.HOME, FILES[host]);
  const event = host === "gemini-cli" ? "BeforeTool" : "PreToolUse";
  const original = `${JSON.stringify({ theme: "dark", hooks: { [event]: [OWN] } }, null, 4)}\n`;
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, original);
  const read = () => fs.readFileSync(path, "utf8");
  const run = (command, ...flags) => cli.output(world, [command, host, ...flags]);
  return { world, path, original, read, run, groups: () => JSON.parse(read()).hooks[event] };
}

for (const host of Object.keys(FILES)) {
  test(`${host}: the hooks are shown first, follow the user's own, and go without a trace`, async (t) => {
    const { world, original, read, run, groups } = rig(t, host);
    const shown = await run("install", "--dry-run");
    assert.match(shown, new RegExp(`hook ${host}\\n +on `));
    assert.equal(/marks read-only/.test(shown), host !== "gemini-cli");
    assert.equal(/killed together with its shell/.test(shown), host !== "claude-code");
    assert.equal(read(), original);

    await run("install", "--yes");
    assert.deepEqual([groups().length, groups()[0]], [2, OWN]);
    assert.match(await run("install", "--yes"), /Nothing to change/);
    await run("uninstall", "--yes");
    assert.equal(read(), original);

    await run("install", "--yes");
    fs.rmSync(world.home, { recursive: true });
    await run("uninstall", "--yes");
    assert.deepEqual(JSON.parse(read()), JSON.parse(original));
  });
}

test("--no-hooks leaves them out, and a project gets none beside the user's", async (t) => {
  const { world, original, read, run } = rig(t, "claude-code");
  fs.writeFileSync(join(world.env.HOME, ".claude.json"), "{}");
  fs.writeFileSync(world.path(".mcp.json"), "{}");
  await run("install", "--yes", "--no-hooks");
  assert.equal(read(), original);

  const local = world.path(".claude/settings.local.json");
  await run("install", "--yes", "--scope", "project");
  assert.equal(JSON.parse(fs.readFileSync(local, "utf8")).hooks.PreToolUse[0].hooks[0].onFailure, "block");
  await run("uninstall", "--yes", "--scope", "project");
  await run("install", "--yes");
  await run("install", "--yes", "--scope", "project");
  assert.equal(fs.existsSync(local), false);
});

test("a hook follows its binary to any path, keeps added flags, and refuses once that is gone", async (t) => {
  const { world, path, read, run, groups } = rig(t, "codex");
  await run("install", "--yes");
  fs.writeFileSync(path, read().replaceAll("--installed", "--installed --via inbox"));
  const moved = join(world.folder("it's here"), "mayi");
  fs.copyFileSync(MAYI, moved);
  execFileSync(moved, ["install", "codex", "--yes"], { env: world.env });

  const [, { hooks }] = groups();
  assert.match(hooks[0].command, /here.*--via inbox/);
  const runHook = () => spawnSync("sh", ["-c", hooks[0].command], { input: CALL, env: world.env }).status;
  assert.equal(runHook(), 0);
  fs.rmSync(moved);
  assert.equal(runHook(), 2);
});
