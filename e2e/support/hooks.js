// `mayi hook`, and the workers that it leaves behind. Finding them takes Linux.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./wait.js";
import { MAYI, World } from "./world.js";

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

/** The ids of this world's hook processes, each with whether it is a worker. */
function processes(world) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      if (words[0] !== MAYI || words[1] !== "hook") return [];
      const isOurs = readFileSync(`/proc/${pid}/environ`, "utf8").includes(`MAYI_HOME=${world.home}\0`);
      return isOurs ? [{ pid: Number(pid), isWorker: words.includes("--worker") }] : [];
    } catch {
      return [];
    }
  });
}

/** The `mayi hook` that this world's host has started, apart from its worker. */
export function hookProcess(world) {
  return until("the hook's process", () => processes(world).find(({ isWorker }) => !isWorker)?.pid);
}

/** No worker may outlive its host. */
export function untilHooksEnd(world) {
  return until("the hooks' workers to end", () => processes(world).length === 0);
}

/** Writes the default config, which lets the test decide. */
export function writeDefaultConfig(world, config = "") {
  mkdirSync(world.home, { recursive: true, mode: 0o700 });
  writeFileSync(join(world.home, "mayi.toml"), `settings.allow_scripts = true\n${config}`);
}

/** A stand-in for a host, which runs its hook as the real one does. `process` is the host's own. */
export function hookHost(t, name, { config = SHELL_RULES, world = new World(t), flags = [], env } = {}) {
  writeDefaultConfig(world, config);
  const host = world.spawn(["cat"]);
  world.defer(() => untilHooksEnd(world));
  /** `input` is the hook's, as text or as an object. */
  const start = (input, more = []) => {
    const hook = world.mayi(["hook", name, `--host-pid=${host.pid}`, ...flags, ...more], { env });
    hook.write(typeof input === "string" ? input : JSON.stringify(input, null, 2));
    hook.endInput();
    /** Waits for what the hook says about its event, if anything. */
    hook.says = async () => {
      const { code, stdout, stderr } = await hook.finished();
      if (code !== 0) throw new Error(`the hook ended with ${code}: ${stderr}`);
      return stdout ? (JSON.parse(stdout).hookSpecificOutput ?? JSON.parse(stdout)) : undefined;
    };
    return hook;
  };
  const about = (event, rest) => (tool, input, more) =>
    start(
      {
        session_id: "conversation-1",
        cwd: "/projects/shop",
        hook_event_name: event,
        tool_name: tool,
        tool_input: input,
        ...rest,
      },
      more,
    );
  return {
    world,
    process: host,
    start,
    before: about(name === "gemini-cli" ? "BeforeTool" : "PreToolUse"),
    planning: about("PreToolUse", { permission_mode: "plan" }),
    prompt: about("PermissionRequest"),
    after: about("PostToolUse"),
  };
}
