// The usual start of a test with a real host: the real filesystem server, and a model that wants to write.

import assert from "node:assert/strict";
import { join } from "node:path";
import { SCRIPTS } from "../../support/options.js";
import { filesystem, tapped } from "../../support/servers.js";
import { until } from "../../support/wait.js";
import { MAYI, ROOT, World } from "../../support/world.js";
import { inTurn } from "./model.js";

export const OPTIONS = [...SCRIPTS, "--no-open"];

/** A new world with the filesystem server, and the call that writes `content` to `a.txt`. */
export function files(t, content = "hello") {
  const world = new World(t);
  const server = tapped(world, filesystem(world));
  const call = { server: "files", tool: "write_file", args: { path: "a.txt", content } };
  const assertWrittenOnce = () => {
    assert.equal(server.calls().length, 1);
    assert.equal(server.read("a.txt"), content);
  };
  return { world, server, call, assertWrittenOnce };
}

/**
 * The same, in a real host. `plan` turns the call into the model's plan, and `settings` go in the server's entry.
 * The host's folder for the project is where it tells the server to write.
 */
export async function writing(t, Host, { content, plan = inTurn, settings } = {}) {
  const scene = files(t, content);
  const agent = await Host.start(scene.world, plan(scene.call), scene.server.dir);
  agent.addWrapped("files", scene.server, OPTIONS, settings);
  const finished = () => until("the agent to finish", () => agent.model.isDone);
  return { ...scene, agent, finished };
}

/** Starts one of the agents in `frameworks/`, with the server behind `mayi wrap`. */
export function framework({ world, server, call }, name, ...first) {
  const python = join(ROOT, ".tools/agents/bin/python");
  const script = join(ROOT, `e2e/hosts/frameworks/with_${name}.py`);
  const { MAYI_HOME, MAYI_INBOX_ADDR } = world.env;
  const env = [
    "env",
    "-i",
    "PATH=/usr/bin:/bin",
    `MAYI_HOME=${MAYI_HOME}`,
    `MAYI_INBOX_ADDR=${MAYI_INBOX_ADDR}`,
  ];
  const wrapped = [MAYI, "wrap", ...OPTIONS, "--", ...server.command];
  return world.spawn([...env, python, script, ...first, call.tool, JSON.stringify(call.args), ...wrapped]);
}
