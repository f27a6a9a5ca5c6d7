// Real hosts and frameworks that stop waiting for a call before its person has answered.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { api } from "../support/api.js";
import * as cli from "../support/cli.js";
import { signInUrl } from "../support/sign-in.js";
import { until } from "../support/wait.js";
import { ClaudeCode, Codex, GeminiCli } from "./support/agents.js";
import { inTurn } from "./support/model.js";
import { files, framework, writing } from "./support/scenes.js";

const untilWritten = (call) => (results) => (results.at(-1)?.includes("Successfully") ? undefined : call);

for (const Host of [ClaudeCode, Codex, GeminiCli]) {
  describe(`${Host.title}, headless`, () => {
    test("after its timeout the question stays, and the next call returns pending in time", async (t) => {
      const setup = { plan: untilWritten, settings: Host.limit(5) };
      const { world, agent, finished, assertWrittenOnce } = await writing(t, Host, setup);
      agent.headless();
      const { id } = await cli.openQuestion(world);
      await until("two results", () => agent.model.results.length >= 2);
      assert.match(agent.model.results[0], /timed out/);
      assert.match(agent.model.results[1], /repeat the identical call/);
      await cli.approve(world, id);
      await finished();
      assertWrittenOnce();
      assert.equal((await cli.events(world)).filter((event) => event === "asked").length, 1);
    });

    test("after mayi install it waits past its old limit, and uninstall puts that back", async (t) => {
      const { world, server, call, assertWrittenOnce } = files(t);
      const agent = await Host.start(world, inTurn(call), server.dir);
      agent.addServer("files", server.command, Host.limit(3));
      const before = readFileSync(agent.configFile, "utf8");
      const target = [Host.installName, "--file", agent.configFile, "--yes"];
      assert.match(await cli.output(world, ["install", ...target]), /how long a call may wait for you/);
      const installed = readFileSync(agent.configFile, "utf8");
      await cli.output(world, ["uninstall", ...target]);
      assert.equal(readFileSync(agent.configFile, "utf8"), before);
      await cli.output(world, ["install", ...target]);
      assert.equal(readFileSync(agent.configFile, "utf8"), installed);

      agent.headless();
      const { id } = await cli.openQuestion(world);
      await sleep(4_000);
      await (await api(t, await signInUrl(world))).answer(id, { action: "accept" });
      await until("the agent to finish", () => agent.model.isDone);
      assert.equal(agent.model.results.length, 1);
      assertWrittenOnce();
    });
  });
}

test("openai-agents gives up after 5 s; the question outlives it, and stderr says what to set", async (t) => {
  const scene = files(t);
  const { code, stderr } = await framework(scene, "openai_agents", "1").finished();
  assert.equal(code, 0, stderr);
  assert.match(stderr, /gave up on a call after 5s.*client_session_timeout_seconds.*--host-timeout/);
  await cli.approve(scene.world, (await cli.openQuestion(scene.world)).id);
  assert.deepEqual(scene.server.calls(), [], "a late yes runs nothing by itself");
  assert.match((await framework(scene, "openai_agents", "1").finished()).stdout, /Successfully wrote/);
  scene.assertWrittenOnce();
});

test("pydantic-ai runs an approved call", async (t) => {
  const scene = files(t);
  const agent = framework(scene, "pydantic_ai");
  await cli.approve(scene.world, (await cli.openQuestion(scene.world)).id);
  const { code, stdout, stderr } = await agent.finished();
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^.*Successfully wrote.*\n$/);
  scene.assertWrittenOnce();
});
