// The examples in examples/ask, on the real frameworks.

import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as cli from "../support/cli.js";
import { writeDefaultConfig } from "../support/hooks.js";
import { everything } from "../support/servers.js";
import { MAYI, ROOT, World } from "../support/world.js";
import { ClaudeCode } from "./support/agents.js";
import { inTurn } from "./support/model.js";

const FRAMEWORKS = join(ROOT, "e2e/hosts/frameworks");

/** Returns a folder for PATH with `mayi` in it. The test may decide what that asks. */
function withMayi(world) {
  writeDefaultConfig(world);
  const folder = world.folder("bin");
  symlinkSync(MAYI, join(folder, "mayi"));
  return folder;
}

for (const framework of ["pydantic-ai", "openai-agents", "LangGraph"]) {
  test(`${framework} runs its tool on a yes, and is told of a no`, async (t) => {
    const world = new World(t);
    const env = {
      PATH: withMayi(world),
      PYTHONPATH: join(ROOT, "examples/ask"),
      PYTHONDONTWRITEBYTECODE: "1",
    };
    for (const [decide, expected] of [
      [(id) => cli.approve(world, id), "Refunded order 7.\n"],
      [(id) => cli.decline(world, id, "Too late"), "The user said no. Their reason: Too late\n"],
    ]) {
      const command = [join(ROOT, ".tools/agents/bin/python"), join(FRAMEWORKS, "examples.py"), framework];
      const agent = world.spawn(command, { env });
      const { id, message, context } = await cli.openQuestion(world);
      assert.deepEqual([message, context], ["@ask: Run refund?", { order: 7 }]);
      await decide(id);
      assert.equal((await agent.finished()).stdout, expected);
    }
  });
}

test("the Claude Agent SDK asks about tools and for a server's form", async (t) => {
  const world = new World(t);
  const form = { server: "everything", tool: "trigger-elicitation-request", args: {} };
  const agent = await ClaudeCode.start(world, inTurn(ClaudeCode.shell("touch no"), form));
  Object.assign(agent.env, agent.serverEnv, { PATH: `${withMayi(world)}:${agent.env.PATH}` });
  const command = [process.execPath, join(FRAMEWORKS, "with_agent_sdk.js"), ...everything().command];
  const turn = world.spawn(agent.isolated(command), { cwd: agent.project });

  await cli.decline(world, (await cli.listed(world, "touch no")).id, "Not that");
  await cli.approve(world, (await cli.listed(world, "Run mcp__everything")).id);
  const { id } = await cli.listed(world, "everything asks");
  await cli.output(world, ["inbox", "answer", id, '{"name": "A. Tester"}']);
  assert.equal((await turn.finished()).code, 0);
  assert.match(agent.model.results.join("\n"), /Their reason: Not that.*\n.*Name: A\. Tester/);
  assert.equal(existsSync(join(agent.project, "no")), false);
});
