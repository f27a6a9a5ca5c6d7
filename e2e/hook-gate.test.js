// A hook and the gate of a wrapped server, under a stand-in for Claude Code.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { api } from "./support/api.js";
import * as cli from "./support/cli.js";
import { hookHost } from "./support/hooks.js";
import { connect } from "./support/hosts.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { filesystem, tapped } from "./support/servers.js";
import { signInUrl } from "./support/sign-in.js";

const WRITE = { path: "a.txt", content: "hello" };
const REFLEX_MS = 300;

/** This process is the host: it starts the server, and its hooks name it. */
async function wrapped(t, { options = [], config = "", reflexMs = REFLEX_MS } = {}) {
  const { world, start } = hookHost(t, "claude-code", { config });
  const server = tapped(world, filesystem(world));
  const flags = ["--name", "my-files", "--wait", "0", "--no-open", "--reflex-ms", `${reflexMs}`, ...options];
  const host = await connect(world, { server, options: flags, cwd: server.dir });
  const hook = (hook_event_name, { tool = "write_file", name = "my-files", id, mode } = {}) => {
    const call = {
      tool_name: `mcp__${name}__${tool}`,
      tool_input: WRITE,
      tool_use_id: id,
      permission_mode: mode,
    };
    return start({ hook_event_name, mcp_server: { name }, ...call }, [`--host-pid=${process.pid}`]);
  };
  const decision = async (about) =>
    (await hook("PreToolUse", { id: "use-1", ...about }).says())?.permissionDecision;
  /** Raises the host's prompt, and returns the hook that waits beside it. */
  const prompt = async () => {
    assert.equal(await decision(), "ask");
    const waiting = hook("PermissionRequest");
    return Object.assign(waiting, { question: await cli.openQuestion(world) });
  };
  const call = (id = "use-1") =>
    host.client.callTool({ name: "write_file", arguments: WRITE, _meta: { "claudecode/toolUseId": id } });
  const endTurn = () => start({ hook_event_name: "Stop" }, [`--host-pid=${process.pid}`]).says();
  return { world, server, decision, prompt, call, endTurn };
}

test("the host's prompt is skipped only for a tool that a running gate lists", async (t) => {
  const { decision } = await wrapped(t);
  assert.equal(await decision({ tool: "read_text_file" }), "allow");
  assert.equal(await decision({ tool: "unlisted" }), undefined);
  assert.equal(await decision({ tool: "read_text_file", name: "my_files" }), undefined);
  assert.equal(await decision({ tool: "read_text_file", name: "other" }), undefined);
});

test("in plan mode, only a read-only tool skips the host's own check", async (t) => {
  const { decision } = await wrapped(t, { options: ["--allow", "*"] });
  assert.equal(await decision(), "allow");
  assert.equal(await decision({ mode: "plan" }), undefined);
  assert.equal(await decision({ mode: "plan", tool: "read_text_file" }), "allow");
});

test("what only the inbox may decide, or nobody, is left to the gate", async (t) => {
  for (const [setup, outcome] of [
    [{ options: ["--via", "inbox"] }, "pending"],
    [{ config: '[[rules]]\naction = "ask"\napprovers = ["*"]' }, "pending"],
    [{ options: ["--deny", "write_*"] }, "blocked"],
  ]) {
    const { server, decision, call } = await wrapped(t, setup);
    assert.equal(await decision(), "allow");
    assertOutcome(await call(), outcome);
    assert.deepEqual(server.calls(), []);
  }
});

test("a call is no yes unless its own prompt was up for long enough", async (t) => {
  const unseen = await wrapped(t);
  assert.equal(await unseen.decision(), "ask");
  await sleep(REFLEX_MS);
  assertOutcome(await unseen.call(), "pending");

  const another = await wrapped(t);
  await another.prompt();
  await sleep(REFLEX_MS);
  assertOutcome(await another.call("use-2"), "pending");
  await another.endTurn();

  const hasty = await wrapped(t, { reflexMs: 600_000 });
  await hasty.prompt();
  assertOutcome(await hasty.call(), "pending");
  await hasty.endTurn();
  assert.deepEqual(await cli.events(hasty.world), ["asked", "host_ignored"]);
});

test("a yes in the prompt counts once, even after the card has expired", async (t) => {
  const { world, server, prompt, call, endTurn } = await wrapped(t, { options: ["--expire", "2"] });
  assert.equal(await (await prompt()).says(), undefined, "the prompt stays up");
  assertRan(await call());
  assertOutcome(await call(), "pending");
  await endTurn();
  assert.deepEqual((await cli.trail(world, 5)).slice(0, 5), [
    "asked",
    "unanswered",
    "asked",
    "approved/host",
    "forwarded",
  ]);
  assert.equal(server.calls().length, 1);
});

test("a no in the inbox stops a call that the host makes all the same", async (t) => {
  const { world, server, prompt, call, endTurn } = await wrapped(t);
  const waiting = await prompt();
  await cli.decline(world, waiting.question.id);
  assert.equal((await waiting.says()).decision.behavior, "deny");
  await sleep(REFLEX_MS);
  assertOutcome(await call(), "declined");
  await endTurn();
  assert.deepEqual(server.calls(), []);
});

test("a grant spares the prompt, and is used once for the call", async (t) => {
  const { world, decision, prompt, call } = await wrapped(t);
  const waiting = await prompt();
  const inbox = await api(t, await signInUrl(world));
  await inbox.answer(waiting.question.id, { action: "accept", grant: "hour" });
  assert.equal((await waiting.says()).decision.behavior, "allow");
  assertRan(await call());
  assert.equal(await decision({ id: "use-2" }), "allow");
  assertRan(await call("use-2"));
  assert.equal((await cli.events(world)).filter((event) => event === "grant_used").length, 1);
});
