// `mayi hook` under a stand-in for a host. `hosts/hooks*.test.js` have the real ones.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { api } from "./support/api.js";
import * as browser from "./support/browser.js";
import * as cli from "./support/cli.js";
import { hookHost, SHELL_RULES } from "./support/hooks.js";
import { signInUrl } from "./support/sign-in.js";
import { invitedApi, team } from "./support/team.js";

const touch = (name) => ({ command: `touch ${name}` });
const HEADLESS = { CLAUDE_CODE_SESSION_ATTENDED: "0" };
const ASK_ALL = '[[rules]]\nserver = "@host"\naction = "ask"\n';

test("each host is told a denial, an allowance and no position in its own words", async (t) => {
  const decisions = {};
  for (const name of ["claude-code", "codex", "gemini-cli"]) {
    const host = hookHost(t, name);
    const decide = async (action) => {
      const said = await host.before("Bash", touch(action)).says();
      return said?.permissionDecision ?? said?.decision;
    };
    decisions[name] = [await decide("allow"), await decide("other")];
    assert.equal(existsSync(join(host.world.home, "inbox.db")), false, "nothing to ask, and no store");
    decisions[name].push(await decide("deny"));
    assert.deepEqual(await cli.events(host.world), ["blocked"]);
  }
  assert.deepEqual(decisions, {
    "claude-code": ["allow", undefined, "deny"],
    codex: [undefined, undefined, "deny"],
    "gemini-cli": [undefined, undefined, "deny"],
  });
});

test("no glob and no rule without a server reaches a host's own tools", async (t) => {
  for (const config of ['[[rules]]\naction = "deny"', '[[rules]]\nserver = ["*", "@*"]\naction = "allow"']) {
    const host = hookHost(t, "claude-code", { config });
    assert.equal(await host.before("Bash", touch("a")).says(), undefined);
    const explained = await cli.output(host.world, ["check", "--server", "@host", "--tool", "Bash"]);
    assert.match(explained, /no position/);
  }
  const { before } = hookHost(t, "claude-code", { config: `[[rules]]\naction = "allow"\n${SHELL_RULES}` });
  assert.equal((await before("Bash", touch("deny")).says()).permissionDecision, "deny");
});

test("a hook works without the secrets of the config's receivers", async (t) => {
  const config = `${SHELL_RULES}\n[notify.phone]\ntype = "ntfy"\nurl = "$\{MAYI_NTFY_URL}"`;
  const { world, before } = hookHost(t, "claude-code", { config, env: HEADLESS, flags: ["--no-open"] });
  const allowing = before("Bash", touch("allow"));
  assert.equal((await allowing.says()).permissionDecision, "allow");
  assert.match(allowing.stderr, /MAYI_NTFY_URL is not set.*notifies nobody/);
  const asking = before("Bash", touch("ask"));
  await cli.output(world, ["inbox", "approve", (await cli.openQuestion(world)).id]);
  assert.equal((await asking.says()).permissionDecision, "allow");
});

test("bad input is refused, with its cause and none of its values", async (t) => {
  const host = hookHost(t, "claude-code");
  const call = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: {} };
  for (const [input, cause] of [
    ["", /not a JSON object/],
    ['"hunter2"', /not a JSON object/],
    ['{"tool_name": "Bash", "hunter2', /line 1, column 30/],
    [{ ...call, hook_event_name: undefined }, /`hook_event_name` is missing/],
    [{ ...call, tool_name: 7 }, /`tool_name` is missing, or is not text/],
    [{ ...call, tool_input: "hunter2" }, /`tool_input` is missing, or is not an object/],
    [`{"tool_name": "Read", ${JSON.stringify(call).slice(1)}`, /"tool_name" appears twice/],
  ]) {
    const { code, stdout, stderr } = await host.start(input).finished();
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /hunter2/);
  }
  assert.equal(await host.start({ hook_event_name: "SomethingNew" }).says(), undefined);
});

test("a bad config or a failing store refuses the call, and never holds up the end of a turn", async (t) => {
  const host = hookHost(t, "claude-code", { config: '[[rules]]\nactoin = "deny"' });
  const refused = await host.before("Read", {}).says();
  assert.equal(refused.permissionDecision, "deny");
  assert.match(refused.permissionDecisionReason, /mayi\.toml:3.*actoin/);
  assert.equal(await host.start({ hook_event_name: "Stop" }).says(), undefined);

  const { world, before } = hookHost(t, "claude-code");
  writeFileSync(join(world.home, "inbox.db"), "not a database, and long enough to be read as one");
  assert.equal((await before("Bash", touch("ask")).says()).permissionDecision, "deny");
});

