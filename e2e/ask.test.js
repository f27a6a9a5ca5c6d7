// `mayi ask`, on this machine and on a team server.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import * as browser from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { createKey } from "./support/listen.js";
import { invitedApi, team } from "./support/team.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const FORM = {
  type: "object",
  properties: { region: { enum: ["eu", "us"] }, sure: { type: "boolean", title: "Deploy now" } },
  required: ["region", "sure"],
};

const ask = (world, ...flags) => world.mayi(["ask", "Deploy?", "--no-open", "--allow-scripts", ...flags]);

test("only a yes exits with 0", async (t) => {
  const world = new World(t);
  for (const [decision, code, status] of [
    [["approve"], 0, "accepted"],
    [["decline", "--reason", "Friday"], 1, "declined"],
    [["cancel"], 3, "cancelled"],
  ]) {
    const asking = ask(world, "--json", "--context", '{"build": 12345678901234567890}');
    const { id } = await cli.openQuestion(world);
    assert.match(await cli.output(world, ["inbox", "show", id]), /build: 12345678901234567890/);
    await cli.output(world, ["inbox", ...decision, id]);
    const ended = await asking.finished();
    const { status: told, reason } = JSON.parse(ended.stdout);
    assert.deepEqual([ended.code, told, reason], [code, status, decision[2] ?? null]);
  }
  assert.equal((await world.mayi(["ask", "-hotfix"]).finished()).code, 2);
  const late = await ask(world, "--timeout", "0.2").finished();
  assert.deepEqual([late.code, late.stdout], [3, ""]);
  assert.match(late.stderr, /nobody answered: the question expired/);
});

test("with no other mayi running it opens the page, where a double click is one yes", async (t) => {
  const world = new World(t);
  const page = await browser.newPage(world);
  const asking = world.mayi(["ask", "Deploy to production?"]);
  await page.goto(await until("the browser", () => world.opened()[0]));
  const { id } = await cli.openQuestion(world);
  assert.match((await cli.run(world, ["inbox", "approve", id])).stderr, /needs a person/);
  await browser.card(page, "Deploy to production?").getByRole("button", { name: "Approve" }).dblclick();
  assert.equal((await asking.finished()).code, 0);
  await page.getByText("Submitted.").waitFor();
});

test("an interrupt withdraws the question", async (t) => {
  const world = new World(t);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    const asking = ask(world);
    await cli.openQuestion(world);
    asking.kill(signal);
    assert.deepEqual([(await asking.finished()).code, await cli.list(world)], [3, []]);
  }
});

test("a form's values are printed, and an unticked confirmation is a no", async (t) => {
  const world = new World(t);
  const file = world.path("form.json");
  writeFileSync(file, Buffer.from(`\ufeff${JSON.stringify(FORM)}\r\n`, "utf16le"));
  for (const [sure, code, stdout] of [
    [true, 0, '{"region":"eu","sure":true}\n'],
    [false, 1, ""],
  ]) {
    const asking = ask(world, "--form", file);
    const { id } = await cli.openQuestion(world);
    await cli.output(world, ["inbox", "answer", id, JSON.stringify({ region: "eu", sure })]);
    const ended = await asking.finished();
    assert.deepEqual([ended.code, ended.stdout], [code, stdout]);
  }
});

test("wrong use exits with 2 and asks nothing, and a failure exits with 3", async (t) => {
  const world = new World(t);
  writeFileSync(world.path("nested.json"), '{"properties": {"a": {"type": "object"}}}');
  writeFileSync(world.path("broken.json"), '{\n"properties": }');
  for (const [args, code, cause] of [
    [[], 2, /<TEXT>/],
    [[" "], 2, /the question is empty/],
    [["Go?", "--context", "{oops"], 2, /--context is not valid JSON/],
    [["Go?", "--timeout", "0"], 2, /above 0/],
    [["Go?", "--form", "missing.json"], 2, /cannot read missing\.json/],
    [["Go?", "--form", "broken.json"], 2, /broken\.json is not JSON.*line 2/],
    [["Go?", "--form", "nested.json"], 2, /nested\.json is not a form/],
    [["Go?", "--url", "example"], 2, /--url/],
    [["Go?", "--config", "missing.toml"], 3, /missing\.toml/],
  ]) {
    const ended = await cli.run(world, ["ask", ...args]);
    assert.equal(ended.code, code, ended.stderr);
    assert.match(ended.stderr, cause);
  }
  assert.deepEqual(await cli.audit(world), []);
});

