// Questions that outlast their call: pending, joining, collecting and expiry.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { rawRig, rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";

const options = [...NO_WAIT, ...SCRIPTS];
const pending = async (host, tool = "write", args = {}) =>
  assertOutcome(await host.call(tool, args), "pending");

for (const era of ERAS) {
  describe(`a ${era} host without elicitation`, () => {
    test("joins its question with the identical call, then collects the approval once", async (t) => {
      const { world, host, server } = await rig(t, { era, options: [...options, "--name", "notes"] });
      const id = await pending(host, "write", { a: 1, b: { c: 2, d: 3 } });
      const reordered = { b: { d: 3, c: 2 }, a: 1 };
      assert.equal(await pending(host, "write", reordered), id);
      const question = await cli.openQuestion(world);
      assert.deepEqual([question.id, question.kind, question.server], [id, "approval", "notes"]);
      assert.match(question.message, /write/);

      await cli.approve(world, id);
      assert.deepEqual(server.calls(), [], "an approval alone runs nothing");
      assertRan(await host.call("write", reordered));
      assert.notEqual(await pending(host, "write", reordered), id);
      assert.equal(server.calls().length, 1);
    });

    test("collects a decline with its reason", async (t) => {
      const { world, host, server } = await rig(t, { era, options });
      const id = await pending(host);
      await cli.decline(world, id, "Wrong folder");
      const result = await host.call("write");
      assert.equal(assertOutcome(result, "declined"), id);
      assert.match(textOf(result), /Wrong folder/);
      assert.deepEqual(server.calls(), []);
    });

    test("hears that nobody answered when the question expires", async (t) => {
      const { world, host, server } = await rig(t, { era, options: [...SCRIPTS, "--expire", "0.3"] });
      const id = assertOutcome(await host.call("write"), "unanswered");
      assert.equal((await cli.audited(world, "unanswered")).detail, "expired");
      assert.notEqual((await cli.run(world, ["inbox", "approve", id])).code, 0);
      assert.deepEqual([await cli.list(world), server.calls()], [[], []]);
    });
  });
}

test("an approval covers only the identical call", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  const args = { n: 1 };
  await cli.approve(world, await pending(host, "write", args));

  for (const other of [{ n: 2 }, { n: "1" }, { N: 1 }, { n: 1, more: null }, {}]) {
    await pending(host, "write", other);
  }
  await pending(host, "bare", args);
  for (const change of [
    { name: "another-host" },
    { server: scripted(world) },
    { cwd: world.folder("elsewhere") },
    { options: [...options, "--name", "another"] },
    { options: [...options, "--via", "inbox"] },
  ]) {
    await pending(await again(change), "write", args);
  }
  assert.deepEqual(server.calls(), []);
  assertRan(await (await again()).call("write", args));
});

test("numbers that a double cannot tell apart are different calls", async (t) => {
  const { host } = await rawRig(t, { capabilities: {}, options });
  const numbers = ["18446744073709551616", "18446744073709551617", "0.1", "0.10000000000000000001"];
  const ids = new Set();
  for (const [id, n] of numbers.entries()) {
    host.sendLine(
      `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"write","arguments":{"n":${n}}}}`,
    );
    ids.add(assertOutcome((await host.response(id)).result, "pending"));
  }
  assert.equal(ids.size, numbers.length);
});

test("identical calls that race from two processes share one approval", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  const hosts = [host, await again()];
  await cli.approve(world, await pending(host));
  const results = await Promise.all(Array.from({ length: 20 }, (_, n) => hosts[n % 2].call("write")));
  assert.equal(results.filter((result) => !result.isError).length, 1);
  assert.equal(server.calls().length, 1);
});

test("a pending question stays open when its host leaves, and can be approved with no mayi running", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  const id = await pending(host);
  await host.close();
  assert.equal((await cli.openQuestion(world)).id, id);
  await cli.approve(world, id);
  assertRan(await (await again()).call("write"));
  assert.equal(server.calls().length, 1);
});

test("an approval that was used stays used after kill -9", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  const args = { script: { hold: true } };
  await cli.approve(world, await pending(host, "write", args));
  host.call("write", args);
  await until("the call to be forwarded", () => server.calls().length);
  await host.crash();
  await pending(await again(), "write", args);
  assert.equal(server.calls().length, 1);
});

test("a script cannot approve unless the asking process allowed it", async (t) => {
  const { world, host, server, again } = await rig(t, { options: NO_WAIT });
  const id = await pending(host);
  assert.equal(await pending(await again({ options })), id);
  const { code, stderr } = await cli.run(world, ["inbox", "approve", id]);
  assert.notEqual(code, 0);
  assert.match(stderr, /terminal/);
  assert.equal(await pending(host), id);
  assert.deepEqual(server.calls(), []);
});
