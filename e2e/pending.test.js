// Questions that outlast their call, between real processes and the command line.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import { until } from "./support/wait.js";

const options = [...NO_WAIT, ...SCRIPTS];
const pending = async (host, tool = "write", args = {}) =>
  assertOutcome(await host.call(tool, args), "pending");

test("an approval does not cover the same command in another working directory", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  await cli.approve(world, await pending(host));
  await pending(await again({ cwd: world.folder("elsewhere") }));
  assert.deepEqual(server.calls(), []);
  assertRan(await (await again()).call("write"));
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
