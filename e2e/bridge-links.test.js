// Links, error -32042 and `notifications/elicitation/complete`.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { approve, audit, list, openQuestions } from "./support/cli.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers, DECLINE } from "./support/person.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import {
  accept,
  acceptInInbox,
  answersIn,
  asks,
  BOTH_MODES,
  elicit,
  emits,
  LINK_URL,
  link,
  PAIRS,
} from "./support/questions.js";
import { rawRig, rig } from "./support/rig.js";
import { until } from "./support/wait.js";

const COMPLETE = "notifications/elicitation/complete";
const ANY_OF_THE_URL = /accounts\.example|c4l3nd4r|t1ck3t/;
const options = [...HUMAN, ...SCRIPTS];

/** Waits for the question that follows `previous` in the inbox. */
function followUp(world, previous) {
  return until("the next question", async () => (await list(world)).find(({ id }) => id !== previous.id));
}

for (const { era, serverEra, config, pair } of PAIRS) {
  describe(pair, () => {
    test("url-mode: a host with forms alone sees the link in no dialog and no result", async (t) => {
      const { world, host } = await rig(t, {
        era,
        config,
        options: [...options, ...NO_WAIT],
        person: answers(DECLINE),
      });
      const call = () => host.call("read", asks(serverEra, link()));
      assertOutcome(await call(), "pending");
      assert.doesNotMatch(world.opened().join(), ANY_OF_THE_URL, "it is not opened before consent");
      await acceptInInbox(world, "Connect your calendar");
      const result = await until("the result", () => call().then((it) => !it.isError && it));
      assert.deepEqual([answersIn(result), host.questions], [[accept()], []]);
      assert.doesNotMatch(JSON.stringify(host.received), ANY_OF_THE_URL);
      assert.doesNotMatch(JSON.stringify(await audit(world)) + host.process.stderr, /t1ck3t/);
    });

    test("progress does not hold the link", async (t) => {
      const { host } = await rig(t, { era, config });
      host.call("read", asks(serverEra, link()));
      await until("progress", () => host.progress.some(({ message }) => /Waiting/.test(message)));
      assert.doesNotMatch(JSON.stringify(host.received), ANY_OF_THE_URL);
    });

    test("proxy-and-capability: a bare elicitation capability means forms alone", async (t) => {
      const capabilities = { elicitation: {} };
      const { host } = await rawRig(t, { era, config, capabilities, options: NO_WAIT });
      assertOutcome((await host.call("read", asks(serverEra, link()))).result, "pending");
      assert.doesNotMatch(host.lines.join(), ANY_OF_THE_URL);
    });

    test("an accept carries no content", async (t) => {
      const person = answers(accept({ code: "123456" }));
      const { server, host } = await rig(t, { era, config, options, modes: BOTH_MODES, person });
      await host.call("read", asks(serverEra, link()));
      assert.deepEqual(server.answers(), [accept()]);
      assert.equal("elicitationId" in host.questions[0], era === "legacy");
    });

    test("Codex gets an elicitationId in either era", async (t) => {
      const setup = { era, config, name: "codex-mcp-client", version: "2025-06-18" };
      // Under `auto`, Codex is turned away from the modern era.
      const options = ["--via", "host"];
      const { host } = await rawRig(t, { ...setup, options, capabilities: { elicitation: BOTH_MODES } });
      const id = host.start("tools/call", { name: "read", arguments: asks(serverEra, link()) });
      const { params } =
        era === "legacy"
          ? await host.next("elicitation/create")
          : Object.values((await host.response(id)).result.inputRequests)[0];
      assert.deepEqual([params.mode, params.url, typeof params.elicitationId], ["url", LINK_URL, "string"]);
    });
  });
}

describe("VS Code waits to hear that a link's step is complete", () => {
  const setup = { name: "Visual Studio Code", options, capabilities: { elicitation: BOTH_MODES } };

  test("url-mode: with a modern server, mayi says so itself", async (t) => {
    const { host } = await rawRig(t, { ...setup, config: { eras: ["modern"] } });
    const id = host.start("tools/call", { name: "read", arguments: asks("modern", link()) });
    const dialog = await host.next("elicitation/create");
    host.send({ id: dialog.id, result: accept() });
    assert.equal((await host.next(COMPLETE)).params.elicitationId, dialog.params.elicitationId);
    assertRan((await host.response(id)).result);
  });

  test("with a legacy server, its word arrives under the id that the host saw", async (t) => {
    const { server, host } = await rawRig(t, { ...setup, config: { eras: ["legacy"] } });
    const script = emits([{ id: "e1", ...elicit(link(), "legacy") }], { hold: true });
    host.start("tools/call", { name: "read", arguments: script });
    const dialog = await host.next("elicitation/create");
    host.send({ id: dialog.id, result: accept() });
    await server.gets(({ id }) => id === "e1");
    await host.request("script/run", emits([{ method: COMPLETE, params: { elicitationId: "l-7" } }]));
    assert.equal((await host.next(COMPLETE)).params.elicitationId, dialog.params.elicitationId);
  });
});

