// What `scripts/package` makes of this build, installed as the manual says, with no Rust on the path.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { connect } from "./support/hosts.js";
import { isRunning } from "./support/process.js";
import { assertRan } from "./support/protocol.js";
import { filesystem, scripted } from "./support/servers.js";
import { Terminal } from "./support/terminal.js";
import { until } from "./support/wait.js";
import { MAYI, ROOT, World } from "./support/world.js";

const DIST = fs.mkdtempSync(join(tmpdir(), "mayi-dist-"));
const VERSION = execFileSync(MAYI, ["--version"], { encoding: "utf8" });
const README = fs.readFileSync(join(ROOT, "README.md"), "utf8");
const REFERENCE = fs.readFileSync(join(ROOT, "docs/reference/install.md"), "utf8");
const INSTALLERS = {
  uv: README.match(/^uv tool install .*/m)[0],
  npm: README.match(/`(npm install .*?)`/)[1],
  tar: 'tar -xzf dist/*.tar.gz --strip-components=1 -C "$HOME/.local/bin"',
};
const RUNNERS = {
  uvx: REFERENCE.match(/^(uvx .*) --version/m)[1],
  npx: REFERENCE.match(/^(npx .*) --version/m)[1],
};

before(() => {
  const env = { ...process.env, MAYI_BIN: MAYI, MAYI_DIST: DIST };
  execFileSync(join(ROOT, "scripts/package"), { env, stdio: "pipe" });
});
after(() => fs.rmSync(DIST, { recursive: true }));

/** Someone with an empty home, the packages, Node and uv. */
function newcomer(t) {
  const world = new World(t);
  const home = world.folder("me");
  const bin = join(home, ".local/bin");
  fs.mkdirSync(bin, { recursive: true });
  fs.symlinkSync(DIST, world.path("dist"));
  for (const name of ["uv", "uvx"]) fs.symlinkSync(join(ROOT, ".tools/package/bin", name), join(bin, name));
  const others = world.env.PATH.split(":").filter(
    (it) => !["cargo", "mayi"].some((name) => fs.existsSync(join(it, name))),
  );
  for (const name of Object.keys(world.env)) if (/^(XDG|UV|npm)_/i.test(name)) delete world.env[name];
  Object.assign(world.env, {
    HOME: home,
    PATH: [bin, ...others].join(":"),
    npm_config_prefix: dirname(bin),
    npm_config_update_notifier: "false",
  });
  const sh = (line) =>
    execFileSync("sh", ["-c", line], { cwd: world.dir, env: world.env, encoding: "utf8", stdio: "pipe" });
  assert.throws(() => sh("command -v cargo || command -v mayi"));
  return { world, home, sh };
}

for (const [name, installing] of Object.entries(INSTALLERS)) {
  test(`installed with ${name}, it runs the demo and wraps a server`, async (t) => {
    const { world, sh } = newcomer(t);
    sh(installing);
    const demo = new Terminal(world, ["mayi", "demo"]);
    await demo.shows("type y to approve");
    demo.enter("y");
    assert.match((await demo.finished()).text, /hello\.txt was written/);

    const files = filesystem(world);
    const command = ["mayi", "wrap", "--allow", "write_file", "--", ...files.command];
    const host = await connect(world, { direct: true, server: { command } });
    assertRan(await host.call("write_file", { path: files.path("plan"), content: "on Monday" }));
    assert.equal(files.read("plan"), "on Monday");
  });
}

test("npm's launcher passes on exit statuses and signals, and needs no install script", async (t) => {
  const { world, home, sh } = newcomer(t);
  sh(INSTALLERS.npm);
  const packages = join(home, ".local/lib/node_modules");
  for (const name of fs.readdirSync(packages)) {
    assert.equal(JSON.parse(fs.readFileSync(join(packages, name, "package.json"))).scripts, undefined);
  }
  assert.equal((await world.spawn(["mayi", "ask"]).finished()).code, 2);
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    const server = scripted(world);
    const host = await connect(world, {
      direct: true,
      server: { command: ["mayi", "wrap", "--", ...server.command] },
    });
    host.process.kill(signal);
    assert.equal((await host.process.finished()).signal, null, "mayi itself ends in good order");
    await until("the server to end", () => !server.pids().some(isRunning));
  }
  // mayi does not handle this one.
  const host = await connect(world, {
    direct: true,
    server: { command: ["sh", "-c", "ulimit -c 0; exec mayi serve"] },
  });
  host.process.kill("SIGQUIT");
  assert.equal((await host.process.finished()).signal, "SIGQUIT");

  fs.rmSync(join(packages, `mayi-mcp-${process.platform}-${process.arch}`), { recursive: true });
  assert.throws(() => sh("mayi --version"), /mayi-mcp-\w+-\w+ is not installed/);
});

for (const [name, runner] of Object.entries(RUNNERS)) {
  test(`from the cache of ${name}, the host's config gets a lasting binary, which an upgrade replaces`, async (t) => {
    const { world, home, sh } = newcomer(t);
    const [config, lasting] = [world.path("mcp.json"), join(world.home, "bin/mayi")];
    const [command, ...args] = filesystem(world).command;
    const own = { command: "npx", args: ["-y", "mayi-mcp@latest", "serve"] };
    fs.writeFileSync(config, JSON.stringify({ mcpServers: { files: { command, args }, own } }));
    const install = (flag = "--yes") => sh(`${runner} install cursor --file ${config} ${flag}`);
    const pretend = (version) => fs.writeFileSync(lasting, `#!/bin/sh\necho mayi ${version}\n`);

    assert.match(install("--dry-run"), /will be copied/);
    assert.equal(fs.existsSync(lasting), false);
    assert.match(install(), /own: left alone: it already runs mayi/);
    assert.match(install(), /Nothing to change/);
    pretend("99.0.0");
    assert.match(install(), /Nothing to change/);
    pretend("0.0.1");
    assert.match(install(), /will be updated/);

    for (const cache of [".npm", ".cache"]) fs.rmSync(join(home, cache), { recursive: true, force: true });
    const entry = JSON.parse(fs.readFileSync(config, "utf8")).mcpServers.files;
    assert.deepEqual([entry.command, sh(`${lasting} --version`)], [lasting, VERSION]);
    const host = await connect(world, { direct: true, server: { command: [entry.command, ...entry.args] } });
    assertRan(await host.call("list_allowed_directories", {}));
  });
}
