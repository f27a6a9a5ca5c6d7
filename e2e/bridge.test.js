// How a call and its questions cross from one era to the other.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { events, openQuestions } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { APPROVE, answers, away, CANCEL, DECLINE } from "./support/person.js";
import { assertRan, ERAS, LEGACY, MODERN } from "./support/protocol.js";
import {
  accept,
  acceptInInbox,
  answersIn,
  ask,
  asks,
  BOTH_MODES,
  elicit,
  emits,
  form,
  listed,
  PAIRS,
} from "./support/questions.js";
import { RawHost } from "./support/raw-host.js";
import { rawRig, rig } from "./support/rig.js";
import { asking, scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const ROME = accept({ city: "Rome" });
const META = "io.modelcontextprotocol/";
const options = [...HUMAN, ...SCRIPTS];

/** What a modern host adds to a call to give `answer` to the one question of `result`. */
function retry({ inputRequests, requestState }, answer) {
  return { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: answer } };
}

describe("a legacy host and a modern server", () => {
  const config = { eras: ["modern"] };

  test("mayi answers initialize, and adds the metadata to each request", async (t) => {
    const { server, host } = await rawRig(t, { config, capabilities: { sampling: {} } });
    const { result } = host.received[0];
    assert.deepEqual([result.protocolVersion, result.serverInfo.name], [LEGACY, "scripted"]);
    assert.ok(result.capabilities.tools);
    assertRan((await host.call("read", {}, { _meta: { traceparent: "00-1-2-01" } })).result);
    const { _meta } = server.calls()[0];
    assert.equal(_meta[`${META}protocolVersion`], MODERN);
    assert.deepEqual(_meta[`${META}clientInfo`], host.info);
    assert.deepEqual(_meta[`${META}clientCapabilities`], { sampling: {}, elicitation: BOTH_MODES });
    assert.equal(_meta.traceparent, "00-1-2-01");
    assert.deepEqual(server.all("notifications/initialized"), []);
  });

  test("mrtr: the retry has a new id, the answer under its key and the state unchanged", async (t) => {
    const setup = { config, options, version: "2025-06-18", capabilities: { elicitation: {} } };
    const { server, host } = await rawRig(t, setup);
    const id = host.start("tools/call", { name: "read", arguments: asks("modern", form()) });
    host.send({ id: (await host.next("elicitation/create")).id, result: OSLO });
    assert.deepEqual(answersIn((await host.response(id)).result), [OSLO]);
    const [first, second] = server.all("tools/call");
    assert.notEqual(second.id, first.id);
    assert.deepEqual(second.params.arguments, first.params.arguments);
    assert.deepEqual([second.params.inputResponses, second.params.requestState], [{ q0: OSLO }, "opaque/+="]);
    assert.doesNotMatch(host.lines.join("\n"), /input_required|opaque/);
  });

  test("a round with state alone is retried without a question", async (t) => {
    const { server, host } = await rig(t, { config, person: away });
    const script = { result: { resultType: "input_required", requestState: "busy" } };
    assertRan(await host.call("read", { script }));
    assert.deepEqual(
      server.calls().map((call) => call.requestState),
      [undefined, "busy"],
    );
    assert.deepEqual(host.questions, []);
  });

  test("a round without state is retried without state", async (t) => {
    const { server, host } = await rig(t, { config, options, person: answers(OSLO) });
    const script = { result: { resultType: "input_required", inputRequests: { where: elicit(form()) } } };
    assertRan(await host.call("read", { script }));
    assert.deepEqual(server.calls()[1].inputResponses, { where: OSLO });
    assert.ok(!("requestState" in server.calls()[1]));
  });
});

