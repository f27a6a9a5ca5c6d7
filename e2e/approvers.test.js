// Rules that name approvers, against edits, grants, reloads and mistakes in the config.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { ACCEPT, TOOLS } from "./support/gated.js";
import { connect } from "./support/hosts.js";
import { assertOutcome, textOf } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { DEV, invitedApi, team, waiting } from "./support/team.js";
import { World } from "./support/world.js";

const LARGE = { tool: "pay", when: "args.amount > 100", action: "ask", approvers: ["group:finance"] };
const pay = (amount) => ({ to: "shop", amount });

async function bank(t, rules, options = []) {
  const world = new World(t);
  const [server, config] = [scripted(world, { tools: TOOLS }), configFile(world, { rules })];
  const parts = await team(t, { world, server, config: undefined, options: [...config.options, ...options] });
  const [dev, finance] = [await invitedApi(t, world, DEV), await invitedApi(t, world, "cfo", "finance")];
  return { ...parts, config, dev, finance, host: await parts.node.connect({ token: parts.token }) };
}

test("neither an edit nor a grant carries a call past its approvers", async (t) => {
  const { host, dev, finance, server } = await bank(t, [LARGE, { tool: "pay", action: "ask", edit: true }]);
  const small = await waiting(host, pay(1), "pay");
  assert.equal((await dev.answer(small, { ...ACCEPT, arguments: pay(500) })).status, 204);
  const edited = await waiting(host, pay(1), "pay");
  assert.deepEqual((await finance.get(edited)).params.arguments, pay(500));
  assert.equal((await dev.answer(edited, ACCEPT)).status, 404);

  const grant = { ...ACCEPT, grant: "hour" };
  assert.equal((await dev.answer(await waiting(host, pay(2), "pay"), grant)).status, 204);
  for (const amount of [2, 3]) await host.call("pay", pay(amount));
  assert.equal((await finance.answer(await waiting(host, pay(600), "pay"), grant)).status, 403);
  assert.deepEqual((await finance.request("/grants")).body, []);
  assert.deepEqual(
    server.calls().map((it) => it.arguments.amount),
    [2, 3],
  );
});

test("a call that is waiting when its rule gains approvers does not run on its owner's yes", async (t) => {
  const { host, dev, node, config, server } = await bank(
    t,
    [{ tool: "pay", action: "ask" }],
    ["--wait", "50"],
  );
  const result = host.call("pay", pay(500));
  const [{ id }] = await dev.open(1);
  await config.save(node, { rules: [LARGE] });
  await dev.answer(id, ACCEPT);
  assertOutcome(await result, "blocked");
  assert.deepEqual(server.calls(), []);
});

test("a call that may match rules with different approvers is blocked", async (t) => {
  const { host } = await bank(t, [LARGE, { tool: "pay", action: "ask", approvers: ["*"] }]);
  const result = await host.call("pay", { to: "shop" });
  assertOutcome(result, "blocked");
  assert.match(textOf(result), /unclear who must approve/);
});

test("a call on stdio waits for approvers on the team server that shares its store", async (t) => {
  const { world, server, config, node, finance } = await bank(t, [LARGE]);
  const host = await connect(world, { server, options: [...config.options, "--wait", "1"] });
  const result = await host.call("pay", pay(500));
  const id = assertOutcome(result, "pending");
  assert.ok(textOf(result).includes(`${node.origin}/q/${id}`));
  assert.deepEqual([(await finance.answer(id, ACCEPT)).status, world.opened()], [204, []]);
});

test("mayi check refuses what could not be enforced", async (t) => {
  const world = new World(t);
  const rule = (changes) => ({ rules: [{ ...LARGE, ...changes }] });
  const provider = (changes) => ({
    sign_in: { issuer: "https://id.example", client_id: "mayi", allow: "*@example.com", ...changes },
  });
  for (const [config, expected] of [
    [rule({ approvers: [] }), /no approver is named/],
    [rule({ approvers: ["cfo"], approvals: 2 }), /2 different people must approve/],
    [rule({ approvers: undefined, approvals: 2 }), /needs `approvers`/],
    [rule({ approvals: 0 }), /at least one/],
    [rule({ via: "host" }), /only to the inbox/],
    [rule({ action: "allow" }), /asks nobody/],
    [rule({ grant: true }), /remove `grant`/],
    [rule({ approvals: 2, edit: true }), /remove `edit`/],
    [provider({ issuer: "http://id.example" }), /https/],
    [provider({ allow: undefined }), /allow/],
    [provider({ allow: "*example.com" }), /has no `@`/],
    [provider({ allow: "group:staff" }), /needs `groups_claim`/],
  ]) {
    const { code, stderr } = await cli.run(world, ["check", configFile(world, config).path]);
    assert.equal(code, 1, JSON.stringify(config));
    assert.match(stderr, expected);
  }
});
