// The usual start of a test: a new world, and a host that reaches the scripted server through mayi.

import { connect } from "./hosts.js";
import { connectRaw } from "./raw-host.js";
import { scripted } from "./servers.js";
import { World } from "./world.js";

async function build(connectHost, t, { config, ...setup } = {}) {
  const world = new World(t);
  const server = scripted(world, config);
  /** Starts one more mayi and host, like the first but for `changes`. */
  const again = (changes) => connectHost(world, { server, ...setup, ...changes });
  return { world, server, host: await again(), again };
}

/** With an official client. `setup` is that of `connect`, and the server's `config`. */
export const rig = (t, setup) => build(connect, t, setup);

/** With a raw host. `setup` is that of `connectRaw`, and the server's `config`. */
export const rawRig = (t, setup) => build(connectRaw, t, setup);
