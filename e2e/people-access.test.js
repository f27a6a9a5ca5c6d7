// What revoking ends, who may read what they cannot decide, and rules about people.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { card, newPage } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { createKey, exchange, listen } from "./support/listen.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { DEV, invite, invitedApi, invitedPage, team, waiting } from "./support/team.js";
import { until } from "./support/wait.js";
import { MAYI, ROOT, World } from "./support/world.js";

const YES = { action: "accept" };
const PRODUCTION = { target: "production" };
const approvedBy = (who, more = "") =>
  `[[rules]]\ntool = "write"\naction = "ask"\napprovers = ${who}\n${more}`;
const groupsOf = async (world, name) =>
  JSON.parse(await cli.output(world, ["people", "list", "--json"])).find((it) => it.name === name).groups;

test("a revoked person's agent cannot call, and their dialog approves nothing", async (t) => {
  const { world, node, token, server } = await team(t, { options: ["--reflex-ms", "0", "--wait", "30"] });
  const host = await node.connect({ token, person: () => new Promise(() => {}) });
  host.call("bare");
  const dialog = await host.question();
  const said = await cli.output(world, ["people", "revoke", DEV]);
  assert.match(said, /Keys revoked: dev-agent\n.*Open questions withdrawn: 1/s);
  dialog.answer({ action: "accept", content: { decision: "approve" } });
  const headers = { authorization: `Bearer ${token}` };
  await until(
    "the key to be refused",
    async () => (await exchange(node.url, { headers, body: {} }).done()).status === 401,
  );
  assert.deepEqual(server.calls(), []);
});

test("a revoked approver's yes is not collected", async (t) => {
  const { world, node, token, server } = await team(t, { config: approvedBy('["group:sre"]') });
  const sre = await invitedApi(t, world, "sre1@example.com", "sre");
  await invite(world, "sre2@example.com", "sre");
  const host = await node.connect({ token });
  const id = await waiting(host, {});
  await sre.answer(id, YES);
  assert.match(
    await cli.output(world, ["people", "revoke", "sre1@example.com"]),
    /Unused approvals voided: 1/,
  );
  assert.notEqual(await waiting(host, {}), id);
  assert.deepEqual(server.calls(), []);
});

test("auditors read everything, without its secrets, and decide nothing", async (t) => {
  const { world, node, token } = await team(t, { config: approvedBy('["*"]') });
  await invite(world, "lead@example.com");
  const auditor = await invitedApi(t, world, "audit@example.com", "auditors");
  const host = await node.connect({ token });
  for (const tool of ["write", "bare"]) {
    const id = await waiting(host, { password: "hunter2" }, tool);
    const { status, text } = await auditor.request("/questions/{id}", { id });
    assert.deepEqual([status, text.includes("hunter2")], [200, false]);
    assert.notEqual((await auditor.answer(id, YES)).status, 204);
  }
  assert.equal((await cli.list(world)).length, 2);
  const page = await invitedPage(world, "audit@example.com");
  await page.getByText("For others to decide").waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
});

for (const [what, rule] of Object.entries({
  "an empty group": approvedBy('["group:nobody"]'),
  "two approvers of whom one asks": approvedBy(
    `["${DEV}", "b@example.com"]`,
    "approvals = 2\nexclude_requester = true",
  ),
})) {
  test(`a question for ${what} is refused at once, and mayi check warns of it`, async (t) => {
    const { world, node, token } = await team(t, { config: rule });
    for (const name of [DEV, "b@example.com"]) await invite(world, name);
    const result = await (await node.connect({ token })).call("write");
    assertOutcome(result, "blocked");
    assert.match(textOf(result), /nobody could decide/);
    writeFileSync(world.path("mayi.toml"), rule);
    const { code, stdout, stderr } = await cli.run(world, ["check"]);
    assert.equal(code, 0);
    assert.match(stdout + stderr, /may find nobody to decide/);
  });
}

test("a person's key that is made after the start does not leave its questions to nobody", async (t) => {
  const world = new World(t);
  const node = await listen(world, { server: scripted(world) });
  const token = await createKey(world, "late", "--person", DEV);
  await node.process.warned(/restart this server/);
  const result = await (await node.connect({ token })).call("write");
  assertOutcome(result, "blocked");
  assert.match(textOf(result), /until it is restarted/);
});

