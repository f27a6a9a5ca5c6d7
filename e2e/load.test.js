// One client, one stopped process or one large call costs the others nothing. No test here is timed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect as connectSocket } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { api } from "./support/api.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { listen, listening } from "./support/listen.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { isRunning } from "./support/process.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { asks, form } from "./support/questions.js";
import { rig } from "./support/rig.js";
import { MIB, ON_LINUX, scarce } from "./support/scarce.js";
import { scripted } from "./support/servers.js";
import { signInUrl } from "./support/sign-in.js";
import { until } from "./support/wait.js";
import { linesOf, World } from "./support/world.js";

const statusOf = async (url) => (await fetch(url)).status;
const memoryOf = ({ pid }, kind) =>
  readFileSync(`/proc/${pid}/status`, "utf8").match(`${kind}:\\s*(\\d+)`)[1] * 1_024;

async function socketTo(world, origin) {
  const socket = connectSocket(new URL(origin).port, "127.0.0.1").on("error", () => {});
  world.defer(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

/** For a server that costs next to nothing, and answers only this. */
const GREETING = '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25","capabilities":{}}}';

test("the soft limit on files is raised", ON_LINUX, async (t) => {
  const { process } = await listen(new World(t), { under: ["prlimit", "--nofile=1024:4096"] });
  assert.match(readFileSync(`/proc/${process.pid}/limits`, "utf8"), /open files +4096 +4096/);
});

test(
  "when files run short, idle sessions make way, and with none left it is not ready",
  ON_LINUX,
  async (t) => {
    const server = {
      command: ["sh", "-c", 'read -r line; echo "$0"; while read -r line; do :; done', GREETING],
    };
    const mayi = await listen(new World(t), { server, under: ["prlimit", "--nofile=128"] });
    for (let n = 0; n < 60; n++) await mayi.raw();
    assert.equal(await statusOf(`${mayi.origin}/readyz`), 200);

    const calls = [];
    await assert.rejects(async () => {
      for (let n = 0; n < 60; n++) {
        calls.push((await mayi.raw()).request("ping"));
        await until(
          "the call to arrive",
          async () => (await mayi.metric("mayi_calls_in_flight")) === calls.length,
        );
      }
    }, /503.*out of file descriptors/);
    assert.ok(calls.length > 10 && calls.every((call) => !call.ended));
    await until("it to be unready", async () => (await statusOf(`${mayi.origin}/readyz`)) === 503);
    mayi.process.kill();
  },
);

test("more idle connections than it has files for keep nobody out", ON_LINUX, async (t) => {
  const { world, mayi } = await listening(t, { under: ["prlimit", "--nofile=128"] });
  for (let n = 0; n < 200; n++) (await socketTo(world, mayi.origin)).write(n % 2 ? "POST /mcp HT" : "");
  assert.equal(await statusOf(`${mayi.origin}/healthz`), 200);
  assertRan(await (await mayi.connect()).call("read"));
});

test("unfinished bodies hold no more than their budget, and small calls go on", ON_LINUX, async (t) => {
  const { world, mayi } = await listening(t, { options: ["--limit", `in-flight-bytes=${16 * MIB}`] });
  const [host, before] = [await mayi.connect(), memoryOf(mayi.process, "VmHWM")];
  const head = `POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: ${9 * MIB}\r\n\r\n`;
  const body = Buffer.alloc(8 * MIB, " ");
  for (let n = 0; n < 30; n++) {
    const socket = await socketTo(world, mayi.origin);
    socket.write(head);
    await new Promise((resolve) => socket.write(body, resolve));
  }
  assertRan(await host.call("read"));
  assert.ok(await mayi.metric('mayi_http_responses_total{status="503"}'));
  assert.ok(memoryOf(mayi.process, "VmHWM") - before < 80 * MIB);
  mayi.process.kill();
});

test("a stderr that nobody reads holds up neither mayi nor its servers", async (t) => {
  const { mayi } = await listening(t, { options: ["--log-format", "json"] });
  const host = await mayi.connect();
  const readAgain = mayi.process.neglectStderr();
  for (let n = 0; n < 60; n++)
    assertRan(await host.call("read", { script: { stderr: "x".repeat(100_000) } }));
  assert.equal(await statusOf(`${mayi.origin}/healthz`), 200);
  readAgain();
  await until("the loss to be reported", async () => {
    await host.call("read");
    return mayi.process.stderr.includes("bytes were dropped");
  });

  mayi.process.neglectStderr();
  await host.call("read", { script: { stderr: "x".repeat(MIB) } });
  mayi.process.kill("SIGTERM");
  assert.equal((await until("mayi to end", () => mayi.process.status)).code, 0);
});

test("another process stands in for a stopped one's page", async (t) => {
  const { world, host: stopped, again } = await rig(t, { options: [...NO_WAIT, "--no-open"] });
  const first = new URL(await signInUrl(world)).origin;
  const host = await again();
  stopped.process.kill("SIGSTOP");
  const result = await host.call("write");
  const id = assertOutcome(result, "pending");
  const page = await api(t, await signInUrl(world));
  const { origin } = new URL(page.base);
  assert.ok(origin !== first && textOf(result).includes(origin), textOf(result));
  assert.equal((await page.answer(id, { action: "accept" })).status, 204);
  assertRan(await host.call("write"));
  stopped.process.kill("SIGCONT");
});

test("while the write lock is kept, reads work, a waiting call waits, and new ones fail together", async (t) => {
  const { world, host } = await rig(t, { options: [...SCRIPTS, "--no-open"] });
  const waiting = host.call("write");
  const { id } = await cli.openQuestion(world);
  const other = new DatabaseSync(join(world.home, "inbox.db"), { timeout: 10_000 });
  other.exec("BEGIN IMMEDIATE");
  const refused = Promise.all([1, 2, 3, 4, 5, 6].map((n) => host.call("write", { n })));
  assert.equal((await cli.openQuestion(world)).id, id);
  assertRan(await host.call("read"));
  for (const result of await refused) assertOutcome(result, "unanswered");
  other.close();
  await cli.approve(world, id);
  assertRan(await waiting);
});

test("a killed mayi leaves no server behind, not even one that ignores SIGTERM", async (t) => {
  const world = new World(t);
  const server = scripted(world, { stubborn: true });
  const host = await connect(world, { server });
  await until("the server's children", () => server.pids().length === 3);
  await host.crash();
  await until("them all to end", () => !server.pids().some(isRunning));
});

test("the sessions of a broken server take turns to start it", async (t) => {
  const world = new World(t);
  const config = `servers.broken = { command = "sh", args = ["-c", "echo >>starts; exit 1"] }`;
  const [mayi, began] = [await listen(world, { config }), Date.now()];
  for (let n = 0; n < 50; n++) await mayi.raw();
  await sleep(2_000);
  // One session may also go on at its own pace.
  assert.ok(linesOf(world.path("starts")).length <= 8 + 2 * Math.ceil((Date.now() - began) / 1_000));
});

test("first requests that come together open one session", async (t) => {
  const { server, mayi } = await listening(t);
  const host = await mayi.raw({ era: "modern" });
  const replies = await Promise.all(Array.from({ length: 40 }, () => host.call("read").done()));
  for (const { result } of replies) assertRan(result);
  assert.deepEqual([server.pids().length, await mayi.metric('mayi_sessions{era="modern"}')], [1, 1]);
});

test("a form with 200 costly patterns is asked and answered in little memory", ON_LINUX, async (t) => {
  const { world, call, process } = await scarce(t, { options: ["--no-open"] });
  const names = Array.from({ length: 200 }, (_, n) => `name${n}`);
  const fields = names.map((name, n) => [name, { type: "string", pattern: `^[\\p{L} .'-]{1,50}(${n})?$` }]);
  const before = memoryOf(process, "VmHWM");
  const calling = call("read", asks("legacy", form("Names?", Object.fromEntries(fields))));
  const page = await api(t, await signInUrl(world));
  const [{ id }] = await page.open(1);
  assert.ok(memoryOf(process, "VmHWM") - before < 30 * MIB);
  const content = Object.fromEntries(names.map((name) => [name, "Ada"]));
  assert.equal((await page.answer(id, { action: "accept", content })).status, 204);
  assertRan((await calling).result);
  assert.ok(memoryOf(process, "VmHWM") - before < 100 * MIB);
});

test("a call with 220,000 values is approved in bounded memory", ON_LINUX, async (t) => {
  const { world, call, process } = await scarce(t, { options: [...SCRIPTS, "--no-open"] });
  const before = memoryOf(process, "VmRSS");
  const calling = call("write", { values: Array.from({ length: 220_000 }, (_, n) => n) });
  await cli.approve(world, (await cli.openQuestion(world)).id);
  assertRan((await calling).result);
  await cli.ended(world);
  const kept = memoryOf(process, "VmRSS") - before;
  assert.ok(kept < 100 * MIB, `it keeps ${kept / MIB} MiB`);
});
