// A store that is full, locked, damaged or from a later version: nothing runs, and nothing is replaced.

import assert from "node:assert/strict";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { rawRig } from "./support/rig.js";
import { cap, ON_LINUX, scarce } from "./support/scarce.js";

const options = [...NO_WAIT, ...SCRIPTS, "--no-open"];
const fileOf = (world) => join(world.home, "inbox.db");
const writes = (server) => server.calls().filter(({ name }) => name === "write").length;

async function approveWrite(world, caller) {
  await cli.approve(world, assertOutcome((await caller.call("write")).result, "pending"));
}

/** Asserts that the gated call fails for this reason, and that an allowed one runs. */
async function assertClosed(caller, reason) {
  const { result } = await caller.call("write");
  assertOutcome(result, "unanswered");
  assert.match(textOf(result), reason);
  assertRan((await caller.call("read")).result);
}

for (const transport of ["stdio", "http"]) {
  test(
    `${transport}: on a full disk an approved call waits for room, then runs once`,
    ON_LINUX,
    async (t) => {
      const rig = await scarce(t, { transport, options });
      await approveWrite(rig.world, rig);
      cap(rig.process, "fsize", 0);
      await assertClosed(rig, /store failed/);
      assert.equal(writes(rig.server), 0);
      cap(rig.process, "fsize", "unlimited");
      assertRan((await rig.call("write")).result);
      assertOutcome((await rig.call("write")).result, "pending");
      assert.equal(writes(rig.server), 1);
      await cli.output(rig.world, ["audit", "verify"]);
    },
  );
}

test("a store that is first made on a full disk recovers, wherever the disk ends", ON_LINUX, async (t) => {
  const rig = await scarce(t, { options });
  for (const bytes of [0, 10, 4_096, 40_000, 100_000]) {
    cap(rig.process, "fsize", bytes);
    await assertClosed(rig, /store failed|cannot use/);
  }
  cap(rig.process, "fsize", "unlimited");
  await approveWrite(rig.world, rig);
  assertRan((await rig.call("write")).result);
  await cli.output(rig.world, ["audit", "verify"]);
});

describe("a lock that is never released", { concurrency: true }, () => {
  test("on the database", async (t) => {
    const { world, host, server } = await rawRig(t, { capabilities: {}, options });
    await approveWrite(world, host);
    const other = new DatabaseSync(fileOf(world), { timeout: 10_000 });
    other.exec("BEGIN IMMEDIATE");
    await assertClosed(host, /locked/);
    other.close();
    assertRan((await host.call("write")).result);
    assert.equal(writes(server), 1);
  });

  test("on opening it", ON_LINUX, async (t) => {
    const { world, host, again } = await rawRig(t, { capabilities: {}, options });
    await approveWrite(world, host);
    const other = world.spawn(["flock", join(world.home, "open.lock"), "sh", "-c", "echo held >&2; cat"]);
    await other.warned(/held/);
    const next = await again();
    await assertClosed(next, /locked/);
    await other.stop();
    assertRan((await next.call("write")).result);
  });
});

function edit(file, sql) {
  const database = new DatabaseSync(file);
  database.exec(sql);
  database.close();
}

const rewrite = (change) => (file) => writeFileSync(file, change(readFileSync(file)));
const LATER = `INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
  VALUES (999, 'later', TRUE, x'00', 0); ALTER TABLE questions RENAME TO later_questions`;

for (const [what, spoil, reason] of [
  ["from a later version", (file) => edit(file, LATER), /inbox\.db was written by a newer version/],
  ["cut in half", rewrite((bytes) => bytes.subarray(0, bytes.length / 2)), /malformed/],
  ["overwritten after its first page", rewrite((bytes) => bytes.fill(7, 4_096)), /malformed/],
  ["emptied", rewrite(() => ""), /inbox\.db: it has been emptied/],
]) {
  test(`a store that is ${what} is refused and left as it is, and works once it is restored`, async (t) => {
    const { world, host, server, again } = await rawRig(t, { capabilities: {}, options });
    await approveWrite(world, host);
    await host.process.stop();
    const file = fileOf(world);
    edit(file, "PRAGMA wal_checkpoint(TRUNCATE)");
    const whole = readFileSync(file);
    spoil(file);
    const [spoilt, { ino }] = [readFileSync(file), statSync(file)];

    const next = await again();
    await assertClosed(next, reason);
    for (const command of ["inbox list", "audit verify", "store prune --older-than 1s"]) {
      const { code, stderr } = await cli.run(world, command.split(" "));
      assert.equal(code, 1, stderr);
      assert.match(stderr, reason);
    }
    await next.process.stop();
    assert.ok(readFileSync(file).equals(spoilt) && statSync(file).ino === ino, "the file was changed");
    assert.equal(statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0, 0);
    assert.equal(writes(server), 0);

    rmSync(`${file}-shm`, { force: true });
    writeFileSync(file, whole);
    assertRan((await (await again()).call("write")).result);
  });
}
