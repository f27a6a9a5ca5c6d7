// Durable decisions: their life through the tools, and deciding them from the command line.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { away } from "./support/person.js";
import { at, choose } from "./support/prompts.js";
import { APPROVAL, PROPOSAL, SELECTION, serve } from "./support/reviews.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";

const PLAIN = { message: "Ship it?", context: { version: "2.1" } };
const answer = (world, { elicitationId }, content) =>
  cli.run(world, ["inbox", "answer", elicitationId, JSON.stringify(content)]);

for (const era of ["legacy", "modern"]) {
  describe(`a ${era} host`, () => {
    test("waits for a yes, and reads it again and again", async (t) => {
      const { world, host, use, refused } = await serve(t, { era, person: away, options: SCRIPTS });
      const review = await use("approval", PLAIN);
      assert.ok(review.reviewUrl.endsWith(`/q/${review.elicitationId}`));
      assert.deepEqual(await use("status", review), { status: "pending" });
      assert.match(await refused("result", review), /pending/);
      const waiting = use("await", review);
      await cli.approve(world, review.elicitationId);
      assert.deepEqual(await waiting, { status: "submitted" });
      assert.match(await refused("cancel", review), /it was decided/);
      const result = {
        status: "consumed",
        decision: "submitted",
        context: PLAIN.context,
        formSubmission: null,
      };
      assert.deepEqual([await use("result", review), await use("result", review)], [result, result]);
      assert.deepEqual(await use("status", review), { status: "consumed" });
      assert.deepEqual(await cli.events(world), ["asked", "answered", "delivered"]);
      assert.deepEqual((await cli.audit(world))[0].arguments, PLAIN.context);
      assert.deepEqual(host.questions, []);
    });

    test("tells declined, canceled and expired apart", async (t) => {
      const { world, use, refused } = await serve(t, { era, options: SCRIPTS });
      const [no, gone] = [await use("selection", SELECTION), await use("selection", SELECTION)];
      await cli.decline(world, no.elicitationId, "None fits");
      assert.deepEqual(await use("await", no), { status: "declined" });
      const result = {
        status: "consumed",
        decision: "declined",
        context: null,
        formSubmission: null,
        reason: "None fits",
      };
      assert.deepEqual(await use("result", no), result);

      const waiting = use("await", gone);
      assert.deepEqual(
        [await use("cancel", gone), await waiting],
        [{ status: "canceled" }, { status: "canceled" }],
      );
      assert.notEqual((await answer(world, gone, { selectedIds: ["D-1"] })).code, 0);
      assert.match(await refused("result", gone), /canceled/);

      const late = await use("approval", { ...PLAIN, expiresInSeconds: 1 });
      assert.deepEqual(await use("await", late), { status: "expired" });
      assert.match(await refused("result", late), /expired/);
      assert.match(await refused("cancel", late), /expired/);
    });

    test("a wait that ends or is cancelled leaves the review open", async (t) => {
      const { world, use } = await serve(t, { era, options: NO_WAIT });
      const review = await use("approval", PLAIN);
      assert.deepEqual(await use("await", review), { status: "pending" });
      const [{ host }, abort] = [await serve(t, { era, world }), new AbortController()];
      host.call("elicit_await", review, { signal: abort.signal });
      await until("progress", () => host.progress.length);
      abort.abort();
      await host.close();
      assert.deepEqual(await use("status", review), { status: "pending" });
    });
  });
}

