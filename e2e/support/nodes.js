// Several nodes on one database, behind a balancer that knows nothing of sessions.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { api } from "./api.js";
import { connect } from "./hosts.js";
import { listen, rawHost } from "./listen.js";
import { signInUrl } from "./sign-in.js";

/** Starts a node with a data folder of its own. `setup` is that of `listen`. */
export async function startNode(world, setup, home = world.folder("home")) {
  const env = { MAYI_HOME: home };
  const node = await listen(world, { ...setup, env });
  const there = { mayi: (args) => world.mayi(args, { env }), opened: () => world.opened() };
  return Object.assign(node, {
    /** This node's inbox API, signed in. */
    inbox: async (t) => api(t, await signInUrl(there)),
    /** A new process at the same address. */
    restart: () => startNode(world, { ...setup, port: new URL(node.origin).port }, home),
  });
}

/** Starts `count` nodes together, and a round-robin balancer. `served` counts its requests to each. */
export async function cluster(world, count, setup) {
  const nodes = await Promise.all(Array.from({ length: count }, () => startNode(world, setup)));
  const served = nodes.map(() => 0);
  let turn = 0;
  const balancer = createServer((incoming, outgoing) => {
    const index = turn++ % count;
    served[index]++;
    const { method, headers, url } = incoming;
    const sent = request(nodes[index].origin + url, { method, headers, agent: false }, (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.on("error", () => outgoing.destroy()).pipe(outgoing);
    });
    sent.on("error", () => outgoing.destroy());
    outgoing.on("close", () => sent.destroy());
    incoming.pipe(sent);
  });
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  world.defer(() => balancer.close().closeAllConnections());
  const url = `http://127.0.0.1:${balancer.address().port}/mcp`;
  return {
    nodes,
    served,
    connect: (host) => connect(world, { ...host, direct: true, server: { url } }),
    raw: (host) => rawHost(world, url, host),
  };
}