test("it answers before the host's deadline, and the repeated call takes the question over", async (t) => {
  const { world, before } = hookHost(t, "codex");
  const pending = await before("Bash", touch("ask"), ["--host-timeout=3"]).says();
  assert.equal(pending.permissionDecision, "deny");
  assert.match(pending.permissionDecisionReason, /repeat the identical call/);
  await cli.approve(world, (await cli.openQuestion(world)).id);
  assert.equal(await before("Bash", touch("ask")).says(), undefined);
  assert.deepEqual(await cli.events(world), ["asked", "approved", "forwarded"]);
});

test("an approval spares Codex's prompt once, and nothing else does", async (t) => {
  const { world, before, prompt } = hookHost(t, "codex");
  const asking = before("Bash", touch("ask"));
  await cli.approve(world, (await cli.openQuestion(world)).id);
  await asking.says();
  const withReason = { ...touch("ask"), description: "It needs the network" };
  assert.equal((await prompt("Bash", withReason).says()).decision.behavior, "allow");
  const again = prompt("Bash", withReason);
  await cli.decline(world, (await cli.openQuestion(world)).id);
  assert.equal((await again.says()).decision.behavior, "deny");
  assert.equal(await prompt("Bash", touch("other")).says(), undefined);
});

test("a card goes when its hook or its host ends, and no answer is made up", async (t) => {
  for (const end of [
    (hook) => hook.kill("SIGKILL"),
    (hook) => hook.kill("SIGTERM"),
    (_, host) => host.kill(),
  ]) {
    const host = hookHost(t, "claude-code");
    const hook = host.prompt("Bash", touch("ask"));
    await cli.openQuestion(host.world);
    end(hook, host.process);
    assert.deepEqual(await cli.trail(host.world, 2), ["asked", "unanswered"]);
    assert.doesNotMatch((await hook.finished()).stdout, /"allow"/);
  }
});

test("a report that the call ran permits nothing, and is recorded even after a no in the inbox", async (t) => {
  const { world, prompt, after } = hookHost(t, "claude-code");
  const waiting = prompt("Bash", touch("ask"));
  await cli.openQuestion(world);
  await after("Bash", touch("ask")).says();
  assert.equal(await waiting.says(), undefined);
  assert.deepEqual(await cli.trail(world, 3), ["asked", "approved/host", "forwarded"]);

  const late = prompt("Bash", touch("other"));
  await cli.decline(world, (await cli.openQuestion(world)).id);
  assert.equal((await late.says()).decision.behavior, "deny");
  await after("Bash", touch("other")).says();
  const rest = (await cli.trail(world, 8)).slice(3);
  assert.deepEqual(rest, ["asked", "declined/script", "asked", "approved/host", "forwarded"]);
});

test("under --via inbox the host is never told to ask, and its report decides nothing", async (t) => {
  const { world, before, after } = hookHost(t, "claude-code", { flags: ["--via", "inbox"] });
  const hook = before("Bash", touch("ask"));
  const { id } = await cli.openQuestion(world);
  await after("Bash", touch("ask")).says();
  await cli.decline(world, id);
  assert.equal((await hook.says()).permissionDecision, "deny");
});

test("cards show a command and a diff with their place, and a grant covers that project only", async (t) => {
  const host = hookHost(t, "claude-code", { config: ASK_ALL, env: HEADLESS });
  const { world, before } = host;
  const command = "npm test &&\n  git push <origin>";
  const running = before("Bash", { command, description: "Test and push" });
  const edit = { file_path: "/projects/shop/a.js", old_string: "one\ntwo", new_string: "one\n2" };
  const editing = before("Edit", edit);
  await cli.openQuestions(world, 2);
  const page = await browser.open(world);
  const [first, second] = ["Run Bash in shop?", "Run Edit in shop?"].map((title) =>
    browser.card(page, title),
  );
  assert.equal(await first.locator(".command .lines").textContent(), command);
  assert.match(await first.textContent(), /Project \/projects\/shop · Conversation conversation-1/);
  assert.deepEqual(await second.locator(".lines > *").allTextContents(), [" one", "-two", "+2"]);
  assert.deepEqual(await second.locator("dt").allTextContents(), ["file_path"]);
  await browser.assertAccessible(page);

  await browser.press(first, "Decline");
  assert.equal((await running.says()).permissionDecision, "deny");
  await second.getByText("Always allow calls like this").click();
  await browser.press(second, "Grant for an hour");
  assert.equal((await editing.says()).permissionDecision, "allow");
  assert.equal((await before("Edit", { ...edit, new_string: "3" }).says()).permissionDecision, "allow");
  const elsewhere = {
    hook_event_name: "PreToolUse",
    cwd: "/projects/bank",
    tool_name: "Edit",
    tool_input: edit,
  };
  host.start(elsewhere);
  await browser.card(page, "Run Edit in bank?").waitFor();
});

