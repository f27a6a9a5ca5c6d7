// A person's way to fewer prompts, on the real filesystem server: the page, the terminal and the record.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import * as browser from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { NO_WAIT } from "./support/options.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome } from "./support/protocol.js";
import { filesystem } from "./support/servers.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const RECORD_ALL = '[settings]\nrecord = "all"\n';

/** `config` is the default one. */
async function rig(t, { config = RECORD_ALL, postgres = false } = {}) {
  const world = new World(t);
  world.env.HOME = world.folder("me");
  if (postgres) await usePostgres(world);
  fs.mkdirSync(world.home, { recursive: true });
  fs.writeFileSync(`${world.home}/mayi.toml`, config);
  const files = filesystem(world);
  fs.mkdirSync(files.path("src"));
  const start = () =>
    connect(world, { server: files, options: ["--no-open", "--name", "files", ...NO_WAIT] });
  const host = await start();
  const write = (name, from = host) => from.call("write_file", { path: files.path(name), content: "hi" });
  const runs = async (name, from) => {
    assert.ok(!(await write(name, from)).isError, name);
    assert.equal(files.read(name), "hi");
  };
  const asks = async (name, from) => assertOutcome(await write(name, from), "pending");
  return { world, files, host, start, write, runs, asks };
}

test("on the page, always states its scope, settles the other card, and can be revoked", async (t) => {
  const { world, files, start, runs, asks } = await rig(t);
  for (const name of ["src/a.js", "b.js", ".env"]) await asks(name);
  const page = await browser.open(world);
  const card = browser.card(page, "src/a.js");
  await card.getByText("Always allow calls like this").click();
  assert.ok(await card.getByLabel(`anything under ${files.dir} that is not hidden`).isChecked());
  assert.equal(await browser.card(page, ".env").getByText("Always allow").count(), 0);
  await browser.assertAccessible(page);
  await card.getByRole("button", { name: "Always allow", exact: true }).dblclick();
  await browser.card(page, "b.js").waitFor({ state: "detached" });
  assert.equal((await cli.openQuestion(world)).arguments.path, files.path(".env"));

  const later = await start();
  for (const name of ["src/a.js", "b.js", "c.js"]) await runs(name, later);
  fs.symlinkSync(world.dir, files.path("out"));
  await asks("out/d.js", later);

  await page.getByRole("link", { name: "Grants" }).click();
  await browser.press(browser.card(page, "that is not hidden"), "Revoke");
  await page.getByText("No grants").waitFor();
  await asks("e.js", later);
});

test("at a terminal, the scope is shown first and can be narrowed", async (t) => {
  const { world, files, runs, asks } = await rig(t);
  const id = await asks("src/a.js");
  assert.match(await cli.output(world, ["inbox", "show", id]), /--always --scope folder: .*\/src that/);
  const screen = terminal.mayi(world, ["inbox", "approve", id, "--always"], { columns: 160 });
  await screen.shows(`> calls of write_file on anything under ${files.dir} that`);
  screen.press("Up", "Enter");
  assert.match((await screen.finished()).text, /From now on mayi allows .*\/src that is not hidden/);
  await runs("src/b.js");
  await asks("b.js");

  const refused = await cli.run(world, ["inbox", "approve", await asks(".env"), "--always"]);
  assert.match(refused.stderr, /no lasting grant is offered .* nothing was approved/);
});

