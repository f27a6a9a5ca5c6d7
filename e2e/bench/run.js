// Usage: node run.js [PART...]. `scripts/bench` builds and installs what it needs.

import { library, waiting } from "./asking.js";
import { hook } from "./hook.js";
import { http, idle, large, start, stdio } from "./relay.js";
import { Stage } from "./stage.js";
import { approvals, inbox } from "./store.js";
import { HEAD, line } from "./table.js";

/** @type {Record<string, import("./relay.js").Part>} */
const PARTS = { http, stdio, idle, start, hook, library, waiting, inbox, large, approvals };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`there is no part "${unknown}"; the parts are ${Object.keys(PARTS).join(", ")}`);

console.log(HEAD);
for (const name of names) {
  const stage = new Stage();
  try {
    for (const row of await PARTS[name](stage)) console.log(line(row));
  } finally {
    await stage.end();
  }
}
