// Grants: what they cover, and how they end.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { api } from "./support/api.js";
import { signInUrl } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { ACCEPT, gated, PAY, RISK, TOOLS, withRules } from "./support/gated.js";
import { listen } from "./support/listen.js";
import { NO_WAIT } from "./support/options.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const pay = (amount, more) => ({ to: "ann", amount, ...more });
const grants = async (world) => JSON.parse(await cli.output(world, ["grants", "list", "--json"]));

async function granted(t, grant, rules = [], setup = {}) {
  const parts = await gated(t, rules, setup);
  const { id } = await parts.asked(pay(1));
  assert.equal((await parts.inbox.answer(id, { ...ACCEPT, grant })).status, 204);
  assertRan(await parts.host.call("pay", pay(1)));
  return { ...parts, id };
}

test("plain Approve grants nothing, and nor does a yes that is never used", async (t) => {
  const { world, host, inbox, asked } = await gated(t, []);
  await inbox.answer((await asked(pay(1))).id, ACCEPT);
  assertRan(await host.call("pay", pay(1)));
  await inbox.answer((await asked(pay(1))).id, { ...ACCEPT, grant: "hour" });
  await asked(pay(2));
  assert.deepEqual(await grants(world), []);
});

for (const [era, engine] of [...ERAS.map((era) => [era, "SQLite"]), ["legacy", "PostgreSQL"]]) {
  test(`an hour's grant covers one tool of one server until revoked (${era}, ${engine})`, async (t) => {
    const world = new World(t);
    if (engine === "PostgreSQL") await usePostgres(world);
    const { host, again, inbox, asked, sent, id } = await granted(t, "hour", [], { era, world });
    assertRan(await host.call("pay", pay(2)));
    assertRan(await (await again()).call("pay", pay(3)));
    await asked({}, { tool: "refund" });
    await asked(pay(4), { from: await again({ server: scripted(world, { tools: [PAY] }) }) });

    const [grant] = await grants(world);
    assert.deepEqual((await inbox.request("/grants")).body, [grant]);
    assert.deepEqual(
      [grant.id, grant.server, grant.tool, grant.caller, grant.uses],
      [id, "bank", "pay", "local", 2],
    );
    assert.equal(Date.parse(grant.expires_at) - Date.parse(grant.granted_at), 3_600_000);
    assert.match(await cli.output(world, ["grants"]), new RegExp(`${id} +bank +pay +local`));
    await cli.output(world, ["store", "prune", "--older-than", "0s"]);
    await cli.output(world, ["grants", "revoke", id]);
    assert.match((await cli.run(world, ["grants", "revoke", id])).stderr, /no grant .* is in force/);
    await asked(pay(5));
    assert.deepEqual(sent(), [pay(1), pay(2), pay(3)]);
    const trail = (await cli.audit(world)).filter((record) => record.question === id).slice(3);
    assert.deepEqual(
      trail.map((record) => [record.event, record.arguments]),
      [
        ["granted", null],
        ["grant_used", pay(2)],
        ["grant_used", pay(3)],
        ["grant_revoked", null],
      ],
    );
    await cli.output(world, ["audit", "verify"]);
  });
}

for (const ending of ["close", "crash"]) {
  test(`a connection's grant is its own, and ends with it (${ending})`, async (t) => {
    const { world, host, again, asked, sent } = await granted(t, "connection");
    await asked(pay(2), { from: await again() });
    assertRan(await host.call("pay", pay(3)));
    await host[ending]();
    await asked(pay(4), { from: await again() });
    if (ending === "crash") await until("the lease to end", async () => !(await grants(world)).length);
    assert.equal((await cli.audited(world, "grant_ended")).detail, "its connection ended");
    assert.deepEqual([await grants(world), sent()], [[], [pay(1), pay(3)]]);
  });
}

