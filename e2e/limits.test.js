// Each limit at its default, just under and far over, in a process whose memory is capped.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE } from "./support/person.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { accept, asks, form } from "./support/questions.js";
import { MIB, ON_LINUX, scarce } from "./support/scarce.js";

const options = [...HUMAN, ...NO_WAIT, ...SCRIPTS, "--no-open"];
const MODERN_PAIR = { era: "modern", capabilities: { elicitation: { form: {} } }, options };
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const request = (name, args) =>
  `{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;
const ofSize = (bytes) =>
  request("read", `{"a":"${"x".repeat(bytes - request("read", '{"a":""}').length)}"}`);
/** The envelope, the params and the arguments are three of the levels. */
const ofDepth = (name, depth) => request(name, `{"a":${"[".repeat(depth - 3)}${"]".repeat(depth - 3)}}`);

async function assertRefused(rig, limit, replying) {
  const reply = await replying;
  assert.ok(reply.error || reply.result.isError, JSON.stringify(reply).slice(0, 300));
  assert.match(reply.error?.message ?? textOf(reply.result), new RegExp(`limit \`?${limit}`));
  assertRan((await rig.call("read")).result);
}

/** The params that answer a round's one question. */
function answering({ result }, answer) {
  assert.equal(result?.resultType, "input_required", JSON.stringify(result)?.slice(0, 300));
  const [key] = Object.keys(result.inputRequests);
  return { requestState: result.requestState, inputResponses: { [key]: answer } };
}

for (const transport of ["stdio", "http"]) {
  describe(transport, ON_LINUX, () => {
    test("message-bytes", async (t) => {
      const rig = await scarce(t, { transport, options });
      assertRan((await rig.post(ofSize(32 * MIB))).result);
      await assertRefused(rig, "message-bytes", rig.post(ofSize(32 * MIB + 1)));
    });

    test("message-bytes, with more than the process could hold, from either side", async (t) => {
      const limited = [...options, "--limit", `message-bytes=${MIB}`];
      const rig = await scarce(t, { transport, options: limited, memory: 64 * MIB });
      await assertRefused(rig, "message-bytes", rig.post(ofSize(80 * MIB)));
      const emit = [{ fill: '{"jsonrpc":"2.0","id":0,"result":{"a":"FILL"}}', bytes: 80 * MIB }];
      const flood = request("read", JSON.stringify({ script: { hold: true, emit } }));
      await assertRefused(rig, "message-bytes", rig.post(flood));
    });

    test("depth", async (t) => {
      const rig = await scarce(t, { transport, options });
      const id = assertOutcome((await rig.post(ofDepth("write", 128))).result, "pending");
      assert.equal((await cli.openQuestion(rig.world)).id, id);
      await cli.approve(rig.world, id);
      assertRan((await rig.post(ofDepth("write", 128))).result);
      await cli.output(rig.world, ["audit", "verify"]);
      for (const depth of [129, 4_000_000])
        await assertRefused(rig, "depth", rig.post(ofDepth("write", depth)));
    });

    const fields = (count) => Object.fromEntries(times(count, (n) => [`f${n}`, { type: "string" }]));
    const choice = (count) => ({ pick: { type: "string", enum: times(count, (n) => `o${n}`) } });
    for (const [limit, most, far, question] of [
      ["fields", 200, 50_000, (count) => form("Which?", fields(count))],
      ["options", 5_000, 200_000, (count) => form("Which?", choice(count))],
      ["text-bytes", 256 << 10, 8 * MIB, (bytes) => form("x".repeat(bytes))],
    ]) {
      test(limit, async (t) => {
        const rig = await scarce(t, { transport, ...MODERN_PAIR });
        const ask = (size) => rig.call("read", asks("modern", question(size)));
        const [shown] = Object.values((await ask(most)).result.inputRequests);
        assert.deepEqual(shown.params, question(most));
        for (const size of [most + 1, far]) await assertRefused(rig, limit, ask(size));
      });
    }

    test("state-bytes", async (t) => {
      const rig = await scarce(t, { transport, ...MODERN_PAIR });
      const retry = answering(await rig.call("write"), APPROVE);
      const padded = (bytes) => rig.call("write", {}, { ...retry, requestState: "A".repeat(bytes) });
      assert.match((await padded(256 << 10)).error.message, /tampered/);
      for (const bytes of [(256 << 10) + 1, 8 * MIB]) await assertRefused(rig, "state-bytes", padded(bytes));
      assertRan((await rig.call("write", {}, retry)).result);
    });

    test("state-seconds", async (t) => {
      const limited = [...options, "--limit", "state-seconds=0"];
      const rig = await scarce(t, { transport, ...MODERN_PAIR, options: limited });
      const retry = answering(await rig.call("write"), APPROVE);
      await assertRefused(rig, "state-seconds", rig.call("write", {}, retry));
    });

    test("rounds", async (t) => {
      const rig = await scarce(t, { transport, ...MODERN_PAIR });
      const args = { script: { ...asks("modern", form()).script, forever: true } };
      let retry = {};
      for (let round = 0; round < 32; round++) {
        retry = answering(await rig.call("read", args, retry), accept({ city: "Oslo" }));
      }
      await assertRefused(rig, "rounds", rig.call("read", args, retry));
    });

    test("open-questions", async (t) => {
      const rig = await scarce(t, { transport, options });
      const statuses = [];
      for (let start = 0; start < 1_500; start += 50) {
        const replies = await Promise.all(times(50, (n) => rig.call("write", { n: start + n })));
        statuses.push(...replies.map(({ result }) => result._meta["mayi/outcome"].status));
      }
      assert.deepEqual(statuses, [...Array(1_000).fill("pending"), ...Array(500).fill("blocked")]);
      await assertRefused(rig, "open-questions", rig.call("write"));
      await cli.decline(rig.world, (await cli.list(rig.world))[0].id);
      assertOutcome((await rig.call("write")).result, "pending");
    });

    // Each is well under message-bytes, and would be many times its size once it is taken apart.
    const zeros = (count) => `[${"0,".repeat(count)}0]`;
    for (const [what, text] of [
      ["a batch of millions", zeros(4_000_000)],
      ["an envelope with millions of keys", `{${'"":0,'.repeat(5_000_000)}"id":0,"method":"ping"}`],
      ["arguments of millions of values", request("write", `{"a":${zeros(4_000_000)}}`)],
      ["a long key over many values", request("write", `{"${"k".repeat(100_000)}":${zeros(20_000)}}`)],
    ]) {
      test(`${what} is refused`, async (t) => {
        const rig = await scarce(t, { transport, options });
        const reply = await rig.post(text);
        assert.match(reply.error?.message, /batch|more than \d+/);
        assertRan((await rig.call("read")).result);
        assert.deepEqual(await cli.list(rig.world), []);
      });
    }
  });
}
