// Each guide, followed to its end. scripts/test-install follows the two Rust guides, and sign-in-recipes.test.js
// follows the one on signing in.

import assert from "node:assert/strict";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { card, newPage, open, press } from "./support/browser.js";
import { slack, telegram } from "./support/chats.js";
import * as cli from "./support/cli.js";
import { Guide, succeeds } from "./support/guide.js";
import { connect } from "./support/hosts.js";
import { createKey, listen } from "./support/listen.js";
import { at, choose } from "./support/prompts.js";
import { assertRan } from "./support/protocol.js";
import { NO_NTFY, ntfy } from "./support/receivers.js";
import { filesystem } from "./support/servers.js";
import { invite } from "./support/team.js";
import { until } from "./support/wait.js";
import { ROOT } from "./support/world.js";

async function agree(tty, prompt) {
  await tty.shows(prompt);
  tty.enter("y");
  return succeeds(tty);
}

async function signedIn(world, link) {
  const page = await newPage(world);
  await page.goto(link.match(/http\S+/)[0]);
  await page.getByRole("button", { name: "Accept and sign in" }).click();
  return page;
}

test("the first five minutes", async (t) => {
  const guide = new Guide(t, "first-five-minutes");
  const { world } = guide;
  const [files, config] = [filesystem(world), join(world.env.HOME, ".claude.json")];
  const [command, ...args] = files.command;
  const original = JSON.stringify({ mcpServers: { files: { command, args } } }, null, 2);
  writeFileSync(config, original);

  assert.match(await agree(guide.type(), "type y to approve"), /hello\.txt was written/);
  await agree(guide.type(), "Make this change?");
  const entry = JSON.parse(readFileSync(config, "utf8")).mcpServers.files;
  const host = await connect(world, { direct: true, server: { command: [entry.command, ...entry.args] } });
  assert.match(await guide.run(), /Claude Code[\s\S]*files/);

  const call = host.call("write_file", { path: files.path("plan"), content: "on Monday" });
  await cli.openQuestion(world);
  const inbox = guide.type();
  await choose(inbox, "Approve");
  assertRan(await call);
  assert.equal(files.read("plan"), "on Monday");
  assert.match(await guide.run(), /approved.*write_file/);
  await agree(guide.type(), "Make this change?");
  assert.equal(readFileSync(config, "utf8"), original);
  guide.end();
});

test("fewer prompts", async (t) => {
  const guide = new Guide(t, "fewer-prompts");
  const { world } = guide;
  const [files, config] = [filesystem(world), join(world.home, "mayi.toml")];
  cpSync(join(ROOT, "crates/mayi-cli/src/install/mayi.toml"), config);
  const host = await connect(world, { server: files, options: ["--name", "files"] });
  const write = (name) => host.call("write_file", { path: files.path(name), content: name });

  const first = write("a.txt");
  const { id } = await cli.openQuestion(world);
  assert.match(await guide.run(), new RegExp(id));
  assert.match(await guide.run(guide.next({ ID: id })), /--always: .* anything under/);
  const approving = guide.type(guide.next({ ID: id }));
  await choose(approving, `calls of write_file on anything under ${files.dir} that is not hidden`);
  await succeeds(approving);
  assertRan(await first);
  for (const name of ["b.txt", "c.txt"]) assertRan(await write(name));
  const [grant] = JSON.parse(await cli.output(world, ["grants", "list", "--json"]));
  assert.match(await guide.run(), new RegExp(grant.id));
  await guide.run(guide.next({ ID: grant.id }));

  assert.match(await guide.run(), /write_file[\s\S]*action = "allow"/);
  const project = { "/path/to/project": files.dir };
  appendFileSync(config, guide.blocks("toml")[0].replace("/path/to/project", files.dir));
  assert.match(await guide.run(), /is valid[\s\S]*write_file/);
  assert.match(await guide.run(guide.next(project)), /^ask\b/m);
  assertRan(await write("d.txt"));
  assert.match(await guide.run(), /write_file/);
  guide.end();
});

test("deciding from a phone", { skip: NO_NTFY }, async (t) => {
  const guide = new Guide(t, "phone");
  const { world } = guide;
  const [topic, bot, workspace] = [await ntfy(world), await telegram(world), await slack(world)];
  const [byNtfy, byTelegram, bySlack] = guide.blocks("toml");
  const use = (table) => writeFileSync(join(world.home, "mayi.toml"), table);
  Object.assign(world.env, {
    MAYI_NTFY_URL: topic.url,
    MAYI_NTFY_TOKEN: topic.token,
    MAYI_NTFY_REPLY: topic.token,
    MAYI_TELEGRAM_TOKEN: bot.token,
    MAYI_SLACK_BOT_TOKEN: workspace.token,
    MAYI_SLACK_APP_TOKEN: workspace.appToken,
    MAYI_BOT_URL: bot.url,
    MAYI_SLACK_URL: workspace.url,
  });

  use(`${byTelegram}url = "$\{MAYI_BOT_URL}"`);
  const pairing = guide.type();
  bot.write(1001, (await pairing.shows(/\/start \w+/))[0]);
  await succeeds(pairing);

  use(`${byNtfy}${bySlack.replace("C0123456789", workspace.channel)}url = "$\{MAYI_SLACK_URL}"`);
  assert.match(await guide.run(), /is valid/);
  const asking = guide.type();
  const { actions } = await until("the message", async () => (await topic.messages())[0]);
  const { url, method, headers, body } = actions[0];
  await fetch(url, { method, headers, body });
  assert.match(await succeeds(asking), /It does\./);
  guide.end();
});

