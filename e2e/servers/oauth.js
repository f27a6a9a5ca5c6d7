// A remote MCP server behind the official SDK's authorization router and bearer middleware.
// It runs in the test's process, and its authorization page consents at once.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  AccessDeniedError,
  InvalidGrantError,
  InvalidTokenError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer as ModernServer } from "@modelcontextprotocol/server";

class Provider {
  /** Who is signed in at the authorization page. */
  user = "someone";
  /** Whether the person says no. */
  refuses = false;
  /** The `expires_in` of new tokens. The server itself honours a token until it leaves `access`. */
  lifetime = 3600;
  access = new Map();
  refresh = new Map();
  clients = new Map();
  /** Each grant that was tried: "code", "refresh" or "bad refresh". */
  grants = [];
  /** Every code and token that it gave out. */
  secrets = [];
  #codes = new Map();

  constructor(issuer, client) {
    this.issuer = issuer;
    const registerClient = (it) => this.clients.set(it.client_id, it).get(it.client_id);
    this.clientsStore = { getClient: (id) => this.clients.get(id), ...(!client && { registerClient }) };
    if (client) registerClient(client);
  }

  async authorize(_client, params, response) {
    if (this.refuses) throw new AccessDeniedError("The person said no");
    const back = new URL(params.redirectUri);
    const code = this.#secret(this.#codes, { ...params, user: this.user });
    back.search = new URLSearchParams({ code, state: params.state, iss: this.issuer });
    response.redirect(back.href);
  }

  async challengeForAuthorizationCode(_client, code) {
    return this.#codes.get(code).codeChallenge;
  }

  async exchangeAuthorizationCode(client, code, _verifier, _redirect, resource) {
    const { scopes, user } = this.#codes.get(code);
    this.#codes.delete(code);
    this.grants.push("code");
    return this.#issue({ clientId: client.client_id, scopes, resource, extra: { user } });
  }

  async exchangeRefreshToken(_client, token, _scopes, resource) {
    const grant = this.refresh.get(token);
    this.grants.push(grant ? "refresh" : "bad refresh");
    if (!this.refresh.delete(token)) throw new InvalidGrantError(`${token} is not valid`);
    return this.#issue({ ...grant, resource });
  }

  async verifyAccessToken(token) {
    if (!this.access.has(token)) throw new InvalidTokenError("The token is not valid");
    return { ...this.access.get(token), token, expiresAt: Date.now() / 1000 + 60 };
  }

  #issue(grant) {
    return {
      token_type: "Bearer",
      access_token: this.#secret(this.access, grant),
      refresh_token: this.#secret(this.refresh, grant),
      expires_in: this.lifetime,
      scope: grant.scopes.join(" "),
    };
  }

  #secret(table, value) {
    const secret = randomUUID();
    this.secrets.push(secret);
    table.set(secret, value);
    return secret;
  }
}

/** Serves one request as a modern-only server. */
async function serveModern(state, { auth, body, headers }, response) {
  const build = () => {
    const server = new ModernServer({ name: "protected", version: "1.0.0" });
    server.registerTool("scopes", { annotations: { readOnlyHint: true } }, () => {
      state.runs += 1;
      return { content: [{ type: "text", text: auth.scopes.join(" ") }] };
    });
    return server;
  };
  const request = new Request(state.url, { method: "POST", headers, body: JSON.stringify(body) });
  const handler = createMcpHandler(build, { legacy: "reject" });
  response.on("close", () => handler.close());
  const reply = await handler.fetch(request);
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  for await (const chunk of reply.body ?? []) response.write(chunk);
  response.end();
}

/** Express middleware that passes the JSON at each path with this ending through `change`. */
export const altering = (ending, change) => (request, response, next) => {
  const json = response.json.bind(response);
  if (request.path.endsWith(ending)) response.json = (body) => json(change(body));
  next();
};

/**
 * Starts it, in one `era`. With `client`, it knows that client alone and registers no other. `before` is
 * middleware that sees each request first.
 */
export async function protectedServer(world, { client, era = "legacy", before } = {}) {
  const app = createMcpExpressApp();
  if (before) app.use(before);
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  world.defer(() => listener.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
  const issuerUrl = new URL(url.origin);
  const provider = new Provider(issuerUrl.href, client);
  const state = { url: url.href, provider, requiredScopes: ["read"], runs: 0 };

  app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl: url, scopesSupported: ["read", "write"] }));
  app.use("/mcp", (...args) =>
    requireBearerAuth({
      verifier: provider,
      requiredScopes: state.requiredScopes,
      expectedResource: url,
      resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url),
    })(...args),
  );
  app.post("/mcp", async (request, response) => {
    if (era === "modern") return serveModern(state, request, response);
    const server = new McpServer({ name: "protected", version: "1.0.0" });
    server.registerTool("scopes", { annotations: { readOnlyHint: true } }, ({ authInfo }) => {
      state.runs += 1;
      return { content: [{ type: "text", text: authInfo.scopes.join(" ") }] };
    });
    server.registerTool("whoami", { annotations: { readOnlyHint: true } }, ({ authInfo }) => ({
      content: [{ type: "text", text: authInfo.extra.user }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  app.all("/mcp", (_request, response) => response.sendStatus(405));
  return state;
}
