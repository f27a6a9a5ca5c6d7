// Tasks on a team server: approvers, limits, and whose a task is.

import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { createKey } from "./support/listen.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { EXTENSION, TASKS, tasksOf } from "./support/tasks.js";
import { DEV, inviteApprovers, invitedApi, team } from "./support/team.js";
import { until } from "./support/wait.js";

const [PRODUCTION, STAGING] = [{ target: "production" }, { target: "staging" }];
const [YES, NO] = [{ action: "accept" }, { action: "decline" }];
const DIALOG = { ...TASKS, elicitation: { form: {} } };
const questionOf = (task) => task.statusMessage.match(/\/q\/(\w+)/)[1];

async function rig(t, setup) {
  const made = await team(t, setup);
  await inviteApprovers(made.world);
  const hostOf = (token, capabilities = TASKS) => made.node.raw({ era: "modern", token, capabilities });
  const host = await hostOf(made.token);
  return { ...made, hostOf, host, tasks: tasksOf(host) };
}

async function assertUnknown(tasks, id) {
  for (const reply of [tasks.get(id), tasks.update(id, {}), tasks.cancel(id)]) {
    assert.equal((await reply).error.code, -32602);
  }
}

test("a task waits for both its approvers", async (t) => {
  const { world, server, tasks } = await rig(t);
  const task = await tasks.start("write", PRODUCTION);
  assert.match(task.statusMessage, /its approvers' inbox/);
  await (await invitedApi(t, world, "sre1", "sre")).answer(questionOf(task), YES);
  assert.equal((await tasks.get(task.taskId)).result.status, "working");
  await (await invitedApi(t, world, "sre2", "sre")).answer(questionOf(task), YES);
  assertRan((await tasks.reaches(task.taskId, "completed")).result);
  assert.equal(server.calls().length, 1);
});

test("a task does not pass to another person with its key's name", async (t) => {
  const { world, tasks, hostOf } = await rig(t);
  const { taskId } = await tasks.start("write", PRODUCTION);
  await cli.output(world, ["keys", "revoke", "dev-agent"]);
  const heir = await createKey(world, "dev-agent", "--person", "other@example.com");
  await assertUnknown(tasksOf(await hostOf(heir)), taskId);
});

test("one no ends all identical tasks", async (t) => {
  const { world, tasks } = await rig(t);
  const dev = await invitedApi(t, world, DEV);
  for (const round of [1, 2, 3]) {
    const start = () => tasks.start("write", { ...STAGING, round });
    const all = [await start(), await start(), await start()];
    await dev.answer(questionOf(all[0]), NO);
    for (const { taskId } of all)
      assertOutcome((await tasks.reaches(taskId, "completed")).result, "declined");
  }
  assert.deepEqual(await dev.list(), []);
});

test("a task that was polled after its server exited runs without another poll", async (t) => {
  const { world, server, host, tasks } = await rig(t);
  const task = await tasks.start("write", STAGING);
  await host.call("read", { script: { exit: 1 } }).done();
  await until("a new server", async () => (await host.call("read").done()).result);
  assert.equal((await tasks.get(task.taskId)).result.status, "working");
  await (await invitedApi(t, world, DEV)).answer(questionOf(task), YES);
  await server.gets(({ params }) => params?.name === "write");
});

test("a full session, or a caller over its rate, can still cancel a task", async (t) => {
  for (const limit of ["requests_per_minute = 2", "max_calls = 2"]) {
    const { world, server, host, tasks } = await rig(t, { config: `[listen]\n${limit}\n` });
    const task = await tasks.start("write", { n: 1 });
    await until("room for a second task", async () => (await host.call("write", { n: 2 }).done()).result);
    assert.equal((await host.call("write", { n: 3 }).done()).status, 429);
    assert.equal((await tasks.cancel(task.taskId)).status, 200);
    assert.equal((await (await invitedApi(t, world, DEV)).answer(questionOf(task), YES)).status, 409);
    assert.deepEqual(server.calls(), []);
  }
});

test("a server that stalls is sent nothing more, and mayi's own task can still be cancelled", async (t) => {
  const { server, token, hostOf } = await rig(t, { options: ["--via", "inbox"] });
  const host = await hostOf(token);
  const tasks = tasksOf(host);
  const own = await tasks.start("write", STAGING);
  await tasks.start("read", { script: { result: { resultType: "task", taskId: "its-own" } } });
  const [pid] = server.pids();
  process.kill(pid, "SIGSTOP");
  try {
    // The first is being written, and the second fills the queue.
    const fill = () => host.request("completion/complete", { fill: "x".repeat(6 << 20) });
    const isRefused = ({ status }) => status === 503;
    let large = [fill(), fill()];
    const probes = [];
    // The first fills the queue too, for the moment until it is taken out. What comes then is refused.
    await until("refusals that last", () => {
      large = large.map((request) => (isRefused(request) ? fill() : request));
      probes.push(host.request("completion/complete", {}));
      return probes.filter(isRefused).length >= 5;
    });
    assert.match((await tasks.update("its-own", {})).error.message, /not reading its input/);
    await tasks.cancel(own.taskId);
    await tasks.reaches(own.taskId, "cancelled");
    for (const request of [...large, ...probes]) request.abort();
  } finally {
    process.kill(pid, "SIGCONT");
  }
});

test("a caller over its rate can still answer in the host's dialog", async (t) => {
  const config = "[listen]\nrequests_per_minute = 1\n";
  const { token, hostOf } = await rig(t, { config, options: ["--via", "host"] });
  const host = await hostOf(token, DIALOG);
  const { requestState, inputRequests } = (await host.call("write", {}).done()).result;
  const inputResponses = { [Object.keys(inputRequests)[0]]: NO };
  const retry = { name: "write", arguments: {}, requestState, inputResponses };
  assertOutcome((await host.request("tools/call", retry).done()).result, "declined");
});

test("a modern server's own task is its caller's alone", async (t) => {
  const { world, server, token, hostOf } = await rig(t);
  const [mine, theirs] = [await hostOf(token, DIALOG), await hostOf(await createKey(world, "other"), DIALOG)];
  const result = { resultType: "task", taskId: "its-own", status: "working" };
  await tasksOf(mine).start("read", { script: { result } });
  await assertUnknown(tasksOf(theirs), "its-own");
  const subscription = theirs.request("subscriptions/listen", { notifications: { taskIds: ["its-own"] } });
  assert.equal((await subscription.done()).error.code, -32602);
  assert.ok(!server.lines().some((line) => /tasks\/(get|update|cancel)|taskIds/.test(line)));
  await tasksOf(mine).cancel("its-own");
  assert.equal(server.all("tasks/cancel").length, 1);
});

test("a legacy server's own task is its caller's alone, and so is its place in the list", async (t) => {
  const { world, node, token } = await rig(t);
  const [mine, theirs] = [
    await node.raw({ token }),
    await node.raw({ token: await createKey(world, "other") }),
  ];
  const task = { taskId: "its-own", status: "working" };
  const call = { name: "read", task: {}, arguments: { script: { result: { task } } } };
  assert.deepEqual((await mine.request("tools/call", call).done()).result, { task });
  const list = async (host) =>
    (await host.request("tasks/list", { script: { result: { tasks: [task] } } }).done()).result.tasks;
  assert.deepEqual([await list(mine), await list(theirs)], [[task], []]);
  for (const method of ["tasks/get", "tasks/result", "tasks/cancel"]) {
    assert.equal((await theirs.request(method, { taskId: "its-own" }).done()).error.code, -32602);
    assert.deepEqual((await mine.request(method, { taskId: "its-own" }).done()).result, {});
  }
});

test("a server may make tasks wherever its questions go", async (t) => {
  for (const [via, capabilities] of [
    ["auto", TASKS],
    ["inbox", DIALOG],
  ]) {
    const { server, token, hostOf } = await rig(t, { options: ["--via", via] });
    assertRan((await (await hostOf(token, capabilities)).call("read").done()).result);
    assert.ok(JSON.stringify(server.all("tools/call")).includes(EXTENSION), via);
  }
});

test("a host that does not declare the extension cannot use it", async (t) => {
  const { token, hostOf } = await rig(t);
  const host = await hostOf(token, {});
  const subscription = host.request("subscriptions/listen", { notifications: { taskIds: ["any"] } });
  for (const reply of [tasksOf(host).get("any"), subscription.done()]) {
    assert.equal((await reply).error.code, -32021);
  }
});

test("a yes that lapsed is not reported as no answer", async (t) => {
  const { world, server, node, token, tasks, start } = await rig(t);
  const task = await tasks.start("write", STAGING);
  await node.process.crash();
  const next = await start();
  await (await invitedApi(t, world, DEV)).answer(questionOf(task), YES);
  const store = new DatabaseSync(join(world.home, "inbox.db"), { timeout: 10_000 });
  store.exec("UPDATE questions SET live_until = 1");
  store.close();
  const late = tasksOf(await next.raw({ era: "modern", token, capabilities: TASKS }));
  assert.match(textOf((await late.reaches(task.taskId, "completed")).result), /said yes, but that lapsed/);
  assert.deepEqual(server.calls(), []);
});
