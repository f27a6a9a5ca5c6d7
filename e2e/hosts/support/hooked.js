// A real host after a plain `mayi install`, with the real filesystem server.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as cli from "../../support/cli.js";
import { untilHooksEnd } from "../../support/hooks.js";
import { until } from "../../support/wait.js";
import { inTurn } from "./model.js";
import { files } from "./scenes.js";

/** `calls` gets the scene, and returns the model's calls or its plan. By default it writes one file. */
export async function hooked(t, Host, { calls = ({ call }) => [call], config, servers = {} } = {}) {
  const scene = files(t);
  scene.world.defer(() => untilHooksEnd(scene.world));
  const planned = calls(scene);
  const agent = await Host.start(
    scene.world,
    Array.isArray(planned) ? inTurn(...planned) : planned,
    scene.server.dir,
  );
  agent.addServer("files", scene.server.command);
  await agent.install(config);
  for (const [name, server] of Object.entries(servers)) agent.addServer(name, server.command);
  return {
    ...scene,
    agent,
    finished: () => until("the agent to finish", () => agent.model.isDone),
    exists: (name) => existsSync(join(scene.server.dir, name)),
    trail: (length) => cli.trail(scene.world, length),
  };
}
