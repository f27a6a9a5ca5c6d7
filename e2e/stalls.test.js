// A peer that stops reading or answering, while the other sends more than mayi's capped memory could hold.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { configFile, entry } from "./support/config.js";
import { assertRan, LEGACY } from "./support/protocol.js";
import { cap, MIB, ON_LINUX, scarce, uncapped } from "./support/scarce.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { MAYI, World } from "./support/world.js";

const MEMORY = 64 * MIB;
const COUNT = 80;
const FILL = "x".repeat(MIB);
const LIMIT = ["--limit", `in-flight-bytes=${8 * MIB}`];
const OPENING = { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: "flood", version: "1" } };
const call = (name, args) => ({ method: "tools/call", params: { name, arguments: args } });

/** A host on stdio that sees how much of its output mayi has taken, and can stop reading. */
async function floodingHost(world, args) {
  const child = spawn(MAYI, args, { env: world.env, stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(child, "exit");
  world.defer(() => child.kill("SIGTERM") && exited);
  child.stdin.on("error", () => {});
  const [responses, lines] = [new Map(), createInterface({ input: child.stdout })];
  const host = {
    lines,
    responses,
    notices: 0,
    write: (message) =>
      new Promise((taken) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`, taken)),
    gets: (what, check) =>
      until(what, () => {
        assert.equal(child.signalCode ?? child.exitCode, null, "mayi ended");
        return check();
      }),
    response: (id) => host.gets(`the response to ${id}`, () => responses.get(id)),
    request: (id, message) => host.write({ id, ...message }).then(() => host.response(id)),
    /** Sends `COUNT` messages, and returns once mayi has taken them all or takes no more. */
    async flood(make) {
      let [taken, before] = [0, -1];
      (async () => {
        for (; taken < COUNT; taken++) await host.write(make(taken));
      })();
      while (taken < COUNT && taken > before) {
        before = taken;
        await sleep(1_000);
      }
    },
  };
  lines.on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method) host.notices++;
    else responses.set(message.id, message);
  });
  await host.request("opening", { method: "initialize", params: OPENING });
  await host.write({ method: "notifications/initialized" });
  cap(child, "data", MEMORY);
  return host;
}

/** Runs `work` while the server's process is stopped. */
async function whileStopped(server, work) {
  const [pid] = server.pids();
  process.kill(pid, "SIGSTOP");
  return work().finally(() => process.kill(pid, "SIGCONT"));
}

describe("on stdio", ON_LINUX, () => {
  test("a host that stops reading holds the server back, and misses nothing", async (t) => {
    const world = new World(t);
    const host = await floodingHost(world, ["wrap", "--", ...uncapped(scripted(world)).command]);
    const fill = '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"FILL"}}';
    host.lines.pause();
    await host.write({
      id: 1,
      ...call("read", { script: { emit: Array(COUNT).fill({ fill, bytes: MIB }) } }),
    });
    await sleep(3_000);
    host.lines.resume();
    assertRan((await host.response(1)).result);
    assert.equal(host.notices, COUNT);
  });

  test("a server that stops reading holds the host back, and misses nothing", async (t) => {
    const world = new World(t);
    const server = uncapped(scripted(world));
    const host = await floodingHost(world, ["wrap", "--allow", "read", "--", ...server.command]);
    await whileStopped(server, () => host.flood((id) => ({ id, ...call("read", { FILL }) })));
    for (let id = 0; id < COUNT; id++) assertRan((await host.response(id)).result);
  });

  const hub = (world, server) => {
    const config = configFile(world, { servers: { notes: entry(server) } });
    return ["serve", ...config.options, ...LIMIT];
  };
  for (const [what, args, tool] of [
    ["before it has listed its tools", (_, server) => ["wrap", ...LIMIT, "--", ...server.command], "read"],
    ["behind `mayi serve`", hub, "notes__read"],
  ]) {
    test(`calls for a server that stops ${what} are refused past in-flight-bytes`, async (t) => {
      const world = new World(t);
      const server = uncapped(scripted(world, { eras: ["legacy"] }));
      const host = await floodingHost(world, args(world, server));
      // That starts a hub's servers.
      if (args === hub) await host.request("list", { method: "tools/list" });
      await server.gets((message) => message.method === "notifications/initialized");
      await whileStopped(server, async () => {
        await host.flood((id) => ({ id, ...call(tool, { FILL }) }));
        assert.match((await host.response(COUNT - 1)).error.message, /limit in-flight-bytes/);
      });
      await host.gets("every response", () => [...Array(COUNT).keys()].every((id) => host.responses.has(id)));
      assertRan((await host.response(0)).result);
      assertRan((await host.request("next", call(tool, { FILL }))).result);
    });
  }

  test("a remote server that stalls is sent only so many calls and notifications", async (t) => {
    const stalled = [];
    const server = createServer(async (request, response) => {
      if (request.headers["content-length"] > MIB) return stalled.push(request);
      if (request.method !== "POST") return response.writeHead(405).end();
      const { id, method } = JSON.parse(Buffer.concat(await request.toArray()));
      if (id === undefined) return response.writeHead(202).end();
      const greeting = { protocolVersion: LEGACY, capabilities: {}, serverInfo: OPENING.clientInfo };
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, result: method === "initialize" ? greeting : {} }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/mcp`;
    const host = await floodingHost(new World(t), ["wrap", "--allow", "read", ...LIMIT, url]);
    await host.flood((id) => ({ id, ...call("read", { FILL }) }));
    assert.match((await host.response(COUNT - 1)).error.message, /limit in-flight-bytes/);
    await host.flood(() => ({ method: "notifications/vendor", params: { FILL } }));
    await host.gets("a request", () => stalled.length);
    assert.ok(stalled.length < 30, `${stalled.length} requests are open`);
  });
});

test(
  "over HTTP, calls for a server that stops reading are refused until it reads again",
  ON_LINUX,
  async (t) => {
    const rig = await scarce(t, { transport: "http", memory: MEMORY, options: ["--allow", "read"] });
    const sent = [];
    await whileStopped(rig.server, async () => {
      for (let n = 0; n < COUNT; n++) {
        sent.push(rig.host.call("read", { FILL }));
        await Promise.race([sent[n].response, sleep(200)]);
      }
      const { status, error } = await sent.at(-1).done();
      assert.deepEqual([status, error.message.includes("not reading")], [503, true]);
    });
    assertRan((await sent[0].done()).result);
    await Promise.all(sent.map((it) => it.done()));
    assertRan((await rig.call("read")).result);
  },
);
