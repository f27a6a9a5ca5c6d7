// A modern host's approval: `input_required`, and the sealed state that comes back with the answer.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, DECLINE } from "./support/person.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { rawRig } from "./support/rig.js";
import { git, scripted, tapped } from "./support/servers.js";
import { World } from "./support/world.js";

const era = "modern";
const options = [...HUMAN, ...SCRIPTS, ...NO_WAIT];
const WRITE = { name: "write", arguments: { title: "A private title" } };

/** Makes a call that must be asked about. Returns the params of the retry that gives `answer`. */
async function ask(host, params = WRITE, answer = APPROVE) {
  const { result } = await host.request("tools/call", params);
  assert.equal(result?.resultType, "input_required");
  const [[key, request], ...others] = Object.entries(result.inputRequests);
  assert.deepEqual([request.method, others], ["elicitation/create", []]);
  return { ...params, inputResponses: { [key]: answer }, requestState: result.requestState };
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

test("state moved to another server or host runs nothing", async (t) => {
  const { world, server, host, again } = await rawRig(t, { era, options });
  const retry = await ask(host);
  const other = scripted(world);
  await assertRefused(await again({ server: other }), retry);
  await assertRefused(await again({ name: "another-host" }), retry);
  assert.deepEqual([server.calls(), other.calls()], [[], []]);
});

test("state that carried a decline cannot carry an approval afterwards", async (t) => {
  const { server, host } = await rawRig(t, { era, options });
  const retry = await ask(host, WRITE, DECLINE);
  const { result } = await send(host, retry);
  assertOutcome(result, "declined");
  assert.equal(result.resultType, "complete");
  const [key] = Object.keys(retry.inputResponses);
  await assertRefused(host, { ...retry, inputResponses: { [key]: APPROVE } });
  assert.deepEqual(server.calls(), []);
});

test("an answer without state approves nothing", async (t) => {
  const { server, host } = await rawRig(t, { era, options });
  const { inputResponses } = await ask(host);
  for (const params of [WRITE, { name: "bare" }]) {
    const { result } = await send(host, { ...params, inputResponses });
    assert.ok(result.resultType === "input_required" || result._meta["mayi/outcome"].status === "pending");
  }
  assert.deepEqual(server.calls(), []);
});

test("state without an answer approves nothing", async (t) => {
  const { world, server, host } = await rawRig(t, { era, options });
  const { requestState } = await ask(host);
  await send(host, { ...WRITE, requestState });
  assert.equal((await cli.list(world)).length, 1);
  assert.deepEqual(server.calls(), []);
});

test("the inbox's decline beats the host's later approval", async (t) => {
  const { world, server, host } = await rawRig(t, { era, options });
  const retry = await ask(host);
  await cli.decline(world, (await cli.openQuestion(world)).id);
  assertOutcome((await send(host, retry)).result, "declined");
  assert.deepEqual(server.calls(), []);
});

test("a retry works against a restarted mayi", async (t) => {
  const { world, server, host, again } = await rawRig(t, { era, options });
  const retry = await ask(host);
  host.process.endInput();
  await host.process.finished();
  assert.equal((await cli.list(world)).length, 1);
  assertRan((await send(await again(), retry)).result);
  assert.equal(server.calls().length, 1);
});

test("neither the host can read the state, nor does the server get it", async (t) => {
  const { world, server, host } = await rawRig(t, { era, options });
  const retry = await ask(host);
  const { id } = await cli.openQuestion(world);
  const decoded = retry.requestState
    .split(".")
    .map((part) => Buffer.from(part, "base64url").toString("latin1"));
  assert.doesNotMatch([retry.requestState, ...decoded].join(), new RegExp(`${id}|private title`));
  assertRan((await send(host, retry)).result);
  const { _meta, ...forwarded } = server.calls()[0];
  assert.deepEqual(forwarded, WRITE);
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
