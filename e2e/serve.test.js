// The tools of `mayi serve` that wait for their answer.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { audit, audited, decline, list, openQuestion, openQuestions, output } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, MACHINE, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers, away, CANCEL, DECLINE } from "./support/person.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const ASK = { message: "Drop the table?" };
const HOST_ONLY = ["--via", "host"];
const choose = (value) => ({ action: "accept", content: { value } });
const answer = (world, id, content) => output(world, ["inbox", "answer", id, JSON.stringify(content)]);
const failing = () => Promise.reject(new Error("no display"));

async function serve(t, setup) {
  const world = new World(t);
  const host = await connect(world, setup);
  // Once they have the list, the SDKs check each result against its output schema.
  const { tools } = await host.client.listTools();
  return { world, host, tools };
}

async function resultOf(call) {
  const result = await call;
  assert.ok(!result.isError, JSON.stringify(result));
  assert.deepEqual(result.content, [{ type: "text", text: JSON.stringify(result.structuredContent) }]);
  return result.structuredContent;
}

async function assertError(call, detail) {
  const { detail: given, ...rest } = await resultOf(call);
  assert.deepEqual(rest, { confirmed: null, reason: "error" });
  assert.match(given, detail);
}

for (const era of ["legacy", "modern"]) {
  describe(`a ${era} host`, () => {
    test("elicit_confirm tells yes, no and dismissed apart", async (t) => {
      const person = answers(choose("ok"), choose("cancel"), DECLINE, CANCEL);
      const { host } = await serve(t, { era, person, options: HUMAN });
      for (const expected of [true, false, false]) {
        assert.deepEqual(await resultOf(host.call("elicit_confirm", ASK)), { confirmed: expected });
      }
      assert.deepEqual(await resultOf(host.call("elicit_confirm", ASK)), {
        confirmed: null,
        reason: "dismissed",
      });
    });

    test("labels only rename the two options", async (t) => {
      const { host } = await serve(t, { era, person: answers(choose("ok")) });
      const labels = { cancel: "  Keep it ", ok: "🗑".repeat(40) };
      await resultOf(host.call("elicit_confirm", { ...ASK, labels }));
      const { message, requestedSchema } = host.questions[0];
      assert.equal(message, ASK.message);
      assert.deepEqual(requestedSchema.required, ["value"]);
      assert.deepEqual(requestedSchema.properties.value, {
        type: "string",
        title: "Your answer",
        oneOf: [
          { const: "cancel", title: "Keep it" },
          { const: "ok", title: labels.ok },
        ],
      });
    });

    for (const [name, person, detail] of [
      ["has no dialog", undefined, /^host failure/],
      ["accepts with nothing chosen", answers({ action: "accept", content: {} }), /^no usable answer/],
    ]) {
      test(`one that ${name} gives an error, not a no`, async (t) => {
        const { host } = await serve(t, { era, person, options: HOST_ONLY });
        await assertError(host.call("elicit_confirm", ASK), detail);
      });
    }

    test("an answer after the timeout does not count", async (t) => {
      const { world, host } = await serve(t, { era, person: away, options: ["--expire", "1"] });
      const call = host.call("elicit_confirm", ASK);
      const dialog = await host.question();
      await audited(world, "unanswered");
      dialog.answer(choose("ok"));
      await assertError(call, /^timeout/);
    });

    test("an automatic decline leaves the question in the inbox", async (t) => {
      const { world, host } = await serve(t, {
        era,
        person: answers(DECLINE),
        options: [...MACHINE, ...SCRIPTS],
      });
      const call = host.call("elicit_confirm", ASK);
      await audited(world, "host_ignored");
      await answer(world, (await openQuestion(world)).id, { value: "ok" });
      assert.deepEqual(await resultOf(call), { confirmed: true });
    });

    test("without elicitation, every outcome comes through the inbox, past --wait", async (t) => {
      const { world, host } = await serve(t, { era, options: [...SCRIPTS, ...NO_WAIT] });
      for (const [decide, expected] of [
        [(id) => answer(world, id, { value: "ok" }), { confirmed: true }],
        [(id) => answer(world, id, { value: "cancel" }), { confirmed: false }],
        [(id) => decline(world, id), { confirmed: false }],
        [(id) => output(world, ["inbox", "cancel", id]), { confirmed: null, reason: "dismissed" }],
      ]) {
        const [call, reported] = [host.call("elicit_confirm", ASK), host.progress.length];
        await until("progress", () => host.progress.length > reported);
        await decide((await openQuestion(world)).id);
        assert.deepEqual(await resultOf(call), expected);
      }
    });

    test("a question that nobody opens in the inbox times out", async (t) => {
      const { host } = await serve(t, { era, options: ["--expire", "0.3"] });
      await assertError(host.call("elicit_confirm", ASK), /^timeout/);
    });

    test("cancelling the call withdraws the question", async (t) => {
      const { world, host } = await serve(t, { era, person: era === "legacy" ? away : undefined });
      const abort = new AbortController();
      host.call("elicit_confirm", ASK, { signal: abort.signal });
      await openQuestion(world);
      const dialog = era === "legacy" && (await host.question());
      abort.abort();
      await openQuestions(world, 0);
      if (dialog) await until("the dialog to close", () => dialog.withdrawn);
    });

    test("elicit_form returns content only when it is accepted", async (t) => {
      const person = answers(
        { action: "accept", content: { seats: 4 } },
        { ...DECLINE, content: { seats: 1 } },
        CANCEL,
      );
      const { host } = await serve(t, { era, person, options: HUMAN });
      const requestedSchema = {
        type: "object",
        properties: { seats: { type: "integer" } },
        required: ["seats"],
      };
      for (const expected of [
        { action: "accept", content: { seats: 4 } },
        { action: "decline", content: null },
        { action: "cancel", content: null },
      ]) {
        assert.deepEqual(await resultOf(host.call("elicit_form", { ...ASK, requestedSchema })), expected);
      }
    });

    test("elicit_doctor reports the handshake and probes the host alone", async (t) => {
      const script = [
        () => ({ action: "accept", content: { seen: "yes" } }),
        () => CANCEL,
        () => sleep(2_100, DECLINE),
      ];
      const { world, host } = await serve(t, {
        era,
        person: () => script.shift()(),
        options: ["--via", "inbox"],
      });
      const report = await resultOf(host.call("elicit_doctor"));
      assert.equal(report.initialize.request.clientInfo.name, "test-host");
      assert.equal(
        report.initialize.response.protocolVersion,
        era === "modern" ? "2026-07-28" : "2025-11-25",
      );
      const support = {
        elicitation: true,
        elicitationForm: true,
        elicitationUrl: false,
        sampling: false,
        roots: false,
      };
      assert.deepEqual(report.support, support);
      assert.deepEqual(
        report.deprecations.map((it) => it.feature),
        ["sampling", "roots", "logging"],
      );
      assert.deepEqual([report.routing.forms, report.probes], ["inbox", undefined]);
      for (const expected of [
        ["accept", { seen: "yes" }, "working"],
        ["cancel", null, "advertised_but_autocanceled"],
        ["decline", null, "user_declined"],
      ]) {
        const { probes } = await resultOf(host.call("elicit_doctor", { probeElicitation: true }));
        const { action, data, verdict } = probes.elicitationForm;
        assert.deepEqual([action, data, verdict], expected);
      }
      assert.deepEqual(await audit(world), []);
    });
  });
}

