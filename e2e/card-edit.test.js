// Editing a call's arguments before approving it, on PostgreSQL.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { ACCEPT, gated } from "./support/gated.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { World } from "./support/world.js";

const ARGS = { to: "ann", amount: 5 };
const EDITABLE = { tool: "pay", action: "ask", edit: true };
const edit = (changes) => ({ ...ACCEPT, arguments: { ...ARGS, ...changes } });

test("on PostgreSQL, an edit runs once, in place of the call, and both are audited", async (t) => {
  const world = new World(t);
  await usePostgres(world);
  const { host, again, inbox, asked, sent } = await gated(t, [EDITABLE], { era: "modern", world });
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