describe("a modern host and a legacy server", () => {
  const setup = { era: "modern", config: { eras: ["legacy"] }, options };

  test("mayi answers server/discover, and makes the handshake", async (t) => {
    const { server, host } = await rawRig(t, setup);
    const { result } = host.received[0];
    assert.ok(result.supportedVersions.includes(MODERN) && result.capabilities.tools);
    assert.equal(result._meta[`${META}serverInfo`].name, "scripted");
    assertRan((await host.call("read")).result);
    const [{ params }, ...others] = server.all("initialize");
    assert.deepEqual(
      [params.clientInfo, params.capabilities.elicitation, others],
      [host.info, BOTH_MODES, []],
    );
    assert.equal(server.all("notifications/initialized").length, 1);
    assert.doesNotMatch(JSON.stringify(server.calls()), /io\.modelcontextprotocol/);
  });

  test("a host may call without server/discover", async (t) => {
    const world = new World(t);
    const host = new RawHost(world.wrap({ server: scripted(world, setup.config) }), setup);
    assertRan((await host.call("read")).result);
  });

  test("a server that ignores server/discover is initialised all the same", async (t) => {
    const config = { ...setup.config, scripts: { "server/discover": { hold: true } } };
    const { host } = await rawRig(t, { ...setup, config });
    assertRan((await host.call("read")).result);
  });

  test("the call is held while the host asks, and resumed by the retry", async (t) => {
    const { server, host } = await rawRig(t, setup);
    const args = asks("legacy", form("From where?"), form("Where to?"));
    const first = (await host.call("read", args)).result;
    assert.equal(first.resultType, "input_required");
    const second = (await host.call("read", args, retry(first, OSLO))).result;
    assert.match(Object.values(second.inputRequests)[0].params.message, /Where to\?/);
    assert.deepEqual(answersIn((await host.call("read", args, retry(second, ROME))).result), [OSLO, ROME]);
    assert.equal(server.calls().length, 1);
    assert.deepEqual(host.all("elicitation/create"), []);
  });

  test("no-human: a call whose host never retries is cancelled upstream, and a late retry runs nothing", async (t) => {
    const { world, server, host } = await rawRig(t, { ...setup, options: [...options, "--timeout", "0.3"] });
    const args = emits([{ id: "ask-0", ...elicit(form()) }], { hold: true });
    const { result } = await host.call("read", args);
    const cancelled = await server.gets(({ method }) => method === "notifications/cancelled");
    assert.equal(cancelled.params.requestId, server.all("tools/call")[0].id);
    await openQuestions(world, 0);
    const late = await host.call("read", args, retry(result, OSLO));
    assert.ok(late.error || late.result.isError, JSON.stringify(late));
    assert.equal(server.calls().length, 1);
    assert.deepEqual(
      server.answers().filter((answer) => !answer.error),
      [],
    );
  });

  test("a host that declares roots fails the probe, and falls back to initialize", async (t) => {
    const world = new World(t);
    const capabilities = { roots: {}, elicitation: BOTH_MODES };
    const host = new RawHost(world.wrap({ server: scripted(world, setup.config) }), {
      era: "modern",
      capabilities,
    });
    const { error } = await host.open();
    assert.ok(
      error && ![-32020, -32021, -32022].includes(error.code),
      "a modern error would stop the fallback",
    );
    host.era = "legacy";
    assert.equal((await host.open()).result.protocolVersion, LEGACY);
    await host.request("script/run", emits([{ id: "roots", method: "roots/list" }]));
    await host.next("roots/list");
  });
});

for (const { era, serverEra, config, pair } of PAIRS) {
  describe(pair, () => {
    test("a gated call is approved once and runs once, however many questions it asks", async (t) => {
      const world = new World(t);
      const server = await asking(world, serverEra);
      const person = answers(APPROVE, OSLO, DECLINE, CANCEL, ROME);
      const host = await connect(world, { era, server, options, person });
      const result = await ask(
        host,
        ["1", "2", "3", "4"].map((n) => form(`City ${n}?`)),
        { name: "change" },
      );
      assert.deepEqual(answersIn(result), [OSLO, DECLINE, CANCEL, ROME]);
      assert.equal(host.questions.length, 5);
      assert.deepEqual([server.recorded("start").length, server.recorded("finish").length], [1, 1]);
      assert.equal((await events(world)).filter((event) => event === "forwarded").length, 1);
    });

    test("each question of one script gets its own answer", async (t) => {
      const person = ({ message }) => (message.includes("From") ? OSLO : ROME);
      const { host } = await rig(t, { era, config, options, person });
      const result = await host.call("read", asks(serverEra, form("From where?"), form("Where to?")));
      assert.deepEqual(answersIn(result), [OSLO, ROME]);
    });

    test("timeout: other requests pass while a question is open", async (t) => {
      const { host } = await rig(t, { era, config, options, person: away });
      const result = host.call("read", asks(serverEra, form()));
      const dialog = await host.question();
      assertRan(await host.call("read"));
      dialog.answer(OSLO);
      assert.deepEqual(answersIn(await result), [OSLO]);
    });

    test("a cancelled call's question is withdrawn", async (t) => {
      const { world, server, host } = await rig(t, { era, config, options });
      const stop = new AbortController();
      const args =
        serverEra === "legacy"
          ? emits([{ id: "ask-0", ...elicit(form()) }], { hold: true })
          : asks(serverEra, form());
      host.call("read", args, { signal: stop.signal });
      await listed(world, "Which city?");
      stop.abort();
      await openQuestions(world, 0);
      if (serverEra === "legacy") await server.gets(({ method }) => method === "notifications/cancelled");
      assert.deepEqual(
        server.answers().filter((answer) => !answer.error),
        [],
      );
    });

    test("a question is withdrawn when its host leaves", async (t) => {
      const { world, host } = await rig(t, { era, config, options });
      host.call("read", asks(serverEra, form()));
      await listed(world, "Which city?");
      await host.close();
      await openQuestions(world, 0);
    });
  });
}

