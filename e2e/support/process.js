import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./wait.js";

/** A child process whose output is kept. */
export class Process {
  stdout = "";
  stderr = "";
  /** `{code, signal}`, once it has exited. */
  status;
  /** Set for a server that only a signal ends. */
  ignoresInput = false;
  #child;
  #exit;
  #closed = false;

  constructor(command, args, options) {
    this.#child = spawn(command, args, options);
    this.pid = this.#child.pid;
    for (const stream of ["stdout", "stderr"]) {
      this.#child[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    // Writing to a process that has gone is normal here; `status` tells that story.
    this.#child.stdin.on("error", () => {});
    this.#child.on("close", () => {
      this.#closed = true;
    });
    this.#exit = new Promise((resolve) => {
      this.#child.on("exit", (code, signal) => resolve({ code, signal }));
      this.#child.on("error", (error) => {
        this.stderr += `${error.message}\n`;
        resolve({ code: null, signal: null });
      });
    }).then((status) => {
      this.status = status;
    });
  }

  write(data) {
    this.#child.stdin.write(data);
  }

  /** Lets its stderr fill up, as when nobody reads it. Returns what undoes that. */
  neglectStderr() {
    this.#child.stderr.pause();
    return () => this.#child.stderr.resume();
  }

  endInput() {
    this.#child.stdin.end();
  }

  crash() {
    this.kill("SIGKILL");
    return until("the process to die", () => this.status);
  }

  kill(signal = "SIGKILL") {
    this.#child.kill(signal);
  }

  /** Calls `listener` with each whole line of stdout. */
  onLine(listener) {
    let partial = "";
    this.#child.stdout.on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop();
      for (const line of lines) listener(line);
    });
  }

  onClose(listener) {
    this.#child.on("close", listener);
  }

  /** Waits for the exit and the end of the output. */
  async finished() {
    await until(`process ${this.pid} to end`, () => this.#closed && this.status);
    return { ...this.status, stdout: this.stdout, stderr: this.stderr };
  }

  /** Waits until stderr matches. */
  warned(pattern) {
    return until(`${pattern} on stderr`, () => this.stderr.match(pattern));
  }

  /** Ends it politely, then by force. */
  async stop() {
    this.endInput();
    if (this.ignoresInput) this.kill("SIGTERM");
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      await Promise.race([this.#exit, sleep(3_000, undefined, { ref: false })]);
      if (!this.status) this.kill(signal);
    }
    await this.#exit;
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
  }
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // A container's init may never reap an orphan, and a zombie still takes signals.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
