// Durable decisions, from the command line and at a terminal.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { SCRIPTS } from "./support/options.js";
import { at, choose } from "./support/prompts.js";
import { APPROVAL, PROPOSAL, SELECTION, serve } from "./support/reviews.js";
import * as terminal from "./support/terminal.js";

const answer = (world, { elicitationId }, content) =>
  cli.run(world, ["inbox", "answer", elicitationId, JSON.stringify(content)]);

test("--review-expire lets a review stay open for more than a day", async (t) => {
  const { world, use } = await serve(t, { options: ["--review-expire", "200000"] });
  const { expiresAt } = await use("approval", { ...APPROVAL, expiresInSeconds: 1e300 });
  assert.equal(Date.parse(expiresAt) - Date.parse((await cli.openQuestion(world)).asked_at), 200_000_000);
});

test("the command line shows each kind, and checks its answer", async (t) => {
  const { world, use } = await serve(t, { options: SCRIPTS });
  const shown = ({ elicitationId }) => cli.output(world, ["inbox", "show", elicitationId]);
  assert.match(
    await shown(await use("approval", APPROVAL)),
    /│ M8 bolt \| 400 \| 48 EUR\n.*supplier: Bolts & <Nuts>/s,
  );

  const pick = await use("selection", SELECTION);
  assert.match(await shown(pick), /Choose 1 to 2.*"D-2": Depot 2 · East & coast/s);
  for (const selectedIds of [[], ["D-0"], ["D-1", "D-1"], ["D-1", "D-2", "D-3"]]) {
    assert.match((await answer(world, pick, { selectedIds })).stderr, /selectedIds/);
  }
  await answer(world, pick, { selectedIds: ["D-2"] });
  assert.deepEqual((await use("result", pick)).selectedIds, ["D-2"]);

  const changes = await use("proposal", PROPOSAL);
  assert.match(await shown(changes), /\* Loading bays.*\n +On file: 8\n +Proposed: 12\n +Source Survey: 12/);
  assert.match(
    (await cli.run(world, ["inbox", "approve", changes.elicitationId])).stderr,
    /mayi inbox answer/,
  );
  await answer(world, changes, { name: "North", bays: 9 });
  assert.deepEqual((await use("result", changes)).values, { name: "North", bays: 9 });
});

test("a selection and a proposal are answered at a terminal", async (t) => {
  const { world, use } = await serve(t);
  const pick = await use("selection", {
    message: "Which?",
    options: [
      { id: 7, label: "Oak" },
      { id: 8, label: "Ash" },
    ],
  });
  let tty = terminal.mayi(world, ["inbox", "answer", pick.elicitationId]);
  await choose(tty, "Choose");
  await choose(tty, "Ash");
  await choose(tty, "Send");
  assert.equal((await tty.finished()).code, 0);
  assert.deepEqual((await use("result", pick)).selectedIds, [8]);

  const changes = await use("proposal", PROPOSAL);
  tty = terminal.mayi(world, ["inbox", "answer", changes.elicitationId]);
  await choose(tty, "Pick and edit the changes");
  await tty.showsOnScreen("Which fields are sent?");
  tty.press("Down", "Space", "Down", "Space", "Enter");
  await at(tty, "Name", ["Enter"]);
  await at(tty, "Loading bays", ["BSpace", "5", "Enter"]);
  await choose(tty, "Send");
  assert.equal((await tty.finished()).code, 0);
  assert.deepEqual((await use("result", changes)).values, { name: "North depot", bays: 15 });
});
