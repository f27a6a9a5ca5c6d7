// The Tasks extension, on stdio. nodes.test.js has it on several nodes.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, decline, list, openQuestion, openQuestions } from "./support/cli.js";
import { configFile, entry } from "./support/config.js";
import { HUMAN, MACHINE, NO_WAIT, SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { accept, acceptInInbox, answersIn, asks, form, listed } from "./support/questions.js";
import { connectRaw } from "./support/raw-host.js";
import { rawRig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { EXTENSION, TASKS, tasksOf } from "./support/tasks.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const options = [...NO_WAIT, ...SCRIPTS, "--no-open"];
const DIALOG = { ...TASKS, elicitation: { form: {} } };
const NOT_FOUND = { error: { code: -32601, message: "Method not found" } };
const WITHOUT_TASKS = {
  scripts: { "tasks/get": NOT_FOUND, "tasks/update": { retry: NOT_FOUND }, "tasks/cancel": NOT_FOUND },
};

async function rig(t, setup) {
  const made = await rawRig(t, {
    era: "modern",
    capabilities: TASKS,
    options,
    config: WITHOUT_TASKS,
    ...setup,
  });
  return { ...made, tasks: tasksOf(made.host) };
}

const approveIt = async (world) => approve(world, (await openQuestion(world)).id);

for (const era of ERAS) {
  const config = { ...WITHOUT_TASKS, eras: [era] };

  test(`a call to a ${era} server becomes a task, and runs once it is approved`, async (t) => {
    const { world, server, host, tasks } = await rig(t, { config });
    const { result } = await host.request("server/discover");
    assert.deepEqual(result.capabilities.extensions, TASKS.extensions);

    const task = await tasks.start("write", { path: "a" });
    const { id } = await openQuestion(world);
    assert.equal(task.status, "working");
    assert.ok(task.statusMessage.includes(id) && task.ttlMs > 3_600_000 && task.pollIntervalMs > 0);
    assert.ok(Math.abs(Date.parse(task.createdAt) - Date.now()) < 600_000);
    assert.deepEqual((await tasks.get(task.taskId)).result, { ...task, resultType: "complete" });
    assert.deepEqual(server.calls(), []);

    await approve(world, id);
    await server.gets(({ method }) => method === "tools/call");
    const done = await tasks.reaches(task.taskId, "completed");
    assertRan(done.result);
    assert.deepEqual((await tasks.cancel(task.taskId)).result, { resultType: "complete" });
    assert.deepEqual((await tasks.get(task.taskId)).result, done);
    assert.deepEqual(
      server.calls().map((call) => call.arguments),
      [{ path: "a" }],
    );
  });

  test(`a ${era} server's question makes a task of a call that has started`, async (t) => {
    const { world, server, tasks } = await rig(t, { config });
    const { taskId } = await tasks.start("read", asks(era, form()));
    await acceptInInbox(world, "Which city?", { city: "Oslo" });
    assert.deepEqual(answersIn((await tasks.reaches(taskId, "completed")).result), [
      accept({ city: "Oslo" }),
    ]);

    const second = await tasks.start("read", asks(era, form("Where else?")));
    await tasks.cancel(second.taskId);
    await tasks.reaches(second.taskId, "cancelled");
    await openQuestions(world, 0);
    assert.equal(server.answers().filter(({ action }) => action).length, 1);
  });

  test(`a task brings a ${era} server's form to the host's dialog`, async (t) => {
    const { world, host, tasks } = await rig(t, {
      config,
      capabilities: DIALOG,
      options: [...options, ...MACHINE],
    });
    const args = asks(era, form());
    const { inputRequests, requestState } = (await host.call("write", args)).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: { action: "cancel" } };
    const { taskId } = (await host.call("write", args, { inputResponses, requestState })).result;
    await approveIt(world);

    const shown = async () =>
      Object.entries((await tasks.reaches(taskId, "input_required")).inputRequests)[0];
    const [first, request] = await shown();
    assert.match(request.params.message, /Which city/);
    await tasks.update(taskId, { other: accept({ city: "Bern" }), [first]: accept({ city: 7 }) });
    const [second] = await shown();
    assert.notEqual(second, first);
    await tasks.update(taskId, { [first]: accept({ city: "Rome" }), [second]: accept({ city: "Oslo" }) });
    assert.deepEqual(answersIn((await tasks.reaches(taskId, "completed")).result), [
      accept({ city: "Oslo" }),
    ]);
  });
}

test("a host without the extension gets pending, and so does a prompt", async (t) => {
  const { host, again, tasks } = await rig(t);
  const prompt = await host.request("prompts/get", { name: "p", ...asks("modern", form()) });
  assert.equal(prompt.error.data["mayi/outcome"].status, "pending");
  const { taskId } = await tasks.start("write");

  const plain = await again({ capabilities: {} });
  assertOutcome((await plain.call("write")).result, "pending");
  assert.equal((await plain.request("server/discover")).result.capabilities.extensions, undefined);
  const { error } = await tasksOf(plain).get(taskId);
  assert.deepEqual([error.code, error.data], [-32021, { requiredCapabilities: TASKS }]);
});

test("a no, an expiry and a server's error each end a task in their own way", async (t) => {
  const { world, server, tasks, again } = await rig(t);
  const declined = await tasks.start("write");
  await decline(world, (await openQuestion(world)).id, "Not today");
  const { result } = await tasks.reaches(declined.taskId, "completed");
  assertOutcome(result, "declined");
  assert.match(textOf(result), /Not today/);

  const hasty = tasksOf(await again({ options: [...options, "--expire", "2"] }));
  assertOutcome((await hasty.reaches((await hasty.start("write")).taskId, "completed")).result, "unanswered");
  assert.deepEqual(server.calls(), []);

  const error = { code: 7, message: "Out of paper", data: [1] };
  const failing = await tasks.start("write", { script: { error } });
  await approveIt(world);
  assert.deepEqual((await tasks.reaches(failing.taskId, "failed")).error, error);
});

test("cancelling withdraws the question, or tells the server, from any process", async (t) => {
  const { world, server, tasks, again } = await rig(t);
  const elsewhere = tasksOf(await again());
  const waiting = await tasks.start("write");
  await elsewhere.cancel(waiting.taskId);
  await tasks.reaches(waiting.taskId, "cancelled");
  await openQuestions(world, 0);

  const running = await tasks.start("write", { script: { hold: true } });
  await approveIt(world);
  const { id } = await server.gets(({ method }) => method === "tools/call");
  await elsewhere.cancel(running.taskId);
  await server.gets(({ method, params }) => method === "notifications/cancelled" && params.requestId === id);
  await tasks.reaches(running.taskId, "cancelled");
  assert.equal(server.calls().length, 1);
});

test("a task survives kill -9, and of the processes that poll it one runs it", async (t) => {
  const { world, server, host, tasks, again } = await rig(t);
  const { taskId } = await tasks.start("write");
  await host.crash();
  await approveIt(world);
  const others = await Promise.all([again(), again(), again()]);
  for (const done of await Promise.all(others.map((it) => tasksOf(it).reaches(taskId, "completed")))) {
    assertRan(done.result);
  }
  assert.equal(server.calls().length, 1);
  await openQuestions(world, 0);
});

test("a no stands although the process that goes on would allow the call", async (t) => {
  const { world, server, host, tasks, again } = await rig(t);
  const { taskId } = await tasks.start("write");
  host.process.endInput();
  await host.process.finished();
  await decline(world, (await openQuestion(world)).id);
  const lax = tasksOf(await again({ options: [...options, "--allow", "*"] }));
  assertOutcome((await lax.reaches(taskId, "completed")).result, "declined");
  assert.deepEqual(server.calls(), []);
});

test("a task that was cut off while its call ran fails, and does not run again", async (t) => {
  const { world, server, host, tasks, again } = await rig(t);
  const { taskId } = await tasks.start("write", { script: { hold: true } });
  await approveIt(world);
  await server.gets(({ method }) => method === "tools/call");
  await host.crash();
  assert.match((await tasksOf(await again()).reaches(taskId, "failed")).error.message, /outcome is unknown/);
  assert.equal(server.calls().length, 1);
  await openQuestions(world, 0);
});

test("one approval runs one of two identical tasks, and the other asks again", async (t) => {
  const { world, server, tasks } = await rig(t);
  const both = [await tasks.start("write"), await tasks.start("write")];
  const first = await openQuestion(world);
  await approve(world, first.id);
  await until("a second question", async () => (await openQuestion(world)).id !== first.id);
  await decline(world, (await openQuestion(world)).id);
  const done = await Promise.all(both.map(({ taskId }) => tasks.reaches(taskId, "completed")));
  assert.deepEqual(done.map(({ result }) => !!result.isError).sort(), [false, true]);
  assert.equal(server.calls().length, 1);
});

test("an id that names no task of this server's is refused, and so is a bad update", async (t) => {
  const { world, tasks, again } = await rig(t);
  const { taskId } = await tasks.start("write");
  const other = tasksOf(await again({ server: scripted(world, WITHOUT_TASKS) }));
  for (const id of [taskId, "mayi-\u0000", "", 7, undefined]) {
    for (const reply of [other.get(id), other.cancel(id), other.update(id, {})]) {
      assert.equal((await reply).error.code, -32602);
    }
  }
  assert.match((await tasks.update(taskId, [])).error.message, /inputResponses must be an object/);
  assert.equal((await tasks.get(taskId)).result.status, "working");
});

test("a server's own task passes through, also from within mayi's", async (t) => {
  const own = { taskId: "its-own", status: "working", createdAt: "then", lastUpdatedAt: "then", ttlMs: null };
  const done = { ...own, status: "completed", result: { content: [] } };
  const { world, server, tasks } = await rig(t, { config: { scripts: { "tasks/get": { result: done } } } });
  const args = { script: { result: { resultType: "task", ...own } } };
  assert.deepEqual(await tasks.start("read", args), args.script.result);
  assert.deepEqual((await tasks.get("its-own")).result, { resultType: "complete", ...done });

  const { taskId } = await tasks.start("write", args);
  await approveIt(world);
  assert.deepEqual((await tasks.reaches(taskId, "completed")).result, done.result);
  await tasks.cancel(taskId);
  assert.deepEqual(
    server.all("tasks/cancel").map(({ params }) => params.taskId),
    ["its-own"],
  );
});

async function hub(t, blocks) {
  const world = new World(t);
  const [server, flows] = [scripted(world), world.folder("flows")];
  writeFileSync(join(flows, "go.json"), JSON.stringify({ name: "go", description: "Goes.", blocks }));
  const config = configFile(world, { servers: { notes: entry(server) } });
  const flags = [...options, ...HUMAN, ...config.options, "--flows", flows];
  const start = (capabilities = TASKS) => connectRaw(world, { era: "modern", capabilities, options: flags });
  return { world, server, start };
}

const note = (id, tool, text) => ({ type: "call_tool", id, server: "notes", tool, arguments: { text } });
const question = (id) => ({
  type: "elicit_input",
  id,
  message: `The ${id} city?`,
  requestedSchema: form().requestedSchema,
});
const FLOW = [
  note("before", "read", "start"),
  question("first"),
  question("second"),
  note("after", "write", "{{first.city}} {{second.city}}"),
];
const written = (server) => server.calls().map((call) => call.arguments.text);

test("under serve, a call to a server becomes a task, and the server is not told of the extension", async (t) => {
  const { world, server, start } = await hub(t, FLOW);
  const host = await start();
  const tasks = tasksOf(host);
  assert.ok((await host.request("server/discover")).result.capabilities.extensions[EXTENSION]);
  const { taskId } = await tasks.start("notes__write");
  await approveIt(world);
  assertRan((await tasks.reaches(taskId, "completed")).result);
  assert.ok(!server.lines().some((line) => line.includes(EXTENSION)));
  assert.equal((await tasks.get("none")).error.code, -32602);
});

test("a flow's task goes on in a new process at each question, and no block runs twice", async (t) => {
  const { world, server, start } = await hub(t, FLOW);
  let host = await start();
  const { taskId } = await tasksOf(host).start("go");
  const restart = async () => {
    await host.crash();
    host = await start();
    return tasksOf(host);
  };
  const waitsFor = (tasks, text) =>
    until(text, async () => {
      await tasks.get(taskId);
      const [open] = await list(world);
      return (
        open?.message.includes(text) && (await tasks.get(taskId)).result.statusMessage?.includes(open.id)
      );
    });

  let tasks = await restart();
  await acceptInInbox(world, "The first city?", { city: "Oslo" });
  await waitsFor(tasks, "The second city?");
  tasks = await restart();
  await acceptInInbox(world, "The second city?", { city: "Rome" });
  await waitsFor(tasks, "write");
  tasks = await restart();
  await approveIt(world);
  assertRan((await tasks.reaches(taskId, "completed")).result);
  assert.deepEqual(written(server), ["start", "Oslo Rome"]);
});

test("a flow's task asks in the host's dialog across a restart, and a cancelled one starts anew", async (t) => {
  const { world, server, start } = await hub(t, FLOW);
  const host = await start(DIALOG);
  // Replies without an answer leave the first question to the inbox.
  let { requestState, taskId } = (await host.call("go")).result;
  while (requestState) {
    ({ requestState, taskId } = (
      await host.call("go", {}, { requestState, inputResponses: { first: {} } })
    ).result);
  }
  await acceptInInbox(world, "The first city?", { city: "Oslo" });
  const [key] = Object.keys((await tasksOf(host).reaches(taskId, "input_required")).inputRequests);
  await host.crash();

  const tasks = tasksOf(await start());
  await tasks.update(taskId, { [key]: accept({ city: "Rome" }) });
  const { inputRequests } = await tasks.reaches(taskId, "input_required");
  assert.match(Object.values(inputRequests)[0].params.message, /Oslo Rome/);
  await tasks.cancel(taskId);
  await openQuestions(world, 0);

  await tasks.start("go");
  await listed(world, "The first city?");
  assert.deepEqual(written(server), ["start", "start"]);
});
