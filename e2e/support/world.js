import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Process } from "./process.js";

export const ROOT = resolve(import.meta.dirname, "../..");
export const MAYI = resolve(process.env.MAYI_BIN ?? join(ROOT, "target/debug/mayi"));

/** The whole lines of a file that another process appends to. */
export function linesOf(path) {
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
}

/** One test's folder, data folder and processes. All of it ends with the test, which fails on any panic. */
export class World {
  #cleanups = [];
  #processes = [];
  #folders = 0;

  constructor(t) {
    assert.ok(existsSync(MAYI), `${MAYI} is missing: run \`cargo build\`, or set MAYI_BIN`);
    this.dir = realpathSync(mkdtempSync(join(tmpdir(), "mayi-e2e-")));
    this.home = this.path("home");
    const browser = this.path("browser");
    writeFileSync(browser, '#!/bin/sh\nprintf "%s\\n" "$1" >>"$0.log"\n', { mode: 0o755 });
    this.env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("MAYI_"))),
      MAYI_HOME: this.home,
      MAYI_INBOX_ADDR: "127.0.0.1:0",
      BROWSER: browser,
    };
    t.after(() => this.#end(t));
  }

  path(...parts) {
    return join(this.dir, ...parts);
  }

  /** Makes a new empty folder. */
  folder(name) {
    const path = this.path(`${name}-${++this.#folders}`);
    mkdirSync(path);
    return path;
  }

  /** The URLs that mayi has passed to `$BROWSER`. */
  opened() {
    return linesOf(this.path("browser.log"));
  }

  /** Runs `cleanup` when the test ends, after its processes have. */
  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  spawn([command, ...args], { env, cwd = this.dir } = {}) {
    const child = new Process(command, args, { cwd, env: { ...this.env, ...env } });
    this.#processes.push(child);
    return child;
  }

  /** Starts `mayi ARGS`. */
  mayi(args, { under = [], ...spawnOptions } = {}) {
    return this.spawn([...under, MAYI, ...args], spawnOptions);
  }

  /** Starts `mayi wrap OPTIONS` in front of a server, which has either a `command` or a `url`; without one, `mayi serve`. */
  wrap({ server, options = [], env, cwd, under }) {
    if (!server) return this.mayi(["serve", ...options], { env, cwd, under });
    const upstream = server.url ? [server.url] : ["--", ...server.command];
    return this.mayi(["wrap", ...options, ...upstream], { env, cwd, under });
  }

  async #end(t) {
    await Promise.all(this.#processes.map((child) => child.stop()));
    // A cleanup that fails must not leave the others' servers running, or the test's process would never end.
    const failures = [];
    for (const cleanup of this.#cleanups) {
      try {
        await cleanup();
      } catch (error) {
        failures.push(error);
      }
    }
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    const stderr = this.#processes.map((child) => child.stderr).join("");
    if (t.passed === false && stderr) t.diagnostic(`stderr:\n${stderr.slice(-4_000)}`);
    assert.doesNotMatch(stderr, /panicked at/);
    if (failures.length > 0) throw failures[0];
  }
}
