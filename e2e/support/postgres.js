import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "./world.js";

/** A throwaway PostgreSQL on loopback. Send it one command at a time. */
export class Postgres {
  #child = spawn(join(ROOT, "scripts/postgres"), { stdio: ["pipe", "pipe", "inherit"] });
  #closed = once(this.#child, "close");
  #replies = createInterface({ input: this.#child.stdout })[Symbol.asyncIterator]();

  async #command(name) {
    this.#child.stdin.write(`${name}\n`, () => {});
    const { value, done } = await this.#replies.next();
    if (done) throw new Error(`scripts/postgres failed at "${name}"`);
    return value;
  }

  constructor() {
    // A missing reply tells of a script that has gone.
    this.#child.stdin.on("error", () => {});
  }

  /** Makes an empty database, and returns its URL, which has a password. */
  database() {
    return this.#command("database");
  }

  stop() {
    return this.#command("stop");
  }

  /** Stops it without a checkpoint, so that the next start recovers from the log. */
  crash() {
    return this.#command("crash");
  }

  start() {
    return this.#command("start");
  }

  async restart() {
    await this.stop();
    await this.start();
  }

  /** Restarts it with TLS. Returns the path of its self-signed certificate, which names `localhost`. */
  enableTls() {
    return this.#command("tls");
  }

  /** The same, with a certificate of version 1. */
  enableOldTls() {
    return this.#command("tls-v1");
  }

  /** Starts PgBouncer in front of it, and returns that port. */
  startPooler() {
    return this.#command("pooler");
  }

  /** Stops it, and removes its files. */
  async end() {
    this.#child.stdin.end();
    await this.#closed;
  }
}

/** Gives a database and one key to every mayi started later. Without `shared`, its server ends with the world. */
export async function usePostgres(world, shared) {
  const postgres = shared ?? new Postgres();
  if (!shared) world.defer(() => postgres.end());
  world.env.MAYI_DATABASE_URL = await postgres.database();
  world.env.MAYI_KEY = "the key that all nodes of a test share";
  return postgres;
}
