// What a question costs: CPU in the library, and memory while it waits in the gateway.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "./client.js";
import { cpuEach, medians, resident } from "./meter.js";
import { BENCH, MAYI, PYTHON, TYPESCRIPT } from "./stage.js";
import { row } from "./table.js";

/** @type {import("./stage.js").Part} */
export async function library(stage) {
  const commands = {
    mayi: [BENCH, "mayi"],
    "rmcp by hand": [BENCH, "rmcp"],
    TypeScript: TYPESCRIPT,
    Python: PYTHON,
  };
  const measure = async (/** @type {string} */ era) => {
    /** @type {Record<string, {pid: number, client: Client, count: number}>} */
    const contenders = {};
    for (const [name, command] of Object.entries(commands)) {
      const { pid, stdin, stdout } = stage.spawn(command);
      contenders[name] = {
        pid,
        client: await Client.onStdio(stdin, stdout).greet(era),
        count: name === "Python" ? 50 : 2_000,
      };
    }
    const cpu = await medians(contenders, ({ pid, client, count }) =>
      cpuEach([pid], count, () => client.expect("ask", {}, "true")),
    );
    const [work, { TypeScript, ...others }] = [`Library, one question, ${era}: CPU`, cpu];
    return [
      row(work, "µs", others, { of: "rmcp by hand", most: 1.2 }),
      row("The same", "µs", { mayi: cpu.mayi, TypeScript }, { of: "TypeScript", most: 1 }),
    ];
  };
  return async () => [...(await measure("modern")), ...(await measure("legacy"))];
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
  // In tens, since a server that leaves Nagle's algorithm on takes 40 ms for each step.
  const [before, tens] = [resident(pid), []];
  for (let n = 0; n < count; n += 10) {
    tens.push(await Promise.all(Array.from({ length: 10 }, (_, more) => open(n + more))));
  }
  await sleep(1_000);
  const each = (resident(pid) - before) / count;
  for (const ten of tens) await Promise.all(ten.map((answer) => answer()));
  await stop();
  return each;
}

/** @type {import("./stage.js").Part} */
export async function waiting(stage) {
  return async () => {
    /** @type {Record<string, number>} */
    const memory = {};
    for (const [name, asker] of Object.entries(ASKERS)) memory[name] = await hold(stage, asker, 1_000);
    return [
      row("Memory per waiting question, 1,000 legacy HTTP sessions", "KiB", memory, {
        of: "rmcp",
        most: 0.33,
      }),
    ];
  };
}
