// mayi with little memory or no disk, and one way to call it on either transport.

import { execFileSync } from "node:child_process";
import { listen } from "./listen.js";
import { connectRaw } from "./raw-host.js";
import { scripted } from "./servers.js";
import { until } from "./wait.js";
import { World } from "./world.js";

export const MIB = 2 ** 20;
export const ON_LINUX = { skip: process.platform !== "linux" && "prlimit is for Linux" };

/** Sets a soft limit of a running process: `data` is its memory, and `fsize` the end of any file it writes. */
export function cap({ pid }, resource, most) {
  execFileSync("prlimit", [`--pid=${pid}`, `--${resource}=${most}:`]);
}

/** The same server, free of the caps that it would inherit from mayi. */
export function uncapped(server) {
  return { ...server, command: ["prlimit", "--data=unlimited:", "--fsize=unlimited:", ...server.command] };
}

/**
 * mayi in front of the scripted server, where it dies if it takes more than `memory` bytes.
 * `send(method, params)` gives the whole response, and `post(text)` that to any text with the id 0.
 */
export async function scarce(t, { transport = "stdio", memory = 256 * MIB, config, ...setup } = {}) {
  const world = new World(t);
  const server = uncapped(scripted(world, config));
  const reach = transport === "stdio" ? onStdio : onHttp;
  const rig = await reach(world, { server, capabilities: {}, ...setup });
  cap(rig.process, "data", memory);
  const died = new Promise((_, reject) =>
    rig.process.onClose(() => reject(new Error(`mayi ended: ${rig.process.stderr.slice(-300)}`))),
  );
  died.catch(() => {});
  const send = (method, params) => Promise.race([rig.send(method, params), died]);
  const post = (text) => Promise.race([rig.post(text), died]);
  const call = (name, args = {}, more = {}) => send("tools/call", { name, arguments: args, ...more });
  return { ...rig, world, server, send, post, call };
}

async function onStdio(world, setup) {
  const host = await connectRaw(world, setup);
  const post = async (text) => {
    const from = host.received.length;
    host.sendLine(text);
    const isReply = (message) => !message.method && (message.id ?? 0) === 0;
    return until("a reply", () => host.received.slice(from).find(isReply));
  };
  return { host, process: host.process, send: (method, params) => host.request(method, params), post };
}

async function onHttp(world, setup) {
  const mayi = await listen(world, setup);
  const host = await mayi.raw(setup);
  const last = async (sent) => (await sent.done()).messages.at(-1);
  return {
    host,
    process: mayi.process,
    send: (method, params) => last(host.request(method, params)),
    post: (body) => last(host.send({ body })),
  };
}
