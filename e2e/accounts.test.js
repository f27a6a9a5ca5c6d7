// Each person reaches a server with their own credentials.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mock } from "./servers/http-mock.js";
import { protectedServer } from "./servers/oauth.js";
import { assertAccessible } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { createKey, listen } from "./support/listen.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { invitedPage } from "./support/team.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const [DEV, OPS] = ["dev@example.com", "ops@example.com"];
const names = async (host) => (await host.client.listTools()).tools.map((tool) => tool.name);
const button = (page, name) => page.getByRole("button", { name, exact: true });
const shows = (page, state) => page.getByText(state, { exact: true }).waitFor();

/** A team server with one server, `tracker`, and two people. */
async function teamWith(world, entry, options = []) {
  const tokens = {};
  for (const person of [DEV, OPS])
    tokens[person] = await createKey(world, person.slice(0, 3), "--person", person);
  const config = `[settings]\ntools = []\n[servers.tracker]\n${entry}`;
  const start = (port) => listen(world, { config, options: ["--reflex-ms", "0", ...options], port });
  return { tokens, start, node: await start() };
}

function assertSealed(world, secrets) {
  for (const file of readdirSync(world.home).filter((name) => name.startsWith("inbox.db"))) {
    const bytes = readFileSync(join(world.home, file));
    for (const secret of secrets) assert.ok(!bytes.includes(secret), `${file} holds a secret`);
  }
}

async function enterSecret(page, origin, secret) {
  await page.goto(`${origin}/accounts`);
  await page.getByLabel("Secret").fill(secret);
  const reloaded = page.waitForEvent("load");
  await page.getByRole("button", { name: /^(Connect|Replace)$/ }).click();
  await reloaded;
  await shows(page, "Connected");
}

test("two people reach one OAuth server, each as themselves", async (t) => {
  const world = new World(t);
  const server = await protectedServer(world);
  const { node, tokens, start } = await teamWith(world, `url = "${server.url}"\npersonal.oauth = true`);
  const [hosts, pages] = [{}, {}];
  for (const [person, era] of [
    [DEV, "legacy"],
    [OPS, "modern"],
  ]) {
    const page = await invitedPage(world, person);
    const consent = async () => ({ action: "accept" });
    const host = await node.connect({ token: tokens[person], era, person: consent, modes: { url: {} } });
    assert.deepEqual(await names(host), ["tracker__connect_account"]);
    const calling = host.call("tracker__whoami");
    await page.goto((await host.question()).url);
    await assertAccessible(page);
    server.provider.user = person;
    await button(page, "Connect").click();
    await shows(page, "Connected");
    assert.equal(textOf(await calling), person);
    assert.deepEqual(await names(host), ["tracker__scopes", "tracker__whoami"]);
    [hosts[person], pages[person]] = [host, page];
  }

  // Each refresh token works once.
  server.provider.access.clear();
  const order = [DEV, OPS, DEV, OPS];
  const results = await Promise.all(order.map((person) => hosts[person].call("tracker__whoami")));
  assert.deepEqual(results.map(textOf), order);
  assert.deepEqual(server.provider.grants, ["code", "code", "refresh", "refresh"]);
  assertSealed(world, server.provider.secrets);

  await button(pages[DEV], "Remove").click();
  await shows(pages[DEV], "Not connected");
  await node.process.stop();
  const again = await start(new URL(node.origin).port);
  assert.deepEqual(await names(await again.connect({ token: tokens[DEV] })), ["tracker__connect_account"]);
  assert.equal(textOf(await (await again.connect({ token: tokens[OPS] })).call("tracker__whoami")), OPS);
  assert.match(await cli.output(world, ["people", "revoke", OPS]), /Accounts at servers removed: 1/);
});

