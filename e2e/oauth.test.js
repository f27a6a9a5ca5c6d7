// Signing in to a remote server, and staying signed in.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { altering, protectedServer } from "./servers/oauth.js";
import { PAIRS } from "./support/questions.js";
import { connectRaw, RawHost } from "./support/raw-host.js";
import { noCertificates, proxy, through } from "./support/tls.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

async function rig(t, config) {
  const world = new World(t);
  const server = await protectedServer(world, config);
  const hosts = [];
  let links = 0;
  const nextLink = async () => {
    const index = links++;
    return new URL(await until("a sign-in link", () => world.opened()[index]));
  };
  const start = (setup) => {
    const host = new RawHost(world.wrap({ server, ...setup }), setup);
    hosts.push(host);
    return { host, opening: host.open() };
  };
  const consent = async () => (await fetch(await nextLink())).text();
  const signIn = async (setup) => {
    const { host, opening } = start(setup);
    assert.match(await consent(), /received your sign-in\. You can close this tab/);
    assert.ok((await opening).result, JSON.stringify(await opening));
    return host;
  };
  const assertNoLeak = () => {
    const said = hosts.map(({ process }) => process.stdout + process.stderr).join("");
    for (const secret of server.provider.secrets) assert.ok(!said.includes(secret));
  };
  return { world, server, provider: server.provider, start, nextLink, consent, signIn, assertNoLeak };
}

async function scopes(host) {
  const reply = await host.call("scopes");
  assert.ok(reply.result, JSON.stringify(reply));
  return reply.result.content[0].text;
}

/** Where the authorization page sends the browser. */
async function wayBack(link) {
  return new URL((await fetch(link, { redirect: "manual" })).headers.get("location"));
}

function tokenFiles(world) {
  const names = readdirSync(world.home).filter((name) => /^oauth-.*\.json$/.test(name));
  return names.map((name) => join(world.home, name));
}

describe("a sign-in that outlasts mayi's wait for a probe", { concurrency: true }, () => {
  for (const { era, serverEra, pair } of PAIRS) {
    test(pair, async (t) => {
      const { world, server, provider, start, nextLink } = await rig(t, { era: serverEra });
      const { host, opening } = start({ era });
      const link = await nextLink();
      await sleep(5_500);
      await fetch(link);
      assert.ok((await opening).result, JSON.stringify(await opening));
      provider.access.clear();
      assert.equal(await scopes(host), "read");
      assert.deepEqual([world.opened().length, server.runs, provider.grants], [1, 1, ["code", "refresh"]]);
    });
  }
});

for (const { era, serverEra, pair } of PAIRS) {
  test(`${pair}: the first request signs in, with PKCE, the resource and the least scope`, async (t) => {
    const { world, server, signIn, assertNoLeak } = await rig(t, { era: serverEra });
    assert.equal(await scopes(await signIn({ era })), "read");
    assert.equal(world.opened().length, 1);
    const query = new URL(world.opened()[0]).searchParams;
    assert.equal(query.get("code_challenge_method"), "S256");
    assert.equal(query.get("resource"), server.url);
    assertNoLeak();
  });
}

test("the tokens are in a private file, and serve after a restart", async (t) => {
  const { world, server, provider, signIn } = await rig(t);
  await (await signIn()).crash();
  const modes = tokenFiles(world).map((path) => statSync(path).mode & 0o777);
  assert.deepEqual(modes, [0o600]);
  assert.equal(await scopes(await connectRaw(world, { server })), "read");
  assert.deepEqual(provider.grants, ["code"]);
});

test("a damaged file leads to a new sign-in", async (t) => {
  const { world, signIn } = await rig(t);
  await (await signIn()).crash();
  writeFileSync(tokenFiles(world)[0], "{");
  await (await signIn()).process.warned(/oauth-\w+\.json: it is damaged/);
});

test("a refresh token from another issuer is never sent", async (t) => {
  const { world, provider, signIn } = await rig(t);
  await (await signIn()).crash();
  const [path] = tokenFiles(world);
  const grant = JSON.parse(readFileSync(path, "utf8"));
  grant.credentials.issuer += "earlier";
  writeFileSync(path, JSON.stringify(grant));
  provider.access.clear();
  await (await signIn()).process.warned(/names another authorization server/);
  assert.deepEqual(provider.grants, ["code", "code"]);
});

test("a token is refreshed when it is due, before the server refuses it", async (t) => {
  const { world, provider, signIn } = await rig(t);
  provider.lifetime = 1;
  const host = await signIn();
  await until("a refresh", async () => (await scopes(host)) && provider.grants.includes("refresh"));
  assert.equal(world.opened().length, 1);
});

test("two processes refresh a refused token once, and each call runs once", async (t) => {
  const { world, server, provider, signIn } = await rig(t);
  const hosts = [await signIn(), await connectRaw(world, { server })];
  for (const grants of [2, 3]) {
    provider.access.clear();
    server.runs = 0;
    await Promise.all([...hosts, ...hosts].map(scopes));
    assert.equal(server.runs, 4);
    assert.deepEqual(provider.grants, ["code", "refresh", "refresh"].slice(0, grants));
  }
});

for (const lost of ["refresh", "clients"]) {
  test(`a server that has dropped its ${lost} table gets a new sign-in`, async (t) => {
    const { provider, signIn, consent, assertNoLeak } = await rig(t);
    const host = await signIn();
    provider.access.clear();
    provider[lost].clear();
    const [granted] = await Promise.all([scopes(host), consent()]);
    assert.equal(granted, "read");
    assert.deepEqual(provider.grants, ["code", ...(lost === "refresh" ? ["bad refresh"] : []), "code"]);
    assertNoLeak();
  });
}