for (const postgres of [false, true]) {
  test(`what ran is on record, and a limit is counted (${postgres ? "PostgreSQL" : "SQLite"})`, async (t) => {
    const config = `${RECORD_ALL}[[rules]]\ntool = "write_file"\naction = "allow"\nlimit = { count = 1, per = "day" }\n`;
    const { world, files, host, write, runs, asks } = await rig(t, { config, postgres });
    await runs("a.js");
    await host.call("read_text_file", { path: files.path("missing") });
    // It is written a moment later, and must come before the question that stops the pruning below.
    await cli.audited(world, "ran");
    await terminal.mayi(world, ["inbox", "decline", await asks("b.js")]).finished();
    await terminal.mayi(world, ["inbox", "approve", await asks("no/c.js")]).finished();
    assert.ok((await write("no/c.js")).isError);

    const audit = async (...flags) => JSON.parse(await cli.output(world, ["audit", "--json", ...flags]));
    await until("both failures", async () => (await audit("--outcome", "failed")).length === 2);
    const found = await audit("--since", "1h", "--server", "f*", "--tool", "read_*");
    assert.deepEqual(
      found.map((it) => [it.event, it.detail, it.outcome]),
      [["ran", "read-only", "failed"]],
    );
    assert.deepEqual(await audit("--since", "2999-01-01"), []);

    const page = await browser.open(world);
    await page.getByRole("link", { name: "Activity" }).click();
    assert.match(await page.locator("figcaption").innerText(), /2 ran unasked\s+1 approved\s+1 stopped/);
    assert.match(await page.locator("li", { hasText: "no/c.js" }).innerText(), /Failed/);
    await browser.assertAccessible(page);

    await host.close();
    await cli.output(world, ["store", "prune", "--older-than", "0s"]);
    assert.deepEqual(await audit("--tool", "read_*"), []);
  });
}

test("check knows the tools that were listed, and status knows what runs and waits", async (t) => {
  const config = '[[rules]]\nserver = "files"\ntool = "read_text_fiel"\naction = "deny"\n';
  const { world, host, asks } = await rig(t, { config });
  const id = await asks("a.js");
  assert.match(await cli.output(world, ["check"]), /mayi.toml:1: warning: .*did you mean `read_text_file`/);
  assert.match(await cli.output(world, ["check", "--replay"]), /Calls on record: 1/);
  assert.match(await cli.output(world, ["rules", "suggest"]), /Nothing to suggest/);

  fs.mkdirSync(`${world.env.HOME}/.cursor`);
  const servers = { mcpServers: { notes: { command: "true" } } };
  fs.writeFileSync(`${world.env.HOME}/.cursor/mcp.json`, JSON.stringify(servers));
  assert.match(
    await cli.output(world, ["status"]),
    /NOT wrapped: notes\n *`mayi install cursor`[\s\S]*wrap files: process/,
  );
  fs.mkdirSync(world.path(".cursor"));
  fs.writeFileSync(world.path(".cursor/mcp.json"), JSON.stringify(servers));
  assert.match(await cli.output(world, ["install", "cursor", "--yes"]), /install cursor --scope project/);
  const status = async () => JSON.parse(await cli.output(world, ["status", "--json"]));
  const { installed, running, waiting } = await status();
  assert.deepEqual([installed[0].wrapped, waiting[0].id], [["notes"], id]);
  assert.equal(fs.readFileSync(running[0].config, "utf8"), config);
  process.kill(running[0].pid, "SIGKILL");
  await host.process.finished();
  assert.deepEqual((await status()).running, []);
});

test("status knows mayi by its package's name too", async (t) => {
  const world = new World(t);
  world.env.HOME = world.folder("me");
  fs.mkdirSync(`${world.env.HOME}/.cursor`);
  const notes = { command: "npx", args: ["mayi-mcp@latest", "wrap", "--", "true"] };
  fs.writeFileSync(`${world.env.HOME}/.cursor/mcp.json`, JSON.stringify({ mcpServers: { notes } }));
  const { installed } = JSON.parse(await cli.output(world, ["status", "--json"]));
  assert.deepEqual([installed[0].wrapped, installed[0].unwrapped], [["notes"], []]);
});

test("install writes a default config that loads and records every call", async (t) => {
  const world = new World(t);
  const file = world.path("mcp.json");
  fs.writeFileSync(file, JSON.stringify({ mcpServers: { notes: { command: "true" } } }));
  await cli.output(world, ["install", "cursor", "--file", file, "--dry-run"]);
  assert.ok(!fs.existsSync(`${world.home}/mayi.toml`));
  await cli.output(world, ["install", "cursor", "--file", file, "--yes"]);
  const written = fs.readFileSync(`${world.home}/mayi.toml`, "utf8");
  assert.match(written, /^record = "all"$/m);
  // Its examples are valid too, once they are uncommented.
  fs.writeFileSync(`${world.home}/mayi.toml`, written.replace(/^# (\[\[|\w+ = )/gm, "$1"));
  assert.match(await cli.output(world, ["check"]), /is valid: 0 servers, 0 scorers, 3 rules\n$/);
});
