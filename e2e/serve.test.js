// Which of its own tools `mayi serve` lists.

import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "./support/reviews.js";

test("every tool is described, and the operator chooses which are listed", async (t) => {
  for (const tool of (await serve(t)).tools) {
    assert.ok(tool.description && tool.annotations && tool.outputSchema, tool.name);
  }
  const { world, host, tools } = await serve(t, { options: ["--tools", "elicit_conf*,elicit_form"] });
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["elicit_confirm", "elicit_form"],
  );
  await assert.rejects(host.call("elicit_doctor"), /Unknown tool: elicit_doctor/);
  const typo = await world.mayi(["serve", "--tools", "confirm"]).finished();
  assert.match(typo.stderr, /"confirm" matches none of mayi's tools, which are elicit_confirm/);
});
