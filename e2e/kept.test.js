// The stores and sealed states of each released version, in kept/, still mean what they did.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { CALLS, FOLDER_KEY, FORMS, scene } from "./kept/scene.js";
import { api } from "./support/api.js";
import * as cli from "./support/cli.js";
import { listen } from "./support/listen.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { answersIn } from "./support/questions.js";
import { RawHost } from "./support/raw-host.js";
import { signInUrl } from "./support/sign-in.js";

const KEPT = join(import.meta.dirname, "kept");
const versions = readdirSync(KEPT).filter((name) => /^\d/.test(name));
assert.ok(versions.length > 0);

/** `now` without the keys that `then` lacks: a later version may say more. */
function trimmed(now, then) {
  if (!now || !then || typeof now !== "object" || typeof then !== "object") return now;
  if (Array.isArray(now)) return now.map((item, at) => trimmed(item, then[at]));
  return Object.fromEntries(Object.keys(then).map((key) => [key, trimmed(now[key], then[key])]));
}

for (const version of versions) {
  const { ids, keys, retries, questions, audit } = JSON.parse(readFileSync(join(KEPT, version, "kept.json")));

  function restored(t) {
    const parts = scene(t);
    const { home } = parts.world;
    mkdirSync(home);
    writeFileSync(join(home, "key"), FOLDER_KEY);
    writeFileSync(join(home, "inbox.db"), gunzipSync(readFileSync(join(KEPT, version, "inbox.db.gz"))));
    return parts;
  }

  describe(`what ${version} left`, () => {
    test("every question and audit record reads as it did, and the chain holds", async (t) => {
      const { world, wrap } = restored(t);
      assert.deepEqual(trimmed(await cli.audit(world), audit), audit);
      await cli.output(world, ["audit", "verify"]);
      await wrap();
      const inbox = await api(t, await signInUrl(world));
      assert.deepEqual(trimmed(await Promise.all(Object.values(ids).map(inbox.get)), questions), questions);
    });

    test("the identical call joins its question, or collects its outcome once", async (t) => {
      const { world, wrap } = restored(t);
      const host = await wrap();
      for (const [kind, call] of Object.entries(CALLS)) {
        const again = async (label) => (await host.call(...call(label))).result;
        assert.equal(assertOutcome(await again("open"), "pending"), ids[`${kind} open`]);
        const accepted = await again("accepted");
        assertRan(accepted);
        if (kind === "form") assert.deepEqual(answersIn(accepted)[0].content, { city: "Oslo" });
        for (const label of ["accepted", "used"]) {
          assert.notEqual(assertOutcome(await again(label), "pending"), ids[`${kind} ${label}`]);
        }
        for (const [label, action] of Object.entries({ declined: "decline", cancelled: "cancel" })) {
          if (kind === "approval") assertOutcome(await again(label), label);
          else assert.deepEqual(answersIn(await again(label)), [{ action }]);
        }
      }
      await cli.output(world, ["audit", "verify"]);
    });

    test("a grant still covers its tool", async (t) => {
      assertRan((await (await restored(t).wrap()).call("bare", { other: true })).result);
    });

    test("an API key still lets its caller in, and a revoked one does not", async (t) => {
      const { world, server } = restored(t);
      const mayi = await listen(world, { server });
      const read = async (token) => (await mayi.raw({ era: "modern", token })).call("read").done();
      assertRan((await read(keys.valid)).result);
      assert.equal((await read(keys.revoked)).status, 401);
    });

    test("a durable decision can be read", async (t) => {
      const host = await restored(t).serve();
      const ask = async (tool, label) =>
        (await host.call(tool, { elicitationId: ids[`review ${label}`] })).result.structuredContent;
      assert.equal((await ask("elicit_status", "open")).status, "pending");
      const { decision, context } = await ask("elicit_result", "accepted");
      assert.deepEqual([decision, context], ["submitted", { order: 7 }]);
    });

    test("the gateway's state runs its call, unless it was spent", async (t) => {
      const { server, wrap } = restored(t);
      const host = await wrap({ capabilities: FORMS });
      assertRan((await host.call(...CALLS.approval("sealed"), retries.gateway)).result);
      assert.match(
        (await host.call(...CALLS.approval("spent"), retries.spent)).error.message,
        /used already/,
      );
      assert.equal(server.calls().length, 1);
    });

    test("a flow goes on from its journal", async (t) => {
      const host = await restored(t).serve();
      assert.match(textOf((await host.call("route", {}, retries.flow)).result), /Oslo to Bergen/);
    });

    test("the library's state brings its answers", async (t) => {
      const trip = new RawHost(scene(t).library(), { era: "modern" });
      const { result } = await trip.call("book", {}, retries.library);
      assert.equal(textOf(result), "Booked quote 1: 2 nights in Oslo, aisle seat.");
    });
  });
}
