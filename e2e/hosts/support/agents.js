// The real agent hosts, each with a temporary home, an empty environment and a scripted model.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeDefaultConfig } from "../../support/hooks.js";
import { Terminal } from "../../support/terminal.js";
import { MAYI, ROOT } from "../../support/world.js";
import { scriptedModel } from "./model.js";

const PATH = [join(ROOT, ".tools/hosts/node_modules/.bin"), dirname(process.execPath), "/usr/bin", "/bin"];
/** A host takes keys that come faster than this for a paste. */
const KEY_PAUSE_MS = 700;

class Agent {
  /**
   * @param {import("../../support/world.js").World} world @param {import("./model.js").Plan} plan
   * @param {string} project the folder that it works in
   */
  static async start(world, plan, project = world.folder("project")) {
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "run this through scripts/test-hosts");
    const agent = new this(world, await scriptedModel(world, plan), project);
    mkdirSync(dirname(agent.configFile), { recursive: true });
    agent.configure();
    return agent;
  }

  constructor(world, model, project) {
    this.world = world;
    this.model = model;
    this.home = world.folder("agent-home");
    this.project = project;
    /** More flags for the host. */
    this.flags = [];
    this.env = { PATH: PATH.join(":"), HOME: this.home, TERM: "xterm-256color", LANG: "C.UTF-8" };
  }

  /**
   * A plain `mayi install`, for a host whose servers were added with `addServer`. The host then asks in its own
   * prompts as it does by default. `config` is the text of the default mayi.toml.
   */
  async install(config = "") {
    writeDefaultConfig(this.world, config);
    Object.assign(this.env, this.serverEnv);
    this.useOwnPrompts();
    const install = this.world.spawn(this.isolated([MAYI, "install", this.constructor.installName, "--yes"]));
    const { code, stderr } = await install.finished();
    assert.equal(code, 0, stderr);
  }

  /** Puts a server in the host's config, behind `mayi wrap OPTIONS`. */
  addWrapped(name, server, options, settings) {
    this.addServer(name, [MAYI, "wrap", "--name", name, ...options, "--", ...server.command], settings);
  }

  /** Puts `mayi serve OPTIONS` in the host's config. */
  addOwnTools(name, options) {
    this.addServer(name, [MAYI, "serve", ...options]);
  }

  /** What mayi needs to find the test's inbox. Some hosts pass a server only the variables in its entry. */
  get serverEnv() {
    const { MAYI_HOME, MAYI_INBOX_ADDR, BROWSER } = this.world.env;
    return { MAYI_HOME, MAYI_INBOX_ADDR, BROWSER };
  }

  /** `command`, with nothing of this process's environment. */
  isolated(command) {
    return ["env", "-i", ...Object.entries(this.env).map(([name, value]) => `${name}=${value}`), ...command];
  }

  /** Runs one turn without a terminal. */
  headless() {
    const child = this.world.spawn(this.isolated([...this.headlessCommand, ...this.flags]), {
      cwd: this.project,
    });
    child.endInput();
    return child;
  }

  openTerminal(command, size) {
    return new Terminal(this.world, this.isolated(command), { cwd: this.project, ...size });
  }

  editJson(change) {
    const config = JSON.parse(readFileSync(this.configFile, "utf8"));
    change(config);
    writeFileSync(this.configFile, JSON.stringify(config, null, 2));
  }
}

/** Presses keys at a person's pace. @param {Terminal} terminal @param {string[]} keys */
export async function pressSlowly(terminal, ...keys) {
  for (const key of keys) {
    await sleep(KEY_PAUSE_MS);
    terminal.press(key);
  }
}

/** Its own permission prompt is turned off for MCP tools, so that every dialog in a test is mayi's. */
export class ClaudeCode extends Agent {
  static title = "Claude Code";
  static installName = "claude-code";
  /** The settings of a server's entry with which it gives a call up after so many seconds. */
  static limit = (seconds) => ({ timeout: seconds * 1_000 });
  configFile = join(this.home, ".claude.json");
  #allowed = [];

  /** The model's call of the host's shell. */
  static shell = (command) => ({ tool: "Bash", args: { command } });

  useOwnPrompts() {
    this.#allowed = [];
  }

  allowEverything() {
    this.flags.push("--permission-mode", "bypassPermissions");
    // It refuses that mode to root outside a sandbox.
    this.env.IS_SANDBOX = "1";
  }

