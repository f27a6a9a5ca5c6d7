// Times searches of a history of a million questions, on each engine: scripts/e2e e2e/bench/history.js

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { usePostgres } from "../support/postgres.js";
import { DEV, invitedApi, team, waiting } from "../support/team.js";
import { World } from "../support/world.js";

const [SEEDS, ROWS] = [100, 1_000_000];
const KEPT =
  "fingerprint, caller, host, server, question, host_only, allow_scripts, status, person, approvers";
/** Copies the seeds, 30 s apart from 2025 on, each with an id and a word of its own. */
const GROW = `
  WITH RECURSIVE numbers(n) AS (SELECT CAST(${SEEDS + 1} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${ROWS})
  INSERT INTO questions (seq, id, asked_at, expires_at, decided_at, terms, ${KEPT})
  SELECT n, 'copy' || n, 1735689600000 + n * 30000, 0, 1735689600000 + n * 30000 + n % 90000,
         terms || ' wcopy' || n, ${KEPT}
  FROM numbers CROSS JOIN questions WHERE seq = n % ${SEEDS} + 1`;
const AGE = "UPDATE questions SET asked_at = 1735689600000, decided_at = 1735689601000";
const SQLITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
const SEARCHES = ["", "text=copy500000", "text=absent", "text=web7", "outcome=declined&tool=write"].concat(
  "from=2025-02-01&to=2025-02-07",
  "text=web7&outcome=declined",
);

for (const engine of ["SQLite", "PostgreSQL"]) {
  test(engine, async (t) => {
    const world = new World(t);
    if (engine === "PostgreSQL") await usePostgres(world);
    const { node, token } = await team(t, { world, options: ["--via", "inbox"] });
    const [host, dev] = [await node.connect({ token }), await invitedApi(t, world, DEV)];
    for (let n = 0; n < SEEDS; n++) {
      const id = await waiting(host, { target: `web${n}`, note: "roll out the new build to this machine" });
      await dev.answer(id, { action: n % 10 ? "accept" : "decline" });
    }
    const run = promisify(execFile);
    if (engine === "SQLite")
      await run("python3", ["-c", SQLITE, join(world.home, "inbox.db"), `${AGE}; ${GROW}`]);
    else await run("psql", [world.env.MAYI_DATABASE_URL, "-c", AGE, "-c", GROW, "-c", "VACUUM ANALYZE"]);

    const guest = await invitedApi(t, world, "guest");
    for (const [person, search] of [...SEARCHES.map((it) => [dev, it]), [guest, ""]]) {
      const times = [];
      let summary;
      // More than five, after which PostgreSQL may change to a generic plan.
      for (let round = 0; round < 9; round++) {
        const start = performance.now();
        const response = await fetch(`${person.base}/history?${search}`, {
          headers: { cookie: person.cookie },
        });
        assert.equal(response.status, 200);
        ({ summary } = await response.json());
        times.push(Math.round(performance.now() - start));
      }
      times.sort((a, b) => a - b);
      const what = person === guest ? "a person who sees nothing" : search || "everything";
      t.diagnostic(`${what}: ${summary.total} counted, median ${times[4]} ms, most ${times[8]} ms`);
    }
  });
}
