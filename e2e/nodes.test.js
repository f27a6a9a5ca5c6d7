// Several nodes on a real PostgreSQL. nodes-faults.test.js has them under load.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { approve, audited, openQuestion, openQuestions } from "./support/cli.js";
import { createKey } from "./support/listen.js";
import { cluster } from "./support/nodes.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { Postgres, usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import {
  accept,
  acceptInInbox,
  answersIn,
  ask,
  asks,
  BOTH_MODES,
  form,
  link,
  METHODS,
} from "./support/questions.js";
import { asking, scripted } from "./support/servers.js";
import { TASKS, tasksOf } from "./support/tasks.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const PATIENT = [...HUMAN, ...SCRIPTS, "--no-open"];
const HASTY = [...PATIENT, ...NO_WAIT];
const DIALOG = { elicitation: { form: {} } };
const OSLO = accept({ city: "Oslo" });

let postgres;
before(() => {
  postgres = new Postgres();
});
after(() => postgres.end());

async function newWorld(t) {
  const world = new World(t);
  await usePostgres(world, postgres);
  return world;
}

async function rig(t, count, { config, options = HASTY, world } = {}) {
  world ??= await newWorld(t);
  const server = scripted(world, config);
  return { world, server, ...(await cluster(world, count, { server, options })) };
}

/** A legacy host, session and all, at another node. */
async function moved(host, node) {
  const there = await node.raw({ era: "modern" });
  let lastId = 1_000;
  return {
    call: (name, args = {}, headers = {}) =>
      there.post(
        { id: ++lastId, method: "tools/call", params: { name, arguments: args } },
        { headers: { ...host.headers, ...headers } },
      ),
    send: (method) => there.send({ method, headers: host.headers }),
  };
}

for (const serverEra of ERAS) {
  for (const era of ERAS) {
    for (const dialog of [true, false]) {
      test(`round robin: a ${era} host ${dialog ? "with" : "without"} elicitation and a ${serverEra} server`, async (t) => {
        const world = await newWorld(t);
        const server = await asking(world, serverEra);
        const { connect, served } = await cluster(world, 2, { server, options: PATIENT });
        const person = dialog ? ({ mode }) => (mode === "url" ? accept() : OSLO) : undefined;
        const host = await connect({ era, modes: BOTH_MODES, person });
        for (const method of METHODS) {
          for (const [make, content] of [[form, OSLO.content], [link]]) {
            const message = `A ${make.name} in ${method}`;
            const result = ask(host, [make(message)], { method });
            if (!dialog) await acceptInInbox(world, message, content);
            assert.deepEqual(answersIn(await result), [accept(content)]);
          }
        }
        assert.equal(server.recorded("start").length, 6, "each request ran once");
        assert.equal(host.questions.length, dialog ? 6 : 0);
        assert.ok(served.every((count) => count >= 3));
        await openQuestions(world, 0);
      });
    }
  }
}

test("a call is asked on one node, decided on a second and completed on a third", async (t) => {
  const { server, nodes } = await rig(t, 3);
  const [first, second, third] = nodes;
  const inbox = await second.inbox(t);
  const call = async (node) => (await (await node.raw({ era: "modern" })).call("write").done()).result;
  const tasksAt = async (node) => tasksOf(await node.raw({ era: "modern", capabilities: TASKS }));
  assertOutcome(await call(first), "pending");
  const { taskId } = await (await tasksAt(first)).start("bare");
  await first.process.crash();

  for (const { id } of await inbox.open(2)) assert.equal((await inbox.answer(id, accept())).status, 204);
  assertRan(await call(third));
  assertRan((await (await tasksAt(third)).reaches(taskId, "completed")).result);
  assert.deepEqual(
    server.calls().map(({ name }) => name),
    ["write", "bare"],
  );
});

test("after pending, the identical call finds its held call from any node", async (t) => {
  const { world, server, raw } = await rig(t, 3, { config: { eras: ["legacy"] } });
  const host = await raw({ era: "modern" });
  const call = async () => (await host.call("read", asks("legacy", form())).done()).result;
  const id = assertOutcome(await call(), "pending");
  for (const _ of [1, 2, 3]) assert.equal(assertOutcome(await call(), "pending"), id);
  await acceptInInbox(world, "Which city?", OSLO.content);
  const result = await until("the result", async () => [await call()].find((it) => !it.isError));
  assert.deepEqual(answersIn(result), [OSLO]);
  assert.equal(server.calls().length, 1);
});

test("a server's own task is asked about at the node that started the server", async (t) => {
  const { server, raw } = await rig(t, 2, {
    config: { scripts: { "tasks/get": { result: { status: "working" } } } },
  });
  const tasks = tasksOf(await raw({ era: "modern", capabilities: TASKS }));
  await tasks.start("read", { script: { result: { resultType: "task", taskId: "its-own" } } });
  for (const _ of [1, 2]) assert.equal((await tasks.get("its-own")).result.status, "working");
  assert.equal(server.all("server/discover").length, 1, "the other node's server was never used");
});

