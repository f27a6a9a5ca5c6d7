// mayi beside other proxies, each between HTTP and the same stdio server.

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/wait.js";
import { Client } from "./client.js";
import { cpuEach, median, medians, p99, ROUNDS, resident, timed, wakeups } from "./meter.js";
import { BENCH, MAYI, PEERS, PLAIN } from "./stage.js";
import { row } from "./table.js";

const CALLERS = 64;
const [command, ...args] = PLAIN;

/** @typedef {{start: (port: string) => string[], path?: string, tool?: string, isSlow?: boolean}} Proxy */

/** Each listens on loopback, with its logs and limits off. @param {import("./stage.js").Stage} stage @returns {Record<string, Proxy>} */
function proxies(stage) {
  const crateConfig = (/** @type {string} */ port) => `
    proxy = { name = "bench", listen = { host = "127.0.0.1", port = ${port} } }
    observability = { log_level = "warn" }
    backends = [{ name = "plain", transport = "stdio", command = "${command}", args = ${JSON.stringify(args)} }]`;
  const upstream = { transport: "stdio", command, args, upstream_safety: { allow_stdio: true } };
  const governance = { minimum_trust: "unauthenticated" };
  const server = { access_log: false, anonymous_rate_limit_per_min: 0, unary_json_fast_path: true };
  const mcpgConfig = (/** @type {string} */ port) => ({
    gateway: { server: { bind_address: `127.0.0.1:${port}`, ...server } },
    governance: {
      audit: { enabled: false, required: false },
      policy: { tool_access: { default_minimum_trust: "unauthenticated" } },
    },
    observability: { enabled: false },
    mcp: { federations: [{ name: "plain", upstream, governance, naming: { tool_prefix: "plain_" } }] },
  });
  return {
    mayi: { start: (port) => [MAYI, "wrap", "--listen", `127.0.0.1:${port}`, "--", ...PLAIN] },
    "bare relay": { start: (port) => [BENCH, "relay", port, ...PLAIN] },
    "crate mcp-proxy": {
      start: (port) => [
        join(PEERS, "bin/mcp-proxy"),
        "--config",
        stage.file("proxy.toml", crateConfig(port)),
      ],
      path: "/",
      tool: "plain/echo",
    },
    mcpg: {
      start: (port) => [join(PEERS, "mcpg/bin/mcpg"), "--config", stage.file("mcpg.yaml", mcpgConfig(port))],
      tool: "plain_echo",
    },
    supergateway: {
      start: (port) => [
        ...[process.execPath, "--import", join(import.meta.dirname, "servers/loopback.js")],
        ...[join(PEERS, "node_modules/.bin/supergateway"), "--stdio", PLAIN.join(" "), "--port", port],
        ...["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"],
      ],
      isSlow: true,
    },
    "npm mcp-proxy": {
      start: (port) => [
        ...[process.execPath, join(PEERS, "node_modules/.bin/mcp-proxy")],
        ...["--host", "127.0.0.1", "--port", port, "--server", "stream", "--", ...PLAIN],
      ],
      isSlow: true,
    },
    "PyPI mcp-proxy": {
      start: (port) => [
        ...[join(PEERS, "py/bin/mcp-proxy"), "--host", "127.0.0.1", "--port", port],
        ...["--log-level", "WARNING", "--", ...PLAIN],
      ],
      isSlow: true,
    },
  };
}

/** @typedef {{pid: number, clients: Client[], tool?: string, isSlow?: boolean}} Running */

/** Starts them all, with so many sessions each. @param {import("./stage.js").Stage} stage @param {number} sessions */
async function startAll(stage, sessions) {
  /** @type {Record<string, Running>} */
  const all = {};
  for (const [name, { start, path = "/mcp", tool, isSlow }] of Object.entries(proxies(stage))) {
    const { pid, url } = await stage.listen(start);
    const clients = /** @type {Client[]} */ ([]);
    while (clients.length < sessions) clients.push(await Client.onSocket(new URL(path, url).href).greet());
    // Some list their server's tools only after they have begun to listen.
    await until(`${name} to have its tool`, () =>
      clients[0].echo(0, tool).then(
        () => true,
        () => false,
      ),
    );
    all[name] = { pid, clients, tool, isSlow };
  }
  return all;
}

/** @type {import("./stage.js").Part} */
export async function http(stage) {
  const all = await startAll(stage, 1);
  return async () => {
    const cpu = await medians(all, ({ pid, clients, tool, isSlow }) =>
      cpuEach([pid], isSlow ? 400 : 2_000, (n) => clients[0].echo(n, tool)),
    );
    return [row("Allowed call over HTTP: CPU", "µs", cpu, { of: "crate mcp-proxy", most: 0.5 })];
  };
}

/** Each caller makes one call after another, for half a second. @param {Running} proxy */
async function rush({ clients, tool, isSlow }) {
  // The Node and Python proxies close a connection after 5 idle seconds, which may be just now.
  if (isSlow) await Promise.allSettled(clients.map((client) => client.echo(0, tool)));
  const [times, end] = [/** @type {number[]} */ ([]), performance.now() + 500];
  const caller = async (/** @type {Client} */ client) => {
    while (performance.now() < end) times.push(await timed(() => client.echo(times.length, tool)));
  };
  const took = await timed(() => Promise.all(clients.map(caller)));
  return { rate: (times.length * 1e3) / took, tail: p99(times) };
}

/** @type {import("./stage.js").Part} */
export async function crowd(stage) {
  const all = await startAll(stage, CALLERS);
  return async () => {
    const tails = new Map(Object.values(all).map((proxy) => [proxy, /** @type {number[]} */ ([])]));
    const rates = await medians(all, async (proxy) => {
      const { rate, tail } = await rush(proxy);
      tails.get(proxy)?.push(tail);
      return rate;
    });
    const tailOf = (/** @type {Running} */ proxy) => median(tails.get(proxy)?.slice(-ROUNDS) ?? []);
    const p99s = Object.fromEntries(Object.entries(all).map(([name, proxy]) => [name, tailOf(proxy)]));
    return [
      row(`The same with ${CALLERS} callers: rate`, "/s", rates, { of: "the best proxy", least: 1 }),
      row(`The same with ${CALLERS} callers: p99`, "ms", p99s, { of: "the best proxy", most: 1 }),
    ];
  };
}

/** @type {import("./stage.js").Part} */
export async function idle(stage) {
  const gateway = stage.spawn([MAYI, "wrap", "--", ...PLAIN]);
  await (await Client.onStdio(gateway.stdin, gateway.stdout).greet()).echo(0);
  const all = { ...(await startAll(stage, 1)), mayi: gateway };
  return async () => {
    const before = wakeups(gateway.pid);
    await sleep(3_000);
    assert.equal(wakeups(gateway.pid), before, "an idle `mayi wrap` woke up");
    const memory = await medians(all, async ({ pid }) => resident(pid) / 1024);
    return [row("Idle memory of `mayi wrap`", "MiB", memory, { of: "the smallest proxy" })];
  };
}
