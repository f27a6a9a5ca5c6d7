// What a question costs: CPU in the library, and memory while it waits in the gateway.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "./client.js";
import { cpuEach, medians, resident } from "./meter.js";
import { BENCH, MAYI, PYTHON, TYPESCRIPT } from "./stage.js";
import { figure, listed } from "./table.js";

/** @type {import("./relay.js").Part} */
export async function library(stage) {
  const commands = {
    mayi: [BENCH, "mayi"],
    "rmcp by hand": [BENCH, "rmcp"],
    TypeScript: TYPESCRIPT,
    Python: PYTHON,
  };
  const rows = [];
  for (const era of ["modern", "legacy"]) {
    /** @type {Record<string, {pid: number, client: Client, count: number}>} */
    const contenders = {};
    for (const [name, command] of Object.entries(commands)) {
      const { pid, stdin, stdout } = stage.spawn(command);
      contenders[name] = {
        pid,
        client: await Client.onStdio(stdin, stdout).greet(era),
        count: name === "Python" ? 200 : 2_000,
      };
    }
    const { mayi, ...peers } = await medians(contenders, ({ pid, client, count }) =>
      cpuEach([pid], count, () => client.expect("ask", {}, "true")),
    );
    const ratio = mayi / peers["rmcp by hand"];
    rows.push({
      work: `Library, one question on stdio, ${era}: server CPU`,
      mayi: `${figure(mayi)} µs, ${figure(ratio)}×`,
      peers: listed(peers, "µs"),
      target: "at most 1.2× rmcp",
      met: ratio <= 1.2,
    });
  }
  return rows;
}

/** @typedef {{command: (port: string) => string[], tool: string, args: (n: number) => object, content: object, result: string}} Asker */

const MANY_SESSIONS = join(import.meta.dirname, "many-sessions.toml");
const ASK = { tool: "ask", args: () => ({}), content: { go: true }, result: "true" };
/** @type {Record<string, Asker>} */
const ASKERS = {
  mayi: {
    command: (port) => [MAYI, "serve", "--listen", `127.0.0.1:${port}`, "--config", MANY_SESSIONS],
    tool: "elicit_confirm",
    args: (n) => ({ message: `Go ahead with ${n}?`, timeoutSeconds: 3_600 }),
    content: { value: "ok" },
    result: '{"confirmed":true}',
  },
  rmcp: { ...ASK, command: (port) => [BENCH, "rmcp-http", port] },
  TypeScript: { ...ASK, command: (port) => [...TYPESCRIPT, port] },
};

/**
 * Opens `count` sessions with a question each, then answers them all. Returns the KiB that each held.
 * @param {import("./stage.js").Stage} stage @param {Asker} asker @param {number} count
 */
async function hold(stage, { command, tool, args, content, result }, count) {
  const { pid, url, stop } = await stage.listen(command);
  const open = async (/** @type {number} */ n) => {
    const [client, asked, answered] = [
      await Client.onHttp(url).greet(),
      Promise.withResolvers(),
      Promise.withResolvers(),
    ];
    client.person = () => {
      asked.resolve(undefined);
      return answered.promise;
    };
    const done = client.expect(tool, args(n), result);
    await Promise.race([asked.promise, done]);
    return () => {
      answered.resolve({ action: "accept", content });
      return done;
    };
  };
  for (let n = 1; n <= 50; n++) await (await open(-n))();
  const [before, waiting] = [resident(pid), []];
  for (let n = 0; n < count; n++) waiting.push(await open(n));
  await sleep(1_000);
  const each = (resident(pid) - before) / count;
  for (const answer of waiting) await answer();
  await stop();
  return each;
}

/** @type {import("./relay.js").Part} */
export async function waiting(stage) {
  const { mayi, ...peers } = await medians(ASKERS, (asker) => hold(stage, asker, 1_000), 3);
  const many = await hold(stage, ASKERS.mayi, 10_000);
  return [
    {
      work: "Memory per waiting question, 1,000 legacy HTTP sessions",
      mayi: `${figure(mayi)} KiB, ${figure(mayi / peers.rmcp)}×; held and answered 10,000 at ${figure(many)} KiB`,
      peers: listed(peers, "KiB"),
      target: "at most 0.33× rmcp; hold 10,000",
      met: mayi <= peers.rmcp / 3,
    },
  ];
}
