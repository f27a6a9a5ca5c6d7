// What other people's tabs, forms and large calls cost a caller of the team server.

import { once } from "node:events";
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "./client.js";
import { signIn } from "./desk.js";
import { cpuEach, medians, p99, timed } from "./meter.js";
import { MAYI, PLAIN } from "./stage.js";
import { row } from "./table.js";

export const LARGE = "x".repeat(5 * 2 ** 20);

/** The plain server behind the hub, where a question returns at once. @param {import("./stage.js").Stage} stage */
async function server(stage) {
  const [command, ...args] = PLAIN;
  const settings = { wait: 0, via: "inbox", no_open: true, limits: { open_questions: 5_000 } };
  const config = stage.file("mayi.json", { settings, servers: { plain: { command, args, prefix: "" } } });
  const env = stage.home();
  const { pid, url } = await stage.listen(
    (port) => [MAYI, "serve", "--config", config, "--listen", `127.0.0.1:${port}`],
    env,
  );
  return { pid, url, person: await signIn(stage, env), client: await Client.onSocket(url).greet() };
}

/** Leaves a question open, and returns its id. @param {Client} client @param {object} args */
export async function ask(client, args) {
  return (await client.request("tools/call", { name: "write", arguments: args }))._meta["mayi/outcome"].id;
}

/** Opens the event streams of so many tabs. @param {{origin: string, cookie: string}} person @param {number} count */
export function openTabs({ origin, cookie }, count) {
  const open = async () => {
    const [response] = await once(get(`${origin}/events`, { agent: false, headers: { cookie } }), "response");
    return response.on("error", () => {}).resume();
  };
  return Promise.all(Array.from({ length: count }, open));
}

/** @type {import("./stage.js").Part} */
export async function tabs(stage) {
  const crowded = async (/** @type {number} */ tabs, /** @type {number} */ large) => {
    const it = await server(stage);
    for (let n = 0; n < 1_000; n++) await ask(it.client, { n, text: n < large ? LARGE : "" });
    await openTabs(it.person, tabs);
    return it;
  };
  const servers = { none: await crowded(0, 0), small: await crowded(50, 0), large: await crowded(50, 10) };
  let asked = 0;
  return async () => {
    // Far enough apart that each tab is told of each one.
    const { none, small, large } = await medians(servers, ({ pid, client }) =>
      cpuEach([pid], 12, () => ask(client, { asked: ++asked }).then(() => sleep(40))),
    );
    const target = { of: "no tab", most: 5 };
    return [
      row(
        "A new question, with 50 tabs and 1,000 open questions: CPU",
        "µs",
        { mayi: small, "no tab": none },
        target,
      ),
      row("The same, where ten of them have 5 MiB", "µs", { mayi: large, "no tab": none }, target),
    ];
  };
}

/** @type {import("./stage.js").Part} */
export async function neighbours(stage) {
  const { url, person, client } = await server(stage);
  // In a process of their own, so that their work does not delay this one's calls.
  const others = stage.spawn([
    process.execPath,
    join(import.meta.dirname, "neighbours.js"),
    url,
    person.cookie,
  ]);
  await once(others.stdout, "data");
  const tail = async (/** @type {string} */ state) => {
    others.stdin.write(`${state}\n`);
    await once(others.stdout, "data");
    const times = [];
    for (const end = performance.now() + 2_000; performance.now() < end; await sleep(1)) {
      times.push(await timed(() => client.echo(times.length)));
    }
    return p99(times);
  };
  const work = "An allowed call's p99, beside others' forms, tabs and 5 MiB approvals";
  return async () => [
    row(work, "ms", await medians({ mayi: "busy", idle: "quiet" }, tail), { of: "idle", most: 5 }),
  ];
}