test("a person connects again when the server wants more scopes, or has forgotten mayi", async (t) => {
  const world = new World(t);
  // It names its scopes only when it refuses a POST.
  const before = (request, response, next) =>
    request.path === "/mcp" && request.method === "GET" ? response.sendStatus(405) : next();
  const server = await protectedServer(world, { before });
  const { node, tokens } = await teamWith(world, `url = "${server.url}"\npersonal.oauth = true`);
  const [page, host] = [await invitedPage(world, DEV), await node.connect({ token: tokens[DEV] })];
  const connectAndCall = async () => {
    await page.goto(`${node.origin}/accounts`);
    await button(page, "Connect").click();
    await shows(page, "Connected");
    return textOf(await host.call("tracker__scopes"));
  };
  assert.equal(await connectAndCall(), "read");

  server.requiredScopes = ["write"];
  await assert.rejects(host.call("tracker__scopes"), /wants more access/);
  assert.equal(await connectAndCall(), "read write");

  server.provider.access.clear();
  server.provider.clients.clear();
  await assert.rejects(host.call("tracker__scopes"), /no longer connected/);
  assert.equal(await connectAndCall(), "read write");
});

test("nobody is asked to connect to a server that is hidden from them", async (t) => {
  const world = new World(t);
  const server = await mock(world);
  const rule = `[[rules]]\nserver = "tracker"\nperson = "${OPS}"\naction = "hide"`;
  const { node, tokens } = await teamWith(world, `url = "${server.url}"\npersonal.header = "Key"\n${rule}`);
  assert.deepEqual(await names(await node.connect({ token: tokens[DEV] })), ["tracker__connect_account"]);
  const ops = await node.connect({ token: tokens[OPS] });
  assert.deepEqual(await names(ops), []);
  await assert.rejects(ops.call("tracker__read"), /Unknown tool: tracker__read/);
});

test("a secret from the page goes into its person's requests alone", async (t) => {
  const world = new World(t);
  const server = await mock(world);
  const entry = `url = "${server.url}"\npersonal.header = "Authorization"`;
  const { node, tokens } = await teamWith(world, entry, ["--wait", "0"]);
  const [dev, ops] = [await node.connect({ token: tokens[DEV] }), await node.connect({ token: tokens[OPS] })];
  const waiting = await dev.call("tracker__read");
  assertOutcome(waiting, "pending");
  assert.ok(textOf(waiting).includes(node.origin), textOf(waiting));

  const page = await invitedPage(world, DEV);
  await enterSecret(page, node.origin, " first-secret-of-dev\t");
  // The call that waits notices within half a second, and is pending until then.
  await until("the call to run", async () => !(await dev.call("tracker__read")).isError);
  assertOutcome(await ops.call("tracker__read"), "pending");
  const nobody = await node.connect({ token: await createKey(world, "ci") });
  await assert.rejects(nobody.call("tracker__read"), /person/);

  await enterSecret(page, node.origin, "second-secret-of-dev");
  assertRan(await dev.call("tracker__read"));
  assert.deepEqual(
    server.all("tools/call").map((it) => it.headers.authorization),
    ["Bearer first-secret-of-dev", "Bearer second-secret-of-dev"],
  );
  assertSealed(world, ["secret-of-dev"]);
  assert.doesNotMatch((await page.content()) + node.process.stderr, /secret-of-dev/);
});

test("a program is started with its person's secret, and the host is told of its tools", async (t) => {
  const world = new World(t);
  const server = scripted(world);
  const [command, ...args] = server.command;
  const entry = `command = "${command}"\nargs = ${JSON.stringify(args)}\npersonal.env = "TRACKER_TOKEN"`;
  const { node, tokens } = await teamWith(world, entry);
  const host = await node.connect({ token: tokens[DEV] });
  assert.deepEqual([await names(host), server.pids()], [["tracker__connect_account"], []]);
  await enterSecret(await invitedPage(world, DEV), node.origin, "secret-of-dev");
  await until("the server's tools", async () => (await names(host)).includes("tracker__read"));
  assert.equal(server.env().TRACKER_TOKEN, "secret-of-dev");

  const config = `[settings]\ntools = []\n[servers.tracker]\n${entry.replace('"]', '", "another"]')}`;
  const changed = await listen(world, { config });
  assert.deepEqual(await names(await changed.connect({ token: tokens[DEV] })), ["tracker__connect_account"]);
});
