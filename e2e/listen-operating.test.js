// `--listen` over time: sessions, limits, probes, logs and the drain.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { approve, openQuestion, openQuestions } from "./support/cli.js";
import { createKey, FORM, GO, listen, listening } from "./support/listen.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { isRunning } from "./support/process.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const statusOf = async (sent) => (await sent.done()).status;
const allEnded = (server) => until("the servers to end", () => !server.pids().some(isRunning));

describe("sessions", () => {
  test("DELETE ends the session, its question and its server", async (t) => {
    const { world, mayi, server } = await listening(t);
    const host = await mayi.raw();
    assert.equal(await statusOf(host.call("read", {}, { headers: { "mcp-session-id": null } })), 400);
    const call = host.call("write");
    await openQuestion(world);
    assert.equal(await statusOf(host.send({ method: "DELETE" })), 200);
    assertOutcome((await call.done()).result, "unanswered");
    assert.equal(await statusOf(host.call("read")), 404);
    await openQuestions(world, 0);
    await allEnded(server);
  });

  test("an idle one is reaped, but not while its call is held", async (t) => {
    const { mayi, server } = await listening(t, { config: "listen.idle = 0.5", options: HUMAN });
    const host = await mayi.raw({ era: "modern", capabilities: { elicitation: { form: {} } } });
    const params = { name: "read", arguments: { script: { ask: [FORM] } } };
    const { inputRequests, requestState } = (await host.request("tools/call", params).done()).result;
    const idle = await mayi.raw();
    await until(
      "the idle session to end",
      async () => (await mayi.metric('mayi_sessions{era="legacy"}')) === 0,
    );
    assert.equal(await statusOf(idle.call("read")), 404);
    const inputResponses = { [Object.keys(inputRequests)[0]]: GO };
    assertRan((await host.request("tools/call", { ...params, inputResponses, requestState }).done()).result);
    await allEnded(server);
    assertRan((await host.call("read").done()).result);
  });

  for (const [limit, status] of [
    ["max_sessions", 503],
    ["max_sessions_per_caller", 429],
  ]) {
    test(`at ${limit} an idle one makes way, and a busy one never`, async (t) => {
      const { world, mayi } = await listening(t, { config: `listen.${limit} = 2` });
      const [busy, idle] = [await mayi.raw(), await mayi.raw()];
      busy.call("write", { n: 1 });
      await openQuestions(world, 1);
      (await mayi.raw()).call("write", { n: 2 });
      assert.equal(await statusOf(idle.call("read")), 404);
      await openQuestions(world, 2);
      await assert.rejects(mayi.raw(), new RegExp(`${status}.*listen.${limit}\\)`));
      assertRan((await busy.call("read").done()).result);
    });
  }

  test("max_calls refuses one more, and says so", async (t) => {
    const { world, mayi } = await listening(t, { config: "listen.max_calls = 1" });
    const host = await mayi.raw({ era: "modern" });
    host.call("write");
    await openQuestion(world);
    const { status, error } = await host.call("read").done();
    assert.equal(status, 429);
    assert.match(error.message, /max_calls/);
  });

  test("after its server dies, a session is gone and a modern caller gets a new server", async (t) => {
    const { mayi } = await listening(t);
    const [legacy, modern] = [await mayi.raw(), await mayi.raw({ era: "modern" })];
    for (const host of [legacy, modern]) {
      assert.match((await host.call("read", { script: { exit: 3 } }).done()).error.message, /3/);
    }
    assert.equal(await statusOf(legacy.call("read")), 404);
    assertRan((await modern.call("read").done()).result);
  });

  test("a refused initialize, or a program that cannot start, leaves none", async (t) => {
    const refusing = {
      eras: ["legacy"],
      scripts: { initialize: { error: { code: -32602, message: "no" } } },
    };
    const { world, mayi, server } = await listening(t, { scripts: refusing });
    await assert.rejects(mayi.raw(), /"no"/);
    await allEnded(server);
    const missing = await listen(world, { server: { command: [world.path("missing")] } });
    await assert.rejects(missing.raw(), /502.*cannot start/);
  });
});

test("a rate limit is each caller's own", async (t) => {
  const { world, mayi } = await listening(t, { config: "[listen]\nrequests_per_minute = 1\nburst = 2" });
  const host = async (name) => mayi.raw({ era: "modern", token: await createKey(world, name) });
  const [eager, other] = [await host("eager"), await host("other")];
  for (const status of [200, 200, 429]) assert.equal(await statusOf(eager.call("read")), status);
  assert.ok((await eager.call("read").done()).headers["retry-after"] > 0);
  assert.equal(await statusOf(other.call("read")), 200);
});

