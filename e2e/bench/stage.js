// The processes and folders of one part of the benchmark.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Postgres } from "../support/postgres.js";
import { until } from "../support/wait.js";

export const ROOT = resolve(import.meta.dirname, "../..");
export const MAYI = resolve(ROOT, process.env.MAYI_BIN ?? "target/release/mayi");
export const PEERS = join(ROOT, ".tools/bench");
export const RELEASED = join(PEERS, "released/mayi");
export const BENCH = join(dirname(MAYI), "mayi-bench");
export const PLAIN = [BENCH, "plain"];
export const TYPESCRIPT = [process.execPath, join(import.meta.dirname, "servers/ask.js")];
export const PYTHON = [join(ROOT, ".tools/py2/bin/python"), join(import.meta.dirname, "servers/ask.py")];

/** @typedef {import("node:child_process").ChildProcessWithoutNullStreams & {pid: number}} Child */
/** Sets some work up, and returns what measures it. @typedef {(stage: Stage) => Promise<() => Promise<import("./table.js").Row[]>>} Part */

export class Stage {
  dir = mkdtempSync(join(tmpdir(), "mayi-bench-"));
  /** @type {Child[]} */
  #children = [];
  /** @type {Postgres | undefined} */
  #postgres;

  /** Writes a file, and returns its path. @param {string} name @param {string | object} content */
  file(name, content) {
    const path = join(this.dir, name);
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  /** A new PostgreSQL database, as the variables that name it. */
  async database() {
    this.#postgres ??= new Postgres();
    return {
      MAYI_DATABASE_URL: await this.#postgres.database(),
      MAYI_KEY: "one key for the processes of a benchmark",
    };
  }

  /** A new data folder, as the variables that name it. */
  home() {
    return {
      MAYI_HOME: mkdtempSync(join(this.dir, "home-")),
      MAYI_INBOX_ADDR: "127.0.0.1:0",
      BROWSER: "true",
    };
  }

  /** @param {string[]} command @param {Record<string, string>} env */
  spawn([program, ...args], env = this.home()) {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("MAYI_"));
    const child = /** @type {Child} */ (
      spawn(program, args, { cwd: this.dir, env: { ...Object.fromEntries(inherited), ...env } })
    );
    child.stdin.on("error", () => {});
    child.stderr.on("data", (text) => /error|panic/.test(text) && process.stderr.write(text));
    this.#children.push(child);
    return child;
  }

  /** Starts a server on a free loopback port. @param {(port: string) => string[]} command
   * @param {Record<string, string>} [env] */
  async listen(command, env) {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (probe.address());
    await once(probe.close(), "close");
    const child = this.spawn(command(String(port)), env);
    child.stdout.resume();
    await until(`${child.spawnfile} to listen`, () => {
      const socket = connect(port, "127.0.0.1");
      return once(socket, "connect").then(
        () => socket.destroy(),
        () => false,
      );
    });
    return { pid: child.pid, url: `http://127.0.0.1:${port}/mcp`, stop: () => stop(child) };
  }

  async end() {
    await Promise.all(this.#children.map(stop));
    await this.#postgres?.end();
    rmSync(this.dir, { recursive: true, force: true });
  }
}

/** @param {Child} child */
export async function stop(child) {
  if (child.exitCode !== null || child.signalCode) return;
  const force = setTimeout(() => child.kill("SIGKILL"), 5_000);
  child.stdin.end();
  child.kill();
  await once(child, "exit");
  clearTimeout(force);
}
