// Signing in to a team's inbox through OpenID Connect, in Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeJwt, importJWK, SignJWT, UnsecuredJWT } from "jose";
import { CLIENT, identityProvider, signingKey } from "./servers/identity.js";
import { assertAccessible, card, connected, newPage, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { DEV, invitedPage, signIn, TWO_PERSON, team, waiting } from "./support/team.js";
import { World } from "./support/world.js";

const account = (email, ...groups) => ({ email, email_verified: true, groups });
const ACCOUNTS = {
  dev: account(DEV, "sre"),
  sre1: account("SRE1@example.com", "sre"),
  sre2: account("sre2@example.com", "sre"),
  partner: account("partner@partner.example", "partners"),
  outsider: account("outsider@notexample.com", "sre"),
  unverified: { ...account("sre3@example.com", "sre"), email_verified: false },
  silent: { email: "sre4@example.com" },
  twin: account("sre1@example.com", "sre"),
};

async function withProvider(t, { secret = CLIENT.client_secret, ...options } = {}) {
  const world = new World(t);
  const provider = await identityProvider(world, ACCOUNTS);
  const config = `
    [sign_in]
    issuer = "${provider.issuer}"
    client_id = "mayi"
    ${secret ? `client_secret = "${secret}"` : ""}
    allow = ["*@example.com", "group:partners"]
    scopes = ["groups"]
    groups_claim = "groups"
    ${TWO_PERSON}`;
  const parts = await team(t, { world, config });
  provider.register(parts.node.origin, options);
  /** Who is signed in after a try, or why nobody is. */
  const enter = async (name) => {
    const page = await signIn(world, parts.node.origin, name);
    const said = await page.locator(".account bdi, #problem").innerText();
    await page.context().close();
    return said;
  };
  return { ...parts, provider, enter };
}

test("two people sign in through the provider and approve a third's call", async (t) => {
  const { world, node, token, server } = await withProvider(t);
  const host = await node.connect({ token });
  const args = { target: "production" };
  const id = await waiting(host, args);
  const link = `${node.origin}/q/${id}`;

  const requester = await signIn(world, link, "dev");
  await card(requester, "Others decide it").waitFor();
  assert.equal(await requester.getByRole("button", { name: /Approve|Decline/ }).count(), 0);
  const [first, second] = [await signIn(world, link, "sre1"), await signIn(world, node.origin, "sre2")];
  assert.equal(first.url(), link);
  await Promise.all([connected(first), connected(second)]);
  await card(second, "0 of 2 approvals from the group sre, other than the requester").waitFor();

  await press(card(first, id), "Approve");
  await card(first, "sre1@example.com (you)").waitFor();
  assert.equal(await first.getByRole("button", { name: "Approve" }).count(), 0);
  await card(second, "1 of 2").getByText("sre1@example.com").waitFor();
  await assertAccessible(second);
  const pending = await host.call("write", args);
  assert.equal(assertOutcome(pending, "pending"), id);
  assert.match(textOf(pending), /Approvals so far: 1 of 2/);
  assert.deepEqual(server.calls(), []);

  await press(card(second, id), "Approve");
  await card(first, "2 of 2").locator(".badge", { hasText: "Not run yet" }).waitFor();
  await card(requester, "2 of 2").locator(".badge", { hasText: "Not run yet" }).waitFor();
  assertRan(await host.call("write", args));
  assert.equal(server.calls().length, 1);
  const trail = (await cli.audit(world)).filter((it) => it.question === id);
  assert.deepEqual(
    trail.map((it) => [it.event, it.by]),
    [
      ["asked", null],
      ["voted", "sre1@example.com"],
      ["voted", "sre2@example.com"],
      ["approved", "sre2@example.com"],
      ["forwarded", null],
    ],
  );
  assert.equal(trail[0].person, DEV);
});

test("only a verified, allowed and unrevoked address gets in", async (t) => {
  const { world, enter } = await withProvider(t);
  assert.equal(await enter("partner"), "partner@partner.example");
  assert.match(await enter("outsider"), /is not among those who may sign in/);
  assert.match(await enter("unverified"), /no verified email/);
  assert.match(await enter("silent"), /no verified email/);
  assert.match(await enter(""), /cancelled or denied/);
  assert.equal(await enter("sre1"), "sre1@example.com");
  assert.match(await enter("twin"), /another account/);
  await cli.output(world, ["people", "revoke", "sre1@example.com"]);
  assert.match(await enter("sre1"), /revoked/);
  assert.equal(JSON.parse(await cli.output(world, ["people", "list", "--json"])).length, 2);
});

test("a client without a secret, and a provider with the claims in its ID token", async (t) => {
  const client = { client_id: "mayi", token_endpoint_auth_method: "none" };
  const { enter, provider } = await withProvider(t, { secret: null, client, conformIdTokenClaims: false });
  provider.faults["/me"] = () => ({});
  assert.equal(await enter("partner"), "partner@partner.example");
});

test("an ID token that is not for this sign-in names nobody", async (t) => {
  const { provider, enter, node } = await withProvider(t);
  const signed = async (claims, key = provider.key) =>
    new SignJWT(claims)
      .setProtectedHeader({ alg: "RS256", kid: key.kid })
      .sign(await importJWK(key, "RS256"));
  const reissue = (make) => {
    provider.faults["/token"] = async (body) => ({ ...body, id_token: await make(decodeJwt(body.id_token)) });
  };
  const faults = {
    nonce: (it) => signed({ ...it, nonce: "another" }),
    "no nonce": (it) => signed({ ...it, nonce: undefined }),
    audience: (it) => signed({ ...it, aud: "another" }),
    party: (it) => signed({ ...it, aud: ["mayi", "another"], azp: "another" }),
    issuer: (it) => signed({ ...it, iss: `${it.iss}/another` }),
    expiry: (it) => signed({ ...it, exp: it.iat - 3600 }),
    "subject, against the user info": (it) => signed({ ...it, sub: "sre2" }),
    key: (it) => signed(it, signingKey("first")),
    unsigned: (it) => new UnsecuredJWT(it).encode(),
  };
  for (const [fault, make] of Object.entries(faults)) {
    reissue(make);
    assert.match(await enter("sre1"), /sign-in with the provider failed/, fault);
  }
  reissue(signed);
  assert.equal(await enter("sre1"), "sre1@example.com");
  assert.doesNotMatch(node.process.stderr, /eyJ|a secret/);
});

test("a provider's reply counts only in the browser that asked for it", async (t) => {
  const { world, node, provider } = await withProvider(t);
  const begin = async (query = "") => {
    const { status, headers } = await fetch(`${node.origin}/sign-in${query}`, { redirect: "manual" });
    return { status, to: headers.get("location"), cookie: headers.get("set-cookie")?.split(";")[0] };
  };
  provider.faults["/.well-known/openid-configuration"] = (it) => ({ ...it, issuer: `${it.issuer}/another` });
  assert.equal((await begin()).status, 502);
  provider.faults = {};

  const [own, other] = [await begin("?question=//elsewhere"), await begin()];
  const page = await newPage(world);
  await page.goto(own.to);
  await page.getByLabel("Account").fill("sre1");
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("not started in this browser").waitFor();
  await assertAccessible(page);
  const finish = ({ cookie }, url = page.url()) => fetch(url, { headers: { cookie }, redirect: "manual" });
  assert.equal((await finish(other)).status, 400);
  assert.equal((await finish(own, page.url().replace("iss=", "iss=x"))).status, 502);
  assert.equal((await finish(own)).headers.get("location"), "/");
  assert.equal((await finish(own)).status, 502, "a code works once");
});

test("two tabs sign in at once, and a refused account can be changed", async (t) => {
  const { world, node } = await withProvider(t);
  const first = await newPage(world);
  const second = await first.context().newPage();
  const enter = async (page, name) => {
    await page.getByLabel("Account").fill(name);
    await page.getByRole("button", { name: "Continue" }).click();
  };
  for (const page of [first, second]) {
    await page.goto(node.origin);
    await page.getByRole("link", { name: "Sign in with" }).click();
    await page.getByLabel("Account").waitFor();
  }
  for (const page of [first, second]) {
    await enter(page, "sre1");
    await page.locator(".account").waitFor();
  }

  const refused = await signIn(world, node.origin, "outsider");
  await refused.getByRole("link", { name: "as someone else" }).click();
  await enter(refused, "sre2");
  assert.equal(await refused.locator(".account bdi").innerText(), "sre2@example.com");
});

test("an invitation takes neither groups nor votes from somebody who came through the provider", async (t) => {
  const { world, node, token } = await withProvider(t);
  const id = await waiting(await node.connect({ token }), { target: "production" });
  const page = await signIn(world, node.origin, "sre1");
  await press(card(page, id), "Approve");
  await card(page, "1 of 2").waitFor();
  await card(await invitedPage(world, "sre1@example.com"), "1 of 2").waitFor();
  assert.ok(!(await cli.events(world)).includes("vote_dropped"));
});
