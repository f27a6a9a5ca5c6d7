// The sealed state that comes back with a modern host's approval: before a real server, and under `MAYI_KEY`.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, NO_WAIT } from "./support/options.js";
import { APPROVE } from "./support/person.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { rawRig } from "./support/rig.js";
import { git, tapped } from "./support/servers.js";
import { World } from "./support/world.js";

const era = "modern";
const options = [...HUMAN, ...NO_WAIT];
const WRITE = { name: "write", arguments: { title: "A private title" } };

/** Makes a call that must be asked about. Returns the params of the retry that approves it. */
async function ask(host, params = WRITE) {
  const { result } = await host.request("tools/call", params);
  assert.equal(result?.resultType, "input_required");
  const [[key, request], ...others] = Object.entries(result.inputRequests);
  assert.deepEqual([request.method, others], ["elicitation/create", []]);
  return { ...params, inputResponses: { [key]: APPROVE }, requestState: result.requestState };
}

const send = (host, params) => host.request("tools/call", params);

async function assertRefused(host, params) {
  const reply = await send(host, params);
  assert.equal(reply.error?.code, -32602, JSON.stringify(reply));
}

async function gitRig(t, more = []) {
  const world = new World(t);
  const server = tapped(world, git(world));
  const again = () => connectRaw(world, { era, server, options: [...options, ...more] });
  const commit = { name: "git_commit", arguments: { repo_path: server.dir, message: "Add a file" } };
  const host = await again();
  return { world, server, host, again, retry: await ask(host, commit) };
}

test("state that is sent again runs nothing, even after a restart", async (t) => {
  const { server, host, again, retry } = await gitRig(t);
  assertRan((await send(host, retry)).result);
  await assertRefused(host, retry);
  await host.crash();
  await assertRefused(await again(), retry);
  assert.deepEqual([server.calls().length, server.commits()], [1, ["Add a file"]]);
});

test("altered state runs nothing, and does not spoil the real one", async (t) => {
  const { server, host, retry } = await gitRig(t);
  const state = retry.requestState;
  const flip = (at) => state.slice(0, at) + (state[at] === "A" ? "B" : "A") + state.slice(at + 1);
  const altered = [0, state.length >> 1, state.length - 2].map(flip);
  for (const requestState of [...altered, state.slice(0, -4), `${state}AAAA`, "", "approved", 7, {}]) {
    await assertRefused(host, { ...retry, requestState });
  }
  assert.deepEqual(server.calls(), []);
  assertRan((await send(host, retry)).result);
});

test("state moved to other arguments or another tool runs nothing", async (t) => {
  const { server, host, retry } = await gitRig(t);
  await assertRefused(host, { ...retry, arguments: { ...retry.arguments, message: "Something else" } });
  await assertRefused(host, { ...retry, name: "git_reset" });
  assert.deepEqual([server.calls(), server.commits()], [[], []]);
});

test("expired state runs nothing", async (t) => {
  const { world, server, host, retry } = await gitRig(t, ["--expire", "0.3"]);
  await cli.openQuestions(world, 0);
  assertOutcome((await send(host, retry)).result, "unanswered");
  assert.deepEqual([server.calls(), server.commits()], [[], []]);
});

test("twenty concurrent retries, through two processes, run the call once", async (t) => {
  const { server, host, again, retry } = await gitRig(t);
  const hosts = [host, await again()];
  const replies = await Promise.all(Array.from({ length: 20 }, (_, n) => send(hosts[n % 2], retry)));
  assert.equal(replies.filter(({ result }) => result?.content && !result.isError).length, 1);
  assert.deepEqual([server.calls().length, server.commits()], [1, ["Add a file"]]);
});

test("MAYI_KEY: the first key seals, and all of them open", async (t) => {
  const [old, fresh] = ["o", "f"].map((letter) => letter.repeat(32));
  const { host, again } = await rawRig(t, { era, options, env: { MAYI_KEY: old } });
  const [rotated, onlyFresh] = await Promise.all(
    [`${fresh},${old}`, fresh].map((MAYI_KEY) => again({ env: { MAYI_KEY } })),
  );
  const retry = await ask(host);
  await assertRefused(onlyFresh, retry);
  assertRan((await send(rotated, retry)).result);
  assertRan((await send(onlyFresh, await ask(rotated))).result);
});