test("groups are understood as people type them, and a second invitation keeps them", async (t) => {
  const { world } = await team(t);
  await invite(world, DEV, "sre, finance", "group:leads");
  await invite(world, DEV);
  assert.deepEqual((await groupsOf(world, DEV)).sort(), ["finance", "leads", "sre"]);
  const { stderr } = await cli.run(world, ["people", "invite", DEV, "--no-groups"]);
  assert.match(stderr, /no longer in: /);
  assert.deepEqual(await groupsOf(world, DEV), []);
});

test("rules match a person or a group, and hide a tool from the others", async (t) => {
  const config = `
    [[rules]]
    tool = "write"
    group = "sre"
    action = "allow"
    [[rules]]
    tool = "bare"
    person = "${DEV}"
    action = "allow"
    [[rules]]
    tool = ["write", "bare"]
    action = "hide"`;
  const { world, node, token, server } = await team(t, { config });
  await invite(world, "sre@example.com", "sre");
  const hosts = {
    write: await node.connect({ token: await createKey(world, "sre", "--person", "SRE@example.com") }),
    bare: await node.connect({ token, era: "modern" }),
  };
  for (const [own, other] of [
    ["write", "bare"],
    ["bare", "write"],
  ]) {
    const { tools } = await hosts[own].client.listTools();
    assert.deepEqual(
      tools.map((tool) => tool.name),
      ["read", own],
    );
    assertRan(await hosts[own].call(own));
    assertOutcome(await hosts[own].call(other), "blocked");
  }
  assert.equal(server.calls().length, 2);
});

test("an invitation survives a double click on a slow line, and leads on to the question", async (t) => {
  const { world, node, token } = await team(t);
  const id = await waiting(await node.connect({ token }), {}, "bare");
  const page = await newPage(world);
  const local = node.origin.replace("127.0.0.1", "localhost");
  assert.equal((await page.goto(`${local}/q/${id}`)).status(), 401);
  const link = await invite(world, DEV);
  await page.goto(link);
  // The first press reaches mayi, and the browser drops its response, with the cookie.
  const fields = await page.locator("form").evaluate((form) => [...new FormData(form)]);
  const first = { method: "POST", body: new URLSearchParams(fields), redirect: "manual" };
  assert.equal(
    (await fetch(`${node.origin}/invitation`, { ...first, headers: { origin: node.origin } })).status,
    303,
  );
  await sleep(200);
  await page.getByRole("button", { name: "Accept and sign in" }).click();
  await card(page, id).waitFor();
  assert.equal(page.url(), `${node.origin}/q/${id}`);

  await page.goto(link);
  await page.getByRole("link", { name: "Go to your inbox" }).click();
  await card(page, id).waitFor();
});

test("a requester sees the votes on their own call, and cannot vote", async (t) => {
  const { world, node, token } = await team(t);
  const [dev, sre] = [
    await invitedApi(t, world, DEV, "sre"),
    await invitedApi(t, world, "a@example.com", "sre"),
  ];
  await invite(world, "b@example.com", "sre");
  const id = await waiting(await node.connect({ token }), PRODUCTION);
  await sre.answer(id, YES);
  assert.match((await dev.request("/questions/{id}", { id })).text, /a@example.com/);
  assert.notEqual((await dev.answer(id, YES)).status, 204);
  assert.equal((await cli.list(world)).length, 1);
});

for (const file of ["README.md", "docs/guides/team.md"]) {
  test(`the team's commands in ${file} run as they are typed`, async (t) => {
    const world = new World(t);
    symlinkSync(join(ROOT, "examples"), world.path("examples"));
    const block = readFileSync(join(ROOT, file), "utf8").match(/```sh\n(mayi keys create .*?)```/s)[1];
    // Only the port is another, since this one may be taken.
    const [keys, serve, invitation] = block.replace(":8080", ":0").trim().split("\n");
    const env = { PATH: `${dirname(MAYI)}:${world.env.PATH}` };
    const type = (line) => world.spawn(["sh", "-c", `exec ${line}`], { env });
    const token = (await type(keys).finished()).stdout.trim();
    const node = Object.assign(type(serve), { ignoresInput: true });
    const [, url] = await node.warned(/listening at (http:\S+\/mcp)/);
    const page = await newPage(world);
    await page.goto((await type(invitation).finished()).stdout.trim());
    await page.getByRole("button", { name: "Accept and sign in" }).click();
    const host = await connect(world, { direct: true, server: { url }, token });
    host.call("elicit_confirm", { message: "Is this thing on?" });
    await card(page, "Is this thing on?").waitFor();
  });
}
