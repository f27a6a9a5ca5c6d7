// What holds on each real host after a plain `mayi install`.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "../support/cli.js";
import { hookProcess, SHELL_RULES } from "../support/hooks.js";
import { until } from "../support/wait.js";
import { ClaudeCode, Codex, GeminiCli, pressSlowly } from "./support/agents.js";
import { hooked } from "./support/hooked.js";

const READ = { server: "files", tool: "list_directory", args: { path: "." } };
/** What each host shows for a wrapped write, and the keys that then say yes. */
const ONE_PROMPT = new Map([
  [ClaudeCode, { shows: /mayi asks about this call.*Do you want to proceed/s, yes: ["Enter"] }],
  [Codex, { shows: /run write_file\?/, yes: ["Down", "Enter"] }],
]);

for (const Host of [ClaudeCode, Codex]) {
  describe(`${Host.title}, in a terminal`, () => {
    test("a read brings no prompt, and one decision here or in the inbox runs a write", async (t) => {
      const calls = ({ call }) => [READ, call, { ...call, args: { path: "b.txt", content: "second" } }];
      const { world, server, agent, finished, trail } = await hooked(t, Host, { calls });
      const terminal = await agent.inTerminal();
      await terminal.showsOnScreen(ONE_PROMPT.get(Host).shows);
      assert.deepEqual([server.calls().length, (await cli.openQuestion(world)).tool], [1, "write_file"]);
      await pressSlowly(terminal, ...ONE_PROMPT.get(Host).yes);

      await terminal.showsOnScreen("second");
      await cli.approve(world, (await cli.listed(world, "b.txt")).id);
      await finished();
      assert.deepEqual(
        [server.read("a.txt"), server.read("b.txt"), server.calls().length],
        ["hello", "second", 3],
      );
      const once = (channel) => ["asked", `approved/${channel}`, "forwarded"];
      assert.deepEqual(await trail(6), [...once("host"), ...once("script")]);
    });

    test("an interrupt takes the card of a shell command away", async (t) => {
      const config = SHELL_RULES.replace('action = "ask"', 'action = "ask"\nvia = "inbox"');
      const { world, agent, exists, trail } = await hooked(t, Host, {
        calls: () => [Host.shell("touch ask")],
        config,
      });
      const terminal = await agent.inTerminal();
      await cli.openQuestion(world);
      await terminal.showsOnScreen("waits for you in its inbox");
      await pressSlowly(terminal, "Escape");
      assert.deepEqual([await trail(2), exists("ask")], [["asked", "unanswered"], false]);
    });
  });
}

for (const Host of [ClaudeCode, Codex, GeminiCli]) {
  describe(`${Host.title}, headless, in its most permissive mode`, () => {
    test("its shell meets the rules, and a hook that is killed runs nothing", async (t) => {
      const calls = ({ call }) => [
        ...["deny", "other", "ask", "ask"].map((name) => Host.shell(`touch ${name}`)),
        call,
      ];
      const scene = await hooked(t, Host, { calls, config: SHELL_RULES });
      const { world, agent, exists } = scene;
      agent.allowEverything();
      agent.headless();

      const first = await cli.openQuestion(world);
      assert.deepEqual([first.server, exists("deny"), exists("other")], ["@host", false, true]);
      assert.match(agent.model.results[0], /a rule denies the tool/);
      process.kill(await hookProcess(world), "SIGKILL");
      const second = await until("the repeated call", async () => {
        const open = await cli.list(world);
        return agent.model.results.length === 3 && open.find(({ id }) => id !== first.id);
      });
      assert.equal(exists("ask"), false);
      await cli.approve(world, second.id);

      const write = await cli.listed(world, "a.txt");
      assert.equal(exists("ask"), true);
      await cli.approve(world, write.id);
      await scene.finished();
      scene.assertWrittenOnce();
    });
  });
}

test("Codex does not ask again about a command that was approved or is allowed", async (t) => {
  const escalated = (name) => {
    const { tool, args } = Codex.shell(`touch ${name}`);
    return { tool, args: { ...args, sandbox_permissions: "require_escalated", justification: "To try it" } };
  };
  const calls = () => ["allow", "ask", "other"].map(escalated);
  const { world, agent, exists } = await hooked(t, Codex, { calls, config: SHELL_RULES });
  const terminal = await agent.inTerminal();
  await cli.approve(world, (await cli.openQuestion(world)).id);
  // With no rule, its own prompt is all there is.
  await terminal.showsOnScreen(/Would you like to run.*touch other/s);
  assert.deepEqual(
    [...["allow", "ask", "other"].map(exists), await cli.list(world)],
    [true, true, false, []],
  );
});