test("bad arguments are named, and nothing is asked", async (t) => {
  const { world, refused } = await serve(t);
  const loop = "{% for a in (1..9999) %}{% for b in (1..9999) %}{% endfor %}{% endfor %}";
  const schema = (properties) => ({ requestedSchema: { type: "object", properties }, fields: {} });
  for (const [tool, args, expected] of [
    ["approval", { ...PLAIN, message: " " }, /`message`/],
    ["approval", { message: "Go?" }, /`context`.*required/],
    ["approval", { ...PLAIN, labels: { submit: "é".repeat(41) } }, /`labels.submit`/],
    ["approval", { ...PLAIN, labels: { ok: "Go" } }, /`labels`/],
    ["approval", { ...PLAIN, expiresInSeconds: 0 }, /`expiresInSeconds`/],
    ["approval", { ...PLAIN, context: { text: "x".repeat(65_536) } }, /`context`.*64 KiB/],
    ["approval", { ...PLAIN, displayTemplate: loop }, /`displayTemplate`.*too much work/],
    ["approval", { ...PLAIN, ...schema({ password: { type: "string" } }) }, /`requestedSchema`.*secret/],
    ["selection", { ...SELECTION, options: [] }, /`options`/],
    ["selection", { ...SELECTION, options: ["a"] }, /`options\[0\].id`/],
    ["selection", { ...SELECTION, options: [{ id: 1 }, { id: "1" }] }, /`options\[1\].id`.*earlier/],
    ["selection", { ...SELECTION, minSelections: 3 }, /`maxSelections`.*at least 3/],
    ["selection", { ...SELECTION, minSelections: 31 }, /`minSelections`/],
    [
      "selection",
      { ...SELECTION, rowTemplate: "{% for a in (1..9999) %}{% endfor %}" },
      /`rowTemplate`.*too much/,
    ],
    ["proposal", { message: "Go?" }, /`requestedSchema`.*required/],
    ["proposal", { ...PROPOSAL, fields: { bay: {} } }, /`fields.bay`/],
    ["proposal", { ...PROPOSAL, fields: { bays: 8 } }, /`fields.bays`.*object/],
    ["proposal", { ...PROPOSAL, ...schema({ n: { type: "integer", default: "many" } }) }, /default of `n`/],
    ["proposal", { ...PROPOSAL, fields: { bays: { now: 8 } } }, /`fields.bays.now`.*current, sources/],
    ["proposal", { ...PROPOSAL, columns: { current: "Now" } }, /`columns.current`.*object/],
    ["proposal", { ...PROPOSAL, columns: { sources: 5 } }, /`columns.sources`.*list/],
    ["display", {}, /`template`.*required/],
    ["display", { template: loop }, /`template`.*too much work/],
    ["display", { template: "\n{% if a %}" }, /`template`: line 2/],
    ["display", { template: "a", title: "x".repeat(121) }, /`title`/],
    ...["status", "await", "result", "cancel"].map((tool) => [
      tool,
      { elicitationId: "0" },
      /`elicitationId`/,
    ]),
  ]) {
    assert.match(await refused(tool, args), expected);
  }
  assert.deepEqual(await cli.events(world), []);
});

test("the tools reach no other kind of question, and a script decides nothing by default", async (t) => {
  const { world, host, use, refused } = await serve(t);
  host.call("elicit_confirm", { message: "Now?" });
  assert.match(
    await refused("cancel", { elicitationId: (await cli.openQuestion(world)).id }),
    /`elicitationId`/,
  );
  const review = await use("approval", PLAIN);
  assert.match((await cli.run(world, ["inbox", "approve", review.elicitationId])).stderr, /needs a person/);
  assert.deepEqual(await use("status", review), { status: "pending" });
});

test("a review is open for a day at most, unless the operator allows more", async (t) => {
  for (const [options, seconds] of [
    [[], 86_400],
    [["--review-expire", "200000"], 200_000],
  ]) {
    const { world, use } = await serve(t, { options });
    const { expiresAt } = await use("approval", { ...PLAIN, expiresInSeconds: 1e300 });
    assert.equal(
      Date.parse(expiresAt) - Date.parse((await cli.openQuestion(world)).asked_at),
      seconds * 1000,
    );
  }
});

test("a large number in the context comes back as it was written", async (t) => {
  const { world, host, use } = await serve(t, { options: SCRIPTS });
  const review = await use("approval", {
    ...PLAIN,
    context: { id: JSON.rawJSON("123456789012345678901234567891") },
  });
  await cli.approve(world, review.elicitationId);
  assert.match(
    (await host.call("elicit_result", review)).content[0].text,
    /"id":123456789012345678901234567891/,
  );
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
