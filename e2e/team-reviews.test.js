// Durable decisions and displays on a team server.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { createKey } from "./support/listen.js";
import { textOf } from "./support/protocol.js";
import { APPROVAL } from "./support/reviews.js";
import { DEV, invitedApi, team } from "./support/team.js";

const served = (t) => team(t, { server: null, config: "" });

test("a review goes to its person and the reviewers, and its result to its caller alone", async (t) => {
  const { world, node, token } = await served(t);
  const host = await node.connect({ token });
  const { elicitationId, reviewUrl } = (await host.call("elicit_approval", APPROVAL)).structuredContent;
  assert.equal(reviewUrl, `${node.origin}/q/${elicitationId}`);
  const reviewer = await invitedApi(t, world, "buyer", "reviewers");
  const people = [await invitedApi(t, world, DEV), reviewer, await invitedApi(t, world, "op", "operators")];
  const counts = await Promise.all(people.map(async (person) => (await person.list()).length));
  assert.deepEqual(counts, [1, 1, 0]);

  await reviewer.answer(elicitationId, { action: "accept", content: {} });
  assert.equal((await host.call("elicit_result", { elicitationId })).structuredContent.decision, "submitted");
  const found = await fetch(`${reviewer.base}/history?text=wrench`, { headers: { cookie: reviewer.cookie } });
  assert.equal((await found.json()).summary.total, 1);

  await cli.output(world, ["keys", "revoke", "dev-agent"]);
  for (const name of ["other", "dev-agent"]) {
    const stranger = await node.connect({ token: await createKey(world, name, "--person", "other") });
    assert.match(textOf(await stranger.call("elicit_result", { elicitationId })), /no review with this id/);
  }
});

test("mayi inbox open points to the team's page", async (t) => {
  const { world, node } = await served(t);
  await connect(world, { options: ["--no-open"] });
  assert.ok((await cli.run(world, ["inbox", "open"])).stderr.includes(`team's page, ${node.origin}.`));
});

test("a display that nobody could open is refused", async (t) => {
  const { world, node } = await served(t);
  const host = await node.connect({ token: await createKey(world, "ci") });
  const result = await host.call("elicit_display", { template: "Hello" });
  assert.ok(result.isError);
  assert.match(textOf(result), /Nothing was shown.*--person/);
});
