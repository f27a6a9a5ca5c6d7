// The inbox: how it grows, how many approvals it takes, and how soon a decision is acted on.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { Postgres } from "../support/postgres.js";
import { until } from "../support/wait.js";
import { Client } from "./client.js";
import { medians, timed } from "./meter.js";
import { MAYI, PLAIN } from "./stage.js";
import { figure, listed } from "./table.js";

const IN_FLIGHT = 16;

/**
 * A process that serves the page, a person who is signed in there, and a second process whose calls wait.
 * @param {import("./stage.js").Stage} stage @param {Record<string, string>} more
 */
async function desk(stage, more = {}) {
  const env = { ...stage.home(), ...more };
  const page = stage.spawn([MAYI, "serve"], env);
  await Client.onStdio(page.stdin, page.stdout).greet();
  const browser = join(env.MAYI_HOME, "browser");
  writeFileSync(browser, '#!/bin/sh\nprintf %s "$1" >"$0.url"\n', { mode: 0o755 });
  await once(stage.spawn([MAYI, "inbox", "open"], { ...env, BROWSER: browser }), "exit");
  const link = new URL(readFileSync(`${browser}.url`, "utf8"));
  const [cookie] = (await fetch(link, { redirect: "manual" })).headers.getSetCookie()[0].split(";");
  const headers = { cookie, origin: link.origin, "content-type": "application/json" };
  const get = async (/** @type {string} */ path, /** @type {RequestInit} */ init = {}) => {
    const response = await fetch(new URL(path, link), { headers, ...init });
    assert.ok(response.ok, `${path}: ${response.status}`);
    return response.text();
  };
  const gateway = stage.spawn(
    [MAYI, "wrap", "--via", "inbox", "--no-open", "--wait", "3600", "--", ...PLAIN],
    env,
  );
  const client = await Client.onStdio(gateway.stdin, gateway.stdout).greet();
  let calls = 0;
  return {
    home: env.MAYI_HOME,
    get,
    /** @returns {Promise<{id: string}[]>} */
    open: async () => JSON.parse(await get("/api/questions")),
    approve: (/** @type {string} */ id) =>
      get(`/api/questions/${id}/answer`, { method: "POST", body: '{"action":"accept"}' }),
    call: (text = `call ${++calls}`) => client.expect("write", { text }, text),
  };
}

/** @typedef {Awaited<ReturnType<typeof desk>>} Desk */

/** @param {Desk} at */
const firstOpen = (at) => until("a question", async () => (await at.open())[0]);

/** Fills a store with copies of one real question and its records. @param {Desk} at @param {number} past */
async function fill(at, past) {
  const done = at.call();
  await at.approve((await firstOpen(at)).id);
  await done;
  void at.call().catch(() => {});
  await firstOpen(at);
  const db = new DatabaseSync(join(at.home, "inbox.db"), { timeout: 60_000 });
  const upTo = (/** @type {number} */ count) =>
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
  const columns = db.prepare(
    "SELECT name FROM pragma_table_info('questions') WHERE name NOT IN ('seq', 'id', 'fingerprint')",
  );
  const copied = columns.all().map((column) => column.name);
  for (const [seq, count] of [
    [1, past],
    [2, past / 100],
  ]) {
    db.exec(`${upTo(count)} INSERT INTO questions (id, fingerprint, ${copied})
      SELECT lower(hex(randomblob(8))), lower(hex(randomblob(32))), ${copied} FROM n, questions WHERE seq = ${seq}`);
  }
  db.exec(`BEGIN; ${upTo(past * 3)} INSERT INTO audit SELECT 4 + i, record, hash FROM n, audit WHERE seq = 1 + i % 3;
    UPDATE audit_head SET seq = 4 + ${past * 3}; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
  db.close();
  return at;
}

/** @type {import("./relay.js").Part} */
export async function inbox(stage) {
  const desks = { small: await desk(stage), large: await desk(stage) };
  await fill(desks.small, 100_000);
  await fill(desks.large, 1_000_000);
  const shown = async (/** @type {Desk} */ at) =>
    [...(await at.get("/")).matchAll(/data-id="(\w+)"/g)].map((it) => it[1]);
  const list = await medians(desks, (at) => timed(async () => assert.ok((await shown(at)).length > 1)), 51);
  const decide = await medians(desks, (at) => shown(at).then((ids) => timed(() => at.approve(ids[1]))), 51);
  const ratios = [list.large / list.small, decide.large / decide.small];
  return [
    {
      work: "Inbox with 1,000,000 past and 10,000 open questions",
      mayi: `page ${figure(list.large)} ms, ${figure(ratios[0])}×; decision ${figure(decide.large)} ms, ${figure(ratios[1])}×`,
      peers: `a tenth of that: ${listed({ page: list.small, decision: decide.small }, "ms")}`,
      target: "within 2×",
      met: Math.max(...ratios) <= 2,
    },
  ];
}

/** Whole approvals a second: asked, decided in another process, collected and run. @param {Desk} at */
async function rate(at) {
  const [count, each] = [IN_FLIGHT * 20, 20];
  const caller = async () => {
    for (let n = 0; n < each; n++) await at.call();
  };
  const decider = async () => {
    for (let decided = 0; decided < count; ) {
      decided += (await Promise.all((await at.open()).map(({ id }) => at.approve(id)))).length;
    }
  };
  return (
    (count * 1e3) /
    (await timed(() => Promise.all([decider(), ...Array.from({ length: IN_FLIGHT }, caller)])))
  );
}

/** From sending a decision to the call's result. @param {Desk} at */
async function delay(at) {
  const done = at.call();
  const { id } = await firstOpen(at);
  // Else a decision would always fall at the same point between two polls.
  await sleep(50 + Math.random() * 100);
  return timed(() => Promise.all([at.approve(id), done]));
}

/** @type {import("./relay.js").Part} */
export async function approvals(stage) {
  const postgres = new Postgres();
  try {
    const shared = {
      MAYI_DATABASE_URL: await postgres.database(),
      MAYI_KEY: "one key for the processes of a benchmark",
    };
    const desks = { SQLite: await desk(stage), PostgreSQL: await desk(stage, shared) };
    return [
      { work: `Approvals a second, ${IN_FLIGHT} at a time`, mayi: listed(await medians(desks, rate), "/s") },
      {
        work: "From a decision to its call's result in another process",
        mayi: listed(await medians(desks, delay, 31), "ms"),
      },
    ];
  } finally {
    await stage.end();
    await postgres.end();
  }
}
