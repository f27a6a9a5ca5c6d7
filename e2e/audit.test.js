// `mayi audit`: what is recorded, how it is printed, and what `verify` finds.

import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import * as terminal from "./support/terminal.js";
import { World } from "./support/world.js";

const options = [...NO_WAIT, ...SCRIPTS, "--name", "notes", "--no-open"];
/** Leaves a question open, and returns its id. */
const ask = async (host, args = {}, tool = "write") => assertOutcome(await host.call(tool, args), "pending");

/** Six records: asked, approved, forwarded, ended, asked, declined. */
async function history(t, reason = "Not now") {
  const { world, host } = await rig(t, { options });
  world.env.USER = "ada";
  const approved = await ask(host, { path: "a.txt" });
  await terminal.mayi(world, ["inbox", "approve", approved]).finished();
  assertRan(await host.call("write", { path: "a.txt" }));
  await cli.ended(world);
  const declined = await ask(host, { path: "b.txt" });
  await cli.decline(world, declined, reason);
  await host.close();
  return { world, approved, declined };
}

/** The rows as objects. No cell of the audit's CSV holds a line break. */
async function csv(world) {
  const cells = (line) =>
    [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,"]*)),/gy)].map(
      ([, quoted, bare]) => bare ?? quoted.replaceAll('""', '"'),
    );
  const [header, ...rows] = (await cli.output(world, ["audit", "--csv"])).trimEnd().split("\n").map(cells);
  for (const row of rows) assert.equal(row.length, header.length);
  return rows.map((row) => Object.fromEntries(row.map((cell, column) => [header[column], cell])));
}

function edit(world, sql) {
  const store = new DatabaseSync(join(world.home, "inbox.db"));
  try {
    store.exec(sql);
  } finally {
    store.close();
  }
}

test("an empty audit is valid in every form", async (t) => {
  const world = new World(t);
  assert.equal(await cli.output(world, ["audit"]), "The audit has no records.\n");
  assert.deepEqual([await cli.audit(world), await csv(world)], [[], []]);
  assert.match(await cli.output(world, ["audit", "verify"]), /intact and has no records/);
  assert.equal((await cli.run(world, ["audit", "--json", "--csv"])).code, 2);
});

