// How a question is put, where it goes, and whose answer counts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, MACHINE, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers, away, CANCEL, DECLINE } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { rawRig, rig } from "./support/rig.js";
import { until } from "./support/wait.js";

const VIA_HOST = ["--via", "host"];

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test("shows the server, the tool, the arguments and one required choice", async (t) => {
      const { host } = await rig(t, {
        era,
        person: answers(DECLINE),
        options: [...HUMAN, "--name", "notes"],
      });
      await host.call("write", { title: "Shopping", body: 'eggs\n"milk"', trick: "a\u202eb\u001b[2J" });
      const { message, requestedSchema } = await host.question();
      assert.match(message.split("\n")[0], /notes.*write/);
      assert.match(message, /title.*Shopping[\s\S]*body[\s\S]*eggs\n.*"milk"/);
      for (const hidden of ["\u202e", "\u001b"]) assert.ok(!message.includes(hidden));
      assert.deepEqual(requestedSchema.required, ["decision"]);
      assert.deepEqual(Object.keys(requestedSchema.properties), ["decision"]);
      const { decision } = requestedSchema.properties;
      assert.deepEqual([decision.type, decision.enum], ["string", ["decline", "approve"]]);
      assert.ok(!("default" in decision));
    });

    test("is asked again for the same call, since an approval is used once", async (t) => {
      const { host, server } = await rig(t, { era, person: answers(APPROVE, DECLINE), options: HUMAN });
      assertRan(await host.call("write", { n: 1 }));
      assertOutcome(await host.call("write", { n: 1 }), "declined");
      assert.equal(server.calls().length, 1);
    });

    test("is not believed when it answers faster than a person could", async (t) => {
      const person = answers(APPROVE, DECLINE, CANCEL);
      const { world, host, server } = await rig(t, { era, person, options: [...MACHINE, ...NO_WAIT] });
      for (const n of [1, 2, 3]) assertOutcome(await host.call("write", { n }), "pending");
      assert.equal((await cli.list(world)).length, 3);
      assert.deepEqual(await cli.events(world), Array(3).fill(["asked", "host_ignored"]).flat());
      assert.deepEqual(server.calls(), []);
    });

    test("leaves the question in the inbox when its accept holds no decision", async (t) => {
      const person = answers({ action: "accept", content: {} });
      const { world, host, server } = await rig(t, { era, person, options: [...HUMAN, ...NO_WAIT] });
      const id = assertOutcome(await host.call("write"), "pending");
      assert.equal((await cli.openQuestion(world)).id, id);
      assert.deepEqual(server.calls(), []);
    });

    test("gets no form when it declared only links", async (t) => {
      const { host } = await rig(t, { era, person: away, modes: { url: {} }, options: NO_WAIT });
      assertOutcome(await host.call("write"), "pending");
      assert.doesNotMatch(JSON.stringify(host.received), /elicitation\/create/);
    });

    test("gets a form when it declared elicitation without modes", async (t) => {
      const { host } = await rig(t, { era, person: answers(APPROVE), modes: {}, options: HUMAN });
      assertRan(await host.call("write"));
    });

    test("--via host: its word counts, however fast", async (t) => {
      const person = answers(APPROVE, DECLINE, CANCEL);
      const { host, server } = await rig(t, { era, person, options: [...MACHINE, ...VIA_HOST] });
      assertRan(await host.call("write"));
      assertOutcome(await host.call("write"), "declined");
      assertOutcome(await host.call("write"), "cancelled");
      assert.equal(server.calls().length, 1);
    });

    test("--via host: the inbox neither lists nor decides", async (t) => {
      const { world, host } = await rig(t, { era, person: away, options: [...SCRIPTS, ...VIA_HOST] });
      const call = host.call("write");
      const dialog = await host.question();
      assert.deepEqual(await cli.list(world), []);
      const { question } = await cli.audited(world, "asked");
      assert.notEqual((await cli.run(world, ["inbox", "approve", question])).code, 0);
      dialog.answer(DECLINE);
      assertOutcome(await call, "declined");
    });

    test("--via host: without elicitation, nobody answered", async (t) => {
      const { host, server } = await rig(t, { era, options: VIA_HOST });
      assertOutcome(await host.call("write"), "unanswered");
      assert.deepEqual(server.calls(), []);
    });

    test("--via host: an accept without a valid decision is no answer", async (t) => {
      const contents = [undefined, {}, { decision: "yes" }, { decision: true }, { decision: "APPROVE" }];
      const person = answers(...contents.map((content) => ({ action: "accept", content })));
      const { world, host, server } = await rig(t, { era, person, options: VIA_HOST });
      for (const _ of contents) assertOutcome(await host.call("write"), "unanswered");
      assert.equal((await cli.audited(world, "unanswered")).detail, "invalid_answer");
      assert.deepEqual(server.calls(), []);
    });

    test("--via inbox: it is never asked", async (t) => {
      const options = [...HUMAN, ...SCRIPTS, "--via", "inbox"];
      const { world, host, server } = await rig(t, { era, person: answers(APPROVE), options });
      const call = host.call("write");
      await cli.decline(world, (await cli.openQuestion(world)).id, "Use the other folder");
      assertOutcome(await call, "declined");
      assert.match(textOf(await call), /Use the other folder/);
      assert.deepEqual([host.questions, server.calls()], [[], []]);
    });

    test("gets rising progress while it waits", async (t) => {
      const { host } = await rig(t, { era });
      host.call("write");
      await until("two progress notifications", () => host.progress.length >= 2);
      assert.ok(host.progress[1].progress > host.progress[0].progress);
    });

    test("can make other calls while one waits", async (t) => {
      const { host, server } = await rig(t, { era, person: away, options: HUMAN });
      const first = host.call("write", { n: 1 });
      await host.question(0);
      const second = host.call("write", { n: 2 });
      assertRan(await host.call("read"));
      (await host.question(1)).answer(APPROVE);
      assertRan(await second);
      host.questions[0].answer(DECLINE);
      assertOutcome(await first, "declined");
      assert.deepEqual(
        server.calls().map((call) => call.arguments),
        [{}, { n: 2 }],
      );
    });
  });
}

