// mayi's own tools, as the official clients see them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { HUMAN } from "./support/options.js";
import { answers } from "./support/person.js";
import { ERAS } from "./support/protocol.js";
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

for (const era of ERAS) {
  test(`a ${era} client finds that each result fits its tool's output schema`, async (t) => {
    const person = answers({ action: "accept", content: { value: "ok" } });
    const { host } = await serve(t, { era, person, options: HUMAN });
    const requestedSchema = { type: "object", properties: { value: { type: "string" } } };
    const structured = async (tool, args) => (await host.call(tool, args)).structuredContent;
    assert.equal((await structured("elicit_confirm", { message: "Deploy?" })).confirmed, true);
    const form = await structured("elicit_form", { message: "Which?", requestedSchema });
    assert.deepEqual(form.content, { value: "ok" });
    assert.ok(await structured("elicit_doctor", {}));
  });
}
