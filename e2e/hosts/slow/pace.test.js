// A person's real pace, under each host's real limit. The tests mostly wait, so they run side by side.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as cli from "../../support/cli.js";
import { connect } from "../../support/hosts.js";
import { APPROVE, away } from "../../support/person.js";
import { assertRan, textOf } from "../../support/protocol.js";
import { everything, tapped } from "../../support/servers.js";
import { until } from "../../support/wait.js";
import { ROOT, World } from "../../support/world.js";
import { ClaudeCode, Codex, GeminiCli } from "../support/agents.js";
import { files, framework, OPTIONS, writing } from "../support/scenes.js";

const TWO_MINUTES = 120_000;
const A_CARD = 15_000;
/** The official client's own default, and no progress token. */
const DEFAULTS = { timeout: undefined, onprogress: undefined };
const SWAP = join(ROOT, "examples/swap");
const SWAP_ANSWERS = { slippage: "0.5%", address: `0x${"2".repeat(40)}`, agree: true, confirm: true };

/** Calls as a model would: again after *pending*, and again after a timeout. Returns each attempt's end. */
async function persist(host, tool, args) {
  const attempts = [];
  for (;;) {
    const result = await host.call(tool, args, DEFAULTS).catch((error) => ({ error }));
    if (!result.error && !result._meta?.["mayi/outcome"]) return { result, attempts };
    attempts.push(result.error?.code ?? result._meta["mayi/outcome"].status);
    assert.ok(attempts.length < 4, `the call never ran: ${attempts}`);
  }
}

function fill(schema, values) {
  return Object.fromEntries(schema.required.map((name) => [name, values[name]]));
}

/** Answers `count` cards in the inbox, each after `pause`. */
async function answerCards(world, count, values, pause = () => A_CARD) {
  for (let n = 0; n < count; n++) {
    const { id, kind, schema } = await cli.openQuestion(world);
    await sleep(pause(n));
    if (kind === "approval") await cli.approve(world, id);
    else await cli.output(world, ["inbox", "answer", id, JSON.stringify(fill(schema, values))]);
  }
}

async function assertAsked(world, times) {
  assert.equal((await cli.events(world)).filter((event) => event === "asked").length, times);
}

describe("at a person's pace", { concurrency: true }, () => {
  for (const [Host, start] of [
    [ClaudeCode, "inTerminal"],
    [ClaudeCode, "headless"],
    [Codex, "inTerminal"],
    [Codex, "headless"],
    [GeminiCli, "headless"],
  ]) {
    test(`${Host.title}, ${start}: a yes that is two minutes late writes once, on one call`, async (t) => {
      const { world, server, agent, finished, assertWrittenOnce } = await writing(t, Host);
      await agent[start]();
      const { id } = await cli.openQuestion(world);
      await sleep(TWO_MINUTES);
      await cli.approve(world, id);
      await finished();
      await until("the write", () => server.read("a.txt"));
      assertWrittenOnce();
      assert.equal(agent.model.results.length, 1);
    });
  }

  test("pydantic-ai: a yes that is two minutes late uses up no retry", async (t) => {
    const scene = files(t);
    const agent = framework(scene, "pydantic_ai");
    await answerCards(scene.world, 1, {}, () => TWO_MINUTES);
    const { code, stdout, stderr } = await agent.finished();
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^.*Successfully wrote.*\n$/);
    scene.assertWrittenOnce();
  });

  test("the TypeScript client: a dialog that is left for over 60 s can still be answered", async (t) => {
    const { world, server, call, assertWrittenOnce } = files(t);
    const host = await connect(world, { server, person: away, options: OPTIONS, cwd: server.dir });
    await assert.rejects(host.call(call.tool, call.args, DEFAULTS), /timed out/);
    await sleep(2_000);
    assert.equal(host.questions[0].withdrawn, false);
    host.questions[0].answer(APPROVE);
    await cli.audited(world, "approved");
    assert.deepEqual(server.calls(), [], "a late yes runs nothing by itself");
    assertRan(await host.call(call.tool, call.args, DEFAULTS));
    assertWrittenOnce();
    assert.equal(host.questions.length, 1);
  });

  for (const [pace, pause, ends] of [
    ["15 s a card", () => A_CARD, []],
    ["11 s for the approval and 45 s for the form", (n) => [11_000, 45_000][n], ["pending"]],
  ]) {
    test(`the 13-field form of server-everything finishes at ${pace}`, async (t) => {
      const world = new World(t);
      const server = tapped(world, everything());
      const host = await connect(world, { server, options: OPTIONS });
      const [{ result, attempts }] = await Promise.all([
        persist(host, "trigger-elicitation-request"),
        answerCards(world, 2, { name: "A. Tester" }, pause),
      ]);
      assert.match(textOf(result), /A\. Tester/);
      assert.deepEqual([attempts, server.calls().length], [ends, 1]);
      await assertAsked(world, 2);
    });
  }

  for (const [place, ends] of [
    ["the inbox", ["pending"]],
    ["dialogs", [-32001]],
  ]) {
    test(`the swap flow finishes at 15 s a card in ${place}, with nothing typed twice`, async (t) => {
      const world = new World(t);
      const exchange = world.spawn([process.execPath, join(SWAP, "mock.js"), "0"]);
      const env = { EXCHANGE_URL: await until("the exchange", () => exchange.stdout.match(/^(.+)\n/)?.[1]) };
      const slowly = async ({ requestedSchema }) => {
        await sleep(A_CARD + 200);
        return { action: "accept", content: fill(requestedSchema, { ...SWAP_ANSWERS, decision: "approve" }) };
      };
      const person = place === "dialogs" ? slowly : undefined;
      const options = [...OPTIONS, "--config", join(SWAP, "mayi.toml"), "--flows", join(SWAP, "flows")];
      const host = await connect(world, { person, options, env });
      const [{ result, attempts }] = await Promise.all([
        persist(host, "swap", { amount: 5_000 }),
        answerCards(world, person ? 0 : 5, SWAP_ANSWERS),
      ]);
      assert.equal(result.structuredContent.transaction, "tx-q1");
      assert.deepEqual([attempts, host.questions.length], [ends, person ? 5 : 0]);
      assert.equal(exchange.stdout.match(/POST \/swap/g).length, 1);
      await assertAsked(world, 5);
    });
  }
});