describe("a legacy host's dialog", () => {
  /** Makes a call and waits for its dialog. */
  async function ask(t, options) {
    const rigged = await rawRig(t, { options: [...HUMAN, ...SCRIPTS, ...options] });
    const call = rigged.host.start("tools/call", { name: "write", arguments: {} });
    const dialog = await rigged.host.next("elicitation/create");
    return { ...rigged, call, dialog };
  }

  async function assertWithdrawnForGood({ host, server, dialog }) {
    assert.equal((await host.next("notifications/cancelled")).params.requestId, dialog.id);
    host.send({ id: dialog.id, result: APPROVE });
    await host.sync();
    await host.process.stop();
    assert.deepEqual(server.calls(), []);
    assert.ok(!server.received().some((message) => message.result), "the late answer is not relayed");
  }

  test("is withdrawn when the inbox decides first", async (t) => {
    const asked = await ask(t, []);
    await cli.decline(asked.world, (await cli.openQuestion(asked.world)).id);
    assertOutcome((await asked.host.response(asked.call)).result, "declined");
    await assertWithdrawnForGood(asked);
  });

  test("is withdrawn when the call is cancelled", async (t) => {
    const asked = await ask(t, []);
    asked.host.send({ method: "notifications/cancelled", params: { requestId: asked.call } });
    assert.equal((await cli.audited(asked.world, "unanswered")).detail, "withdrawn");
    await assertWithdrawnForGood(asked);
    assert.deepEqual(asked.host.responses(asked.call), []);
  });

  test("is withdrawn after --timeout, and the question stays in the inbox", async (t) => {
    const asked = await ask(t, ["--timeout", "0.2", ...NO_WAIT]);
    const id = assertOutcome((await asked.host.response(asked.call)).result, "pending");
    await assertWithdrawnForGood(asked);
    assert.equal((await cli.openQuestion(asked.world)).id, id);
  });

  test("--via host: is withdrawn after --timeout, and nobody answered", async (t) => {
    const asked = await ask(t, ["--timeout", "0.2", ...VIA_HOST]);
    assertOutcome((await asked.host.response(asked.call)).result, "unanswered");
    await assertWithdrawnForGood(asked);
    assert.equal((await cli.audited(asked.world, "unanswered")).detail, "timeout");
  });

  test("may stay up for longer than --wait", async (t) => {
    const { host } = await rig(t, { person: away, options: [...HUMAN, ...NO_WAIT] });
    const call = host.call("write");
    await until("progress, which starts well after --wait", () => host.progress.length);
    (await host.question()).answer(APPROVE);
    assertRan(await call);
  });

  test("that fails leaves the question in the inbox", async (t) => {
    const { world, host, call, dialog } = await ask(t, []);
    host.send({ id: dialog.id, error: { code: -32603, message: "No screen" } });
    await cli.audited(world, "host_ignored");
    await cli.approve(world, (await cli.openQuestion(world)).id);
    assertRan((await host.response(call)).result);
  });

  test("--via host: that fails is no answer", async (t) => {
    const { world, host, call, dialog } = await ask(t, VIA_HOST);
    host.send({ id: dialog.id, error: { code: -32603, message: "No screen" } });
    assertOutcome((await host.response(call)).result, "unanswered");
    assert.equal((await cli.audited(world, "unanswered")).detail, "host_failed");
  });

  test("may decline with null content", async (t) => {
    const { host, call, dialog } = await ask(t, []);
    host.send({ id: dialog.id, result: { action: "decline", content: null } });
    assertOutcome((await host.response(call)).result, "declined");
  });

  test("approves nothing by a decline that holds a yes", async (t) => {
    const { host, server, call, dialog } = await ask(t, []);
    host.send({ id: dialog.id, result: { ...APPROVE, action: "decline" } });
    assertOutcome((await host.response(call)).result, "declined");
    assert.deepEqual(server.calls(), []);
  });

  test("is withdrawn with its question when the host leaves", async (t) => {
    const { world, host, server } = await ask(t, []);
    host.process.endInput();
    await host.process.finished();
    assert.equal((await cli.audited(world, "unanswered")).detail, "withdrawn");
    assert.deepEqual([await cli.list(world), server.calls()], [[], []]);
  });
});

