// What `mayi call` shares with `mayi wrap`: OAuth, HTTP+SSE, and ending all that a server started.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { httpSse } from "./servers/http-official.js";
import { protectedServer } from "./servers/oauth.js";
import { callArgs } from "./support/call.js";
import * as cli from "./support/cli.js";
import { isRunning } from "./support/process.js";
import { ERAS } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

/** Calls the tool `scopes`, and follows the sign-in link after `delay` milliseconds. */
async function signIn(world, server, delay = 0) {
  const child = world.mayi(callArgs(server, ["scopes"]));
  const link = await until("a sign-in link", () => world.opened()[0]);
  await sleep(delay);
  await fetch(link);
  return child.finished();
}

describe("OAuth", { concurrency: true }, () => {
  for (const era of ERAS) {
    test(`one sign-in to a ${era} server serves later calls, and mayi wrap`, async (t) => {
      const world = new World(t);
      const server = await protectedServer(world, { era });
      const { code, stdout, stderr } = await signIn(world, server);
      assert.deepEqual([code, stdout], [0, "read\n"], stderr);
      for (const secret of server.provider.secrets) assert.ok(!stderr.includes(secret));

      const host = await connectRaw(world, { server });
      assert.equal((await host.call("scopes")).result.content[0].text, "read");
      server.provider.access.clear();
      assert.match(await cli.output(world, callArgs(server, ["scopes"])), /^read$/m);
      assert.deepEqual([world.opened().length, server.provider.grants], [1, ["code", "refresh"]]);
    });

    test(`a sign-in to a ${era} server may outlast the wait for the modern probe`, async (t) => {
      const world = new World(t);
      const server = await protectedServer(world, { era });
      const { code, stdout, stderr } = await signIn(world, server, 10_500);
      assert.deepEqual([code, stdout], [0, "read\n"], stderr);
      assert.deepEqual([world.opened().length, server.runs], [1, 1]);
    });
  }

  test("a person who refuses is not asked again", async (t) => {
    const world = new World(t);
    const server = await protectedServer(world);
    server.provider.refuses = true;
    const { code, stderr } = await signIn(world, server);
    assert.equal(code, 1);
    assert.match(stderr, /error: cannot connect to the server: could not sign in.*access_denied/);
    assert.deepEqual([world.opened().length, server.runs], [1, 0]);
  });

  test("an Authorization header turns it off", async (t) => {
    const world = new World(t);
    const args = callArgs(await protectedServer(world), ["scopes", "--header", "Authorization: Bearer no"]);
    const { code, stderr } = await cli.run(world, args);
    assert.equal(code, 1);
    assert.match(stderr, /HTTP 401 Unauthorized; check its credentials/);
    assert.deepEqual(world.opened(), []);
  });
});

test("an HTTP+SSE server is reached by its URL", async (t) => {
  const world = new World(t);
  const { code, stdout, stderr } = await cli.run(world, callArgs(await httpSse(world), ["read"]));
  assert.deepEqual([code, stdout], [0, "done\n"], stderr);
});

describe("the server's whole process tree ends", () => {
  for (const [when, config, script, skip = false] of [
    ["during a call", {}, { hold: true }],
    ["during the greeting", { scripts: { "server/discover": { hold: true } } }, {}],
    [
      "after its children have left its group",
      { detached: true },
      { hold: true },
      process.platform !== "linux" && "only Linux tells a process's children",
    ],
  ]) {
    test(`on a signal ${when}`, { skip }, async (t) => {
      const world = new World(t);
      const server = scripted(world, { stubborn: true, ...config });
      const child = world.mayi(callArgs(server, ["read", JSON.stringify({ script })]));
      await until("the server's grandchild", () => server.pids().length === 3);
      assert.ok(server.pids().every(isRunning));
      child.kill("SIGTERM");
      assert.equal((await child.finished()).code, 130);
      await until("the tree to end", () => !server.pids().some(isRunning));
    });
  }

  test("after a result", async (t) => {
    const world = new World(t);
    const server = scripted(world, { stubborn: true });
    const { code, stdout, stderr } = await cli.run(world, callArgs(server, ["read"]));
    assert.deepEqual([code, stdout], [0, "ran read\n"], stderr);
    assert.ok(server.pids().length > 1, "the server started nothing");
    await until("the tree to end", () => !server.pids().some(isRunning));
  });
});
