// Each kind of outgoing request: over TLS, through a proxy, and on a system without certificates.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { mock, listen as serveHttp } from "./servers/http-mock.js";
import * as official from "./servers/http-official.js";
import { callArgs } from "./support/call.js";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { listen } from "./support/listen.js";
import { NO_WAIT } from "./support/options.js";
import { textOf } from "./support/protocol.js";
import { connectRaw, RawHost } from "./support/raw-host.js";
import { SECRET_PATH } from "./support/receivers.js";
import { scripted } from "./support/servers.js";
import { authority, FAR, noCertificates, proxy, secured, through } from "./support/tls.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const LOOPBACK = "IP:127.0.0.1";

/** Each makes mayi send a request to `url`, and resolves with what mayi said once it has tried. */
const SENDERS = {
  async "a wrapped server"(world, url) {
    return JSON.stringify(await new RawHost(world.wrap({ server: { url } })).open());
  },
  async "`mayi call`"(world, url) {
    return (await cli.run(world, callArgs({ url }, ["read"]))).stderr;
  },
  async "a flow's request"(world, url) {
    const [folder, blocks] = [world.folder("flows"), [{ type: "http_request", id: "get", url }]];
    writeFileSync(join(folder, "go.json"), JSON.stringify({ name: "go", description: "d", blocks }));
    return textOf(await (await connect(world, { options: ["--flows", folder] })).call("go"));
  },
  async "a notification"(world, url, seen) {
    world.env.MAYI_HOOK = url;
    const { options } = configFile(world, { notify: { chat: { type: "slack", url: `$\{MAYI_HOOK}` } } });
    const host = await connect(world, { server: scripted(world), options: [...options, ...NO_WAIT] });
    await host.call("write");
    await until("an attempt", () => seen.length > 0 || /chat/.test(host.process.stderr));
    return host.process.stderr;
  },
  async "an issuer's keys"(world, url, seen) {
    const config = `[listen.jwt]\nissuer = "${url}"\n`;
    const mayi = await listen(world, { config });
    await until("an attempt", () => seen.length > 0 || /issuer/.test(mayi.process.stderr));
    return mayi.process.stderr;
  },
};

async function setting(t) {
  const world = new World(t);
  const { url, seen } = await serveHttp(world, ({ res }) => res.writeHead(500).end());
  return { world, seen, url: `${url}/${SECRET_PATH}`, trusted: authority(world) };
}

for (const [name, send] of Object.entries(SENDERS)) {
  describe(name, () => {
    test("goes over TLS, and past the proxy to loopback", async (t) => {
      const { world, url, seen, trusted } = await setting(t);
      const unused = await proxy(world, url);
      Object.assign(world.env, trusted.env, through(unused.url));
      const said = await send(world, await secured(world, url, trusted.issue(LOOPBACK)), seen);
      assert.ok(seen.length > 0, said);
      assert.deepEqual(unused.seen, []);
    });

    test("goes through the proxy, which sees only the host's name", async (t) => {
      const { world, url, seen, trusted } = await setting(t);
      const tunnel = await proxy(world, await secured(world, url, trusted.issue(`DNS:${FAR}`)));
      Object.assign(world.env, trusted.env, through(tunnel.url));
      const said = await send(world, `https://${FAR}/${SECRET_PATH}`, seen);
      assert.equal(seen[0]?.headers.host, FAR, said);
      assert.deepEqual([...new Set(tunnel.seen.map((request) => request.url))], [`${FAR}:443`]);
    });

    for (const [fault, issue, cause] of [
      ["of an unknown authority", (world) => authority(world).issue(LOOPBACK), /invalid peer certificate/],
      ["for another name", (_, trusted) => trusted.issue(`DNS:${FAR}`), /certificate not valid for name/],
    ]) {
      test(`stops at a certificate ${fault}, and says so`, async (t) => {
        const { world, url, seen, trusted } = await setting(t);
        Object.assign(world.env, trusted.env);
        const said = await send(world, await secured(world, url, issue(world, trusted)), seen);
        assert.match(said, cause);
        assert.deepEqual(seen, []);
        // An issuer's URL is public.
        assert.equal(said.includes(SECRET_PATH), name === "an issuer's keys", said);
      });
    }

    test("needs no certificates for plain HTTP", async (t) => {
      const { world, url, seen } = await setting(t);
      Object.assign(world.env, noCertificates(world));
      const said = await send(world, url, seen);
      assert.ok(seen.length > 0, said);
    });
  });
}

test("a server's question and its answer cross a proxy and TLS", async (t) => {
  const world = new World(t);
  const [trusted, { url }] = [authority(world), await official.streamable(world)];
  const tunnel = await proxy(world, await secured(world, url, trusted.issue(`DNS:${FAR}`)));
  const host = await connectRaw(world, {
    server: { url: `https://${FAR}/mcp` },
    options: ["--via", "host", "--allow", "*"],
    env: { ...trusted.env, ...through(tunnel.url.replace("//", "//me:pass@")) },
  });
  const call = host.call("ask_on_post");
  const { id } = await host.next("elicitation/create");
  host.send({ id, result: { action: "accept", content: { name: "Al" } } });
  assert.equal(textOf((await call).result), "hello Al");
  assert.equal(tunnel.seen[0].headers["proxy-authorization"], `Basic ${btoa("me:pass")}`);
});

test("without certificates, plain HTTP also works beyond loopback, and TLS says what is missing", async (t) => {
  const world = new World(t);
  // As a proxy, it serves the request itself.
  const { url } = await mock(world);
  Object.assign(world.env, noCertificates(world), through(new URL(url).origin));
  const server = { url: `http://${FAR}/mcp` };
  assert.equal(textOf((await (await connectRaw(world, { server })).call("read")).result), "done");
  assert.match(await cli.output(world, callArgs(server, ["read"])), /done/);

  const secure = { url: url.replace("http:", "https:") };
  assert.match((await cli.run(world, ["wrap", secure.url])).stderr, /No CA certificates/);
  for (const name of ["`mayi call`", "a flow's request"]) {
    assert.match(await SENDERS[name](world, secure.url), /No CA certificates/, name);
  }
});
