// Who calls: API keys, JWTs, and what one caller cannot do to another.

import assert from "node:assert/strict";
import { constants, createHmac, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { discoverOAuthProtectedResourceMetadata } from "@modelcontextprotocol/sdk/client/auth.js";
import { listen as serveHttp } from "./servers/http-mock.js";
import { modern } from "./servers/http-official.js";
import { approve, audit, openQuestion, openQuestions, output, run } from "./support/cli.js";
import { createKey, exchange, FORM, GO, listen, listening } from "./support/listen.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE } from "./support/person.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const FORMS = { elicitation: { form: {} } };
const readWith = async (mayi, token) => (await mayi.raw({ era: "modern", token })).call("read").done();

describe("API keys", () => {
  test("are shown once, stored hashed, listed and revoked", async (t) => {
    const world = new World(t);
    const key = await createKey(world, "ci", "--person", "dev@example.com");
    for (const [args, why] of [
      [["create", "ci"], /already/],
      [["create", "jwt:x"], /1 to 64/],
      [["revoke", "cd"], /no valid key/],
    ]) {
      assert.match((await run(world, ["keys", ...args])).stderr, why);
    }
    await output(world, ["keys", "revoke", "ci"]);
    await createKey(world, "ci");
    const keys = JSON.parse(await output(world, ["keys", "list", "--json"]));
    assert.deepEqual(
      keys.map((it) => [it.name, it.person, !!it.revoked_at]),
      [
        ["ci", "dev@example.com", true],
        ["ci", null, false],
      ],
    );
    assert.match(await output(world, ["keys", "list"]), /ci +dev@example.com/);
    const files = readdirSync(world.home).map((name) => join(world.home, name));
    for (const file of files.filter((it) => statSync(it).isFile()))
      assert.ok(!readFileSync(file).includes(key.slice(5)));
  });

  for (const era of ERAS) {
    test(`let a ${era} host in, and go neither upstream nor into the inbox`, async (t) => {
      const world = new World(t);
      const [server, token] = [await modern(world), await createKey(world, "ci")];
      const mayi = await listen(world, { server, options: [...NO_WAIT, "--ask", "query"] });
      await assert.rejects(mayi.connect({ era }));
      const host = await mayi.connect({ era, token });
      const id = assertOutcome(await host.call("query"), "pending");
      assert.equal((await audit(world))[0].caller, "key:ci");
      const headers = { authorization: `Bearer ${token}`, origin: mayi.origin };
      const answer = exchange(`${mayi.origin}/api/questions/${id}/answer`, {
        headers,
        body: { action: "accept" },
      });
      assert.equal((await answer.done()).status, 401);
      assert.notEqual(server.seen.length, 0);
      for (const { headers, raw } of server.seen) assert.ok(!JSON.stringify([headers, raw]).includes(token));
    });
  }

  test("the first closes the door, and revoking the last leaves it closed", async (t) => {
    const { world, mayi } = await listening(t);
    assert.equal((await readWith(mayi)).status, 200);
    const token = await createKey(world, "ci");
    const call = (await mayi.raw({ token })).call("write");
    await openQuestion(world);
    const { status, headers } = await readWith(mayi);
    const metadata = `${mayi.origin}/.well-known/oauth-protected-resource/mcp`;
    assert.deepEqual([status, headers["www-authenticate"]], [401, `Bearer resource_metadata="${metadata}"`]);

    await output(world, ["keys", "revoke", "ci"]);
    assertOutcome((await call.done()).result, "unanswered");
    for (const offered of [token, `${token}0`, "other", undefined]) {
      assert.equal((await readWith(mayi, offered)).status, 401);
    }
  });

  test("work on PostgreSQL, and for allowed calls while it is away", async (t) => {
    const world = new World(t);
    const postgres = await usePostgres(world);
    const token = await createKey(world, "ci");
    assert.match((await run(world, ["keys", "create", "ci"])).stderr, /already/);
    const mayi = await listen(world, { server: scripted(world) });
    await postgres.stop();
    assert.equal((await fetch(`${mayi.origin}/readyz`)).status, 503);
    assertRan((await readWith(mayi, token)).result);
    assert.deepEqual([(await readWith(mayi)).status, (await readWith(mayi, `${token}0`)).status], [401, 503]);
    await postgres.start();
    await output(world, ["keys", "revoke", "ci"]);
    await until("the key to stop working", async () => (await readWith(mayi, token)).status === 401);
  });

  test("without one, mayi refuses to be reached from other machines", async (t) => {
    const world = new World(t);
    const proxied = ["--listen", "127.0.0.1:0", "--public-url", "https://mayi.example.test"];
    const { code, stderr } = await run(world, ["serve", ...proxied]);
    assert.equal(code, 1);
    assert.match(stderr, /beyond loopback without authentication/);
    const token = await createKey(world, "ci");
    const mayi = await listen(world, { server: scripted(world), options: proxied.slice(2) });
    const headers = { host: "mayi.example.test", origin: "https://mayi.example.test" };
    assertRan((await (await mayi.raw({ era: "modern", token })).call("read", {}, { headers }).done()).result);
    assert.match(
      (await readWith(mayi)).headers["www-authenticate"],
      /"https:\/\/mayi.example.test\/.well-known/,
    );
  });
});

describe("one caller", () => {
  async function two(t, era, options) {
    const rig = await listening(t, { options });
    const host = async (name) =>
      rig.mayi.raw({ era, capabilities: FORMS, token: await createKey(rig.world, name) });
    return { ...rig, one: await host("one"), other: await host("other") };
  }

  test("cannot use another's session, or answer its question", async (t) => {
    const { server, one, other } = await two(t, "legacy", HUMAN);
    const call = one.call("write");
    const { id } = await call.gets((message) => message.method === FORM.method);
    const headers = { "mcp-session-id": one.headers["mcp-session-id"] };
    for (const sent of [
      other.call("read", {}, { headers }),
      other.post({ id, result: APPROVE }, { headers }),
      other.send({ method: "GET", headers }),
      other.send({ method: "DELETE", headers }),
    ]) {
      assert.equal((await sent.done()).status, 404);
    }
    await other.post({ id, result: APPROVE }).done();
    await one.post({ id, result: { action: "decline" } }).done();
    assertOutcome((await call.done()).result, "declined");
    assert.deepEqual(server.calls(), []);
  });

  for (const [whose, params, answer] of [
    ["an approval", { name: "write", arguments: {} }, APPROVE],
    ["a server's form", { name: "read", arguments: { script: { ask: [FORM] } } }, GO],
  ]) {
    test(`cannot redeem another's state for ${whose}, and nobody can twice`, async (t) => {
      const { one, other } = await two(t, "modern", HUMAN);
      const { inputRequests, requestState } = (await one.request("tools/call", params).done()).result;
      const retry = { ...params, requestState, inputResponses: { [Object.keys(inputRequests)[0]]: answer } };
      assert.equal((await other.request("tools/call", retry).done()).error.code, -32602);
      assertRan((await one.request("tools/call", retry).done()).result);
      assert.equal((await one.request("tools/call", retry).done()).error.code, -32602);
    });
  }

  test("cannot collect another's approval, and has a server of its own", async (t) => {
    const { world, server, one, other } = await two(t, "modern", [...SCRIPTS, ...NO_WAIT, "--via", "inbox"]);
    const id = assertOutcome((await one.call("write").done()).result, "pending");
    await approve(world, id);
    assert.notEqual(assertOutcome((await other.call("write").done()).result, "pending"), id);
    assertRan((await one.call("write").done()).result);
    await openQuestions(world, 1);
    assert.equal(server.pids().length, 2);
  });
});

describe("JWTs", () => {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const now = () => Math.floor(Date.now() / 1000);
  const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });

  function signer(alg) {
    const bits = alg.slice(2);
    const namedCurve = `P-${bits.replace("512", "521")}`;
    const pair = {
      ES: () => generateKeyPairSync("ec", { namedCurve }),
      Ed: () => generateKeyPairSync("ed25519"),
    };
    const { publicKey, privateKey } = pair[alg.slice(0, 2)]?.() ?? rsa;
    const pss = alg[0] === "P" && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: bits / 8 };
    const key = { key: privateKey, dsaEncoding: "ieee-p1363", ...pss };
    const jwk = { ...publicKey.export({ format: "jwk" }), kid: randomUUID(), alg, use: "sig" };
    return { jwk, sign: (data) => sign(alg === "EdDSA" ? null : `sha${bits}`, Buffer.from(data), key) };
  }

  /** mayi with an issuer, which serves `issuer.keys` unless it is `down`. */
  async function issuing(t, keys, { more = "", options } = {}) {
    const world = new World(t);
    const issuer = { keys };
    const { url, seen } = await serveHttp(world, ({ req, res }) => {
      const document = {
        "/.well-known/oauth-authorization-server/mcp": { issuer: url, jwks_uri: `${url}/keys` },
        "/mcp/keys": { keys: issuer.keys.map((key) => key.jwk) },
      }[req.url];
      res.writeHead(issuer.down ? 503 : document ? 200 : 404).end(JSON.stringify(document));
    });
    const config = `[listen.jwt]\nissuer = "${url}"\n${more}`;
    const mayi = await listen(world, { server: scripted(world), config, options });
    const token = (claims = {}, key = keys[0], header = {}) => {
      const all = { iss: url, aud: mayi.url, sub: "ci", exp: now() + 600, ...claims };
      const signed = `${encode({ alg: key.jwk.alg, kid: key.jwk.kid, ...header })}.${encode(all)}`;
      return `${signed}.${key.sign(signed).toString("base64url")}`;
    };
    return { world, mayi, issuer: Object.assign(issuer, { url, seen }), token };
  }

  test("of every algorithm let a caller in, and the metadata names the issuer", async (t) => {
    const algorithms = ["RS", "PS", "ES"].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits));
    const keys = [...algorithms, "EdDSA"].map(signer);
    const { mayi, issuer, token } = await issuing(t, keys);
    for (const key of keys) assert.equal((await readWith(mayi, token({}, key))).status, 200, key.jwk.alg);
    for (const era of ERAS)
      assertRan(await (await mayi.connect({ era, token: token({ aud: ["x", mayi.url] }) })).call("read"));
    const metadata = await discoverOAuthProtectedResourceMetadata(mayi.url);
    assert.deepEqual([metadata.resource, metadata.authorization_servers], [mayi.url, [issuer.url]]);
  });

  test("that are wrong get 401 and the reason, and cost the issuer little", async (t) => {
    const [key, other] = [signer("RS256"), signer("ES256")];
    const more = 'algorithms = ["RS256", "PS256"]\nscopes = ["mcp"]';
    const { mayi, issuer, token: bare } = await issuing(t, [key, other], { more });
    const token = (claims, ...rest) => bare({ scope: "read mcp", ...claims }, ...rest);
    const hmac = { jwk: key.jwk, sign: (data) => createHmac("sha256", key.jwk.n).update(data).digest() };
    const [header, , signature] = token().split(".");
    const forged = `${header}.${token({ sub: "root" }).split(".")[1]}.${signature}`;
    const cases = [
      [token({ iss: `${issuer.url}/` }), /another issuer/],
      [token({ aud: "https://other.example.test/mcp" }), /another audience/],
      [token({ aud: undefined }), /another audience/],
      [token({ exp: now() - 120 }), /expired/],
      [token({ exp: undefined }), /no expiry/],
      [token({ nbf: now() + 600 }), /not valid yet/],
      [token({ sub: "" }), /no subject/],
      [token({}, other), /algorithm/],
      [token({}, hmac, { alg: "HS256" }), /algorithm/],
      [token({}, { ...key, sign: () => Buffer.alloc(0) }, { alg: "none" }), /algorithm/],
      [token({}, key, { crit: ["x"] }), /extension/],
      [token({}, signer("PS256"), { kid: key.jwk.kid }), /no key/],
      ...Array(20).fill([forged, /no key/]),
      ["a.b.c", /nor a JWT/],
    ];
    const refusals = cases.map(async ([offered, why]) => {
      const { status, headers } = await readWith(mayi, offered);
      assert.equal(status, 401, why);
      assert.match(headers["www-authenticate"], new RegExp(`error="invalid_token".*${why.source}`));
    });
    await Promise.all(refusals);
    assert.ok(issuer.seen.filter(({ req }) => req.url === "/mcp/keys").length < 10);
    const { status, headers } = await readWith(mayi, token({ scope: "mcp2" }));
    assert.equal(status, 403);
    assert.match(headers["www-authenticate"], /insufficient_scope.*scope="mcp"/);
    assert.equal((await readWith(mayi, token())).status, 200);
  });

  test("follow a rotation, and outlast the issuer's absence", async (t) => {
    const [old, next] = [signer("ES256"), signer("ES256")];
    const { mayi, issuer, token } = await issuing(t, [old], { more: "refresh = 1" });
    const first = token();
    assert.equal((await readWith(mayi, first)).status, 200);
    issuer.keys = [old, next];
    assert.equal((await readWith(mayi, token({}, next))).status, 200);
    issuer.keys = [next];
    await until("the old key to stop working", async () => (await readWith(mayi, first)).status === 401);
    issuer.down = true;
    assert.equal((await readWith(mayi, first)).status, 503);
    assert.equal((await readWith(mayi, token({}, next))).status, 200);
  });

  test("stop working when they expire, though they were verified before", async (t) => {
    const { mayi, token } = await issuing(t, [signer("ES256")]);
    await readWith(mayi, token());
    const ending = await until("a token in its last seconds", async () => {
      const offered = token({ exp: now() - 28 });
      return (await readWith(mayi, offered)).status === 200 && offered;
    });
    await until("its expiry", async () => (await readWith(mayi, ending)).status === 401);
  });

  test("name a person, keep a session across tokens, and never pass for a key", async (t) => {
    const { world, mayi, token } = await issuing(t, [signer("ES256")], { options: ["--log-format", "json"] });
    const dev = { email: "dev@example.com", email_verified: true };
    const host = await mayi.raw({ token: token(dev) });
    const as = (offered) => host.call("read", {}, { headers: { authorization: `Bearer ${offered}` } }).done();
    assert.equal((await as(token({ ...dev, jti: "renewed" }))).status, 200);
    await mayi.process.warned(/"caller":"jwt:ci","person":"dev@example.com"/);
    assert.equal((await as(await createKey(world, "ci", "--person", "dev@example.com"))).status, 404);
    await readWith(mayi, token({ sub: "key:ci", email: "dev@example.com", email_verified: false }));
    await mayi.process.warned(/"caller":"jwt:key:ci","era"/);
    await readWith(mayi, token({ sub: "unsure", email: "dev@example.com" }));
    await mayi.process.warned(/"caller":"jwt:unsure","era"/);
  });
});
