// Makes this version's folder. Run it as scripts/keep-store.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { api } from "../support/api.js";
import * as cli from "../support/cli.js";
import { createKey } from "../support/listen.js";
import { assertOutcome, assertRan } from "../support/protocol.js";
import { RawHost } from "../support/raw-host.js";
import { signInUrl } from "../support/sign-in.js";
import { ROOT } from "../support/world.js";
import { answering, CALLS, FOLDER_KEY, FORMS, scene } from "./scene.js";

const pending = async (host, call) => assertOutcome((await host.call(...call)).result, "pending");

/** Each kind of question with each outcome. Returns their ids. */
async function questions({ world, wrap }, host, inbox) {
  const brief = await wrap({ options: ["--wait", "30", "--expire", "0.2"] });
  const ids = {};
  for (const [kind, call] of Object.entries(CALLS)) {
    const yes = { action: "accept", ...(kind === "form" && { content: { city: "Oslo" } }) };
    const answers = {
      declined: { action: "decline" },
      cancelled: { action: "cancel" },
      used: yes,
      accepted: yes,
    };
    // Whoever asked a form or a link would take its answer at once, so that process dies first.
    const asker = await wrap();
    for (const label of ["open", ...Object.keys(answers)]) {
      ids[`${kind} ${label}`] = await pending(label === "used" ? host : asker, call(label));
    }
    await asker.crash();
    for (const [label, answer] of Object.entries(answers)) {
      assert.equal((await inbox.answer(ids[`${kind} ${label}`], answer)).status, 204);
    }
    assertRan((await host.call(...call("used"))).result);
    ids[`${kind} expired`] = assertOutcome((await brief.call(...call("expired"))).result, "unanswered");
  }
  const patient = await wrap({ options: ["--wait", "30"] });
  const before = (await cli.list(world)).length;
  const requestId = patient.start("tools/call", { name: "write", arguments: { label: "withdrawn" } });
  ids["approval withdrawn"] = (await inbox.open(before + 1)).at(-1).id;
  patient.send({ method: "notifications/cancelled", params: { requestId } });
  await inbox.open(before);
  assertOutcome((await (await wrap({ options: ["--deny", "*"] })).call("write")).result, "blocked");
  return ids;
}

async function reviews(served, inbox) {
  const ids = {};
  for (const label of ["open", "accepted"]) {
    const { result } = await served.call("elicit_approval", { message: label, context: { order: 7 } });
    ids[`review ${label}`] = result.structuredContent.elicitationId;
  }
  assert.equal((await inbox.answer(ids["review accepted"], { action: "accept" })).status, 204);
  return ids;
}

/** Retries that have not been sent, and one that has. */
async function retries({ wrap, library }, served) {
  const host = await wrap({ capabilities: FORMS });
  const approving = async (label) =>
    answering(await host.call(...CALLS.approval(label)), { decision: "approve" });
  const [gateway, spent] = [await approving("sealed"), await approving("spent")];
  assertRan((await host.call(...CALLS.approval("spent"), spent)).result);

  const first = answering(await served.call("route"), { city: "Oslo" });
  const flow = answering(await served.call("route", {}, first), { city: "Bergen" });

  const trip = new RawHost(library(), { era: "modern" });
  const place = answering(await trip.call("book"), { city: "Oslo", nights: 2 });
  const seat = await trip.call("book", {}, place);
  const [field] = Object.values(seat.result.inputRequests)[0].params.requestedSchema.required;
  const sure = await trip.call("book", {}, answering(seat, { [field]: "aisle" }));
  return { gateway, spent, flow, library: answering(sure, { confirm: "yes" }) };
}

test("make the kept store", async (t) => {
  assert.ok(new Date().getFullYear() > 2100, "run scripts/keep-store, which sets the clock");
  const parts = scene(t);
  const { world } = parts;
  mkdirSync(world.home, { mode: 0o700 });
  writeFileSync(join(world.home, "key"), FOLDER_KEY, { mode: 0o600 });
  const host = await parts.wrap();
  const inbox = await api(t, await signInUrl(world));
  const served = await parts.serve();
  const ids = { ...(await questions(parts, host, inbox)), ...(await reviews(served, inbox)) };

  ids.grant = await pending(host, ["bare"]);
  await inbox.answer(ids.grant, { action: "accept", grant: "hour" });
  assertRan((await host.call("bare")).result);
  const keys = { valid: await createKey(world, "valid"), revoked: await createKey(world, "revoked") };
  await cli.output(world, ["keys", "revoke", "revoked"]);
  const kept = { ids, keys, retries: await retries(parts, served) };
  kept.questions = await Promise.all(Object.values(ids).map(inbox.get));
  kept.audit = await cli.audit(world);

  const database = new DatabaseSync(join(world.home, "inbox.db"), { timeout: 10_000 });
  database.prepare("VACUUM INTO ?").run(world.path("kept.db"));
  database.close();
  const store = readFileSync(world.path("kept.db"));
  const text = `${JSON.stringify(kept, null, 1)}\n`;
  for (const local of [ROOT, world.dir, homedir(), hostname()].filter((name) => name.length > 4)) {
    assert.ok(!store.includes(local) && !text.includes(local), `${local} would be kept`);
  }
  const version = (await cli.output(world, ["--version"])).trim().split(" ").at(-1);
  const folder = join(import.meta.dirname, version);
  // This fails if the version has its folder already: a released one is never made again.
  mkdirSync(folder);
  writeFileSync(join(folder, "inbox.db.gz"), gzipSync(store, { level: 9 }));
  writeFileSync(join(folder, "kept.json"), text);
});