test("scripts", async (t) => {
  const guide = new Guide(t, "scripts");
  const { world } = guide;
  const asking = guide.type();
  await cli.openQuestion(world);
  await press(card(await open(world), "Deploy to production?"), "Approve");
  assert.match(await succeeds(asking), /Deploying\./);

  const form = guide.type();
  const { id } = await cli.openQuestion(world);
  await guide.run(`mayi inbox answer ${id} '{"replicas": 3}'`);
  assert.match(await succeeds(form), /"replicas": ?3/);

  world.env.MAYI_TOKEN = await createKey(world, "ci");
  const node = await listen(world, { config: guide.blocks("toml")[0] });
  const page = await signedIn(world, await invite(world, "lead@example.com", "sre"));
  const remote = guide.type(guide.next({ "https://mayi.example.com": node.origin }));
  await press(card(page, "Deploy to production?"), "Approve");
  assert.match(await succeeds(remote), /Deploying\./);
  guide.end();
});

for (const [language, file, command] of [
  ["python", "server.py", "python server.py"],
  ["ts", "server.mts", "node server.mts"],
]) {
  test(`asking from ${file}`, async (t) => {
    const guide = new Guide(t, "python-typescript-server");
    const { world } = guide;
    world.env.NODE_OPTIONS = "--experimental-strip-types --no-warnings";
    writeFileSync(world.path(file), guide.blocks(language)[0]);
    // The inner mayi gets no variable of mayi's, and must keep off the usual port.
    const inner = `-- env MAYI_HOME=${world.home} MAYI_INBOX_ADDR=127.0.0.1:0 mayi wrap`;
    const next = () => guide.next({ "python server.py": command, "-- mayi wrap": inner });

    const tty = guide.type(next());
    await choose(tty, "Fill in the form");
    await at(tty, language === "python" ? "Guests" : "guests", "2");
    await choose(tty, "Send");
    assert.match(await succeeds(tty), /Booked for 2\./);
    await guide.run();
    for (const era of ["legacy", "modern"]) assert.match(await guide.run(next()), /Booked for 4\./, era);

    const wrapped = guide.type(next());
    await guide.run(`mayi inbox answer ${(await cli.openQuestion(world)).id} '{"guests": 6}'`);
    assert.match(await succeeds(wrapped), /Booked for 6\./);
    guide.end();
  });
}

test("a team", async (t) => {
  const guide = new Guide(t, "team");
  const { world } = guide;
  cpSync(join(ROOT, "examples/team"), world.path("examples/team"), { recursive: true });
  const token = (await guide.run()).match(/mayi_\S+/)[0];
  // Only the port is another, since this one may be taken.
  const [, url] = await guide.type(guide.next({ ":8080": ":0" })).shows(/listening at (http:\S+\/mcp)/);
  const own = await signedIn(world, await guide.run());
  const host = await connect(world, { direct: true, server: { url }, token });
  const confirming = host.call("elicit_confirm", { message: "Is this thing on?" });
  await press(card(own, "Is this thing on?"), "OK");
  assert.equal((await confirming).structuredContent.confirmed, true);

  await guide.run();
  appendFileSync(world.path("examples/team/mayi.toml"), guide.blocks("toml")[0]);
  await until("the server's tools", async () =>
    (await host.client.listTools()).tools.some(({ name }) => name === "files__write_file"),
  );
  const colleague = await signedIn(world, await guide.run());
  const call = host.call("files__write_file", { path: world.path("shared/plan"), content: "on Monday" });
  await own.getByText("For others to decide").waitFor();
  await press(card(colleague, "on Monday"), "Approve");
  assertRan(await call);
  assert.ok(existsSync(world.path("shared/plan")));

  assert.match(await guide.run(), /lead@example\.com.*sre/);
  assert.match(await guide.run(), /Keys revoked: laptop/);
  guide.end();
});

test("a service, without systemd and as the tests' own user", async (t) => {
  const guide = new Guide(t, "service");
  const { world } = guide;
  writeFileSync(world.path("mayi.toml"), "");
  const unit = guide.blocks("ini")[0].match(/^ExecStart=\/usr\/local\/bin\/(.*)/m)[1];
  const command = `exec ${unit.replace(":8080", ":0").replace("/etc/mayi/", "")}`;
  const token = (await guide.run(guide.next({ "sudo -u mayi MAYI_HOME=/var/lib/mayi": "" }))).match(
    /mayi_\S+/,
  )[0];
  async function start() {
    const service = Object.assign(world.spawn(["sh", "-c", command]), { ignoresInput: true });
    const [, url] = await service.warned(/listening at (http:\S+\/mcp)/);
    return { service, host: await connect(world, { direct: true, server: { url }, token }) };
  }

  const first = await start();
  const { elicitationId } = (await first.host.call("elicit_approval", { message: "Ship it?", context: {} }))
    .structuredContent;
  await guide.run();
  await first.service.stop();
  renameSync(world.home, world.path("aside"));
  mkdirSync(world.home, { mode: 0o700 });
  cpSync(world.path("mayi-backup.db"), join(world.home, "inbox.db"));
  await guide.run("mayi audit verify");
  const status = await (await start()).host.call("elicit_status", { elicitationId });
  assert.equal(status.structuredContent.status, "pending");
  guide.end();
});