test("without its store it is alive, not ready, and lets nobody in", async (t) => {
  const world = new World(t);
  writeFileSync(world.path("file"), "");
  const mayi = await listen(world, { server: scripted(world), env: { MAYI_HOME: world.path("file/home") } });
  assert.equal((await fetch(`${mayi.origin}/healthz`)).status, 200);
  assert.equal((await fetch(`${mayi.origin}/readyz`)).status, 503);
  assert.equal(await statusOf((await mayi.raw({ era: "modern" })).call("read")), 503);
});

test("metrics and JSON logs tell what happened, and no secret", async (t) => {
  const { world, mayi } = await listening(t, { options: ["--deny", "write", "--log-format", "json"] });
  const token = await createKey(world, "ci", "--person", "dev@example.com");
  const host = await mayi.raw({ token });
  const traceparent = `00-${"a".repeat(32)}-${"1".repeat(16)}-01`;
  await host.call("read", { password: "hunter2" }, { headers: { traceparent } }).done();
  await host.call("write", { password: "hunter2" }).done();
  await host.call("read", {}, { headers: { authorization: "Bearer hunter2" } }).done();

  const calls = (outcome) => `mayi_requests_total{era="legacy",method="tools/call",outcome="${outcome}"}`;
  for (const series of [calls("result"), calls("blocked"), 'mayi_http_responses_total{status="401"}']) {
    assert.equal(await mayi.metric(series), 1, series);
  }
  assert.equal(await mayi.metric('mayi_call_seconds_bucket{le="+Inf"}'), 2);
  assert.equal((await fetch(`${mayi.origin}/readyz`)).status, 200);

  await mayi.process.warned(/"blocked".*\n/);
  const lines = mayi.process.stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { caller, person, outcome, trace_id } = lines.find((line) => line.tool === "read");
  assert.deepEqual(
    [caller, person, outcome, trace_id],
    ["key:ci", "dev@example.com", "result", "a".repeat(32)],
  );
  for (const secret of [token, "hunter2", host.headers["mcp-session-id"]]) {
    assert.ok(!mayi.process.stderr.includes(secret), secret);
  }
});

describe("SIGTERM", () => {
  for (const era of ERAS) {
    test(`leaves a ${era} call's question open for the next process`, async (t) => {
      const { world, mayi, server } = await listening(t, { options: SCRIPTS });
      const call = (await mayi.raw({ era })).call("write");
      const { id } = await openQuestion(world);
      mayi.process.kill("SIGTERM");
      assert.equal(assertOutcome((await call.done()).result, "pending"), id);
      assert.equal((await mayi.process.finished()).code, 0);
      await allEnded(server);
      await approve(world, id);
      const next = await listen(world, { server, options: SCRIPTS });
      assertRan((await (await next.raw({ era })).call("write").done()).result);
    });
  }

  test("lets a running call finish, and takes no new one", async (t) => {
    const { mayi } = await listening(t, { options: HUMAN });
    const host = await mayi.raw({ capabilities: { elicitation: { form: {} } } });
    const watch = await host.watch();
    const call = host.call("read", { script: { ask: [FORM] } });
    const { id } = await call.gets((message) => message.method === FORM.method);
    mayi.process.kill("SIGTERM");
    await until("not ready", async () => (await fetch(`${mayi.origin}/readyz`)).status === 503);
    assert.equal(await statusOf(host.call("read")), 503);
    await sleep(200);
    await host.post({ id, result: GO }).done();
    assertRan((await call.done()).result);
    await watch.done();
    assert.equal((await mayi.process.finished()).code, 0);
  });

  test("a second one does not wait", async (t) => {
    const { mayi, server } = await listening(t, { config: "listen.drain = 3600" });
    const call = (await mayi.raw()).call("read", { script: { hold: true } });
    await server.gets((message) => message.method === "tools/call");
    mayi.process.kill("SIGTERM");
    await mayi.process.warned(/draining/);
    await fetch(`${mayi.origin}/healthz`);
    mayi.process.kill("SIGTERM");
    assert.equal((await mayi.process.finished()).code, 0);
    assert.ok((await call.done()).error);
  });
});
