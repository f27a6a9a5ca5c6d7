// Questions that cannot be asked, and servers that never stop asking.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { list } from "./support/cli.js";
import { HUMAN } from "./support/options.js";
import { answers } from "./support/person.js";
import { assertRan, ERAS, textOf } from "./support/protocol.js";
import { accept, answersIn, asks, BOTH_MODES, form, link, PAIRS } from "./support/questions.js";
import { rawRig, rig } from "./support/rig.js";
import { until } from "./support/wait.js";

const OSLO = accept({ city: "Oslo" });
const TEXT = { type: "string" };

function withDefs($defs) {
  const question = form("Which size?", { size: { $ref: "#/$defs/A" } });
  return { ...question, requestedSchema: { ...question.requestedSchema, $defs } };
}

function unusable(remote) {
  const many = Object.fromEntries(Array.from({ length: 201 }, (_, index) => [`f${index}`, TEXT]));
  return [
    [
      "schema-refused: a cyclic $ref",
      withDefs({ A: { $ref: "#/$defs/B" }, B: { $ref: "#/$defs/A" } }),
      /size.*(cycl|itself)/,
    ],
    [
      "schema-refused: a remote $ref",
      form("Which size?", { size: { $ref: remote } }),
      /size.*(remote|outside|local)/,
    ],
    ["a $ref to nothing", withDefs({}), /size.*\$defs\/A/],
    [
      "a nested object",
      form("Where?", { address: { type: "object", properties: { city: TEXT } } }),
      /address.*object/,
    ],
    ["an unknown mode", { mode: "voice", message: "Say it" }, /mode.*voice|voice.*mode/],
    ["no schema", { message: "Where?" }, /requestedSchema/],
    ["no message", { ...form(), message: undefined }, /message/],
    ["too many fields", form("All?", many), /fields/],
    ["a javascript: link", link("Open", "javascript:alert(1)"), /http/],
    ["a file: link", link("Open", "file:///notes.txt"), /http/],
  ];
}

/** What the host is told of a call that failed, be it an error or a result. */
async function failure(call) {
  const outcome = await call.catch((error) => error);
  if (outcome instanceof Error) return outcome.message;
  assert.ok(outcome.isError, JSON.stringify(outcome));
  return textOf(outcome);
}

for (const { era, serverEra, config, pair } of PAIRS) {
  test(`an unusable question gets an error that names the cause: ${pair}`, async (t) => {
    let fetches = 0;
    const bait = createServer((_, response) => response.end(`${++fetches}`));
    await new Promise((resolve) => bait.listen(0, "127.0.0.1", resolve));
    t.after(() => bait.close());
    const { world, host } = await rig(t, { era, config, modes: BOTH_MODES, person: answers(OSLO) });
    for (const [name, question, cause] of unusable(`http://127.0.0.1:${bait.address().port}/size.json`)) {
      await t.test(name, async () => {
        const call = host.call("read", asks(serverEra, question));
        if (serverEra === "modern") return assert.match(await failure(call), cause);
        const [{ error }] = answersIn(await call);
        assert.equal(error.code, -32602);
        assert.match(error.message, cause);
      });
    }
    assert.deepEqual([host.questions, await list(world), fetches], [[], [], 0]);
    assertRan(await host.call("read"));
  });

  test(`a server that asks for ever is stopped at the limit: ${pair}`, async (t) => {
    const options = [...HUMAN, "--limit", "rounds=4"];
    const { server, host } = await rig(t, { era, config, options, person: answers(OSLO) });
    const call = host.call("read", { script: { ...asks(serverEra, form()).script, forever: true } });
    assert.match(await failure(call), /rounds/);
    if (serverEra === "legacy") {
      const { error } = await until("the refusal", () => server.answers().find((answer) => answer.error));
      assert.match(error.message, /rounds/);
    }
    assert.equal(host.questions.length, 4);
    assertRan(await host.call("read"));
  });
}

for (const era of ERAS) {
  const config = { eras: ["modern"] };

  test(`a server that returns only state for ever is stopped at the limit: ${era} host`, async (t) => {
    const { server, host } = await rig(t, { era, config, options: ["--limit", "rounds=3"] });
    const result = { resultType: "input_required", requestState: "busy" };
    assert.match(await failure(host.call("read", { script: { result, retry: { result } } })), /rounds/);
    assert.ok(server.calls().length <= 4, `${server.calls().length} calls`);
  });

  test(`a malformed input_required gets an error that names the cause: ${era} host`, async (t) => {
    const { host } = await rawRig(t, { era, config });
    for (const [fields, cause] of [
      [{}, /inputRequests|requestState/],
      [{ inputRequests: [1] }, /inputRequests/],
      [{ inputRequests: { q: {} } }, /method/],
    ]) {
      const script = { result: { resultType: "input_required", ...fields } };
      const { error } = await host.call("read", { script });
      assert.match(error?.message ?? "no error", cause, JSON.stringify(fields));
    }
    await host.sync();
  });

  test(`a server that dies while its question is open ends the call: ${era} host`, async (t) => {
    const { world, host } = await rawRig(t, { era, config: { eras: ["legacy"] }, capabilities: {} });
    const id = host.start("tools/call", { name: "read", arguments: asks("legacy", form()) });
    await until("the question", async () => (await list(world)).length);
    host.start("script/run", { script: { exit: 7 } });
    assert.match((await host.response(id)).error.message, /7/);
    await until("its withdrawal", async () => (await list(world)).length === 0);
  });
}

test("an input request of an unknown method is refused for a legacy host, and left to a modern one", async (t) => {
  const inputRequests = { q: { method: "coffee/brew" } };
  const args = { script: { result: { resultType: "input_required", inputRequests } } };
  const { host, again } = await rawRig(t, { config: { eras: ["modern"] } });
  assert.match((await host.call("read", args)).error.message, /coffee\/brew/);
  assert.deepEqual(
    (await (await again({ era: "modern" })).call("read", args)).result.inputRequests,
    inputRequests,
  );
});