test("url-mode: the inbox offers a retry while a modern server's outside step is unfinished", async (t) => {
  const { world, server, host } = await rig(t, { config: { eras: ["modern"] }, options });
  const result = host.call("read", { script: { ...asks("modern", link()).script, forever: true } });
  const retry = await followUp(world, await acceptInInbox(world, "Connect your calendar"));
  assert.equal(retry.kind, "link");
  const calls = server.calls().length;
  await approve(world, retry.id);
  await followUp(world, retry);
  assert.ok(server.calls().length > calls);
  await host.close();
  assertOutcome(await result, "unanswered");
});

test("url-mode: the inbox keeps the link at hand until a legacy server's call ends", async (t) => {
  const { world, server, host } = await rawRig(t, { config: { eras: ["legacy"] }, options });
  const script = emits([{ id: "e1", ...elicit(link(), "legacy") }], { hold: true });
  const id = host.start("tools/call", { name: "read", arguments: script });
  const waiting = await followUp(world, await acceptInInbox(world, "Connect your calendar"));
  assert.equal(waiting.kind, "link");
  await host.request("script/run", emits([{ id: server.all("tools/call")[0].id, result: { content: [] } }]));
  assertRan((await host.response(id)).result);
  await openQuestions(world, 0);
});

describe("error -32042", () => {
  const error = {
    code: -32042,
    message: "Link needed",
    data: { elicitations: [elicit(link(), "legacy").params] },
  };
  const config = { eras: ["legacy"] };
  const capabilities = { elicitation: BOTH_MODES };
  /** Fails the first call, and lets the second run. */
  const once = { script: { error, later: {} } };

  test("url-mode: passes whole to a legacy host that opens links", async (t) => {
    const { host } = await rawRig(t, { config, capabilities });
    assert.deepEqual((await host.call("read", once)).error, error);
  });

  test("url-mode: becomes input_required for a modern host, without elicitationId", async (t) => {
    const { server, host } = await rawRig(t, { era: "modern", config, capabilities, options });
    const { inputRequests, requestState } = (await host.call("read", once)).result;
    const [[key, { params }]] = Object.entries(inputRequests);
    assert.deepEqual([params.mode, params.url, params.elicitationId], ["url", LINK_URL, undefined]);
    assertRan((await host.call("read", once, { requestState, inputResponses: { [key]: accept() } })).result);
    assert.equal(server.calls().length, 2);
  });

  test("goes to the inbox under --via inbox", async (t) => {
    const { world, host } = await rig(t, {
      config,
      modes: BOTH_MODES,
      person: answers(DECLINE),
      options: [...options, "--via", "inbox"],
    });
    const result = host.call("read", once);
    await acceptInInbox(world, "Connect your calendar");
    assertRan(await result);
    assert.doesNotMatch(JSON.stringify(host.received), ANY_OF_THE_URL);
  });

  test("is not retried after a decline", async (t) => {
    const { server, host } = await rig(t, {
      era: "modern",
      config,
      options,
      modes: BOTH_MODES,
      person: answers(DECLINE),
    });
    assertOutcome(await host.call("read", once), "declined");
    assert.equal(server.calls().length, 1);
  });

  for (const era of ERAS) {
    test(`is retried when the server says that the step is complete: ${era} host`, async (t) => {
      const { world, server, host } = await rawRig(t, { era, config, capabilities: {}, options });
      const twice = { script: { error, later: { error, later: {} } } };
      const id = host.start("tools/call", { name: "read", arguments: twice });
      await followUp(world, await acceptInInbox(world, "Connect your calendar"));
      await host.request("script/run", emits([{ method: COMPLETE, params: { elicitationId: "l-7" } }]));
      assertRan((await host.response(id)).result);
      await openQuestions(world, 0);
      assert.equal(server.calls().length, 3);
      assert.doesNotMatch(host.lines.join(), ANY_OF_THE_URL);
      assert.deepEqual(host.all(COMPLETE), []);
    });
  }
});
