// The recipes of docs/guides/sign-in.md as they are written there, each against a mock of its provider.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PROVIDERS, provider, SECRET } from "./servers/providers.js";
import * as cli from "./support/cli.js";
import { exchange, listen } from "./support/listen.js";
import { assertRan } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { ROOT, World } from "./support/world.js";

const GUIDE = readFileSync(join(ROOT, "docs/guides/sign-in.md"), "utf8");
const MEMBER = { sub: "one", email: "dev@example.com", groups: ["sre"] };

async function following(t, name, { secret = SECRET, change = (recipe) => recipe } = {}) {
  const world = new World(t);
  const recipe = GUIDE.split(`## ${name}\n`)[1].match(/```toml\n(.*?)```/s)[1];
  const { origin, pathname } = new URL(recipe.match(/issuer = "(.*)"/)[1]);
  const mock = await provider(world, PROVIDERS[name], pathname.replace(/\/$/, ""));
  const config = change(recipe.replaceAll(origin, mock.origin));
  const setup = { server: scripted(world), config, options: ["--log-format", "json"] };
  const node = await listen(world, { ...setup, env: { MAYI_OIDC_SECRET: secret } });
  /** Goes to the provider and back, and returns mayi's last response. */
  const signIn = async (account) => {
    mock.account = account;
    const go = (url, headers) => fetch(url, { redirect: "manual", headers });
    const begun = await go(`${node.origin}/sign-in`);
    const back = (await go(begun.headers.get("location"))).headers.get("location");
    return go(back, { cookie: begun.headers.get("set-cookie").split(";")[0] });
  };
  return { world, node, mock, signIn };
}

for (const [name, shape] of Object.entries(PROVIDERS)) {
  test(`${name} lets a member in, and keeps a stranger with their address out`, async (t) => {
    const { world, node, mock, signIn } = await following(t, name);
    const stranger = { ...MEMBER, sub: "two", ...shape.stranger };
    assert.equal((await signIn(stranger)).status, 403);
    assert.equal((await signIn(MEMBER)).headers.get("location"), "/");
    const people = JSON.parse(await cli.output(world, ["people", "list", "--json"]));
    assert.deepEqual(
      people.map((it) => [it.name, it.groups]),
      [[MEMBER.email, name === "Google" ? [] : ["sre"]]],
    );
    if (!shape.access) return;

    const call = async (token) =>
      exchange(node.url, { headers: { authorization: `Bearer ${token}` }, body: {} }).done();
    const refused = await call(await mock.token(stranger));
    assert.equal(refused.status, 401);
    assert.ok(refused.headers["www-authenticate"].includes(`scope="${shape.asksFor}"`));
    const token = await mock.token(MEMBER);
    const host = await node.connect({ token });
    assertRan(await host.call("read"));
    await node.process.warned(/"person":"dev@example.com"/);

    await cli.output(world, ["people", "revoke", MEMBER.email]);
    await until("the token to be refused", async () => (await call(token)).status === 401);
  });
}

test("without `person_claim`, Entra's people are told what the operator must set", async (t) => {
  const change = (recipe) => recipe.replaceAll(/^person_claim.*/gm, "");
  const { signIn } = await following(t, "Microsoft Entra ID", { change });
  assert.match(await (await signIn(MEMBER)).text(), /must set `person_claim`/);
});

test("the log says why a token request failed", async (t) => {
  const { node, signIn } = await following(t, "Microsoft Entra ID", { secret: "an-old-secret" });
  assert.equal((await signIn(MEMBER)).status, 502);
  await node.process.warned(/invalid_client.* \(AADSTS7000215\); check `client_id` and `client_secret`/);
  assert.doesNotMatch(node.process.stderr, /an-old-secret/);
});
