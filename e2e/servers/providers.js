// Mocks of four identity providers, with the paths, metadata and claims that their documentation gives.

import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { importJWK, SignJWT } from "jose";
import { signingKey } from "./identity.js";

export const SECRET = "the-clients-secret";

/**
 * For an account, `id` gives the ID token's claims, `info` those of the UserInfo endpoint, and `access` those of
 * a host's access token. `stranger` is an account that has a member's address and must stay out.
 */
export const PROVIDERS = {
  "Microsoft Entra ID": {
    metadata: { token_endpoint_auth_methods_supported: ["client_secret_post", "client_secret_basic"] },
    id: ({ email, groups, tid = "TENANT_ID" }, scopes) => ({
      tid,
      email,
      roles: groups,
      ...(scopes.includes("profile") && { preferred_username: email }),
    }),
    info: ({ email }) => ({ email }),
    asksFor: "api://CLIENT_ID/mcp",
    access: ({ email, tid = "TENANT_ID" }) => ({
      aud: "CLIENT_ID",
      scp: "mcp",
      tid,
      preferred_username: email,
    }),
    stranger: { tid: "another" },
  },
  Google: {
    metadata: { code_challenge_methods_supported: ["plain", "S256"] },
    id: ({ email, isPersonal }) => ({
      email,
      email_verified: true,
      ...(!isPersonal && { hd: "example.com" }),
    }),
    info: ({ email }) => ({ email, email_verified: true }),
    stranger: { isPersonal: true },
  },
  Okta: {
    metadata: { code_challenge_methods_supported: ["S256"] },
    // With an access token beside it, its ID token is a thin one.
    id: ({ email }) => ({ email }),
    info: ({ email, groups, verified = true }) => ({ email, email_verified: verified, groups }),
    asksFor: "mcp",
    access: ({ email, cid = "HOST_CLIENT_ID" }) => ({ aud: "api://default", scp: ["mcp"], sub: email, cid }),
    stranger: { verified: false, cid: "another" },
  },
  Keycloak: {
    metadata: { authorization_response_iss_parameter_supported: true },
    id: ({ email, groups, verified = true }) => ({
      azp: "CLIENT_ID",
      email,
      email_verified: verified,
      groups,
    }),
    info: ({ email, verified = true }) => ({ email, email_verified: verified }),
    asksFor: "mcp",
    access: ({ email, aud = ["mayi", "account"] }) => ({
      aud,
      scope: "email mcp",
      email,
      email_verified: true,
    }),
    stranger: { verified: false, aud: "account" },
  },
};

/** Serves `shape` with `path` as its issuer's. Its authorization page signs `account` in at once. */
export async function provider(world, shape, path) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  world.defer(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const [issuer, key, grants] = [origin + path, signingKey("key"), new Map()];
  const sign = async (claims) =>
    new SignJWT({ iss: issuer, ...claims })
      .setProtectedHeader({ alg: "RS256", kid: key.kid })
      .setIssuedAt()
      .setExpirationTime("10m")
      .sign(await importJWK(key, "RS256"));
  const it = {
    origin,
    account: undefined,
    token: (account) => sign({ sub: "a-subject", ...shape.access(account) }),
  };

  async function redeem(request) {
    const form = new URLSearchParams(await text(request));
    const { account, query } = grants.get(form.get("code"));
    const challenge = createHash("sha256").update(form.get("code_verifier")).digest("base64url");
    if (request.headers.authorization !== `Basic ${btoa(`CLIENT_ID:${SECRET}`)}`) {
      return [401, { error: "invalid_client", error_codes: [7000215] }];
    }
    if (challenge !== query.get("code_challenge")) return [400, { error: "invalid_grant" }];
    const claims = { sub: account.sub, aud: "CLIENT_ID", nonce: query.get("nonce") };
    const id_token = await sign({ ...claims, ...shape.id(account, query.get("scope").split(" ")) });
    return [200, { token_type: "Bearer", access_token: form.get("code"), id_token }];
  }

  function authorize(query) {
    const code = randomUUID();
    grants.set(code, { account: it.account, query });
    const iss = shape.metadata.authorization_response_iss_parameter_supported && { iss: issuer };
    const reply = new URLSearchParams({ code, state: query.get("state"), ...iss });
    return [302, {}, { location: `${query.get("redirect_uri")}?${reply}` }];
  }

  const routes = {
    [`${path}/.well-known/openid-configuration`]: () => [
      200,
      {
        issuer,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        userinfo_endpoint: `${origin}/userinfo`,
        jwks_uri: `${origin}/keys`,
        ...shape.metadata,
      },
    ],
    "/keys": () => [200, { keys: [{ kty: "RSA", use: "sig", kid: key.kid, n: key.n, e: key.e }] }],
    "/authorize": (_request, query) => authorize(query),
    "/token": redeem,
    "/userinfo": ({ headers }) => {
      const { account } = grants.get(headers.authorization.replace("Bearer ", ""));
      return [200, { sub: account.sub, ...shape.info(account) }];
    },
  };
  server.on("request", async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, origin);
    const [status, body, headers] = (await routes[pathname]?.(request, searchParams)) ?? [404, {}];
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  return it;
}
