// Claude Code's own prompts and questions, answered in its terminal and in the inbox.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as browser from "../support/browser.js";
import * as cli from "../support/cli.js";
import { SHELL_RULES } from "../support/hooks.js";
import { everything } from "../support/servers.js";
import { until } from "../support/wait.js";
import { ClaudeCode, pressSlowly } from "./support/agents.js";
import { hooked } from "./support/hooked.js";

const PROMPT = "Do you want to proceed";
const { shell } = ClaudeCode;
const QUESTION = {
  tool: "AskUserQuestion",
  args: {
    questions: [
      {
        question: "Which database should the tests use?",
        header: "Database",
        multiSelect: false,
        options: [
          { label: "SQLite", description: "No setup" },
          { label: "PostgreSQL", description: "As in production" },
        ],
      },
    ],
  },
};

test("its prompts for its own tools are in the inbox too, and the first answer counts", async (t) => {
  const calls = () => ["allow", "ask", "first", "second", "third"].map((name) => shell(`touch ${name}`));
  const { world, agent, exists, trail } = await hooked(t, ClaudeCode, { calls, config: SHELL_RULES });
  const terminal = await agent.inTerminal();
  await cli.listed(world, "touch ask");
  await terminal.showsOnScreen(/mayi asks about this call.*proceed/s);
  await pressSlowly(terminal, "Enter");
  await cli.approve(world, (await cli.listed(world, "touch first")).id);
  await cli.decline(world, (await cli.listed(world, "touch second")).id, "Not that one");
  await cli.listed(world, "touch third");
  await terminal.showsOnScreen(/touch third.*proceed/s);
  await pressSlowly(terminal, "Escape");

  const events = (await trail(10)).filter((event) => event !== "asked");
  const expected = [
    "approved/host",
    "forwarded",
    "approved/script",
    "forwarded",
    "declined/script",
    "declined/host",
  ];
  assert.deepEqual(events, expected);
  assert.deepEqual(["allow", "ask", "first", "second", "third"].map(exists), [
    true,
    true,
    true,
    false,
    false,
  ]);
  assert.match(agent.model.results[3], /Not that one/);
  assert.deepEqual(world.opened(), [], "a person at the terminal is not sent to a browser");
});

test("a no to a wrapped write counts once, in either place", async (t) => {
  const { world, server, agent, trail } = await hooked(t, ClaudeCode, { calls: ({ call }) => [call, call] });
  const terminal = await agent.inTerminal();
  await cli.decline(world, (await cli.openQuestion(world)).id, "Use another name");
  await trail(3);
  await terminal.showsOnScreen(PROMPT);
  await pressSlowly(terminal, "Down", "Down", "Enter");
  assert.deepEqual(await trail(4), ["asked", "declined/script", "asked", "declined/host"]);
  assert.match(agent.model.results[0], /Use another name/);
  assert.deepEqual(server.calls(), []);
});

for (const [fate, keys] of [
  ["runs on", []],
  ["is interrupted", ["Escape"]],
]) {
  test(`a yes in the prompt is recorded, and its card goes, when the command ${fate}`, async (t) => {
    const calls = () => [shell("touch started && sleep 100")];
    const { world, agent, exists, trail } = await hooked(t, ClaudeCode, { calls });
    const terminal = await agent.inTerminal();
    await cli.openQuestion(world);
    await terminal.showsOnScreen(PROMPT);
    await pressSlowly(terminal, "Enter");
    await until("the command to start", () => exists("started"));
    await pressSlowly(terminal, ...keys);
    assert.deepEqual(await trail(3), ["asked", "approved/host", "forwarded"]);
  });
}

test("the user's own deny rules beat mayi's allow", async (t) => {
  const calls = () => [
    shell("touch allow"),
    { server: "files", tool: "list_directory", args: { path: "." } },
  ];
  const { server, agent, exists, finished } = await hooked(t, ClaudeCode, { calls, config: SHELL_RULES });
  const file = join(agent.home, ".claude/settings.json");
  const permissions = { deny: ["Bash(touch:*)", "mcp__files__list_directory"] };
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), permissions }));
  agent.headless();
  await finished();
  assert.deepEqual([exists("allow"), server.calls()], [false, []]);
});

test("headless, AskUserQuestion is answered from the page", async (t) => {
  const { world, agent, finished } = await hooked(t, ClaudeCode, { calls: () => [QUESTION] });
  // Without a terminal it offers the tool only if something is said to take its prompts.
  agent.flags.push("--permission-prompt-tool", "stdio");
  agent.headless();
  await cli.openQuestion(world);
  const card = browser.card(await browser.open(world), "Which database should the tests use?");
  await card.getByLabel("PostgreSQL: As in production").check();
  await card.getByLabel("In your own words").fill("version 17");
  await browser.press(card, "Send");
  await finished();
  assert.match(agent.model.results[0], /tests use\?\W+PostgreSQL, version 17/);
});

test("in a terminal, a question and a plan can be answered in either place", async (t) => {
  let model;
  const planFile = () => JSON.stringify(model.requests).match(/[\w/.-]*\.claude\/plans\/[\w-]+\.md/)[0];
  const plan = (results) =>
    [
      QUESTION,
      QUESTION,
      { tool: "Write", args: { file_path: planFile(), content: "Rename the table." } },
      { tool: "ExitPlanMode", args: {} },
    ][results.length];
  const { world, agent, finished, trail } = await hooked(t, ClaudeCode, { calls: () => plan });
  model = agent.model;
  agent.flags.push("--permission-mode", "plan");
  const terminal = await agent.inTerminal();
  const first = await cli.openQuestion(world);
  await terminal.showsOnScreen("As in production");
  await pressSlowly(terminal, "Enter");
  const second = await until("the second question", async () =>
    (await cli.list(world)).find((it) => it.id !== first.id),
  );
  await cli.output(world, ["inbox", "answer", second.id, '{"q1": "PostgreSQL"}']);
  await cli.approve(world, (await cli.listed(world, "Rename the table.")).id);
  await finished();
  assert.match(model.results.join("\n"), /SQLite.*\n.*PostgreSQL.*\n.*\n.*approved your plan/);
  const decisions = (await trail(9)).filter((event) => event.includes("/"));
  assert.deepEqual(decisions, ["answered/host", "answered/script", "approved/script"]);
});

test("headless, the question of a server that is not wrapped is answered in the inbox", async (t) => {
  const calls = () => [{ server: "other", tool: "trigger-elicitation-request", args: {} }];
  const { world, agent, finished } = await hooked(t, ClaudeCode, { calls, servers: { other: everything() } });
  agent.headless();
  const { id, server } = await cli.openQuestion(world);
  await cli.output(world, ["inbox", "answer", id, '{"name": "A. Tester"}']);
  await finished();
  assert.equal(server, "other");
  assert.match(agent.model.results[0], /Name: A\. Tester/);
});