test("progress goes only to a call that has a token", async (t) => {
  const { host } = await rawRig(t, { capabilities: {} });
  host.start("tools/call", { name: "write", arguments: { n: 1 } });
  host.start("tools/call", { name: "write", arguments: { n: 2 }, _meta: { progressToken: 0 } });
  await host.next("notifications/progress", 1);
  const tokens = host.all("notifications/progress").map(({ params }) => params.progressToken);
  assert.deepEqual(new Set(tokens), new Set([0]));
});

test("the audit tells who decided, where, and that the call went on", async (t) => {
  const options = [...HUMAN, "--name", "notes"];
  const { world, host, server } = await rig(t, { person: answers(APPROVE), options });
  const args = { title: "Shopping", api_key: "sk-very-secret" };
  assertRan(await host.call("write", args));
  assert.deepEqual(server.calls()[0].arguments, args);
  const records = await cli.audit(world);
  const [asked, approved, forwarded] = records;
  assert.deepEqual([asked.server, asked.tool, asked.arguments.title], ["notes", "write", "Shopping"]);
  assert.deepEqual([approved.event, approved.channel, approved.by], ["approved", "host", "test-host"]);
  assert.equal(typeof approved.took_ms, "number");
  assert.deepEqual([forwarded.event, forwarded.question], ["forwarded", asked.question]);
  assert.doesNotMatch(JSON.stringify(records), /sk-very-secret/);
  await cli.output(world, ["audit", "verify"]);
});
