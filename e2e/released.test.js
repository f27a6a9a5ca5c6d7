// Every command, flag, variable, key and route in compat/released/ still exists. Each check is also given
// names that never existed, and must report exactly those.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { api } from "./support/api.js";
import * as cli from "./support/cli.js";
import { createKey, listen } from "./support/listen.js";
import { NO_WAIT } from "./support/options.js";
import { rawRig } from "./support/rig.js";
import { schemaKeys } from "./support/schema-keys.js";
import { invitedApi } from "./support/team.js";
import { until } from "./support/wait.js";
import { linesOf, MAYI, ROOT, World } from "./support/world.js";

const RELEASED = join(ROOT, "compat/released");

function released(name) {
  const lines = linesOf(join(RELEASED, `${name}.txt`));
  assert.ok(lines.length > 0, `${name}.txt lists nothing`);
  return lines;
}

async function assertAllExist(lines, madeUp, exists) {
  const missing = [];
  for (const line of [...madeUp, ...lines]) if (!(await exists(line))) missing.push(line);
  assert.deepEqual(missing, madeUp);
}

/** A world in which `mayi install` cannot find the user's own configs. */
function homeless(t) {
  const world = new World(t);
  Object.assign(world.env, { HOME: world.dir, XDG_CONFIG_HOME: world.dir });
  for (const name of Object.keys(HOST_FILES)) delete world.env[name];
  return world;
}

test("commands, flags and their values", async (t) => {
  const world = homeless(t);
  const madeUp = [
    "mayi inbox gone",
    "mayi wrap --gone",
    "mayi wrap --via=gone",
    "mayi wrap --no-open=1",
    "mayi install gone",
    "mayi inbox list ID",
    "mayi inbox list -- true",
  ];
  await assertAllExist(released("commands"), madeUp, async (line) => {
    const args = line.split(" ").slice(1);
    // After `--`, a `--help` would be the server's.
    if (args.includes("--")) return !(await cli.run(world, args)).stderr.includes("Usage:");
    // `--help` is acted on once all before it has parsed, and then nothing runs.
    return (await cli.run(world, [...args, "--help"])).code === 0;
  });
});

const HOST_FILES = {
  CLAUDE_CONFIG_DIR: ["claude-code", ".claude.json", '{"mcpServers": {"a": {"command": "a"}}}'],
  CODEX_HOME: ["codex", "config.toml", '[mcp_servers.a]\ncommand = "a"\n'],
  COPILOT_HOME: ["vscode", "mcp-config.json", '{"mcpServers": {"a": {"command": "a"}}}'],
  GEMINI_CLI_HOME: ["gemini-cli", ".gemini/settings.json", '{"mcpServers": {"a": {"command": "a"}}}'],
};

test("environment variables", async (t) => {
  const world = homeless(t);
  await assertAllExist(released("environment"), ["MAYI_GONE"], async (name) => {
    // These take a browser, an OAuth server or a terminal to have any effect.
    if (["BROWSER", "MAYI_OAUTH_CLIENT_SECRET", "NO_COLOR"].includes(name)) {
      return readFileSync(MAYI).includes(name);
    }
    const folder = world.folder("variable");
    if (name === "MAYI_HOME") {
      await cli.run(world, ["keys", "create", "a"], { env: { [name]: folder } });
      return existsSync(join(folder, "inbox.db"));
    }
    if (name in HOST_FILES) {
      const [host, file, text] = HOST_FILES[name];
      const path = join(folder, file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
      const { stdout } = await cli.run(world, ["install", host, "--dry-run"], { env: { [name]: folder } });
      return stdout.includes(path);
    }
    const { code, stderr } = await cli.run(world, ["serve"], { env: { [name]: "?" } });
    return code !== 0 && stderr.includes(name.replace("MAYI_", ""));
  });
});

for (const kind of ["config", "flow"]) {
  test(`${kind} keys and their values`, async () => {
    const keys = schemaKeys(JSON.parse(readFileSync(join(ROOT, `schemas/${kind}.schema.json`), "utf8")));
    const madeUp = ["gone", 'rules[].action = "gone"', "blocks[](set).url"];
    await assertAllExist(released(`${kind}-keys`), madeUp, (line) => keys.includes(line));
  });
}

test("keys and values that the schemas do not list", async (t) => {
  const args = ["check", join(RELEASED, "mayi.toml"), "--flows", join(RELEASED, "flows")];
  await cli.output(new World(t), args);
});

/** The routes of one site, as `METHOD /path`. */
function routes(site) {
  const all = released("routes");
  for (const line of all) assert.match(line, /^(local|team) /);
  return all.filter((line) => line.startsWith(`${site} `)).map((line) => line.slice(site.length + 1));
}

/** A sign-in refusal would pass for a route, so these also show that the requests get past it. */
const MADE_UP_ROUTES = ["GET /gone", "POST /gone", "GET /api/gone", "POST /history", "POST /api/history"];

async function isRouted(route, { base, cookie }) {
  const [method, path] = route.split(" ");
  const { origin } = new URL(base);
  const url = origin + path.replace("{id}", "a".repeat(16));
  const response = await fetch(url, { method, headers: { cookie, origin }, redirect: "manual" });
  // A route that is there may still not know the id.
  if (response.status === 404) return /no such question|not in force/.test(await response.text());
  await response.body?.cancel();
  return response.status !== 405 && response.status < 500;
}

test("the routes of the local page", async (t) => {
  const { world, host } = await rawRig(t, { options: ["--via", "inbox", ...NO_WAIT] });
  // The page starts with the first question.
  await host.call("write");
  await cli.output(world, ["inbox", "open"]);
  const link = await until("a sign-in link", () => world.opened().find((url) => url.includes("/sign-in")));
  const session = await api(t, link);
  await assertAllExist(routes("local"), MADE_UP_ROUTES, (route) => isRouted(route, session));
});

test("the routes of --listen", async (t) => {
  const world = new World(t);
  // The resource's metadata is served only if there is an issuer.
  const issuer = createServer((_, response) => response.end('{"keys": []}'));
  await new Promise((listening) => issuer.listen(0, "127.0.0.1", listening));
  world.defer(() => issuer.close().closeAllConnections());
  const url = `http://127.0.0.1:${issuer.address().port}`;
  const token = await createKey(world, "agent");
  const node = await listen(world, { config: `[listen.jwt]\nissuer = "${url}"\njwks_url = "${url}/keys"` });
  const session = await invitedApi(t, world, "dev@example.com");
  await assertAllExist(routes("team"), [...MADE_UP_ROUTES, "PUT /mcp"], async (route) => {
    const [method, path] = route.split(" ");
    if (path === "/sign-out") return isRouted(route, await invitedApi(t, world, "other@example.com"));
    if (path !== "/mcp") return isRouted(route, session);
    const host = await node.raw({ token });
    const sent = method === "POST" ? host.request("ping") : host.send({ method });
    return (await sent.response).status === 200;
  });
});
