// `mayi install` and `mayi uninstall`, on sample configs in a temporary home.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { mock } from "./servers/http-mock.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { textOf } from "./support/protocol.js";
import { filesystem } from "./support/servers.js";
import * as terminal from "./support/terminal.js";
import { MAYI, World } from "./support/world.js";

const BINARY = fs.realpathSync(MAYI);
const APPS = process.platform === "darwin" ? "Library/Application Support" : ".config";
/** Each host's user config, and its project config. */
const HOSTS = {
  "claude-code": [".claude.json", ".mcp.json"],
  "claude-desktop": [`${APPS}/Claude/claude_desktop_config.json`],
  codex: [".codex/config.toml", ".codex/config.toml"],
  cursor: [".cursor/mcp.json", ".cursor/mcp.json"],
  vscode: [`${APPS}/Code/User/mcp.json`, ".vscode/mcp.json"],
  "gemini-cli": [".gemini/settings.json", ".gemini/settings.json"],
};
const MOVERS = ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"];

const sample = (host) => fs.readFileSync(join(import.meta.dirname, `fixtures/hosts/${host}.txt`), "utf8");
const servers = (mcpServers) => JSON.stringify({ mcpServers }, null, 2);
const comments = (text) => text.match(/(\/\/ |\/\* |# ).*/g) ?? [];

function rig(t, host, text = sample(host), place = join("me", HOSTS[host][0])) {
  const world = new World(t);
  world.env.HOME = world.path("me");
  for (const name of MOVERS) delete world.env[name];
  // A command that does not exist is left alone.
  const programs = world.folder("bin");
  for (const name of ["npx", "db-server", "a", "b"])
    fs.writeFileSync(join(programs, name), "", { mode: 0o755 });
  world.env.PATH += `:${programs}`;
  const path = world.path(place);
  const write = (text) => fs.writeFileSync(path, text);
  const read = () => fs.readFileSync(path, "utf8");
  if (text !== null) {
    fs.mkdirSync(dirname(path), { recursive: true });
    write(text);
  }
  const command = (name) => (flags) => cli.output(world, [name, host, "--yes", ...(flags ?? [])]);
  const entries = () => JSON.parse(read()).mcpServers;
  return { world, path, read, write, entries, install: command("install"), uninstall: command("uninstall") };
}

/** Starts an entry as a host would. */
function start(world, { command, args, env }, setup) {
  Object.assign(world.env, env);
  return connect(world, { direct: true, server: { command: [command, ...args] }, ...setup });
}

for (const [host, [, project]] of Object.entries(HOSTS)) {
  const variants = {
    "as it is": sample(host),
    "from Windows": `\uFEFF${sample(host).trimEnd().replaceAll("\n", "\r\n")}`,
  };
  for (const [variant, original] of Object.entries(variants)) {
    test(`${host}, ${variant}: install wraps every server once, and uninstall gives the bytes back`, async (t) => {
      const { read, install, uninstall } = rig(t, host, original);
      const shown = await install(["--serve"]);
      const installed = read();
      const count = original.match(/\b(command|url|httpUrl)"? ?[:=]/g).length;
      const hooks = host === "gemini-cli" ? 1 : 0;
      assert.equal(installed.split(BINARY).length - 1, count + 1 + hooks, installed);
      assert.deepEqual(comments(installed), comments(original));
      if (original.includes("\r")) assert.doesNotMatch(installed, /[^\r]\n/);
      assert.ok(shown.includes(`+ ${BINARY} wrap --installed --name=files -- npx (`), shown);
      assert.doesNotMatch(shown, /SECRET/);
      const backup = shown.match(/^Backup: (.*)/m)[1];
      assert.equal(fs.readFileSync(backup, "utf8"), original);
      assert.equal(fs.statSync(backup).mode & 0o777, 0o600);

      assert.match(await install(["--serve"]), /Nothing to change/);
      assert.equal(read(), installed);
      assert.doesNotMatch(await uninstall(), /SECRET/);
      assert.equal(read(), original);
      assert.match(await uninstall(), /Nothing to change/);
    });
  }

  test(`${host}: uninstall keeps later edits, in a wrapped entry too`, async (t) => {
    const { read, write, install, uninstall } = rig(t, host);
    const edit = (text) => `${host === "codex" ? "#" : "//"} later\n${text.replace('"-y"', '"--yes"')}`;
    await install(["--serve"]);
    write(edit(read()));
    await uninstall();
    assert.equal(read(), edit(sample(host)));
  });

  test(`${host}: uninstall needs no backup`, async (t) => {
    const { world, read, install, uninstall } = rig(t, host);
    await install();
    const installed = read();
    fs.rmSync(world.home, { recursive: true });
    await uninstall();
    assert.doesNotMatch(read(), /--installed|MAYI_|env_vars/);
    assert.deepEqual(comments(read()), comments(sample(host)));
    await install();
    const words = (text) => text.match(/[\w$-]+/g).sort();
    assert.deepEqual(words(read()), words(installed));
  });

  test(`${host}: --serve makes a missing config, and uninstall removes it`, async (t) => {
    const scope = project ? ["--scope", "project"] : [];
    const { world, path, read, install, uninstall } = rig(t, host, null, project);
    const missing = await cli.run(world, ["install", host, ...scope]);
    assert.ok(missing.code === 1 && missing.stderr.includes(path), missing.stderr);
    await install(["--serve", ...scope]);
    assert.ok(read().includes({ codex: "[mcp_servers.mayi]", vscode: '"servers"' }[host] ?? '"mcpServers"'));
    await uninstall(scope);
    assert.ok(!fs.existsSync(path));
  });
}

test("installed entries run: a gated command, a remote server with its header, and mayi serve", async (t) => {
  const { world, write, entries, install } = rig(t, "cursor");
  const files = filesystem(world);
  const remote = await mock(world);
  const [command, ...args] = files.command;
  write(servers({ files: { command, args }, far: { url: remote.url, headers: { "X-Key": "SECRET" } } }));
  await install(["--serve"]);

  const host = await start(world, entries().files);
  const call = host.call("write_file", { path: files.path("a"), content: "hi" });
  assert.equal((await cli.openQuestion(world)).server, "files");
  assert.equal(files.read("a"), undefined);
  const { id } = await cli.openQuestion(world);
  const tty = terminal.mayi(world, ["inbox", "approve", id]);
  assert.equal((await tty.finished()).code, 0);
  assert.match(textOf(await call), /wrote/);
  assert.equal(files.read("a"), "hi");

  assert.doesNotMatch(entries().far.args.join(" "), /SECRET/);
  await (await start(world, entries().far)).client.listTools();
  assert.deepEqual(new Set(remote.seen.map((request) => request.headers["x-key"])), new Set(["SECRET"]));

  const { tools } = await (await start(world, entries().mayi)).client.listTools();
  assert.ok(tools.some((tool) => tool.name === "elicit_confirm"));
});

test("what cannot be wrapped safely is left, with the reason", async (t) => {
  const url = "https://a.example/mcp";
  const cases = [
    [{ url }, "--oauth"],
    [{ url: `${url}?key=SECRET` }, "may hold a secret"],
    [{ url: "https://me:SECRET@a.example" }, "may hold a secret"],
    [{ url: "https://a.example/SECRET-0123456789abcdef/mcp" }, "may hold a secret"],
    [{ url: "$SECRET_URL" }, "may hold a secret"],
    [{ url, oauth: { clientSecret: "SECRET" } }, "`oauth`"],
    [{ url, type: "ws" }, "transport"],
    [{ url, headers: { Accept: "SECRET" } }, "Accept"],
    [{ url, command: "x" }, "both"],
    [{ command: "mayi", args: ["wrap", "--", "x"] }, "already runs mayi"],
    [{ command: "server --key SECRET" }, "spaces"],
    [{ command: "x", args: "SECRET" }, "list of strings"],
    [{ command: "x", sandboxEnabled: true }, "sandbox"],
    [{ url, headers: { "X-MCP-Toolsets": "repos" } }, "--oauth"],
    [{ url, headers: { Authorization: `$\{KEY:-}` } }, "may be empty"],
    [{ command: "sh", dev: { debug: { type: "node" } } }, "debugs it"],
    [{ command: "sh", experimental_environment: "remote" }, "another machine"],
    [{ command: "no-such-command" }, "not found"],
    [{}, "neither"],
    [7, "not a table"],
  ];
  const original = servers(Object.fromEntries(cases.map(([entry], at) => [`s${at}`, entry])));
  const { read, entries, install, uninstall } = rig(t, "claude-code", original);
  const shown = await install();
  for (const [at, [, why]] of cases.entries()) assert.match(shown, RegExp(`s${at}: left alone: .*${why}`));
  assert.doesNotMatch(shown, /SECRET/);
  await uninstall();
  assert.equal(read(), original);
  await install(["--oauth"]);
  assert.equal(entries().s0.args.at(-1), url);
});

test("a later install wraps what is new and follows a moved binary; added flags do not stop an uninstall", async (t) => {
  const { write, entries, install, uninstall } = rig(t, "cursor", servers({ a: { command: "a" } }));
  await install();
  const { a } = entries();
  a.args.splice(1, 0, "--via", "inbox");
  write(servers({ a: { ...a, command: "/old/mayi" }, b: { command: "b", args: ["--", "--installed"] } }));
  await install();
  assert.deepEqual(entries().a, a);
  assert.equal(entries().b.command, BINARY);
  await uninstall();
  assert.deepEqual(entries(), { a: { command: "a" }, b: { command: "b", args: ["--", "--installed"] } });
});

test("without a terminal or --yes nothing changes, whatever is on stdin", async (t) => {
  const { world, read, install } = rig(t, "cursor");
  for (const command of ["install", "uninstall"]) {
    const before = read();
    const child = world.mayi([command, "cursor"]);
    child.write("y\n");
    const { code, stderr } = await child.finished();
    assert.equal(code, 1);
    assert.equal(stderr.includes("--yes"), command === "install");
    assert.match(await cli.output(world, [command, "cursor", "--dry-run"]), /- .*\n.*\+ [\s\S]*dry run/);
    assert.equal(read(), before);
    await install();
  }
});

test("at a terminal it shows the change and asks; Enter is no, and an edit meanwhile is never lost", async (t) => {
  const { world, read, write } = rig(t, "cursor");
  const answer = async (text, meanwhile) => {
    const tty = terminal.mayi(world, ["install", "cursor"]);
    await tty.shows(/- npx[\s\S]*Make this change\?/);
    meanwhile?.();
    tty.enter(text);
    return tty.finished();
  };
  assert.equal((await answer("")).code, 1);
  assert.equal(read(), sample("cursor"));
  assert.match((await answer("y", () => write(`${read()}\n`))).text, /changed since it was read/);
  assert.equal(read(), `${sample("cursor")}\n`);
  assert.equal((await answer("y")).code, 0);
  assert.ok(read().includes(BINARY));
});

test("a link stays a link, permissions stay, and a read-only config is refused", async (t) => {
  const { world, path, read } = rig(t, "codex", sample("codex"), "dotfiles/codex.toml");
  world.env.CODEX_HOME = world.folder("codex");
  const link = join(world.env.CODEX_HOME, "config.toml");
  fs.symlinkSync("../dotfiles/codex.toml", link);
  fs.chmodSync(path, 0o440);
  assert.match((await cli.run(world, ["install", "codex", "--yes"])).stderr, /read-only/);
  fs.chmodSync(path, 0o640);
  await cli.output(world, ["install", "codex", "--yes"]);
  assert.ok(fs.lstatSync(link).isSymbolicLink() && read().includes(BINARY));
  assert.equal(fs.statSync(path).mode & 0o777, 0o640);
  assert.deepEqual(fs.readdirSync(dirname(path)), ["codex.toml"]);
});

test("a host's limit is raised only where it is short, and uninstall leaves one that was changed since", async (t) => {
  const entry = (more) => ({ command: "a", ...more });
  const original = servers({
    usual: entry(),
    short: entry({ timeout: 9_000 }),
    long: entry({ timeout: 9e6 }),
  });
  const { write, read, entries, install, uninstall } = rig(t, "claude-code", original);
  assert.match(await install(), /timeout, how long a call may wait for you: 9000 → 3660000/);
  const limits = () => Object.values(entries()).map(({ timeout }) => timeout);
  assert.deepEqual(limits(), [undefined, 3_660_000, 9e6]);
  const told = Object.values(entries()).map(({ args }) => args.includes("--host-timeout=3660"));
  assert.deepEqual(told, [false, true, true]);
  write(read().replace("3660000", "77000"));
  await uninstall();
  assert.deepEqual(limits(), [undefined, 77_000, 9e6]);
});

test("TOML's dotted keys and inline tables are wrapped too", async (t) => {
  const original = `[mcp_servers]\na.command = "a" # one\na.args = ["x"]\nb = { command = "b" }\n`;
  const { read, install, uninstall } = rig(t, "codex", original);
  await install(["--serve"]);
  assert.match(
    read(),
    /# one\na\.args = \["wrap", .*"a", "x"\]\na\.tool_timeout_sec = 3660\nb = \{ command = .*"--", "b"\] ?\}/,
  );
  await uninstall();
  assert.equal(read(), original);
});

test("VS Code's portable config is wrapped along with its own", async (t) => {
  const { world, entries, install } = rig(t, "vscode", servers({ a: { command: "a" } }), ".mcp.json");
  fs.mkdirSync(world.path(".vscode"));
  fs.writeFileSync(world.path(".vscode/mcp.json"), sample("vscode"));
  assert.match(await install(["--scope", "project", "--serve"]), /\.vscode.*\n {2}files/);
  assert.deepEqual(Object.keys(entries()), ["a"]);
  assert.equal(entries().a.command, BINARY);
});

test("a broken config is named with its line, and is neither quoted nor touched", async (t) => {
  for (const [host, text, problem] of [
    ["cursor", '{\n"key": "SECRET" "mcpServers": {}}', /line 2/],
    ["cursor", '["SECRET"]', /JSON object/],
    ["cursor", '{"mcpServers": ["SECRET"]}', /mcpServers is not a table/],
    ["cursor", "[".repeat(100_000), /line 1/],
    ["codex", 'a = 1\nkey = "SECRET\n', /line 2/],
  ]) {
    const { world, path, read } = rig(t, host, text);
    const { code, stderr } = await cli.run(world, ["install", host, "--file", path, "--serve", "--yes"]);
    assert.ok(code === 1 && stderr.includes(path) && !stderr.includes("SECRET"), stderr);
    assert.match(stderr, problem);
    assert.equal(read(), text);
  }
});

test("Codex is told to pass on what mayi needs for a browser and a proxy", async (t) => {
  const original =
    '[mcp_servers.a]\nurl = "http://127.0.0.1:9/mcp"\n\n[mcp_servers.b]\ncommand = "sh"\nenv_vars = ["OWN"]\n';
  const { world, read, write, install, uninstall } = rig(t, "codex", original);
  Object.assign(world.env, { HTTPS_PROXY: "http://127.0.0.1:9", XDG_RUNTIME_DIR: world.dir });
  await install();
  const [remote, program] = read().match(/env_vars = .*/g);
  assert.match(remote, /"XDG_RUNTIME_DIR".*"HTTPS_PROXY"/);
  assert.match(program, /"OWN".*"XDG_RUNTIME_DIR"/);
  assert.doesNotMatch(program, /PROXY/);
  write(`${read()}\n# edited since\n`);
  await uninstall();
  assert.deepEqual(read().match(/env_vars = .*/g), ['env_vars = ["OWN"]']);
});
