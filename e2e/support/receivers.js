// Receivers of notifications on loopback: a mock, and the real ntfy.

import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { until } from "./wait.js";
import { ROOT } from "./world.js";

/** Stands for the secret part of a receiver's URL. */
export const SECRET_PATH = "s3cr3t-p4th";

/** Records each request. `reply(count)` gives `[status, headers, body]`, or nothing to leave it hanging. */
export async function receiver(world, reply = () => [200]) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => null);
    if (body === null) return;
    it.requests.push({
      path: request.url,
      headers: request.headers,
      body,
      json: JSON.parse(body),
      at: Date.now(),
    });
    const answer = await it.reply(it.requests.length);
    if (answer) response.writeHead(answer[0], answer[1]).end(answer[2]);
  });
  const it = {
    requests: [],
    reply,
    port: 0,
    up: () => once(server.listen(it.port, "127.0.0.1"), "listening"),
    down: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
    gets: (count) => until(`${count} notifications`, () => it.requests.length >= count && it.requests),
  };
  await it.up();
  world.defer(it.down);
  it.port = server.address().port;
  it.url = `http://127.0.0.1:${it.port}/${SECRET_PATH}`;
  return it;
}

export const NTFY = process.env.NTFY ?? join(ROOT, ".tools/ntfy/bin/ntfy");
export const NO_NTFY = !existsSync(NTFY) && "there is no ntfy server: set NTFY to its path";

/** A real ntfy that refuses whoever lacks its `token`. */
export async function ntfy(world) {
  const spare = await receiver(world);
  await spare.down();
  const [dir, token] = [world.folder("ntfy"), `tk_${"a".repeat(29)}`];
  const config = join(dir, "server.yml");
  const settings = {
    "listen-http": `127.0.0.1:${spare.port}`,
    "auth-file": join(dir, "auth.db"),
    "auth-default-access": "deny-all",
    // Shaped like a bcrypt hash. No password is used.
    "auth-users": [`tester:$2a$10$${"a".repeat(53)}:admin`],
    "auth-tokens": [`tester:${token}`],
    "visitor-request-limit-exempt-hosts": "127.0.0.1",
  };
  writeFileSync(config, JSON.stringify(settings));
  await world.spawn([NTFY, "serve", "--config", config]).warned(/Listening on/);
  const messages = async () => {
    const headers = { authorization: `Bearer ${token}` };
    const lines = await (await fetch(`${spare.url}/json?poll=1`, { headers })).text();
    return lines
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  };
  return { url: spare.url, token, messages };
}
