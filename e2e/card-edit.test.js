// Editing a call's arguments before approving it.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { ACCEPT, gated, RISK, withRules } from "./support/gated.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { World } from "./support/world.js";

const ARGS = { to: "ann", amount: 5 };
const EDITABLE = { tool: "pay", action: "ask", edit: true };
const edit = (changes) => ({ ...ACCEPT, arguments: { ...ARGS, ...changes } });

for (const [era, engine] of [...ERAS.map((era) => [era, "SQLite"]), ["modern", "PostgreSQL"]]) {
  test(`an edit runs once, in place of the call, and both are audited (${era}, ${engine})`, async (t) => {
    const world = new World(t);
    if (engine === "PostgreSQL") await usePostgres(world);
    const { host, again, inbox, asked, sent } = await gated(t, [EDITABLE], { era, world });
    const { id, card } = await asked(ARGS);
    assert.deepEqual(card.editable, ["to", "amount", "memo", "dryRun"]);
    const changes = { amount: 3, password: "hunter2" };
    const refused = await inbox.answer(id, edit(changes));
    assert.deepEqual(refused.body.fields, { password: "this argument may not be edited" });
    assert.equal((await inbox.answer(id, edit({ amount: 3, memo: "lunch" }))).status, 204);
    assert.equal((await inbox.answer(id, edit({ amount: 4 }))).status, 409);

    await host.crash();
    const next = await again();
    const result = await next.call("pay", ARGS);
    assertRan(result);
    const edited = { to: "ann", amount: 3, memo: "lunch" };
    assert.deepEqual(sent(), [edited]);
    assert.match(textOf(result), /The user edited.*\n"amount" is now 3\n"memo" is now "lunch"$/);
    assert.deepEqual(result._meta["mayi/edited"], { changed: ["amount", "memo"], arguments: edited });
    const trail = (await cli.audit(world)).map((record) => [record.event, record.arguments]);
    assert.deepEqual(trail, [
      ["asked", ARGS],
      ["edited", edited],
      ["approved", null],
      ["forwarded", null],
    ]);
    for (const args of [ARGS, edited]) assertOutcome(await next.call("pay", args), "pending");
  });
}

test("an edit that does not fit is refused, and the question stays open", async (t) => {
  const rules = [{ ...EDITABLE, edit: ["amount"] }];
  const { inbox, asked, sent } = await gated(t, rules);
  const { id } = await asked(ARGS);
  for (const [args, field, says] of [
    [{ ...ARGS, amount: 0 }, "amount", /minimum of 1/],
    [{ ...ARGS, amount: "3" }, "amount", /integer/],
    [{ to: "ann" }, "amount", /required/],
    [{ ...ARGS, to: "bob" }, "to", /may not be edited/],
  ]) {
    const { status, body } = await inbox.answer(id, { ...ACCEPT, arguments: args });
    assert.deepEqual([status, Object.keys(body.fields)], [422, [field]]);
    assert.match(body.fields[field], says);
  }
  for (const [text, status] of [
    ['{"action":"accept","arguments":[]}', 422],
    ['{"action":"accept","arguments":{"to":"ann","amount":1e999}}', 422],
    ['{"action":"accept","arguments":{"to":"ann","amount":1,"amount":2}}', 400],
    ['{"action":"accept","arguments":{"to":"ann","amount":1,"Amount":2}}', 400],
    ['{"action":"decline","arguments":{"to":"ann","amount":1}}', 400],
    ['{"action":"accept","arguments":{"to":"ann","amount":1},"grant":"hour"}', 400],
  ]) {
    assert.equal((await inbox.answer(id, text)).status, status, text);
  }
  const fixed = await asked({ n: 1 }, { tool: "refund" });
  assert.deepEqual(fixed.card.editable, []);
  assert.equal((await inbox.answer(fixed.id, { ...ACCEPT, arguments: { n: 2 } })).status, 403);
  assert.deepEqual([(await inbox.list()).length, sent()], [2, []]);
});

test("numbers are not rounded, and a typed secret reaches only the server", async (t) => {
  const { world, host, server, inbox, asked } = await gated(t, [EDITABLE], {
    open: connectRaw,
    capabilities: {},
  });
  const args = { ...ARGS, password: "old" };
  const exact = '{"to":"ann","amount":123456789012345678901234567891,"password":"hunter2"}';
  const { id } = await asked(args);
  await inbox.answer(id, `{"action":"accept","arguments":${exact}}`);
  await host.call("pay", args);
  assert.ok(server.lines().at(-1).includes(exact));
  const stored = (await inbox.request("/questions/{id}", { id })).text;
  for (const text of [host.lines.at(-1), await cli.output(world, ["audit", "--json"]), stored]) {
    assert.match(text, /123456789012345678901234567891/);
    assert.doesNotMatch(text, /hunter2/);
  }
});

for (const era of ERAS) {
  test(`an edit meets the rules and the risk check again (${era})`, async (t) => {
    const rules = [
      { when: "args.to == 'mallory'", action: "deny" },
      { when: "args.to == 'board'", action: "ask", message: "Pay the board?" },
      { ...EDITABLE, risk: RISK },
    ];
    const { host, inbox, asked, sent } = await gated(t, rules, { era });
    const tried = async (changes) => {
      const { id } = await asked(ARGS);
      assert.equal((await inbox.answer(id, edit(changes))).status, 204);
      return { id, result: await host.call("pay", ARGS) };
    };
    for (const changes of [{ to: "mallory" }, { amount: 90 }]) {
      const { id, result } = await tried(changes);
      assertOutcome(result, "blocked");
      assert.match(textOf(result), /The user edited/);
      assert.match((await inbox.get(id)).card.overruled, /blocked/);
    }
    for (const changes of [{ to: "board" }, { amount: 50 }]) {
      const { id, result } = await tried(changes);
      const second = await inbox.get(assertOutcome(result, "pending"));
      assert.notEqual(second.id, id);
      assert.deepEqual([second.params.arguments, second.card.grants], [{ ...ARGS, ...changes }, []]);
      await inbox.answer(second.id, changes.to ? { action: "decline" } : ACCEPT);
      assert.deepEqual(sent(), []);
      const last = await host.call("pay", ARGS);
      assert.match(textOf(last), /The user edited/);
      if (changes.to) assertOutcome(last, "declined");
    }
    assertRan((await tried({ amount: 49 })).result);
    assert.deepEqual(
      sent().map((args) => args.amount),
      [50, 49],
    );
  });
}

test("an edit that the rule no longer permits is asked about again", async (t) => {
  const { host, config, inbox, asked, sent } = await gated(t, [EDITABLE]);
  const { id } = await asked(ARGS);
  await config.save(host, withRules([{ ...EDITABLE, edit: false }]));
  await inbox.answer(id, edit({ amount: 6 }));
  const second = await asked(ARGS);
  assert.deepEqual([second.params.arguments.amount, second.card.editable, sent()], [6, [], []]);
});

test("a server's error says that the call was edited", async (t) => {
  const { host, inbox, asked } = await gated(t, [EDITABLE]);
  const args = { ...ARGS, script: { error: { code: -32000, message: "no funds" } } };
  await inbox.answer((await asked(args)).id, edit({ ...args, amount: 7 }));
  await assert.rejects(host.call("pay", args), /no funds\nThe user edited.*\n"amount" is now 7/);
});