for (const serverEra of ERAS) {
  const setup = { era: "modern", config: { eras: [serverEra] }, options };

  test(`mrtr: a gated call's later round cannot be replayed to a ${serverEra} server`, async (t) => {
    const { server, host } = await rawRig(t, setup);
    const args = asks(serverEra, form());
    const approval = (await host.call("write", args)).result;
    const question = (await host.call("write", args, retry(approval, APPROVE))).result;
    assert.notEqual(question.requestState, "opaque/+=");
    assert.deepEqual(answersIn((await host.call("write", args, retry(question, OSLO))).result), [OSLO]);
    const calls = server.calls().length;
    await host.call("write", args, retry(question, ROME));
    await host.call("write", args, retry(approval, APPROVE));
    await host.call("write", args, { requestState: "opaque/+=", inputResponses: { q0: ROME } });
    await host.sync();
    assert.deepEqual([server.calls().length, server.answers()], [calls, [OSLO]]);
  });

  test(`mrtr: state does not answer another call to a ${serverEra} server`, async (t) => {
    const { server, host } = await rawRig(t, setup);
    const args = asks(serverEra, form());
    const question = (await host.call("read", args)).result;
    const other = await host.call("read", { ...args, order: "B2" }, retry(question, ROME));
    assert.ok(other.error, JSON.stringify(other));
    assert.deepEqual(answersIn((await host.call("read", args, retry(question, OSLO))).result), [OSLO]);
    assert.deepEqual(server.answers(), [OSLO]);
  });
}

describe("a legacy server's question that has no call of its own", () => {
  const config = { eras: ["legacy"] };
  const question = { id: "ask-0", ...elicit(form()) };
  const outside = { ...config, scripts: { "notifications/initialized": emits([question]).script } };
  const answered = (server) => until("the answer", () => server.answers()[0]);

  test("goes to a legacy host's dialog", async (t) => {
    const { server } = await rig(t, { config: outside, options, person: answers(OSLO) });
    assert.deepEqual(await answered(server), OSLO);
  });

  for (const [label, setup] of [
    ["a legacy host without elicitation", {}],
    ["a modern host", { era: "modern", person: away }],
  ]) {
    test(`goes to the inbox with ${label}`, async (t) => {
      const { world, server, host } = await rig(t, { config: outside, options, ...setup });
      await acceptInInbox(world, "Which city?", OSLO.content);
      assert.deepEqual([await answered(server), host.questions], [OSLO, []]);
    });
  }

  test("routing: is not pinned on one of two calls", async (t) => {
    const { world, server, host } = await rawRig(t, { era: "modern", config, options });
    const held = host.start("tools/call", { name: "read", arguments: { script: { hold: true } } });
    await server.gets(({ method }) => method === "tools/call");
    const second = host.start("tools/call", { name: "read", arguments: emits([question], { hold: true }) });
    await acceptInInbox(world, "Which city?", OSLO.content);
    assert.deepEqual(await answered(server), OSLO);
    assert.deepEqual([...host.responses(held), ...host.responses(second)], []);
  });
});

test("id-and-cancel: a question that the server takes back is closed, and a late answer is dropped", async (t) => {
  const { world, server, host } = await rawRig(t, { config: { eras: ["legacy"] }, options });
  const id = host.start("tools/call", {
    name: "read",
    arguments: emits([{ id: "ask-4", ...elicit(form()) }], { hold: true }),
  });
  const dialog = await host.next("elicitation/create");
  const done = { id: server.all("tools/call")[0].id, result: { content: [{ type: "text", text: "done" }] } };
  await host.request(
    "script/run",
    emits([{ method: "notifications/cancelled", params: { requestId: "ask-4" } }, done]),
  );
  assert.equal((await host.next("notifications/cancelled")).params.requestId, dialog.id);
  assertRan((await host.response(id)).result);
  await openQuestions(world, 0);
  host.send({ id: dialog.id, result: OSLO });
  await host.sync();
  assert.deepEqual(server.answers(), []);
});

test("id-and-cancel: two calls with one id do not get each other's answers", async (t) => {
  const { server, host } = await rawRig(t, { config: { eras: ["modern"] }, options });
  host.start("tools/call", { name: "read", arguments: asks("modern", form()) }, 1);
  const dialog = await host.next("elicitation/create");
  await host.request("tools/call", { name: "read", arguments: { n: 9 } }, 1);
  host.send({ id: dialog.id, result: OSLO });
  const retried = await server.gets(({ params }) => params?.inputResponses);
  assert.deepEqual(retried.params.arguments, asks("modern", form()));
});

for (const id of [11, "e3", 0]) {
  test(`proxy-and-capability: the answer goes back under the server's id ${JSON.stringify(id)}`, async (t) => {
    const { server, host } = await rig(t, { config: { eras: ["legacy"] }, options, person: answers(OSLO) });
    host.call("read", emits([{ id, ...elicit(form()) }], { hold: true }));
    assert.deepEqual(await server.gets(({ result }) => result), { jsonrpc: "2.0", id, result: OSLO });
  });
}

for (const era of ERAS) {
  test(`proxy-and-capability: a server that refuses the modes gets a bare capability: ${era} host`, async (t) => {
    const initialize = { error: { code: -32602, message: 'Unrecognized field "form"' }, later: {} };
    const config = { eras: ["legacy"], scripts: { initialize } };
    const { server, host } = await rig(t, { era, config, options, person: answers(OSLO) });
    assert.deepEqual(answersIn(await host.call("read", asks("legacy", form()))), [OSLO]);
    assert.deepEqual(
      server.all("initialize").map(({ params }) => params.capabilities.elicitation),
      [BOTH_MODES, {}],
    );
  });
}
