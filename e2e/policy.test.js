// Which calls pass, which are asked about, and which are blocked.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN } from "./support/options.js";
import { answers, DECLINE } from "./support/person.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { rawRig, rig } from "./support/rig.js";

const readOnly = (name, readOnlyHint = true) => ({ name, annotations: { readOnlyHint } });

/** What becomes of a call to each tool, for a person who declines everything. */
async function fates({ host, server }, names) {
  const found = {};
  for (const name of names) {
    found[name] = (await host.call(name))._meta?.["mayi/outcome"]?.status ?? "ran";
    assert.equal(server.calls().at(-1)?.name === name, found[name] === "ran");
  }
  return found;
}

async function assertFates(rigged, expected) {
  assert.deepEqual(await fates(rigged, Object.keys(expected)), expected);
}

for (const era of ERAS) {
  const start = (t, options, config) =>
    rig(t, { era, config, person: answers(DECLINE), options: [...HUMAN, ...options] });

  describe(`a ${era} host`, () => {
    test("is asked about every tool that is not marked read-only", async (t) => {
      const tools = [
        readOnly("read"),
        readOnly("write", false),
        readOnly("stringly", "true"),
        { name: "bare" },
        { name: "gentle", annotations: { destructiveHint: false, idempotentHint: true } },
        readOnly("twice", false),
        readOnly("twice"),
      ];
      await assertFates(await start(t, [], { tools }), {
        read: "ran",
        write: "declined",
        stringly: "declined",
        bare: "declined",
        gentle: "declined",
        twice: "declined",
        unknown: "declined",
        READ: "declined",
      });
    });

    test("need not list the tools: mayi reads every page itself", async (t) => {
      const tools = ["a", "b", "c", "d", "e"].map((name) => readOnly(name, name !== "d"));
      const rigged = await start(t, [], { tools, pageSize: 2 });
      await assertFates(rigged, { e: "ran", d: "declined", a: "ran" });
      assert.ok(!rigged.host.received.some((message) => message.result?.tools), "mayi's list stays its own");
    });

    test("is asked when the tools cannot be listed", async (t) => {
      const scripts = { "tools/list": { error: { code: -32603, message: "No list today" } } };
      await assertFates(await start(t, [], { scripts }), { read: "declined" });
    });

    test("--deny beats --ask, which beats --allow", async (t) => {
      const options = ["--deny", "x_deny*", "--ask", "x_*", "--ask", "read", "--allow", "*"];
      const rigged = await start(t, options);
      await assertFates(rigged, { write: "ran", read: "declined", x_ask: "declined", x_deny_me: "blocked" });
      assert.equal(rigged.host.questions.length, 2);
    });
  });
}

test("--deny blocks even a read, and the audit says so", async (t) => {
  const { world, host, server } = await rig(t, { options: ["--deny", "re?d"] });
  assertOutcome(await host.call("read"), "blocked");
  assert.deepEqual(server.calls(), []);
  assert.equal((await cli.audited(world, "blocked")).tool, "read");
});

test("the tools are read again after a change", async (t) => {
  const rigged = await rig(t, { person: answers(DECLINE), options: HUMAN });
  await assertFates(rigged, { read: "ran", write: "declined" });
  const changed = { jsonrpc: "2.0", method: "notifications/tools/list_changed" };
  const script = { tools: [readOnly("read", false), readOnly("write")], emit: [JSON.stringify(changed)] };
  assertRan(await rigged.host.call("read", { script }));
  await assertFates(rigged, { write: "ran", read: "declined" });
  assert.ok(rigged.host.received.some((message) => message.method === changed.method));
});

test("a tool list whose pages never end does not hang a call", async (t) => {
  const scripts = { "tools/list": { result: { tools: [], nextCursor: "again" } } };
  const rigged = await rig(t, { config: { scripts }, person: answers(DECLINE), options: HUMAN });
  await assertFates(rigged, { write: "declined" });
});

test("escapes in the method or the tool's name change nothing", async (t) => {
  const { host, server } = await rawRig(t, { options: ["--allow", "*", "--deny", "write"] });
  host.sendLine(
    String.raw`{"jsonrpc":"2.0","id":1,"m\u0065thod":"tools\/call","params":{"name":"wr\u0069te"}}`,
  );
  assertOutcome((await host.response(1)).result, "blocked");
  await host.sync();
  assert.deepEqual(server.calls(), []);
});