test("a host whose dialog fails is an error to elicit_confirm, and unsupported to the doctor", async (t) => {
  const { host } = await serve(t, { person: failing, options: HOST_ONLY });
  await assertError(host.call("elicit_confirm", ASK), /^host failure/);
  const { probes } = await resultOf(host.call("elicit_doctor", { probeElicitation: true }));
  assert.equal(probes.elicitationForm.verdict, "unsupported");
  assert.match(probes.elicitationForm.reason, /no display/);
});

test("the doctor does not probe a host without forms", async (t) => {
  const { host } = await serve(t, {});
  const { probes, routing } = await resultOf(host.call("elicit_doctor", { probeElicitation: true }));
  assert.deepEqual(
    [probes.elicitationForm.attempted, probes.elicitationForm.verdict],
    [false, "unsupported"],
  );
  assert.equal(routing.forms, "inbox");
});

test("timeoutSeconds is clamped", async (t) => {
  const { world, host } = await serve(t, { options: ["--expire", "86400"] });
  for (const timeoutSeconds of [undefined, -5, 90, 1e300])
    host.call("elicit_confirm", { ...ASK, timeoutSeconds });
  const waits = (await openQuestions(world, 4)).map(
    (it) => Date.parse(it.expires_at) - Date.parse(it.asked_at),
  );
  assert.deepEqual(
    waits.sort((a, b) => a - b),
    [60_000, 90_000, 300_000, 3_600_000],
  );
});

test("bad input names its argument, and nothing is asked", async (t) => {
  const { world, host } = await serve(t, { person: away });
  const form = (properties) => ({ ...ASK, requestedSchema: { type: "object", properties } });
  for (const [tool, args, expected] of [
    ["elicit_confirm", {}, /`message`: it is required/],
    ["elicit_confirm", { message: " \n" }, /`message`: it must not be empty/],
    ["elicit_confirm", { message: 7 }, /`message`: it must be a string/],
    ["elicit_confirm", { ...ASK, labels: { ok: "x".repeat(41) } }, /`labels.ok`.*1 to 40/],
    ["elicit_confirm", { ...ASK, labels: { cancel: "  " } }, /`labels.cancel`/],
    ["elicit_confirm", { ...ASK, labels: { yes: "Go" } }, /`labels`.*"yes"/],
    ["elicit_confirm", { ...ASK, labels: { ok: "Cancel" } }, /`labels`.*differ/],
    ["elicit_confirm", { ...ASK, timeoutSeconds: "soon" }, /`timeoutSeconds`/],
    ["elicit_form", ASK, /`requestedSchema`: it is required/],
    ["elicit_form", form({ home: { type: "object", properties: {} } }), /`requestedSchema`.*home.*flat/],
    ["elicit_form", form({ api_key: { type: "string" } }), /`api_key` asks for a secret/],
    ["elicit_doctor", { probeElicitation: "yes" }, /`probeElicitation`/],
  ]) {
    const result = await host.call(tool, args);
    assert.equal(result.isError, true);
    assert.match(result.content[0].text, expected);
  }
  assert.deepEqual([host.questions, await list(world)], [[], []]);
});

test("every tool is described, and the operator chooses which are listed", async (t) => {
  for (const tool of (await serve(t, {})).tools) {
    assert.ok(tool.description && tool.annotations && tool.outputSchema, tool.name);
  }
  const { world, host, tools } = await serve(t, { options: ["--tools", "elicit_conf*,elicit_form"] });
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["elicit_confirm", "elicit_form"],
  );
  await assert.rejects(host.call("elicit_doctor"), /Unknown tool: elicit_doctor/);
  const typo = await world.mayi(["serve", "--tools", "confirm"]).finished();
  assert.match(typo.stderr, /"confirm" matches none of mayi's tools, which are elicit_confirm/);
});
