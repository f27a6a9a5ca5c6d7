// What a person sees and can do in the terminals of the real hosts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as cli from "../support/cli.js";
import { until } from "../support/wait.js";
import { ClaudeCode, Codex, pressSlowly } from "./support/agents.js";
import { inTurn } from "./support/model.js";
import { OPTIONS, writing } from "./support/scenes.js";

const SIZE = { columns: 80, rows: 24 };
const APPROVING_KEYS = new Map([
  [ClaudeCode, ["Right", "Down", "Space", "Down", "Enter"]],
  [Codex, ["Down", "Enter"]],
]);
const lines = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1}.`).join("\n");
/** The largest content that each host shows whole in a terminal of this size, and one that is just larger. */
const LIMITS = new Map([
  [ClaudeCode, ({ columns }) => [16, 15].map((less) => "w".repeat(columns - less))],
  [Codex, ({ rows }) => [14, 13].map((less) => lines(rows - less))],
]);

for (const Host of [ClaudeCode, Codex]) {
  describe(Host.title, () => {
    test("a yes in the inbox lets the agent go on while its dialog is up", async (t) => {
      const { world, agent, finished, assertWrittenOnce } = await writing(t, Host);
      const terminal = await agent.inTerminal(SIZE);
      await terminal.showsOnScreen(/run write_file\?\s+path: a\.txt\s+content: hello/);
      await cli.approve(world, (await cli.openQuestion(world)).id);
      await finished();
      // Codex takes a dialog down only when its turn ends.
      await until("the dialog to go", () => !terminal.screen().includes("decision"));
      assert.equal(agent.model.results.length, 1);
      assertWrittenOnce();
    });

    test("Enter pressed twice runs nothing, and a deliberate yes does", async (t) => {
      const plan = (call) => inTurn({ ...call, args: { path: "b.txt", content: "stray" } }, call);
      const { world, agent, finished, assertWrittenOnce } = await writing(t, Host, { plan });
      const terminal = await agent.inTerminal(SIZE);
      await terminal.showsOnScreen("content: stray");
      await pressSlowly(terminal, "Enter");
      terminal.press("Enter");
      await sleep(1_000);
      // Claude Code's dialog selects nothing, so it is still up.
      if (Host === ClaudeCode) await cli.decline(world, (await cli.openQuestion(world)).id);
      await terminal.showsOnScreen("content: hello");
      await pressSlowly(terminal, ...APPROVING_KEYS.get(Host));
      await finished();
      assert.match(agent.model.results[0], /declined/);
      assertWrittenOnce();
    });

    test("a call that it would cut gets no yes, and the screen says where it waits", async (t) => {
      const { world, agent, finished, assertWrittenOnce } = await writing(t, Host, { content: lines(30) });
      const terminal = await agent.inTerminal(SIZE);
      const { id } = await cli.openQuestion(world);
      await terminal.showsOnScreen(new RegExp(`[Tt]oo long to show here[^]*/q/${id}`));
      assert.doesNotMatch(terminal.screen(), /approve/);
      await cli.approve(world, id);
      await finished();
      assertWrittenOnce();
    });

    for (const size of [SIZE, { columns: 60, rows: 20 }]) {
      test(`at ${size.columns} by ${size.rows}, a yes is offered only beside the whole call`, async (t) => {
        const [largest, tooLarge] = LIMITS.get(Host)(size);
        const plan = (call) => inTurn(call, { ...call, args: { ...call.args, content: tooLarge } });
        const { agent } = await writing(t, Host, { content: largest, plan });
        const terminal = await agent.inTerminal(size);
        await terminal.showsOnScreen("decision");
        const shown = terminal.screen().replace(/[\s│]/g, "");
        assert.ok(shown.includes(`runwrite_file?path:a.txtcontent:${largest.replace(/\s/g, "")}`), shown);
        await pressSlowly(terminal, ...APPROVING_KEYS.get(Host));
        await terminal.showsOnScreen(/[Tt]oo long to show here/);
        assert.doesNotMatch(terminal.screen(), /approve/);
      });
    }

    test("an interrupt withdraws the question", async (t) => {
      const { world, server, agent } = await writing(t, Host, { content: lines(30) });
      const terminal = await agent.inTerminal(SIZE);
      await terminal.showsOnScreen(/[Tt]oo long to show here/);
      await until("the question to be withdrawn", async () => {
        await pressSlowly(terminal, "Escape");
        return (await cli.list(world)).length === 0;
      });
      assert.equal((await cli.audited(world, "unanswered")).detail, "withdrawn");
      assert.deepEqual(server.calls(), []);
    });
  });
}

test("Codex starts a confirmation on its refusal", async (t) => {
  const confirm = { server: "mayi", tool: "elicit_confirm", args: { message: "Drop the table?" } };
  const { agent, finished } = await writing(t, Codex, { plan: () => inTurn(confirm) });
  agent.addOwnTools("mayi", OPTIONS);
  const terminal = await agent.inTerminal(SIZE);
  await terminal.showsOnScreen("Drop the table?");
  await pressSlowly(terminal, "Enter");
  await finished();
  assert.match(agent.model.results[0], /confirmed\W+false/);
});
