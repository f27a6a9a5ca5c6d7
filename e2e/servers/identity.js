// A real OpenID provider on loopback. Its sign-in page is ours, since the stock one loads a web font.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "mayi", client_secret: "a secret: with + & %" };
const PAGE = `<!doctype html><link rel="icon" href="data:,"><form>
  <input name="account" aria-label="Account"><button>Continue</button></form>`;

export const signingKey = (kid) => ({
  ...generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" }),
  kid,
});

/**
 * `accounts` maps a subject to its claims. It serves once `register(origin)` has named mayi's address.
 * `faults[path]` may replace the JSON that a path answers with.
 */
export async function identityProvider(world, accounts) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  world.defer(() => server.close().closeAllConnections());
  const it = { issuer: `http://127.0.0.1:${server.address().port}`, key: signingKey("first"), faults: {} };

  it.register = (origin, { client = CLIENT, ...options } = {}) => {
    const provider = new Provider(it.issuer, {
      clients: [{ ...client, redirect_uris: [`${origin}/sign-in/callback`] }],
      jwks: { keys: [it.key] },
      cookies: { keys: ["cookies of a test"] },
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      pkce: { required: () => true },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
      ...options,
    });
    provider.use(async (context, next) => {
      if (context.path.startsWith("/interaction/")) return interact(provider, context);
      await next();
      if (it.faults[context.path]) context.body = await it.faults[context.path](context.body);
    });
    server.removeAllListeners("request").on("request", provider.callback());
  };
  return it;
}

async function interact(provider, context) {
  const { account: accountId } = context.query;
  if (accountId === undefined) {
    context.body = PAGE;
    return;
  }
  const { params } = await provider.interactionDetails(context.req, context.res);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = accountId
    ? { login: { accountId }, consent: { grantId: await grant.save() } }
    : { error: "access_denied" };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
}
