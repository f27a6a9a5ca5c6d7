// Previews: which calls may be one, and what becomes of their results.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { ACCEPT, gated, withRules } from "./support/gated.js";
import { HUMAN } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertRan, ERAS, textOf } from "./support/protocol.js";
import { World } from "./support/world.js";

const ARGS = { to: "ann", amount: 5 };
const DRY = { dry_run: { dryRun: true } };
const rule = (preview) => ({ tool: "pay", action: "ask", preview });
const says = (text, more) => ({ result: { content: [{ type: "text", text }], ...more } });

for (const era of ERAS) {
  test(`a preview is made once for a question, however many legs it takes (${era})`, async (t) => {
    const preview = { tool: "balance", arguments: { of: "{{ args.to }}", script: says("12 left") } };
    const { world, host, again, config, inbox, asked, server } = await gated(t, [rule(preview)], { era });
    await asked(ARGS);
    const { id, card } = await asked(ARGS, { from: await again() });
    assert.deepEqual(card.preview, { tool: "balance", text: "12 left", failed: false });
    assert.match(await cli.output(world, ["inbox", "show", id]), /Preview from balance:\n {2}│ 12 left/);
    await inbox.answer(id, ACCEPT);
    const result = await host.call("pay", ARGS);
    assert.doesNotMatch(textOf(result), /12 left/);
    assert.equal((await inbox.get(id)).card.preview, null);
    const dialogs = await again({ person: answers(APPROVE), options: [...config.options, ...HUMAN] });
    assertRan(await dialogs.call("pay", ARGS));
    assert.deepEqual(
      server.calls().map((call) => call.name),
      ["balance", "pay", "balance", "pay"],
    );
    assert.equal(server.calls()[0].arguments.of, "ann");
    assert.equal((await cli.audited(world, "asked")).detail, "preview from balance");
  });
}

test("a call's own arguments cannot switch a dry run off", async (t) => {
  const { asked, sent } = await gated(t, [rule(DRY)]);
  for (const more of [{ dryRun: false }, { DRYRUN: false }, { dry_run: false, dryRun: null }]) {
    assert.equal((await asked({ ...ARGS, ...more })).card.preview.failed, false);
  }
  assert.deepEqual(sent(), Array(3).fill({ ...ARGS, dryRun: true }));
});

test("a preview that may do harm is not sent, and every failure is shown", async (t) => {
  const { host, config, asked, server } = await gated(t, []);
  const balance = (script, more) => ({ tool: "balance", arguments: { script }, ...more });
  const question = { method: "elicitation/create", params: { message: "?" } };
  const cases = [
    [{ tool: "refund" }, /not read-only/, 0],
    [{ tool: "pay" }, /not read-only/, 0],
    [{ tool: "missing" }, /does not list/, 0],
    [{ dry_run: { dry_run: true } }, /no argument `dry_run`/, 0],
    [{ dry_run: { dryRun: "yes" } }, /do not fit the tool's schema: dryRun/, 0],
    [{ tool: "balance", arguments: { of: "{{ args.nobody }}" } }, /in `of`/, 0],
    [{ tool: "balance", arguments: { secret: true } }, /denies the tool "balance"/, 0],
    [balance({ hold: true }, { timeout: 0.5 }), /took longer than 500ms/, 1],
    [balance(says("no such account", { isError: true })), /error: no such account/, 1],
    [balance({ error: { code: -32000, message: "down" } }), /error: down/, 1],
    [balance(says("x".repeat(300_000))), /limit text-bytes/, 1],
    [balance({ result: { resultType: "input_required", inputRequests: { question } } }), /one step/, 1],
  ];
  for (const [index, [preview, why, calls]] of cases.entries()) {
    const deny = { tool: "balance", when: "args.secret is defined", action: "deny" };
    await config.save(host, withRules([deny, rule(preview)]));
    const before = server.calls().length;
    const { card } = await asked({ ...ARGS, amount: index + 1 });
    assert.match(card.preview.text, why);
    assert.deepEqual([card.preview.failed, server.calls().length - before], [true, calls], `${why}`);
  }
});

test("a rule's card keys are checked at load", async (t) => {
  const world = new World(t);
  for (const [written, why] of [
    [rule({}), /would run the call itself/],
    [rule({ dry_run: { dryRun: false } }), /turns the dry run off/],
    [rule({ dry_run: { dryRun: "{{ args.dryRun }}" } }), /must be a fixed/],
    [rule({ tool: "balance", arguments: { of: "{{ arg.to }}" } }), /`args`/],
    [{ action: "ask", grant: ["hours"] }, /`hour`/],
    [{ action: "ask", edit: "amount" }, /true, false or a list/],
    [{ action: "deny", edit: true }, /remove `edit`/],
  ]) {
    const { code, stderr } = await cli.run(world, ["check", configFile(world, { rules: [written] }).path]);
    assert.notEqual(code, 0);
    assert.match(stderr, why);
    assert.match(stderr, /mayi\.json:\d+/);
  }
});
