// Deciding from a phone: through a real ntfy server, and through mocks of Telegram and Slack.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { slack, telegram } from "./support/chats.js";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { answersIn, asks, form } from "./support/questions.js";
import { NO_NTFY, ntfy } from "./support/receivers.js";
import { filesystem, scripted, tapped } from "./support/servers.js";
import { DEV, invite, TWO_PERSON, team, waiting } from "./support/team.js";
import { mayi } from "./support/terminal.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const [OWNER, STRANGER] = [1001, 666];
const FORGED = "0".repeat(32);
const variable = (name) => `$\{MAYI_${name}}`;
const decision = async (world, event) => {
  const { channel, by } = await cli.audited(world, event);
  return [channel, by];
};

test("a write that is approved through ntfy runs once", { skip: NO_NTFY }, async (t) => {
  const world = new World(t);
  const [topic, server] = [await ntfy(world), tapped(world, filesystem(world))];
  Object.assign(world.env, { MAYI_URL: topic.url, MAYI_TOKEN: topic.token, USER: "tester" });
  const tokens = { token: variable("TOKEN"), reply_token: variable("TOKEN") };
  const notify = { phone: { type: "ntfy", url: variable("URL"), decide: true, ...tokens } };
  const options = [...configFile(world, { notify }).options, "--no-open", "--name", "files"];
  const host = await connect(world, { server, options });
  const write = (content) => host.call("write_file", { path: server.path("plan"), content });
  const shown = (text) =>
    until(text, async () => (await topic.messages()).find((it) => it.message.includes(text)));
  /** Does what the phone's app does with an action. */
  const tap = async ({ url, method, headers, body }) =>
    assert.equal((await fetch(url, { method, headers, body })).status, 200);

  const first = write("on Monday");
  const { actions, sequence_id } = await shown("on Monday");
  assert.deepEqual(
    actions.map((it) => it.label),
    ["Approve", "Decline"],
  );
  await tap({ ...actions[0], body: FORGED });
  await Promise.all([tap(actions[0]), tap(actions[0])]);
  assertRan(await first);
  assert.deepEqual(await decision(world, "approved"), ["ntfy", "tester"]);
  const update = await shown("Approved by tester through ntfy");
  assert.deepEqual([update.sequence_id, update.actions], [sequence_id, undefined]);

  // The old button is not one for the same call made again.
  const second = write("on Monday");
  const again = await until("a second question", async () =>
    (await topic.messages()).find((it) => it.sequence_id !== sequence_id),
  );
  await tap(actions[0]);
  await tap(again.actions[1]);
  assertOutcome(await second, "declined");
  assert.deepEqual([server.calls().length, server.read("plan")], [1, "on Monday"]);

  const files = readdirSync(world.home).map((name) => join(world.home, name));
  const stored = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
  const seen = JSON.stringify([host.received, server.calls(), host.process.stderr, stored]);
  assert.ok(actions.every((action) => !seen.includes(action.body)));
});