test("a demand for more scope signs in again, and keeps the scope that was held", async (t) => {
  const { server, signIn, consent } = await rig(t);
  const host = await signIn();
  server.requiredScopes = ["write"];
  const [granted] = await Promise.all([scopes(host), consent()]);
  assert.equal(granted, "read write");
});

test("an answer with the wrong state is turned away, and the right one still counts", async (t) => {
  const { provider, start, nextLink } = await rig(t);
  const { opening } = start();
  const right = await wayBack(await nextLink());
  const wrong = new URL(right);
  wrong.searchParams.set("state", "another");
  assert.equal((await fetch(wrong)).status, 400);
  assert.deepEqual(provider.grants, []);
  await fetch(right);
  assert.ok((await opening).result);
});

test("a code from another issuer is not redeemed", async (t) => {
  const { provider, start, consent } = await rig(t);
  provider.issuer += "other";
  const { opening } = start();
  await consent();
  assert.match((await opening).error.message, /issuer mismatch/);
  assert.deepEqual(provider.grants, []);
});

test("a refusal fails the waiting requests with its reason", async (t) => {
  const { world, provider, signIn, consent } = await rig(t);
  const host = await signIn();
  await scopes(host);
  provider.refuses = true;
  provider.access.clear();
  provider.refresh.clear();
  const [page, ...replies] = await Promise.all([consent(), host.request("tools/list"), host.call("scopes")]);
  assert.match(page, /was not given access/);
  for (const { error } of replies) {
    assert.match(error.message, /could not sign in .*access_denied \(The person said no\)/);
  }
  assert.equal(world.opened().length, 2);
});

test("a server that keeps asking gets three sign-ins", async (t) => {
  const { world, server, signIn, consent } = await rig(t);
  const host = await signIn();
  await scopes(host);
  for (const scope of ["second", "third"]) {
    server.requiredScopes = [scope];
    await Promise.all([scopes(host), consent()]);
  }
  server.requiredScopes = ["fourth"];
  assert.match((await host.call("scopes")).error.message, /3 sign-ins began/);
  assert.equal(world.opened().length, 3);
});

test("a refusal at the start opens one tab and stores nothing", async (t) => {
  const { world, provider, start, consent } = await rig(t);
  provider.refuses = true;
  const { opening } = start();
  await consent();
  assert.match((await opening).error.message, /access_denied/);
  assert.equal(world.opened().length, 1);
  assert.deepEqual(tokenFiles(world), []);
});

test("--no-open only prints the link", async (t) => {
  const { world, start } = await rig(t);
  const { host, opening } = start({ options: ["--no-open"] });
  await fetch((await host.process.warned(/sign in at (\S+)\n/))[1]);
  assert.ok((await opening).result);
  assert.deepEqual(world.opened(), []);
});

test("the user's own Authorization header turns OAuth off", async (t) => {
  const { world, provider, start } = await rig(t);
  const { opening } = start({ options: ["--header", "Authorization: Bearer mine"] });
  assert.match((await opening).error.message, /401/);
  assert.equal(provider.clients.size, 0);
  assert.deepEqual(world.opened(), []);
});

test("a server without registration takes a client that was registered beforehand", async (t) => {
  const client = { client_id: "ours", client_secret: "s3cret", redirect_uris: ["http://127.0.0.1/callback"] };
  const { provider, start, signIn } = await rig(t, { client });
  assert.match((await start().opening).error.message, /--oauth-client-id/);
  const env = { MAYI_OAUTH_CLIENT_SECRET: "s3cret" };
  const host = await signIn({ options: ["--oauth-client-id", "ours"], env });
  provider.access.clear();
  assert.equal(await scopes(host), "read");
  assert.deepEqual(provider.grants, ["code", "refresh"]);
});

test("a sign-in on loopback needs no certificates, and takes no proxy", async (t) => {
  const { world, server, signIn } = await rig(t);
  // It serves CONNECT alone, so a plain request to it would never be answered.
  const { url } = await proxy(world, server.url);
  const host = await signIn({ env: { ...through(url), ...noCertificates(world) } });
  assert.equal(await scopes(host), "read");
});

for (const [quirk, before] of Object.entries({
  "a firewall that wants a User-Agent": (request, response, next) =>
    request.headers["user-agent"] ? next() : response.sendStatus(403),
  "a token's life in quotes": altering("/token", (body) => ({ ...body, expires_in: "3600" })),
  "a token type in lower case, and no scope": altering("/token", (body) => ({
    ...body,
    token_type: "bearer",
    scope: undefined,
  })),
})) {
  test(`a sign-in gets past ${quirk}`, async (t) => {
    const { signIn, provider } = await rig(t, { before });
    const host = await signIn();
    provider.access.clear();
    assert.equal(await scopes(host), "read");
    assert.deepEqual(provider.grants, ["code", "refresh"]);
  });
}

test("an authorization server that does not mention PKCE is used only on the user's word", async (t) => {
  const silent = (body) => ({ ...body, code_challenge_methods_supported: undefined });
  const { start, signIn } = await rig(t, { before: altering("/oauth-authorization-server", silent) });
  assert.match((await start().opening).error.message, /--oauth-assume-pkce/);
  assert.equal(await scopes(await signIn({ options: ["--oauth-assume-pkce"] })), "read");
});
