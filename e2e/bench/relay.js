// What the gateway costs a call that it allows on stdio.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/wait.js";
import { Client } from "./client.js";
import { cpuEach, medians, peak, resident } from "./meter.js";
import { MAYI, PLAIN, stop, TYPESCRIPT } from "./stage.js";
import { row } from "./table.js";

/** @param {import("./stage.js").Child} child */
const greet = (child) => Client.onStdio(child.stdin, child.stdout).greet();

/** @param {import("./stage.js").Stage} stage @param {object} config */
async function wrap(stage, config) {
  const home = stage.home();
  const child = stage.spawn(
    [MAYI, "wrap", "--config", stage.file(`${home.MAYI_HOME.slice(-6)}.json`, config), "--", ...PLAIN],
    home,
  );
  return { pids: [child.pid], client: await greet(child) };
}

/** @param {{pids: number[], client: Client}} contender */
const cpuOfACall = ({ pids, client }) => cpuEach(pids, 5_000, (n) => client.echo(n));

/** @type {import("./stage.js").Part} */
export async function stdio(stage) {
  const shell = stage.spawn(["sh", "-c", 'cat | "$@" | cat', "sh", ...PLAIN]);
  const client = await greet(shell);
  const pids = await until("both cats", () => {
    const children = readFileSync(`/proc/${shell.pid}/task/${shell.pid}/children`, "utf8").trim().split(" ");
    const found = children.filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "cat\n").map(Number);
    return found.length === 2 && found;
  });
  const contenders = {
    plain: await wrap(stage, {}),
    recording: await wrap(stage, { settings: { record: "all" } }),
    cat: { pids, client },
  };
  return async () => {
    const { plain, recording, cat } = await medians(contenders, async (it) => {
      // One more step, in which the last batch of records is written.
      return cpuEach(it.pids, 5_001, (n) => (n < 5_000 ? it.client.echo(n) : sleep(300)));
    });
    return [
      row("Allowed call on stdio: CPU", "µs", { mayi: plain, "`cat`": cat }, { of: "`cat`", most: 1.5 }),
      row(
        'The same with `record = "all"`',
        "µs",
        { mayi: recording, "`cat`": cat },
        { of: "`cat`", most: 2.5 },
      ),
    ];
  };
}

/** Each tool has ten rules, of which only the last allows the call. @type {import("./stage.js").Part} */
export async function rules(stage) {
  const rulesOf = (/** @type {string} */ tool) => [
    ...Array.from({ length: 9 }, (_, n) => ({ tool, when: `args.text == 'secret ${n}'`, action: "deny" })),
    { tool, when: "args.n >= 0", action: "allow" },
  ];
  const others = Array.from({ length: 99 }, (_, n) => rulesOf(`tool${n}`)).flat();
  const contenders = {
    mayi: await wrap(stage, { rules: [...others, ...rulesOf("echo")] }),
    "10 rules": await wrap(stage, { rules: rulesOf("echo") }),
  };
  const work = "1,000 conditional rules over 100 tools: CPU";
  return async () => [row(work, "µs", await medians(contenders, cpuOfACall), { of: "10 rules", most: 2 })];
}

/** @type {import("./stage.js").Part} */
export async function start(stage) {
  const commands = { mayi: [MAYI, "wrap", "--", ...PLAIN], "a TypeScript server": TYPESCRIPT };
  const firstReply = async (/** @type {string[]} */ command) => {
    const [home, begun] = [stage.home(), performance.now()];
    const child = stage.spawn(command, home);
    await greet(child);
    const took = performance.now() - begun;
    await stop(child);
    return took;
  };
  const target = { of: "a TypeScript server", most: 0.1 };
  return async () => [row("Start to first reply", "ms", await medians(commands, firstReply), target)];
}

/** @type {import("./stage.js").Part} */
export async function large(stage) {
  const [{ pids, client }, text] = [await wrap(stage, {}), "0123456789abcde\n".repeat(64)];
  await client.echo(0);
  await sleep(500);
  const before = resident(pids[0]);
  // A line break is two bytes on the wire.
  const times = (/** @type {number} */ mib) => Math.round((mib * 2 ** 20) / (text.length + 64));
  const fetch = (/** @type {number} */ mib) =>
    client.expect("echo", { text, times: times(mib) }, text.repeat(times(mib)));
  return async () => {
    const cpu = await medians(
      { "5 MiB": 5, mayi: 20 },
      async (mib) => (await cpuEach(pids, 1, () => fetch(mib))) / 1e3,
    );
    await sleep(1_000);
    assert.ok(
      peak(pids[0]) < 60 * 1024 && resident(pids[0]) - before < 5 * 1024,
      "its memory was not given back",
    );
    return [row("A tool result of 20 MiB: CPU", "ms", cpu, { of: "5 MiB", most: 5 })];
  };
}