  configure() {
    Object.assign(this.env, {
      ANTHROPIC_BASE_URL: this.model.url,
      ANTHROPIC_API_KEY: "unused",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_TMPDIR: this.home,
      TMPDIR: this.home,
    });
    const config = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ["unused"], rejected: [] },
      projects: { [this.project]: { hasTrustDialogAccepted: true } },
      mcpServers: {},
    };
    writeFileSync(this.configFile, JSON.stringify(config));
  }

  addServer(name, [command, ...args], settings) {
    this.#allowed.push(`mcp__${name}`);
    this.editJson((config) => {
      config.mcpServers[name] = { type: "stdio", command, args, env: this.serverEnv, ...settings };
    });
  }

  get #flags() {
    return ["--allowedTools", this.#allowed.join(","), "--permission-mode", "default"];
  }

  get headlessCommand() {
    return ["claude", "-p", "go", ...this.#flags];
  }

  async inTerminal(size) {
    const terminal = this.openTerminal(["claude", ...this.#flags, ...this.flags], size);
    await terminal.showsOnScreen(/for shortcuts|shift\+tab/);
    // The screen does not say when its servers are up, and a turn before that has no MCP tools.
    await sleep(3_000);
    await pressSlowly(terminal, "go", "Enter");
    return terminal;
  }
}

/** Its own prompt is turned off for MCP tools too. */
export class Codex extends Agent {
  static title = "Codex";
  static installName = "codex";
  static limit = (seconds) => ({ tool_timeout_sec: seconds });
  /** These reach for the network or start a daemon. */
  static #FEATURES_OFF = [
    "api_key_model_discovery",
    "apps",
    "daemon_auto_start",
    "daemon_updates",
    "enable_request_compression",
    "in_app_updates",
    "model_catalog_lookup",
    "plugins",
    "remote_plugin",
    "shell_snapshot",
    "system_proxy_fallback",
    "unbounded_connection_retries",
  ];
  configFile = join(this.home, ".codex/config.toml");
  headlessCommand = ["codex", "exec", "--skip-git-repo-check", "--ephemeral", "go"];

  static shell = (cmd) => ({ tool: "exec_command", args: { cmd } });

  useOwnPrompts() {
    const config = readFileSync(this.configFile, "utf8");
    writeFileSync(this.configFile, config.replaceAll(/^default_tools_approval_mode.*\n/gm, ""));
    // A person would trust the hooks in /hooks.
    this.flags.push("--dangerously-bypass-hook-trust");
  }

  allowEverything() {
    this.flags.push("--dangerously-bypass-approvals-and-sandbox");
  }

  configure() {
    this.env.SCRIPTED_KEY = "unused";
    this.#append("", { model: "scripted", model_provider: "scripted", check_for_update_on_startup: false });
    this.#append("analytics", { enabled: false });
    this.#append("feedback", { enabled: false });
    this.#append("otel", { metrics_exporter: "none" });
    this.#append("features", Object.fromEntries(Codex.#FEATURES_OFF.map((feature) => [feature, false])));
    this.#append("model_providers.scripted", {
      name: "scripted",
      base_url: `${this.model.url}/v1`,
      wire_api: "responses",
      env_key: "SCRIPTED_KEY",
    });
    this.#append(`projects.${JSON.stringify(this.project)}`, { trust_level: "trusted" });
  }

  addServer(name, [command, ...args], settings) {
    const own = { required: true, default_tools_approval_mode: "approve" };
    this.#append(`mcp_servers.${name}`, { command, args, ...own, ...settings });
    this.#append(`mcp_servers.${name}.env`, this.serverEnv);
  }

  async inTerminal(size) {
    return this.openTerminal(["codex", ...this.flags, "go"], size);
  }

  /** For these values, JSON is also TOML. */
  #append(table, values) {
    const lines = Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
    writeFileSync(this.configFile, (table && `[${table}]\n`) + lines.join(""), { flag: "a" });
  }
}

/** Headless, it offers the model a tool called `write_file` only in its most permissive mode. */
export class GeminiCli extends Agent {
  static title = "Gemini CLI";
  static installName = "gemini-cli";
  static limit = (seconds) => ({ timeout: seconds * 1_000 });
  configFile = join(this.home, ".gemini/settings.json");
  headlessCommand = ["gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "go"];

  static shell = (command) => ({ tool: "run_shell_command", args: { command } });

  /** Without a terminal it has none. */
  useOwnPrompts() {}

  /** It is in that mode already. */
  allowEverything() {}

  configure() {
    Object.assign(this.env, { GEMINI_API_KEY: "unused", GOOGLE_GEMINI_BASE_URL: this.model.url });
    const config = {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
      mcpServers: {},
    };
    writeFileSync(this.configFile, JSON.stringify(config));
  }

  addServer(name, [command, ...args], settings) {
    this.editJson((config) => {
      config.mcpServers[name] = { command, args, env: this.serverEnv, trust: true, ...settings };
    });
  }
}
