// Who decides on a team server: invitations, revocation, audiences and the history.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, card, connected, newPage, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { createKey, exchange, listen } from "./support/listen.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { accept, asks, form, link } from "./support/questions.js";
import {
  DEV,
  invite,
  inviteApprovers,
  invitedApi,
  invitedPage,
  TWO_PERSON,
  team,
  waiting,
} from "./support/team.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const [YES, NO] = [{ action: "accept" }, { action: "decline" }];
const PRODUCTION = { target: "production" };
const ids = (questions) => questions.map((it) => it.id);

test("an invitation survives previews, works once, and ends with signing out", async (t) => {
  const { world, node } = await team(t);
  const url = await invite(world, "Guest", "sre");
  for (const method of ["HEAD", "GET", "GET"]) {
    const preview = await fetch(url, { method });
    assert.deepEqual([preview.status, preview.headers.get("set-cookie")], [200, null]);
  }
  assert.match(await cli.output(world, ["people", "list"]), /guest +invited +sre/);
  const page = await newPage(world);
  await page.goto(url);
  await assertAccessible(page);
  await page.getByRole("button", { name: "Accept and sign in" }).click();
  await page.locator(".account", { hasText: "guest" }).waitFor();
  assert.equal((await fetch(url)).status, 401);

  const [{ name, value }] = await page.context().cookies();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByText("Ask whoever runs this server").waitFor();
  assert.equal((await fetch(node.origin, { headers: { cookie: `${name}=${value}` } })).status, 401);
  assert.deepEqual((await cli.events(world)).slice(-3), ["invited", "signed_in", "signed_out"]);
  assert.match((await cli.run(world, ["people", "invite", "group:sre"])).stderr, /not a person's name/);
});

test("revoking clears an open tab, ends its stream and drops its vote", async (t) => {
  const { world, node, token } = await team(t);
  await inviteApprovers(world);
  const id = await waiting(await node.connect({ token }), PRODUCTION);
  const page = await invitedPage(world, "sre1", "sre");
  const [same, other] = [
    await invitedApi(t, world, "sre1", "sre"),
    await invitedApi(t, world, "sre2", "sre"),
  ];
  await connected(page);
  const stream = await exchange(`${same.base}/events`, { method: "GET", headers: { cookie: same.cookie } })
    .response;
  assert.equal((await same.answer(id, YES)).status, 202);
  await card(page, "sre1 (you)").waitFor();

  await cli.output(world, ["people", "revoke", "sre1"]);
  await stream.done();
  await page.getByText("This browser is not signed in").waitFor();
  assert.equal((await same.answer(id, NO)).status, 401);
  assert.equal((await other.answer(id, YES)).status, 202);
  assert.deepEqual(
    (await other.get(id)).votes.map((vote) => vote.by),
    ["sre2"],
  );
});

test("nobody reads, answers or hears of what is another's", async (t) => {
  const { world, node, token } = await team(t, { options: ["--via", "inbox"] });
  await inviteApprovers(world);
  const people = {
    dev: await invitedApi(t, world, DEV, "sre"),
    sre: await invitedApi(t, world, "sre1", "sre"),
    operator: await invitedApi(t, world, "op", "operators"),
    guest: await invitedApi(t, world, "guest"),
  };
  const streams = {};
  for (const [name, person] of Object.entries(people)) {
    streams[name] = await person.follow();
    await streams[name].next("waiting");
  }
  const host = await node.connect({ token });
  const robot = await node.connect({ token: await createKey(world, "ci") });
  const owned = {
    dev: await waiting(host, { target: "laptop" }),
    sre: await waiting(host, PRODUCTION),
    operator: await waiting(robot, { target: "staging" }),
  };
  assert.match(textOf(await robot.call("write", PRODUCTION)), /not known who that is/);
  // The requester may read their own call.
  const follows = (name, id) => name === "dev" && id === owned.sre;

  for (const [name, person] of Object.entries(people)) {
    const page = async (path) =>
      (await fetch(node.origin + path, { headers: { cookie: person.cookie } })).text();
    assert.deepEqual(ids(await person.list()), [owned[name]].filter(Boolean));
    for (const id of Object.values(owned).filter((id) => id !== owned[name])) {
      for (const answer of [YES, NO]) assert.equal((await person.answer(id, answer)).status, 404);
      if (follows(name, id)) continue;
      assert.deepEqual(await person.get(id), await person.get("000000000000"));
      for (const path of ["/", "/cards", `/q/${id}`]) assert.doesNotMatch(await page(path), new RegExp(id));
    }
  }
  for (const [name, id] of Object.entries(owned)) {
    assert.equal((await streams[name].next("question")).id, id);
    assert.equal((await people[name].answer(id, NO)).status, 204);
    assert.equal((await streams[name].next("settled")).id, id);
  }
  for (const [name, person] of Object.entries(people)) {
    const { questions, summary } = (await person.request("/history")).body;
    const theirs = Object.values(owned).filter((id) => id === owned[name] || follows(name, id));
    assert.deepEqual([ids(questions), summary.total], [theirs.toReversed(), theirs.length]);
    const heard = JSON.stringify(streams[name].all());
    for (const id of Object.values(owned)) assert.equal(heard.includes(id), id === owned[name]);
  }
});

test("a server's form or link goes to the person behind the call, not to its approver", async (t) => {
  const config = '[[rules]]\naction = "ask"\napprovers = ["sre1"]';
  const { world, node, token } = await team(t, { config });
  const [dev, approver] = [await invitedApi(t, world, DEV), await invitedApi(t, world, "sre1", "operators")];
  const host = await node.connect({ token });
  for (const [question, answer] of [
    [form(), accept({ city: "Oslo" })],
    [link(), NO],
  ]) {
    const args = asks("legacy", question);
    await approver.answer(await waiting(host, args), YES);
    const id = await waiting(host, args);
    assert.deepEqual([ids(await dev.list()), await approver.list()], [[id], []]);
    assert.equal((await approver.answer(id, answer)).status, 404);
    assert.match((await cli.run(world, ["inbox", "decline", id])).stderr, /only the person behind the call/);
    assert.equal((await dev.answer(id, answer)).status, 204);
    assertRan(
      await until("the call's result", () => host.call("write", args).then((it) => !it.isError && it)),
    );
  }
});

for (const era of ["legacy", "modern"]) {
  test(`no host, token or command decides for the approvers (${era})`, async (t) => {
    const { world, node, token, server } = await team(t, { options: ["--via", "host", "--allow-scripts"] });
    await inviteApprovers(world);
    let dialogs = 0;
    const person = () => ++dialogs && { action: "accept", content: { decision: "approve" } };
    const host = await node.connect({ token, era, person });
    const id = await waiting(host, PRODUCTION);
    const headers = { authorization: `Bearer ${token}`, origin: node.origin };
    const posted = await exchange(`${node.origin}/api/questions/${id}/answer`, { headers, body: YES }).done();
    assert.equal(posted.status, 401);
    assert.match((await cli.run(world, ["inbox", "approve", id])).stderr, /only its approvers/);
    assert.deepEqual([dialogs, server.calls()], [0, []]);
    assertRan(await host.call("write", { target: "laptop" }));
    assert.equal(dialogs, 1);
  });
}

test("an approval does not carry over to a rule with other approvers", async (t) => {
  const { world, node, token, server } = await team(t, { config: TWO_PERSON.replace("= 2", "= 1") });
  await inviteApprovers(world);
  const id = await waiting(await node.connect({ token }), PRODUCTION);
  assert.equal((await (await invitedApi(t, world, "sre1", "sre")).answer(id, YES)).status, 204);
  const stricter = await listen(world, {
    server,
    config: TWO_PERSON,
    options: ["--wait", "0", "--name", "deploy"],
  });
  assert.notEqual(await waiting(await stricter.connect({ token }), PRODUCTION), id);
  assert.deepEqual(server.calls(), []);
  assertRan(await (await node.connect({ token })).call("write", PRODUCTION));
});

test("two nodes on PostgreSQL share invitations, sessions, votes and revocations", async (t) => {
  const world = new World(t);
  await usePostgres(world);
  const origin = "https://mayi.example";
  const { node, start, token } = await team(t, { world, options: ["--public-url", origin] });
  const other = await start();
  const send = (to, path, { headers, ...options }) =>
    exchange(to.origin + path, { ...options, headers: { host: "mayi.example", origin, ...headers } });
  const join = async (name) => {
    const url = new URL(await invite(world, name, "sre"));
    assert.equal(url.origin, origin);
    const posted = { "content-type": "application/x-www-form-urlencoded" };
    const { headers } = await send(node, "/invitation", {
      headers: posted,
      body: `${url.searchParams}`,
    }).done();
    assert.match(headers["set-cookie"][0], /^__Host-.*; HttpOnly; SameSite=Lax; Secure$/);
    return { cookie: headers["set-cookie"][0].split(";")[0] };
  };
  const [first, second] = [await join("sre1"), await join("sre2")];
  const host = await node.connect({ token });
  const pending = await host.call("write", PRODUCTION);
  const id = assertOutcome(pending, "pending");
  assert.ok(textOf(pending).includes(`${origin}/q/${id}`));

  const vote = async (to, headers) =>
    (await send(to, `/api/questions/${id}/answer`, { headers, body: YES }).done()).status;
  for (const foreign of [{ host: "other.example" }, { origin: "http://mayi.example" }, { origin: null }])
    assert.equal(await vote(other, { ...first, ...foreign }), 403);
  assert.deepEqual(
    [await vote(other, first), await vote(node, first), await vote(node, second)],
    [202, 403, 204],
  );
  assertRan(await (await other.connect({ token })).call("write", PRODUCTION));

  const stream = send(other, "/events", { method: "GET", headers: first });
  await until("the first event", () => stream.messages.length);
  await cli.output(world, ["people", "revoke", "sre1"]);
  await stream.done();
});

test("while the database is away the page says so, and the same card is approved afterwards", async (t) => {
  const world = new World(t);
  const postgres = await usePostgres(world);
  const { node, token } = await team(t, { world });
  const host = await node.connect({ token });
  const id = await waiting(host, { target: "staging" });
  const [page, api] = [await invitedPage(world, DEV), await invitedApi(t, world, DEV)];
  await connected(page);

  await postgres.crash();
  const { status, body } = await api.answer(id, { action: "accept" });
  assert.deepEqual([status, body.error], [503, "unavailable"]);
  await press(card(page, "staging"), "Approve");
  await page.getByText("cannot reach its database").waitFor();
  const other = await page.context().newPage();
  assert.equal((await other.goto(page.url())).status(), 503);
  await assertAccessible(other);

  await postgres.start();
  await until("the database", async () => (await api.request("/questions")).status === 200);
  await press(card(page, "staging"), "Approve");
  await cli.audited(world, "approved");
  assertRan(await host.call("write", { target: "staging" }));
});

test("the history is searched, filtered, counted and paged", async (t) => {
  const { world, node, token } = await team(t, { options: ["--via", "inbox"] });
  const [host, dev] = [await node.connect({ token }), await invitedApi(t, world, DEV)];
  for (let n = 0; n < 28; n++) {
    const id = await waiting(host, { target: n ? `r&d ${n}` : "laptop" });
    await dev.answer(id, n === 1 ? { ...NO, reason: "not on a Friday" } : YES);
  }
  const page = await invitedPage(world, DEV);
  const search = async (words) => {
    await page.getByLabel("Words").fill(words);
    await Promise.all([page.waitForEvent("load"), press(page, "Search")]);
    return page.locator("article").count();
  };
  await page.getByRole("link", { name: "History" }).click();
  assert.equal(await search("friday"), 1);
  await page.getByText("Filters").click();
  await page.getByLabel("Outcome").selectOption("accepted");
  assert.equal(await search("friday"), 0);
  await page.getByLabel("Caller").fill("key:dev-agent");
  await page.getByLabel("From").fill("2020-01-01");
  assert.equal(await search("r&d"), 25);
  assert.match(
    await page.locator(".figures").textContent(),
    /^26 Questions26 Approved or answered0 Declined.*\d+ s Median/,
  );
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "Older" }).click()]);
  assert.equal(await page.locator("article").count(), 1);
  await assertAccessible(page);

  const get = (query) => fetch(`${dev.base}/history?${query}`, { headers: { cookie: dev.cookie } });
  assert.equal((await (await get("to=2020-01-01")).json()).summary.total, 0);
  for (const bad of ["from=friday", "to=9999-99-99", "outcome=maybe", "before=x", "txt=a"]) {
    const response = await get(bad);
    assert.equal(response.status, 400, bad);
    assert.match((await response.json()).message, new RegExp(bad.split("=")[0]));
  }
});
