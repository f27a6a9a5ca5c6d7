// A real pseudo-terminal, driven through tmux on a socket of the test's own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { devNull } from "node:os";
import { join } from "node:path";
import { isRunning } from "./process.js";
import { until } from "./wait.js";
import { linesOf, MAYI } from "./world.js";

/** Outlives a Ctrl-C and the command, so that the exit status and the last screen can be read. */
const KEEPER = 'trap : INT; "$@"; echo $? >"$0"; while :; do sleep 3600; done';

/** Starts `mayi ARGS` at a terminal. `options` are those of `Terminal`. */
export function mayi(world, args, options) {
  return new Terminal(world, [MAYI, ...args], options);
}

/** A command at a terminal. It ends with the test, which fails on any panic. */
export class Terminal {
  #tmux;
  #statusFile;

  constructor(world, command, { columns = 100, rows = 30, env, cwd = world.dir } = {}) {
    const dir = world.folder("tty");
    const server = ["-u", "-S", join(dir, "socket"), "-f", devNull];
    const options = { cwd, env: { ...world.env, TMUX: undefined, ...env }, encoding: "utf8" };
    this.#tmux = (...args) => execFileSync("tmux", [...server, ...args.map(unsplit)], options);
    this.#statusFile = join(dir, "status");
    const session = ["new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", `${columns}`, "-y", `${rows}`];
    const keeper = Number(this.#tmux(...session, "sh", "-c", KEEPER, this.#statusFile, ...command));
    world.defer(async () => {
      const text = this.text();
      // The keeper leads the process group of all that runs at this terminal.
      process.kill(-keeper, "SIGKILL");
      await until("the terminal to close", () => !isRunning(keeper));
      assert.doesNotMatch(text, /panicked at/);
    });
  }

  /** Types `text` as it is. */
  type(text) {
    this.#tmux("send-keys", "-l", "--", text);
  }

  /** Presses keys by their tmux names: `Enter`, `Down`, `Space`, `Escape`, `BSpace`, `C-c`. */
  press(...keys) {
    this.#tmux("send-keys", ...keys);
  }

  /** Types `text`, then Enter. */
  enter(text) {
    this.type(text);
    this.press("Enter");
  }

  /** What is in sight, row by row. */
  screen() {
    return this.#capture();
  }

  /** The screen and all that has scrolled off it, with wrapped lines joined. */
  text() {
    return this.#capture("-J", "-S", "-");
  }

  /** Waits until `text()` holds a string or matches a pattern, and returns the match. */
  shows(expected) {
    return this.#find(expected, () => this.text());
  }

  /** Like `shows`, for what is in sight. */
  showsOnScreen(expected) {
    return this.#find(expected, () => this.screen());
  }

  /** Waits for the command's end. Returns `{code, text}`. */
  async finished() {
    const code = await this.#until("the command to end", () => linesOf(this.#statusFile)[0]);
    return { code: Number(code), text: this.text() };
  }

  #capture(...flags) {
    return this.#tmux("capture-pane", "-p", ...flags)
      .replace(/ +$/gm, "")
      .trimEnd();
  }

  #find(expected, read) {
    const check = () => (expected instanceof RegExp ? read().match(expected) : read().includes(expected));
    return this.#until(expected, check);
  }

  #until(what, check) {
    return until(what, check).catch((error) => {
      throw new Error(`${error.message}. The terminal shows:\n${this.text()}`);
    });
  }
}

/** tmux takes a semicolon at the end of an argument for the end of its command. */
function unsplit(argument) {
  return argument.replace(/;$/, "\\;");
}