test("every form says who decided, where, how fast, and whether the call was forwarded", async (t) => {
  const { world, approved, declined } = await history(t);
  const records = await cli.ended(world);
  assert.deepEqual(
    records.map((it) => [it.seq, it.question, it.event, it.by, it.channel, it.detail, it.arguments]),
    [
      [1, approved, "asked", null, null, null, { path: "a.txt" }],
      [2, approved, "approved", "ada", "terminal", null, null],
      [3, approved, "forwarded", null, null, null, null],
      [4, approved, "ended", null, null, null, null],
      [5, declined, "asked", null, null, null, { path: "b.txt" }],
      [6, declined, "declined", "ada", "script", "Not now", null],
    ],
  );
  for (const { at, host, server, tool } of records) {
    assert.deepEqual([at, host, server, tool], [new Date(at).toISOString(), "test-host", "notes", "write"]);
  }
  assert.ok(records[1].took_ms > 0 && records[5].took_ms > 0);

  const text = (value) => (value instanceof Object ? JSON.stringify(value) : `${value ?? ""}`);
  const asText = (record) => Object.fromEntries(Object.entries(record).map(([key, it]) => [key, text(it)]));
  assert.deepEqual(
    await csv(world),
    records.map((record) => asText({ person: null, outcome: null, ...record })),
  );

  const table = (await cli.output(world, ["audit"])).split("\n");
  assert.match(table[0], /^# +TIME +QUESTION +EVENT +SERVER +TOOL +BY +CHANNEL +TOOK +DETAIL$/);
  assert.match(table[1], /asked +notes +write +path: a.txt$/);
  assert.match(
    table[2],
    new RegExp(`^2 +\\S+ +${approved} +approved +notes +write +ada +terminal +\\d+\\.\\d s$`),
  );
  assert.match(table[3], /forwarded +notes +write$/);
  assert.match(table[6], /declined +notes +write +ada +script +\d+\.\d s +Not now$/);
});

test("a host's dialog and a rule are recorded as what they are", async (t) => {
  const { world, host } = await rig(t, { options: [...HUMAN, "--deny", "bare"], person: answers(APPROVE) });
  assertRan(await host.call("read"));
  assertRan(await host.call("write"));
  assertOutcome(await host.call("bare"), "blocked");
  assert.deepEqual(
    (await cli.audit(world)).map((it) => [it.tool, it.event, it.by, it.channel]),
    [
      ["write", "asked", null, null],
      ["write", "approved", "test-host", "host"],
      ["write", "forwarded", null, null],
      ["bare", "blocked", null, null],
    ],
  );
});

test("CSV keeps text that looks like a formula as text", async (t) => {
  const { world, host } = await rig(t, { options, name: "@host" });
  const tools = ["=1+1", "+1", "-1", " =1", '=A1,"x";=B1'];
  for (const tool of tools) await ask(host, {}, tool);
  await cli.decline(world, await ask(host, {}, "\t=1"), "=SUM(A1)\n=2");
  const rows = await csv(world);
  assert.deepEqual(
    rows.slice(0, -1).map((row) => row.tool),
    [...tools.map((tool) => `'${tool}`), "⟨U+0009⟩=1"],
  );
  assert.deepEqual([rows.at(-1).host, rows.at(-1).detail], ["'@host", "'=SUM(A1)⟨U+000A⟩=2"]);
  assert.equal((await cli.audit(world))[0].tool, "=1+1", "JSON has the text as it was");
});

test("secrets are masked in the audit, and shown to whoever decides", async (t) => {
  const { world, host, server } = await rig(t, { options });
  const args = {
    password: "hush-1",
    list: [{ "X-API-Key": "hush-2" }],
    auth: { user: "hush-3" },
    path: "plain",
  };
  const id = await ask(host, args);
  assert.equal((await cli.output(world, ["inbox", "show", id])).match(/hush-\d/g).length, 3);
  await cli.approve(world, id);
  assertRan(await host.call("write", args));
  assert.deepEqual(server.calls()[0].arguments, args);
  for (const form of [[], ["--json"], ["--csv"]]) {
    const text = await cli.output(world, ["audit", ...form]);
    assert.match(text, /password/);
    assert.doesNotMatch(text, /hush/);
  }
  assert.equal((await cli.audit(world))[0].arguments.path, "plain");
});

test("a long audit is printed and verified whole", async (t) => {
  const { world, host } = await rig(t, { options: ["--deny", "write"] });
  const numbers = Array.from({ length: 501 }, (_, n) => n);
  for (const n of numbers) await host.call("write", { n });
  assert.deepEqual(
    (await cli.audit(world)).map((record) => record.arguments.n),
    numbers,
  );
  assert.match(await cli.output(world, ["audit", "verify"]), /intact up to record 501\./);
});

describe("verify", () => {
  test("passes an untouched audit, which the store refuses to change", async (t) => {
    const { world } = await history(t);
    assert.throws(() => edit(world, "UPDATE audit SET record = ''"), /append-only/);
    assert.throws(() => edit(world, "DELETE FROM audit"), /append-only/);
    assert.match(await cli.output(world, ["audit", "verify"]), /intact up to record 6\.\nHead: \w{64}\n$/);
  });

  const damages = [
    [
      "an edited record",
      "UPDATE audit SET record = replace(record, 'ada', 'bob') WHERE seq = 2",
      2,
      "edited",
    ],
    ["a record cut short", "UPDATE audit SET record = substr(record, 1, 40) WHERE seq = 4", 4, "edited"],
    ["a record that is not text", "UPDATE audit SET record = x'ff00' WHERE seq = 3", 3, "edited"],
    ["a removed record", "DELETE FROM audit WHERE seq = 3", 3, "removed"],
    ["a removed first record", "DELETE FROM audit WHERE seq = 1", 1, "removed"],
    ["a truncated audit", "DELETE FROM audit WHERE seq > 3", 4, "removed"],
    ["an emptied audit", "DELETE FROM audit", 1, "removed"],
  ];
  for (const [what, sql, seq, fault] of damages) {
    test(`finds ${what}`, async (t) => {
      const { world } = await history(t);
      edit(world, `DROP TRIGGER audit_no_update; DROP TRIGGER audit_no_delete; ${sql}`);
      assert.deepEqual(await cli.run(world, ["audit", "verify"]), {
        code: 1,
        signal: null,
        stdout: "",
        stderr: `mayi: error: the audit is broken at record ${seq}: it was ${fault}\n`,
      });
    });
  }
});
