// The inbox's JSON API, in an app and on the gateway's page. `api` checks it against its OpenAPI document.

import assert from "node:assert/strict";
import { test } from "node:test";
import { api } from "./support/api.js";
import { browserApp } from "./support/browser-app.js";
import { assertRan } from "./support/protocol.js";
import { accept, asks, form, LINK_URL, link } from "./support/questions.js";
import { rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { signInUrl } from "./support/sign-in.js";
import { World } from "./support/world.js";

const TRIP = form("Plan the trip", {
  city: { type: "string", pattern: "^[A-Z]" },
  days: { type: "integer", minimum: 1, default: 3 },
});

async function mounted(t, { era = "modern", env } = {}) {
  const world = new World(t);
  const server = scripted(world, { eras: [era] });
  const app = await browserApp(world, server, env);
  const ask = (question) => app.call("read", asks(era, question));
  return { server, app, ask, inbox: await api(t, app.signInUrl) };
}

for (const era of ["legacy", "modern"]) {
  test(`a late tab gets what is open, the first valid answer wins, and all hear (${era})`, async (t) => {
    const { server, app, ask, inbox } = await mounted(t, { era });
    const early = await inbox.follow();
    assert.deepEqual(await early.next("waiting"), []);
    ask(TRIP);
    const asked = await early.next("question");
    assert.deepEqual([asked.server, asked.params, asked.settlement], ["server", TRIP, null]);
    const late = await inbox.follow();
    assert.deepEqual(await late.next("question"), asked);
    assert.deepEqual(await late.next("waiting"), [asked.id]);

    const wrong = await inbox.answer(asked.id, accept({ city: "oslo", dayz: 2 }));
    assert.deepEqual([wrong.status, Object.keys(wrong.body.fields)], [422, ["city", "days", "dayz"]]);
    assert.equal(wrong.body.fields.days, "is required");
    assert.deepEqual(await inbox.list(), [asked]);

    const answers = [1, 2, 3, 4, 5, 6].map((days) => accept({ city: "Oslo", days }));
    const statuses = (await Promise.all(answers.map((it) => inbox.answer(asked.id, it)))).map(
      (it) => it.status,
    );
    assert.deepEqual(statuses.toSorted(), [204, 409, 409, 409, 409, 409]);
    await app.results(1);
    assert.deepEqual(server.answers(), [answers[statuses.indexOf(204)]]);
    for (const tab of [early, late]) {
      const { id, settlement } = await tab.next("settled");
      assert.deepEqual([id, settlement.status, settlement.by.name], [asked.id, "accepted", "owner"]);
      assert.equal(tab.all().filter((it) => it.event === "question").length, 1);
      assert.doesNotMatch(JSON.stringify(tab.all()), /Oslo/);
    }
  });
}

test("identical questions each get their own answer", async (t) => {
  const { server, app, ask, inbox } = await mounted(t);
  ask(TRIP);
  ask(TRIP);
  const [one, other] = await inbox.open(2);
  await inbox.answer(one.id, { action: "decline", reason: "Not now" });
  await app.results(1);
  assert.equal((await inbox.get(one.id)).settlement.reason, "Not now");
  await inbox.answer(other.id, { action: "cancel" });
  await app.results(2);
  assert.deepEqual(server.answers(), [{ action: "decline" }, { action: "cancel" }]);
});

test("a link comes inspected, takes no content, and loses its query when it is over", async (t) => {
  const { server, app, ask, inbox } = await mounted(t);
  ask(link());
  const [asked] = await inbox.open(1);
  assert.equal(asked.params.url, LINK_URL);
  assert.deepEqual(asked.link, { domain: "accounts.example.test", warnings: [], stage: "consent" });
  assert.equal((await inbox.answer(asked.id, accept({ code: "1" }))).status, 400);
  assert.equal((await inbox.answer(asked.id, accept())).status, 204);
  await app.results(1);
  assert.deepEqual(server.answers(), [accept()]);
  assert.doesNotMatch((await inbox.get(asked.id)).params.url, /t1ck3t/);
});

test("a question that times out is unanswered, and its server hears cancel", async (t) => {
  const { server, app, ask, inbox } = await mounted(t, { env: { ANSWER_SECS: "3" } });
  const tab = await inbox.follow();
  ask(TRIP);
  const { id, settlement } = await tab.next("settled");
  assert.deepEqual([settlement.status, settlement.by], ["unanswered", null]);
  assert.equal((await inbox.answer(id, accept({ city: "Oslo", days: 1 }))).body.error, "settled");
  await app.results(1);
  assert.deepEqual(server.answers(), [{ action: "cancel" }]);
});

test("bad requests are refused in JSON, and leave the question open", async (t) => {
  const { ask, inbox } = await mounted(t);
  ask(TRIP);
  const [{ id }] = await inbox.open(1);
  const cancel = '{"action":"cancel"}';
  for (const [status, body, headers] of [
    [400, "{"],
    [400, "{}"],
    [400, '["cancel",null,null]'],
    [400, '{"action":"approve"}'],
    [400, '{"action":"accept","contents":{}}'],
    [400, '{"action":"accept","content":{"city":"Oslo","days":1,"days":2}}'],
    [401, cancel, { cookie: null }],
    [403, cancel, { origin: "https://other.example" }],
    [403, cancel, { origin: "null" }],
    [403, cancel, { "sec-fetch-site": "same-site" }],
    [403, cancel, { origin: null, "content-type": "text/plain" }],
    [415, cancel, { "content-type": "text/plain" }],
    [413, cancel.padEnd(2 * 1024 * 1024 + 1)],
  ]) {
    const label = `${body.trim()} ${JSON.stringify(headers)}`;
    assert.equal((await inbox.answer(id, body, headers)).status, status, label);
  }
  for (const path of ["/questions", "/questions/{id}", "/events"]) {
    assert.equal((await inbox.request(path, { id, headers: { cookie: null } })).status, 401, path);
  }
  for (const unknown of ["nothing", "%FF"]) {
    assert.equal((await inbox.get(unknown)).error, "not_found");
    assert.equal((await inbox.answer(unknown, cancel)).status, 404);
  }
  const lost = await fetch(`${inbox.base}/nowhere`, { headers: { cookie: inbox.cookie } });
  assert.equal((await lost.json()).error, "not_found");
  // A program sends no Origin.
  assert.equal((await inbox.answer(id, cancel, { origin: null })).status, 204);
});

test("the gateway's page serves the API behind its sign-in, approvals too", async (t) => {
  const { world, host, server } = await rig(t, { options: ["--no-open", "--ask", "write"] });
  const call = host.call("write", { path: "a.txt" });
  const inbox = await api(t, await signInUrl(world));
  const tab = await inbox.follow();
  const { id, kind, params } = await tab.next("question");
  assert.deepEqual([kind, params.name, params.arguments], ["approval", "write", { path: "a.txt" }]);
  assert.equal((await inbox.answer(id, accept(), { cookie: null })).status, 401);
  assert.equal((await inbox.answer(id, accept(), { origin: "https://other.example" })).status, 403);
  assert.equal((await inbox.answer(id, accept({ path: "b.txt" }))).status, 400);
  assert.deepEqual(server.calls(), []);
  assert.equal((await inbox.answer(id, accept())).status, 204);
  assertRan(await call);
  assert.equal((await tab.next("settled")).settlement.status, "accepted");
});
