// Usage: node run.js [PART...]. `scripts/bench` builds and installs what it needs. RUNS sets the number of runs.

import { library, waiting } from "./asking.js";
import { neighbours, tabs } from "./crowding.js";
import { history, inbox } from "./history.js";
import { hook } from "./hook.js";
import { crowd, http, idle } from "./proxies.js";
import { large, rules, start, stdio } from "./relay.js";
import { Stage } from "./stage.js";
import { approvals } from "./store.js";
import { HEAD, line } from "./table.js";

/** @type {Record<string, import("./stage.js").Part>} */
const PARTS = {
  http,
  crowd,
  stdio,
  rules,
  neighbours,
  tabs,
  approvals,
  library,
  waiting,
  history,
  inbox,
  idle,
  start,
  hook,
  large,
};
/** These take long to fill their stores, so their runs share them. */
const FILLED_ONCE = ["history", "inbox"];
const RUNS = Number(process.env.RUNS ?? 3);

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`there is no part "${unknown}"; the parts are ${Object.keys(PARTS).join(", ")}`);

/** Sets a part up with new processes, and measures it so many times. @param {string} name @param {number} times */
async function run(name, times) {
  const [stage, runs] = [new Stage(), []];
  try {
    const measure = await PARTS[name](stage);
    for (let n = 0; n < times; n++) runs.push(await measure());
    return runs;
  } finally {
    await stage.end();
  }
}

console.log(HEAD);
for (const name of names) {
  /** @type {import("./table.js").Row[][]} */
  const runs = [];
  while (runs.length < RUNS) runs.push(...(await run(name, FILLED_ONCE.includes(name) ? RUNS : 1)));
  for (const at of runs[0].keys()) console.log(line(runs.map((rows) => rows[at])));
}
