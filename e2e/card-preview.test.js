// Previews on the command line, and a rule's card keys in `mayi check`.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { gated } from "./support/gated.js";
import { World } from "./support/world.js";

const rule = (preview) => ({ tool: "pay", action: "ask", preview });

test("the command line shows a preview", async (t) => {
  const script = { result: { content: [{ type: "text", text: "12 left" }] } };
  const { world, asked } = await gated(t, [rule({ tool: "balance", arguments: { script } })]);
  const { id } = await asked({ to: "ann", amount: 5 });
  assert.match(await cli.output(world, ["inbox", "show", id]), /Preview from balance:\n {2}│ 12 left/);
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