describe("Telegram", () => {
  async function paired(t, { rules = [], world = new World(t) } = {}) {
    const [bot, server] = [await telegram(world), scripted(world)];
    Object.assign(world.env, { MAYI_URL: bot.url, MAYI_TOKEN: bot.token, USER: "tester" });
    const phone = { type: "telegram", url: variable("URL"), token: variable("TOKEN"), decide: true };
    const config = configFile(world, { rules, notify: { phone } });
    const terminal = mayi(world, ["notify", "pair", "phone", ...config.options]);
    const [code] = await terminal.shows(/\/start \w+/);
    bot.write(STRANGER, "/start 0123456789");
    bot.write(OWNER, code);
    bot.write(STRANGER, code);
    assert.equal((await terminal.finished()).code, 0);
    const options = [...config.options, "--no-open", "--name", "notes", ...SCRIPTS];
    const start = (more = []) => connect(world, { server, options: [...options, ...more] });
    return { world, bot, server, start, config };
  }

  test("only the paired account decides, once, and its message is updated", async (t) => {
    const { world, bot, server, start, config } = await paired(t);
    assert.match(
      await cli.output(world, ["notify", "list"]),
      /^RECEIVER.*\nphone +1001 +User 1001 +local\n$/,
    );
    const piped = await cli.run(world, ["notify", "pair", "phone", ...config.options]);
    assert.match(piped.stderr, /at a terminal/);

    const host = await start();
    const call = host.call("write", { text: "first" });
    const message = await bot.shows("text: first");
    const { Approve, Decline } = message.buttons;
    assert.match(await bot.press(STRANGER, Approve), /may not decide/);
    assert.match(await bot.press(OWNER, FORGED), /does not know this button/);
    assert.deepEqual(server.calls(), []);
    assert.match(await bot.press(OWNER, Approve), /^Approved by tester on Telegram/);
    assertRan(await call);
    for (const data of [Approve, Decline]) assert.match(await bot.press(OWNER, data), /no longer open/);
    await bot.shows("Approved by tester");
    assert.deepEqual([message.buttons, server.calls().length], [{}, 1]);
    assert.deepEqual(await decision(world, "approved"), ["telegram", "tester"]);
    assert.ok(bot.messages.every((it) => it.chat === OWNER));

    host.call("write", { text: "second" });
    const { buttons } = await bot.shows("text: second");
    await cli.output(world, ["notify", "unpair", "phone", String(OWNER)]);
    assert.match(await bot.press(OWNER, buttons.Approve), /may not decide/);
  });

  test("a press after the question has expired decides nothing", async (t) => {
    const { bot, server, start } = await paired(t, { rules: [{ tool: "write", action: "ask", expire: 3 }] });
    const call = (await start()).call("write", { text: "late" });
    const { Approve } = (await bot.shows("text: late")).buttons;
    assertOutcome(await call, "unanswered");
    assert.match(await bot.press(OWNER, Approve), /no longer open/);
    assert.deepEqual((await bot.shows("Nobody answered")).buttons, {});
    assert.deepEqual(server.calls(), []);
  });

  test("a yes is offered only for what is shown whole, and where the rules let it be", async (t) => {
    const { bot, start } = await paired(t, { rules: [{ tool: "bare", action: "ask", phone: false }] });
    const host = await start(NO_WAIT);
    const labels = async (tool, args) => {
      const count = bot.messages.length;
      await host.call(tool, args);
      return Object.keys((await until("a message", () => bot.messages[count])).buttons);
    };
    assert.deepEqual(await labels("write", { text: "long ".repeat(1_000) }), ["Decline"]);
    assert.deepEqual(await labels("write", { password: "hunter2" }), ["Decline"]);
    assert.deepEqual(await labels("bare", { text: "short" }), []);
    assert.deepEqual(await labels("read", asks("legacy", form("Which city?"))), []);
    assert.match(bot.messages.at(-1).text, /\/q\/\w{12}$/);
    assert.doesNotMatch(JSON.stringify(bot.messages), /hunter2|Which city/);
  });

  test("a confirmation and a single choice have a button for each answer", async (t) => {
    const { bot, start } = await paired(t);
    const host = await start();
    for (const [schema, label, value] of [
      [{ type: "boolean" }, "No", false],
      [{ type: "string", enum: ["Oslo", "Bergen", "Narvik"] }, "Bergen", "Bergen"],
    ]) {
      const call = host.call("read", asks("legacy", form(`Is it ${label}?`, { it: schema })));
      await bot.press(OWNER, (await bot.shows(`Is it ${label}?`)).buttons[label]);
      assert.deepEqual(answersIn(await call), [{ action: "accept", content: { it: value } }]);
    }
  });

  test("a service that does not answer delays no call", async (t) => {
    const { world, bot, start } = await paired(t);
    bot.isStalled = true;
    const call = (await start()).call("write");
    await cli.approve(world, (await cli.openQuestion(world)).id);
    assertRan(await call);
  });

  for (const engine of ["SQLite", "PostgreSQL"]) {
    test(`one process listens, and another hears what it missed (${engine})`, async (t) => {
      const world = new World(t);
      if (engine === "PostgreSQL") await usePostgres(world);
      const { bot, server, start } = await paired(t, { world });
      const polls = bot.polls;
      const listener = await start();
      await until("a poll", () => bot.polls > polls);
      const call = (await start()).call("write", { text: "kept" });
      const { Approve } = (await bot.shows("text: kept")).buttons;
      await listener.crash();
      assert.match(await bot.press(OWNER, Approve), /^Approved/);
      assertRan(await call);
      assert.deepEqual([server.calls().length, bot.conflicts], [1, 0]);
    });
  }
});

test("in Slack, approvers and votes hold, also over a new connection", async (t) => {
  const world = new World(t);
  const app = await slack(world);
  Object.assign(world.env, { MAYI_URL: app.url, MAYI_TOKEN: app.token, MAYI_APP: app.appToken });
  const config = `${TWO_PERSON}
[notify.team]
type = "slack"
decide = true
url = "${variable("URL")}"
token = "${variable("TOKEN")}"
app_token = "${variable("APP")}"
channel = "${app.channel}"
users = { U1 = "one@example.com", U2 = "two@example.com", U3 = "other@example.com", UDEV = "${DEV}" }
`;
  const { node, token, server } = await team(t, { world, config });
  for (const name of ["one@example.com", "two@example.com", DEV]) await invite(world, name, "sre");
  await invite(world, "other@example.com");
  const host = await node.connect({ token });
  const args = { target: "production", note: "<!channel>" };
  await waiting(host, args);
  const message = await app.shows("target: production");
  assert.match(message.text, /&lt;!channel&gt;/);
  const { Approve } = message.buttons;

  for (const user of ["USTRANGER", "U3", "UDEV"])
    assert.match(await app.press(user, Approve), /^Not recorded/);
  assert.match(await app.press("U1", FORGED), /^Not recorded/);
  assert.match(await app.press("U1", Approve), /waits for more/);
  assert.match(await app.press("U1", Approve), /^Not recorded/);
  await waiting(host, args);
  await app.refresh();
  assert.match(await app.press("U2", Approve), /^Approved by two/);
  assertRan(await host.call("write", args));
  assert.equal(server.calls().length, 1);
  assert.deepEqual(await decision(world, "voted"), ["slack", "one@example.com"]);
  assert.deepEqual(await decision(world, "approved"), ["slack", "two@example.com"]);
  assert.deepEqual((await app.shows("Approved by two")).buttons, {});
});
