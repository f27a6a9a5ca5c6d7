// A real host after a plain `mayi install`, with the real filesystem server.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as cli from "../../support/cli.js";
import { until } from "../../support/wait.js";
import { MAYI } from "../../support/world.js";
import { inTurn } from "./model.js";
import { files } from "./scenes.js";

/** A rule for each action, on the shell of any host. `touch NAME` meets the rule of that name. */
export const SHELL_RULES = ["deny", "ask", "allow"]
  .map(
    (action) => `
[[rules]]
server = "@host"
tool = ["Bash", "run_shell_command"]
when = "args.command == 'touch ${action}'"
action = "${action}"
`,
  )
  .join("");

/** `calls` gets the scene, and returns the model's calls or its plan. By default it writes one file. */
export async function hooked(t, Host, { calls = ({ call }) => [call], config, servers = {} } = {}) {
  const scene = files(t);
  const planned = calls(scene);
  const agent = await Host.start(
    scene.world,
    Array.isArray(planned) ? inTurn(...planned) : planned,
    scene.server.dir,
  );
  agent.addServer("files", scene.server.command);
  await agent.install(config);
  for (const [name, server] of Object.entries(servers)) agent.addServer(name, server.command);
  return {
    ...scene,
    agent,
    finished: () => until("the agent to finish", () => agent.model.isDone),
    exists: (name) => existsSync(join(scene.server.dir, name)),
    /** The audit, as `event` or `event/channel`, once it has `length` records. */
    trail: (length) =>
      until(`${length} audit records`, async () => {
        const records = await cli.audit(scene.world);
        return records.length >= length && records.map((it) => [it.event, it.channel ?? []].flat().join("/"));
      }),
  };
}

/** The `mayi hook` that this world's host has started, apart from its worker. */
export function hookProcess(world) {
  const isHook = (pid) => {
    try {
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      const isOurs = readFileSync(`/proc/${pid}/environ`, "utf8").includes(`MAYI_HOME=${world.home}\0`);
      return isOurs && words[0] === MAYI && words[1] === "hook" && !words.includes("--worker");
    } catch {
      return false;
    }
  };
  return until("the hook's process", () => Number(readdirSync("/proc").find(isHook)));
}