test("a grant approves no plan, lifts no ban of plan mode, and answers no prompt of the host's", async (t) => {
  const { world, before, planning, prompt } = hookHost(t, "claude-code", { config: ASK_ALL, env: HEADLESS });
  const first = before("Bash", touch("a"));
  const asked = await cli.openQuestion(world);
  const inbox = await api(t, await signInUrl(world));
  await inbox.answer(asked.id, { action: "accept", grant: "hour" });
  await first.says();
  assert.equal((await before("Bash", touch("b")).says()).permissionDecision, "allow");
  assert.equal(await planning("Bash", touch("b")).says(), undefined);

  const prompting = prompt("Bash", touch("b"));
  await cli.decline(world, (await cli.openQuestion(world)).id);
  assert.equal((await prompting.says()).decision.behavior, "deny");

  const plan = planning("ExitPlanMode", { plan: "Rename it." });
  const [{ id, card }] = await inbox.open(1);
  assert.deepEqual(card.grants, []);
  await cli.approve(world, id);
  assert.equal((await plan.says()).permissionDecision, "allow");
});

test("a rule can keep the model's questions to the inbox", async (t) => {
  const config = `${ASK_ALL}via = "inbox"`;
  const { world, before } = hookHost(t, "claude-code", {
    config,
    env: { CLAUDE_CODE_SESSION_ATTENDED: "1" },
  });
  const options = [{ label: "SQLite" }, { label: "PostgreSQL" }];
  before("AskUserQuestion", { questions: [{ question: "Which one?", header: "Database", options }] });
  const { id } = await cli.openQuestion(world);
  assert.match(await cli.output(world, ["inbox", "show", id]), /Database · Project \/projects\/shop/);
});

test("a server's question that mayi cannot read is left to the host's dialog", async (t) => {
  const { start } = hookHost(t, "claude-code");
  const question = { mcp_server_name: "tickets", message: "Which?", requested_schema: { type: "array" } };
  assert.equal(await start({ hook_event_name: "Elicitation", ...question }).says(), undefined);
});

test("a card does not outlive the hook that could close the host's prompt", async (t) => {
  const { world, prompt } = hookHost(t, "claude-code");
  assert.equal(await prompt("Bash", touch("ask"), ["--host-timeout=3"]).says(), undefined);
  assert.deepEqual(await cli.trail(world, 2), ["asked", "unanswered"]);
});

test("with a URL and a key, a team server's rules and approvers decide", async (t) => {
  const config = SHELL_RULES.replace('action = "ask"', 'action = "ask"\napprovers = ["group:sre"]');
  const { world, token, node } = await team(t, { config });
  const approver = await invitedApi(t, world, "sre@example.com", "sre");
  const setup = { config: "", flags: ["--url", node.origin] };
  const { before } = hookHost(t, "claude-code", { ...setup, env: { MAYI_TOKEN: token } });
  assert.equal((await before("Bash", touch("deny")).says()).permissionDecision, "deny");
  assert.equal(await before("Bash", touch("other")).says(), undefined);

  const hook = before("Bash", touch("ask"));
  const [{ id, card }] = await approver.open(1);
  assert.equal(card.host_call.command, "touch ask");
  await approver.answer(id, { action: "accept" });
  assert.equal((await hook.says()).permissionDecision, "allow");

  const killed = before("Bash", touch("ask"));
  await approver.open(1);
  killed.kill();
  await approver.open(0);

  const stranger = await hookHost(t, "claude-code", setup).before("Bash", touch("other")).says();
  assert.match(stranger.permissionDecisionReason, /401.*MAYI_TOKEN/);
});
