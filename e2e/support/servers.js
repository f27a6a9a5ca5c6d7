// Servers to put behind mayi. Each has a `command`, and a way to see what it really did.

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { isRunning } from "./process.js";
import { MODERN } from "./protocol.js";
import { until } from "./wait.js";
import { linesOf, MAYI, ROOT } from "./world.js";

const PACKAGES = join(ROOT, "e2e/node_modules/@modelcontextprotocol");

/** The real `server-filesystem` (legacy only), on an empty folder. */
export function filesystem(world) {
  const dir = world.folder("files");
  const path = (name) => join(dir, name);
  return {
    command: [process.execPath, join(PACKAGES, "server-filesystem/dist/index.js"), dir],
    dir,
    path,
    /** A file's text, or `undefined` if there is no such file. */
    read: (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : undefined),
    write: (name, text) => writeFileSync(path(name), text),
  };
}

/** The real `server-everything` (legacy only). */
export function everything() {
  return { command: [process.execPath, join(PACKAGES, "server-everything/dist/index.js"), "stdio"] };
}

/** The real `mcp-server-git` (both eras), on a repository with one commit and one staged file. */
export function git(world) {
  const dir = world.folder("repo");
  // A Git hook that runs the tests sets GIT_DIR and the like, which would point all this at the project.
  for (const name of Object.keys(world.env)) if (name.startsWith("GIT_")) delete world.env[name];
  world.env.GIT_CONFIG_GLOBAL = devNull;
  const run = (...args) => execFileSync("git", args, { cwd: dir, env: world.env, encoding: "utf8" });
  run("init", "--quiet", "--initial-branch=main");
  run("config", "user.name", "Test");
  run("config", "user.email", "test@example.com");
  run("commit", "--quiet", "--allow-empty", "--message=start");
  writeFileSync(join(dir, "staged.txt"), "staged\n");
  run("add", "staged.txt");
  return {
    command: [join(ROOT, ".tools/py2/bin/mcp-server-git"), "--repository", dir],
    dir,
    /** The subjects of the commits made since, newest first. */
    commits: () => run("log", "--format=%s").split("\n").slice(0, -2),
  };
}

/** The same server, with `calls()`: the params of each `tools/call` that reached it. */
export function tapped(world, server) {
  const log = join(world.folder("tap"), "received");
  const tap = `while IFS= read -r line; do printf '%s\\n' "$line" >>"$0"; printf '%s\\n' "$line"; done | "$@"`;
  const received = () => linesOf(log).map((line) => JSON.parse(line));
  return {
    ...server,
    command: ["sh", "-c", tap, log, ...server.command],
    calls: () => received().flatMap(({ method, params }) => (method === "tools/call" ? [params] : [])),
  };
}

/** The server in `servers/scripted.js`, which describes `config`. */
export function scripted(world, config = {}) {
  const dir = world.folder("scripted");
  writeFileSync(join(dir, "config.json"), JSON.stringify(config));
  const server = {
    command: [process.execPath, join(ROOT, "e2e/servers/scripted.js"), dir],
    /** Every line that it received, as it was written. */
    lines: () => linesOf(join(dir, "received")),
    received: () => server.lines().map((line) => JSON.parse(line)),
    all: (method) => server.received().filter((message) => message.method === method),
    /** The params of each `tools/call` that it received. */
    calls: () => server.all("tools/call").map((message) => message.params),
    /** Every answer to a script's `ask` that reached it, in either era. An error is `{error}`. */
    answers: () =>
      server.received().flatMap(({ id, method, params, result, error }) => {
        if (method) return Object.values(params?.inputResponses ?? {});
        return String(id).startsWith("ask-") ? [result ?? { error }] : [];
      }),
    /** Waits until it has received a message that `matches`. */
    gets: (matches) => until(`the server to get ${matches}`, () => server.received().find(matches)),
    /** The ids of its processes and their descendants. */
    pids: () => linesOf(join(dir, "pids")).map(Number),
    env: () => JSON.parse(readFileSync(join(dir, "env.json"), "utf8")),
  };
  world.defer(() => {
    if (config.stubborn) for (const pid of server.pids().filter(isRunning)) process.kill(pid, "SIGKILL");
  });
  return server;
}

/** The official SDK's server for one era only, on "stdio" or "http". `servers/asking.js` describes it. */
export async function asking(world, era, transport = "stdio") {
  const dir = world.folder("asking");
  const command = [process.execPath, join(ROOT, `e2e/servers/asking-${era}.js`), dir];
  const records = () => linesOf(join(dir, "runs")).map((line) => JSON.parse(line));
  /** Its records of one event: "start", "answer", "finish" or "abort". */
  const recorded = (event) => records().filter((record) => record.event === event);
  if (transport === "stdio") return { command, recorded };
  const child = world.spawn([...command, "http"]);
  return { url: await until("the server's URL", () => child.stdout.match(/^(.+)\n/)?.[1]), recorded };
}

/** A server on Python's `mcp`, 1.x for "legacy" and 2.x for "modern". Its tool `book` asks one form. */
export function python(era) {
  const interpreter = join(ROOT, ".tools", era === "modern" ? "py2" : "py1", "bin/python");
  const command = [interpreter, join(ROOT, `e2e/servers/asking_${era}.py`)];
  if (era === "legacy") return { command };
  // 2.x keeps to the era of its first request, so a probe in advance makes it modern only.
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const probe = { jsonrpc: "2.0", id: "in-advance", method: "server/discover", params: { _meta } };
  const pinned = `{ printf '%s\\n' "$0"; cat; } | "$@" | grep --line-buffered -v ${probe.id}`;
  return { command: ["sh", "-c", pinned, JSON.stringify(probe), ...command] };
}

/** One of the library's examples, on stdio. */
export const example = (name) => ({ command: [join(dirname(MAYI), "examples", name)] });

export async function exampleOverHttp(world, name, env) {
  const child = world.spawn([...example(name).command, "127.0.0.1:0"], { env });
  child.ignoresInput = true;
  return { url: await until(`the URL of ${name}`, () => child.stdout.match(/^(.+)\n/)?.[1]) };
}
