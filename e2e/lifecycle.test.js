// The server's process: what it is given, and how it and mayi end.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { isRunning } from "./support/process.js";
import { ERAS } from "./support/protocol.js";
import { rawRig } from "./support/rig.js";
import { until } from "./support/wait.js";

test("the server's stderr passes", async (t) => {
  const { host } = await rawRig(t);
  await host.request("script/run", { script: { stderr: "A line of the server's own" } });
  assert.ok(await host.process.warned(/^A line of the server's own$/m));
});

test("the server gets the host's environment without mayi's settings", async (t) => {
  const { server } = await rawRig(t, { env: { MAYI_KEY: "k".repeat(32), NOTES_TOKEN: "kept" } });
  assert.equal(server.env().NOTES_TOKEN, "kept");
  assert.deepEqual(
    Object.keys(server.env()).filter((name) => name.startsWith("MAYI_")),
    [],
  );
});

for (const era of ERAS) {
  test(`when the server dies, a ${era} host's calls get its exit status`, async (t) => {
    const { world, host, server } = await rawRig(t, { era, capabilities: {} });
    const running = host.start("tools/call", { name: "read", arguments: { script: { hold: true } } });
    const waiting = host.start("tools/call", { name: "write" });
    await server.gets((message) => message.method === "tools/call");
    await cli.openQuestion(world);
    const fatal = host.start("script/run", { script: { exit: 37 } });
    assert.ok((await host.process.finished()).code > 0);
    for (const id of [running, waiting, fatal]) {
      assert.equal(host.responses(id).length, 1);
      assert.match(host.responses(id)[0].error.message, /\b37\b/);
    }
    assert.deepEqual(await cli.list(world), []);
  });
}

test("when a signal kills the server, the error names it", async (t) => {
  const { host } = await rawRig(t);
  const { error } = await host.call("read", { script: { exit: "SIGKILL" } });
  assert.match(error.message, /SIGKILL|signal:? 9/);
});

test("what the server wrote just before it died is delivered", async (t) => {
  const { host } = await rawRig(t);
  const last = { jsonrpc: "2.0", id: 1, result: { last: "words" } };
  host.start("script/run", { script: { emit: [JSON.stringify(last)], exit: 1 } }, 1);
  await host.process.finished();
  assert.deepEqual(host.responses(1), [last]);
});

test("a host that closes stdin at once still gets its replies, and mayi exits cleanly", async (t) => {
  const { host } = await rawRig(t);
  const id = host.start("tools/list");
  host.process.endInput();
  assert.equal((await host.process.finished()).code, 0);
  assert.equal(host.responses(id)[0]?.result.tools.length, 3);
});

for (const [how, end] of [
  ["the host closes stdin", (host) => host.process.endInput()],
  ["mayi gets SIGTERM", (host) => host.process.kill("SIGTERM")],
  ["mayi gets SIGINT", (host) => host.process.kill("SIGINT")],
  ["the server itself exits", (host) => host.start("script/run", { script: { exit: 1 } })],
]) {
  test(`when ${how}, the server's whole process tree ends`, async (t) => {
    const { host, server } = await rawRig(t, { config: { stubborn: true } });
    await until("the server's grandchild", () => server.pids().length === 3);
    assert.ok(server.pids().every(isRunning));
    end(host);
    await host.process.finished();
    await until("the tree to end", () => !server.pids().some(isRunning));
  });
}
