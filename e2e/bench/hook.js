// What a hook costs a host for a call that needs nobody.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { medians } from "./meter.js";
import { MAYI } from "./stage.js";
import { row } from "./table.js";

const RUNS = 100;
/** Runs its command so many times, and prints the user and system time of them all. */
const REPEAT = `TIMEFORMAT='%3U %3S'; { time for ((n = 0; n < ${RUNS}; n++)); do "$@" <"$0" >/dev/null; done; } 2>&1`;

/** @param {number} n */
const rule = (n) =>
  `[[rules]]\nserver = "@host"\ntool = "Bash"\nwhen = "args.command == 'make ${n}'"\naction = "allow"\n`;

/** @type {import("./stage.js").Part} */
export async function hook(stage) {
  const home = stage.home().MAYI_HOME;
  writeFileSync(join(home, "mayi.toml"), Array.from({ length: 20 }, (_, n) => rule(n)).join(""));
  const input = join(home, "input.json");
  const call = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "make 19" } };
  writeFileSync(input, JSON.stringify(call));
  const env = { ...process.env, MAYI_HOME: home };
  const said = execFileSync(MAYI, ["hook", "claude-code"], {
    env,
    input: JSON.stringify(call),
    encoding: "utf8",
  });
  if (!said.includes('"allow"')) throw new Error(`the hook said ${said}`);

  const cpu = async (/** @type {string[]} */ command) => {
    const times = execFileSync("bash", ["-c", REPEAT, input, ...command], { env, encoding: "utf8" });
    const [user, system] = times.split(" ").map(Number);
    return ((user + system) * 1_000) / RUNS;
  };
  const commands = { mayi: [MAYI, "hook", "claude-code"], "`cat`": ["cat"] };
  const work = "A hook with nothing to ask, past 20 rules: CPU from start to exit";
  return async () => [row(work, "ms", await medians(commands, cpu), { of: "`cat`" })];
}
