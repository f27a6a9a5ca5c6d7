// Grants on PostgreSQL, on the command line and over HTTP.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { api } from "./support/api.js";
import * as cli from "./support/cli.js";
import { ACCEPT, gated, PAY, RISK, TOOLS } from "./support/gated.js";
import { listen } from "./support/listen.js";
import { NO_WAIT } from "./support/options.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { signInUrl } from "./support/sign-in.js";
import { World } from "./support/world.js";

const pay = (amount) => ({ to: "ann", amount });
const grants = async (world) => JSON.parse(await cli.output(world, ["grants", "list", "--json"]));

test("on PostgreSQL, an hour's grant covers one tool of one server until revoked", async (t) => {
  const world = new World(t);
  await usePostgres(world);
  const { host, again, inbox, asked, sent } = await gated(t, [], { world });
  const { id } = await asked(pay(1));
  assert.equal((await inbox.answer(id, { ...ACCEPT, grant: "hour" })).status, 204);
  assertRan(await host.call("pay", pay(1)));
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
  const trail = (await cli.audit(world)).filter((record) => record.question === id).slice(2);
  assert.deepEqual(
    trail.map((record) => [record.event, record.arguments]),
    [
      ["granted", null],
      ["forwarded", null],
      ["grant_used", pay(2)],
      ["grant_used", pay(3)],
      ["grant_revoked", null],
    ],
  );
  await cli.output(world, ["audit", "verify"]);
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