test("a grant beats no denial, no risk verdict and no other rule", async (t) => {
  const rules = [
    { when: "args.to == 'mallory'", action: "deny" },
    { when: "args.to == 'board' or args.memo | default(0) > 1", action: "ask" },
    { tool: "pay", action: "ask", risk: RISK },
  ];
  const { host, config, inbox, asked, sent } = await granted(t, "hour", rules);
  assertRan(await host.call("pay", pay(49)));
  assertOutcome(await host.call("pay", pay(1, { to: "mallory" })), "blocked");
  assertOutcome(await host.call("pay", pay(90)), "blocked");
  assertOutcome(await host.call("pay", { to: "ann" }), "blocked");
  await asked(pay(1, { to: "board" }));
  for (const args of [pay(50), pay(1, { memo: "no number" })]) {
    const { id, card } = await asked(args);
    assert.deepEqual(card.grants, []);
    assert.equal((await inbox.answer(id, { ...ACCEPT, grant: "hour" })).status, 403);
  }
  await config.save(host, withRules(rules.with(2, { ...rules[2], grant: ["connection"] })));
  assert.deepEqual((await asked(pay(2))).card.grants, ["connection"]);
  assert.deepEqual(sent(), [pay(1), pay(49)]);
});

test("a grant does not undo a no", async (t) => {
  const { host, inbox, asked } = await gated(t, []);
  await inbox.answer((await asked(pay(9))).id, { action: "decline" });
  const { id } = await asked(pay(1));
  await inbox.answer(id, { ...ACCEPT, grant: "connection" });
  assertRan(await host.call("pay", pay(1)));
  assertOutcome(await host.call("pay", pay(9)), "declined");
  for (const status of [204, 404]) {
    assert.equal((await inbox.request("/grants/{id}/revoke", { id, body: "{}" })).status, status);
  }
  await asked(pay(2));
});

test("a grant lapses for good when the tool's definition changes", async (t) => {
  const { world, host, asked } = await granted(t, "hour");
  const balance = { name: "balance", annotations: { readOnlyHint: true } };
  const emit = [JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" })];
  const becomes = (tool) => host.call("balance", { script: { tools: [tool, balance], emit } });
  await becomes({ inputSchema: PAY.inputSchema, name: "pay" });
  assertRan(await host.call("pay", pay(2)));
  await becomes({ ...PAY, description: "Pays twice." });
  await asked(pay(3));
  await becomes(PAY);
  await asked(pay(4));
  assert.equal((await cli.audited(world, "grant_ended")).detail, "the tool's definition changed");
});

test("a call that a rule allows touches no store", async (t) => {
  const { world, again } = await gated(t, [{ tool: "pay", action: "allow", risk: RISK, edit: true }]);
  const home = world.path("unused");
  assertRan(await (await again({ env: { MAYI_HOME: home } })).call("pay", pay(1)));
  assert.ok(existsSync(`${world.home}/inbox.db`) && !existsSync(`${home}/inbox.db`));
});

for (const era of ERAS) {
  test(`over HTTP, only a session is a connection (${era})`, async (t) => {
    const world = new World(t);
    const server = scripted(world, { tools: TOOLS });
    // Keeping a grant alive is no call, and must not count as one.
    const config = "[listen]\nmax_calls = 2";
    const mayi = await listen(world, { server, options: ["--no-open", ...NO_WAIT], config });
    const [host, other] = [await mayi.connect({ era }), await mayi.connect({ era })];
    const inbox = await api(t, await signInUrl(world));
    const id = assertOutcome(await host.call("pay", pay(1)), "pending");
    const { status } = await inbox.answer(id, { ...ACCEPT, grant: "connection" });
    assert.equal(status, era === "legacy" ? 204 : 403);
    if (era === "modern") return;
    for (const amount of [1, 2]) assertRan(await host.call("pay", pay(amount)));
    const second = assertOutcome(await host.call("refund", {}), "pending");
    await inbox.answer(second, { ...ACCEPT, grant: "connection" });
    for (const tool of ["refund", "refund"]) assertRan(await host.call(tool, {}));
    assertOutcome(await other.call("pay", pay(3)), "pending");
  });
}
