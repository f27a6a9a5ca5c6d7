// What the gateway costs a call that it allows.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/wait.js";
import { Client } from "./client.js";
import { cpuEach, medians, peak, resident, unshared, wakeups } from "./meter.js";
import { MAYI, PLAIN, ROOT, stop, TYPESCRIPT } from "./stage.js";
import { figure, listed } from "./table.js";

/** @typedef {(stage: import("./stage.js").Stage) => Promise<import("./table.js").Row[]>} Part */

const WRAP = [MAYI, "wrap", "--", ...PLAIN];
const PEERS = join(ROOT, ".tools/bench");
/** @type {Record<string, (port: string) => string[]>} */
const PROXIES = {
  supergateway: (port) => [
    ...[process.execPath, "--import", join(import.meta.dirname, "servers/loopback.js")],
    ...[join(PEERS, "node_modules/.bin/supergateway"), "--stdio", PLAIN.join(" "), "--port", port],
    ...["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"],
  ],
  "npm mcp-proxy": (port) => [
    ...[process.execPath, join(PEERS, "node_modules/.bin/mcp-proxy")],
    ...["--host", "127.0.0.1", "--port", port, "--server", "stream", "--", ...PLAIN],
  ],
  "PyPI mcp-proxy": (port) => [
    ...[join(PEERS, "py/bin/mcp-proxy"), "--host", "127.0.0.1", "--port", port],
    ...["--log-level", "WARNING", "--", ...PLAIN],
  ],
};

/** @param {Client} client */
const echo = (client) => (/** @type {number} */ n) =>
  client.expect("echo", { text: `hello ${n}` }, `hello ${n}`);
/** @param {import("./stage.js").Child} child */
const greet = (child) => Client.onStdio(child.stdin, child.stdout).greet();

/** @param {import("./stage.js").Stage} stage @param {typeof PROXIES} commands */
async function sessions(stage, commands) {
  const started = [];
  for (const [name, command] of Object.entries(commands)) {
    const { pid, url } = await stage.listen(command);
    started.push(/** @type {const} */ ([name, { pid, client: await Client.onHttp(url).greet() }]));
  }
  return Object.fromEntries(started);
}

/** @type {Part} */
export async function http(stage) {
  const own = (/** @type {string} */ port) => [MAYI, "wrap", "--listen", `127.0.0.1:${port}`, "--", ...PLAIN];
  const contenders = await sessions(stage, { mayi: own, ...PROXIES });
  const { mayi, ...peers } = await medians(contenders, ({ pid, client }) =>
    cpuEach([pid], 1_500, echo(client)),
  );
  const ratio = mayi / Math.min(...Object.values(peers));
  const [work, target] = ["Allowed call, HTTP to a stdio server: gateway CPU", "at most 0.25× the best"];
  return [
    {
      work,
      mayi: `${figure(mayi)} µs, ${figure(ratio)}×`,
      peers: listed(peers, "µs"),
      target,
      met: ratio <= 0.25,
    },
  ];
}

/** @type {Part} */
export async function stdio(stage) {
  const home = stage.home();
  const [gateway, shell] = [stage.spawn(WRAP, home), spawn("sh", ["-c", 'cat | "$@" | cat', "sh", ...PLAIN])];
  const [client, piped] = [await greet(gateway), await Client.onStdio(shell.stdin, shell.stdout).greet()];
  const cats = await until("both cats", () => {
    const children = readFileSync(`/proc/${shell.pid}/task/${shell.pid}/children`, "utf8").trim().split(" ");
    const found = children.filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "cat\n").map(Number);
    return found.length === 2 && found;
  });
  const contenders = { mayi: { pids: [gateway.pid], client }, cat: { pids: cats, client: piped } };
  const { mayi, cat } = await medians(contenders, (it) => cpuEach(it.pids, 5_000, echo(it.client)));
  shell.stdin.end();
  assert.ok(!existsSync(join(home.MAYI_HOME, "inbox.db")), "an allowed call opened the store");
  const [work, target] = ["Allowed call, stdio to stdio: gateway CPU", "at most 3×; no store access"];
  const peers = `\`cat\` each way ${figure(cat)} µs`;
  return [
    {
      work,
      mayi: `${figure(mayi)} µs, ${figure(mayi / cat)}×; store never opened`,
      peers,
      target,
      met: mayi <= 3 * cat,
    },
  ];
}

/** @type {Part} */
export async function idle(stage) {
  const gateway = stage.spawn(WRAP);
  const all = {
    mayi: { pid: gateway.pid, client: await greet(gateway) },
    ...(await sessions(stage, PROXIES)),
  };
  for (const { client } of Object.values(all)) await echo(client)(0);
  await sleep(2_000);
  const before = wakeups(gateway.pid);
  await sleep(5_000);
  const woken = wakeups(gateway.pid) - before;
  const { mayi, ...peers } = await medians(all, async ({ pid }) => resident(pid) / 1024);
  const ratio = mayi / Math.min(...Object.values(peers));
  return [
    {
      work: "Idle memory of `mayi wrap`",
      mayi: `${figure(mayi)} MiB, ${figure(ratio)}×, of which ${figure(unshared(gateway.pid) / 1024)} MiB are private; ${woken} wake-ups in 5 s`,
      peers: listed(peers, "MiB"),
      target: "at most 0.25× the smallest; no polling",
      met: ratio <= 0.25 && woken === 0,
    },
  ];
}

/** @type {Part} */
export async function start(stage) {
  const commands = { wrap: WRAP, serve: [MAYI, "serve"], typescript: TYPESCRIPT };
  const { wrap, serve, typescript } = await medians(commands, async (command) => {
    const [home, begun] = [stage.home(), performance.now()];
    const child = stage.spawn(command, home);
    await greet(child);
    const took = performance.now() - begun;
    await stop(child);
    return took;
  });
  const ratio = Math.max(wrap, serve) / typescript;
  return [
    {
      work: "Start to first reply",
      mayi: `\`wrap\` ${figure(wrap)} ms, \`serve\` ${figure(serve)} ms; ${figure(ratio)}×`,
      peers: `TypeScript SDK server ${figure(typescript)} ms`,
      target: "under 0.1×",
      met: ratio < 0.1,
    },
  ];
}

/** @type {Part} */
export async function large(stage) {
  const [gateway, text] = [stage.spawn(WRAP), "0123456789abcde\n".repeat(64)];
  const client = await greet(gateway);
  await echo(client)(0);
  const before = resident(gateway.pid);
  // A line break is two bytes on the wire.
  const times = (/** @type {number} */ mib) => Math.round((mib * 2 ** 20) / (text.length + 64));
  const fetch = (/** @type {number} */ mib) =>
    client.expect("echo", { text, times: times(mib) }, text.repeat(times(mib)));
  const { small, big } = await medians({ small: 5, big: 20 }, (mib) =>
    cpuEach([gateway.pid], 1, () => fetch(mib)),
  );
  await sleep(1_000);
  const [growth, most, kept] = [
    big / small,
    peak(gateway.pid) / 1024,
    (resident(gateway.pid) - before) / 1024,
  ];
  return [
    {
      work: "A 20 MiB tool result",
      mayi: `${figure(big / 1e3)} ms of CPU; peak ${figure(most)} MiB, then ${figure(kept)} MiB more than before`,
      peers: `mayi with 5 MiB: ${figure(small / 1e3)} ms`,
      target: "linear (under 5× that); peak under 60 MiB, then released",
      met: growth < 5 && most < 60 && kept < 5,
    },
  ];
}