for (const restarts of [false, true]) {
  test(`what a lost node had fails clearly${restarts ? ", also with a new one at its address" : ""}`, async (t) => {
    const { server, nodes } = await rig(t, 2, { config: { eras: ["legacy"] } });
    const [owner, other] = nodes;
    const session = await moved(await owner.raw(), other);
    assertRan((await session.call("read").done()).result);
    const inFlight = await session.call("read", { script: { hold: true } }).response;
    const [pending, asked] = ["Pending?", "Asked?"].map((text) => asks("legacy", form(text)));
    const at = (node, capabilities) => node.raw({ era: "modern", capabilities });
    const { requestState } = (await (await at(owner, DIALOG)).call("read", asked).done()).result;
    assertOutcome((await (await at(owner)).call("read", pending).done()).result, "pending");
    await owner.process.crash();
    if (restarts) await owner.restart();

    assert.match((await inFlight.done()).error.message, /was lost, so its outcome is unknown/);
    const lost = await session.call("read").done();
    assert.equal(lost.status, 404);
    assert.match(lost.error.message, /is gone; send initialize/);
    const host = await at(other);
    const retry = host.request("tools/call", { name: "read", arguments: asked, requestState });
    assert.match((await retry.done()).error.message, /held this call is gone/);
    assert.match((await host.call("read", pending).done()).error.message, /held this call is gone/);
    assert.equal(server.calls().length, 4);
    assertOutcome((await host.call("read", pending).done()).result, "pending");
    assert.equal(server.calls().length, 5, "having been told, the host may start anew");
  });
}

test("a session's stream and its end are forwarded; a request names no address and makes one hop", async (t) => {
  const { server, nodes } = await rig(t, 2);
  const [owner, other] = nodes;
  const host = await owner.raw();
  const session = await moved(host, other);
  const stream = await session.send("GET").response;
  const notice = { jsonrpc: "2.0", method: "notifications/tools/list_changed" };
  await host.request("script/run", { script: { emit: [JSON.stringify(notice)] } }).done();
  await stream.gets(({ method }) => method === notice.method);

  const [secret, ownerId] = host.headers["mcp-session-id"].split("@");
  const otherId = (await other.raw()).headers["mcp-session-id"].split("@")[1];
  const status = async (headers) => (await session.call("read", {}, headers).done()).status;
  for (const place of [new URL(owner.origin).host, owner.origin, "", "0".repeat(16)]) {
    assert.equal(await status({ "mcp-session-id": `${secret}@${place}` }), 404);
  }
  assert.equal(await status({ "mayi-node": otherId }), 404);
  assert.equal(await status({ "mayi-node": ownerId }), 421);
  assert.deepEqual(server.calls(), []);

  assert.equal((await session.send("DELETE").done()).status, 200);
  await stream.done();
  assert.equal((await host.call("read").done()).status, 404);
});

test("another caller cannot use a session, or read, answer, cancel or redeem a task, on any node", async (t) => {
  const world = await newWorld(t);
  const [token, theirs] = [await createKey(world, "ci"), await createKey(world, "other")];
  const { server, nodes } = await rig(t, 2, { world });
  const session = await moved(await nodes[0].raw({ token }), nodes[1]);
  assert.equal((await session.call("read", {}, { authorization: `Bearer ${theirs}` }).done()).status, 404);
  assert.equal((await session.call("read", {}, { authorization: null }).done()).status, 401);
  assertRan((await session.call("read").done()).result);

  const tasksAt = async (node, token) =>
    tasksOf(await node.raw({ era: "modern", token, capabilities: TASKS }));
  const { taskId } = await (await tasksAt(nodes[0], token)).start("write");
  await nodes[0].process.crash();
  await approve(world, (await openQuestion(world)).id);
  const stranger = await tasksAt(nodes[1], theirs);
  const isRefused = async () => {
    for (const reply of [stranger.get(taskId), stranger.update(taskId, {}), stranger.cancel(taskId)]) {
      assert.equal((await reply).error.code, -32602);
    }
  };
  await isRefused();
  assert.notEqual((await stranger.start("write")).taskId, taskId);
  assert.equal(server.calls().length, 1);
  assertRan((await (await tasksAt(nodes[1], token)).reaches(taskId, "completed")).result);
  await isRefused();
  assert.equal(server.calls().length, 2);
});

test("without the database allowed calls flow, gated ones fail, and a withdrawal is made up later", async (t) => {
  const world = new World(t);
  const database = await usePostgres(world);
  const token = await createKey(world, "ci");
  const { server, nodes } = await rig(t, 2, { world, options: PATIENT });
  const session = await moved(await nodes[0].raw({ token }), nodes[1]);
  const modern = await nodes[1].raw({ era: "modern", token });
  const waiting = modern.call("write");
  await openQuestion(world);
  // Each node reads the others' addresses once a second.
  await sleep(2_500);

  await database.stop();
  waiting.abort();
  for (const host of [session, modern]) {
    assertRan((await host.call("read").done()).result);
    assertOutcome((await host.call("bare").done()).result, "unanswered");
  }
  await database.start();

  assert.equal((await audited(world, "unanswered")).detail, "withdrawn");
  await openQuestions(world, 0);
  const again = session.call("bare");
  await approve(world, (await openQuestion(world)).id);
  assertRan((await again.done()).result);
  assert.deepEqual(
    server.calls().map(({ name }) => name),
    ["read", "read", "bare"],
  );
});