test("mayi inbox approve says yes to a confirmation, whatever its buttons are called", async (t) => {
  const world = new World(t);
  const host = await connect(world, { options: ["--allow-scripts", "--no-open"] });
  for (const labels of [undefined, { ok: "Ship it", cancel: "Wait" }]) {
    const confirming = host.call("elicit_confirm", { message: "Ship?", labels });
    await cli.approve(world, (await cli.openQuestion(world)).id);
    assert.equal((await confirming).structuredContent.confirmed, true);
  }
});

const TWO_OF_SRE = `
[[rules]]
server = "@ask"
when = "args.message == 'Forbidden?'"
action = "deny"

[[rules]]
server = "@ask"
action = "ask"
approvers = ["group:sre"]
approvals = 2
`;

test("a team server's rules choose the approvers, and the wait outlasts its restart", async (t) => {
  const { world, token, node, start } = await team(t, { config: TWO_OF_SRE });
  const first = await invitedApi(t, world, "first@example.com", "sre");
  const second = await invitedApi(t, world, "second@example.com", "sre");
  const laptop = new World(t);
  const askTeam = (text, MAYI_TOKEN = token) =>
    laptop.mayi(["ask", text, "--json", "--url", node.url], { env: { MAYI_TOKEN } });

  const asking = askTeam("Deploy?");
  const [{ id }] = await first.open(1);
  assert.equal((await first.answer(id, { action: "accept" })).status, 202);
  await node.process.crash();
  await start([], new URL(node.origin).port);
  assert.equal(asking.status, undefined);
  await second.answer(id, { action: "accept" });
  const ended = await asking.finished();
  assert.deepEqual([ended.code, JSON.parse(ended.stdout).by], [0, "second@example.com"]);

  const interrupted = askTeam("Again?");
  await interrupted.warned(/waits for a person at http/);
  interrupted.kill("SIGINT");
  assert.deepEqual([(await interrupted.finished()).code, await first.list()], [3, []]);
  for (const [refused, cause] of [
    [askTeam("Forbidden?"), /a rule denies/],
    [askTeam("Deploy?", "mayi_wrong"), /401/],
  ]) {
    assert.equal((await refused.finished()).code, 3);
    assert.match(refused.stderr, cause);
  }
});

test("over HTTP a key opens a question once, follows only its own, and decides nothing", async (t) => {
  const { world, token } = await team(t, { config: "" });
  const person = await invitedApi(t, world, "dev@example.com");
  const as = (key, more) => ({ cookie: null, origin: null, authorization: `Bearer ${key}`, ...more });
  const open = (key, body, more) =>
    person.request("/asks", { headers: as(key, more), body: JSON.stringify(body) });
  const once = { "idempotency-key": "release-7" };

  const { id, status } = (await open(token, { message: "Deploy?" }, once)).body;
  assert.deepEqual([status, (await open(token, { message: "Deploy?" }, once)).body.id], ["pending", id]);
  assert.equal((await open(token, { message: "Drop the table?" }, once)).status, 422);
  assert.equal((await open(token, { mesage: "Deploy?" })).status, 400);
  assert.equal((await open("nobody", { message: "Deploy?" })).status, 401);
  const byToken = as(token, { origin: new URL(person.base).origin });
  assert.equal((await person.answer(id, { action: "accept" }, byToken)).status, 401);
  const other = await createKey(world, "other");
  assert.equal((await person.request("/asks/{id}", { id, headers: as(other) })).status, 404);

  const waiting = person.request("/asks/{id}", { id: `${id}?wait=40`, headers: as(token) });
  await person.answer(id, { action: "accept" });
  assert.equal((await waiting).body.status, "accepted");
  assert.equal((await open(token, { message: "Deploy?" }, once)).body.status, "accepted");
  assert.equal((await cli.events(world)).filter((event) => event === "asked").length, 1);
});
