// The inbox with a million questions behind it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { desk } from "./desk.js";
import { medians, timed } from "./meter.js";
import { row } from "./table.js";

const [SEEDS, ROWS] = [100, 1_000_000];
const KEPT = "caller, host, server, question, host_only, allow_scripts, status, kind";
const SEARCHES = {
  everything: "",
  "a word of one question": "text=copy500000",
  "a word of 10,000": "text=web7",
  "an outcome and a tool": "outcome=declined&tool=write",
  "one week": "from=2025-02-01&to=2025-02-07",
};

/** @param {number} first @param {number} last */
const numbers = (first, last) =>
  `WITH RECURSIVE numbers(n) AS (SELECT CAST(${first} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})`;

/** @param {import("./desk.js").Desk} at @param {string} sql */
function execute({ env }, sql) {
  if (env.MAYI_DATABASE_URL) {
    // Building the index afterwards takes a fraction of the time.
    const index = "CREATE INDEX questions_terms ON questions USING gin (string_to_array(terms, ' '))";
    const steps = ["DROP INDEX questions_terms", sql, index, "VACUUM ANALYZE"];
    execFileSync("psql", [
      "-q",
      "-v",
      "ON_ERROR_STOP=1",
      env.MAYI_DATABASE_URL,
      ...steps.flatMap((it) => ["-c", it]),
    ]);
  } else {
    const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).executescript(sys.argv[2])";
    execFileSync("python3", [
      "-c",
      script,
      join(env.MAYI_HOME, "inbox.db"),
      `${sql}; PRAGMA wal_checkpoint(TRUNCATE)`,
    ]);
  }
}

/** Copies of real questions, 30 s apart from 2025 on, each with a word of its own. @param {import("./desk.js").Desk} at */
async function withHistory(at, rows = ROWS) {
  for (let n = 0; n < SEEDS; n++) {
    const done = at.call(`roll out the new build to web${n}`).catch(() => {});
    await at.answer((await at.firstOpen()).id, { action: n % 10 ? "accept" : "decline" });
    await done;
  }
  execute(
    at,
    `UPDATE questions SET asked_at = 1735689600000, decided_at = 1735689601000;
    ${numbers(SEEDS + 1, rows)} INSERT INTO questions (seq, id, fingerprint, asked_at, expires_at, decided_at, terms, ${KEPT})
    SELECT n, 'copy' || n, '', 1735689600000 + n * 30000, 0, 1735689600000 + n * 30000 + n % 90000, terms || ' wcopy' || n, ${KEPT}
    FROM numbers CROSS JOIN questions WHERE seq = n % ${SEEDS} + 1 ORDER BY n`,
  );
  // That has blocked this process, which must first notice the connections that were closed as idle.
  await sleep(100);
  return at;
}

/** @type {import("./stage.js").Part} */
export async function history(stage) {
  const desks = {
    mayi: await withHistory(await desk(stage, await stage.database())),
    SQLite: await withHistory(await desk(stage)),
  };
  return async () => {
    const rows = [];
    for (const [name, query] of Object.entries(SEARCHES)) {
      const totals = new Set();
      const search = (/** @type {import("./desk.js").Desk} */ at) =>
        timed(async () => totals.add(JSON.parse(await at.get(`/api/history?${query}`)).summary.total));
      // More than five rounds, after which PostgreSQL may change its plan.
      const times = await medians(desks, search, 9);
      assert.ok(totals.size === 1 && !totals.has(0), `${name}: the engines count ${[...totals]}`);
      rows.push(row(`Searching a million on PostgreSQL: ${name}`, "ms", times, { of: "SQLite", most: 3 }));
    }
    return rows;
  };
}

/** With one open question for each hundred past ones. @param {import("./desk.js").Desk} at @param {number} rows */
async function withOpen(at, rows) {
  await withHistory(at, rows);
  void at.call().catch(() => {});
  const { id } = await at.firstOpen();
  const db = new DatabaseSync(join(at.env.MAYI_HOME, "inbox.db"), { timeout: 60_000 });
  const columns = `${KEPT}, asked_at, expires_at, live_until`;
  db.exec(`${numbers(1, rows / 100)} INSERT INTO questions (id, fingerprint, ${columns})
    SELECT 'open' || n, 'open' || n, ${columns} FROM numbers, questions WHERE id = '${id}'`);
  db.close();
  // The page learns of changes through the audit, which the copies have passed by.
  await at.answer(id);
  return at;
}

/** @type {import("./stage.js").Part} */
export async function inbox(stage) {
  const desks = {
    mayi: await withOpen(await desk(stage), ROWS),
    "a tenth": await withOpen(await desk(stage), ROWS / 10),
  };
  /** Decides the first card, and loads the page that follows. @param {import("./desk.js").Desk} at */
  const decide = async (at) => {
    const id = (await at.get("/")).match(/data-id="(open\d+)"/)?.[1] ?? assert.fail("the page has no card");
    return timed(() => at.answer(id, { action: "decline" }).then(() => at.get("/")));
  };
  const work = "A decision and the next page, with a million past and 10,000 open questions";
  return async () => [row(work, "ms", await medians(desks, decide, 31), { of: "a tenth", most: 2 })];
}
