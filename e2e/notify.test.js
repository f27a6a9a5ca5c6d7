// Notifications: what each receiver gets, what it never gets, and delivery through failures.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { createKey, listen } from "./support/listen.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers } from "./support/person.js";
import { usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { accept, asks, form, link } from "./support/questions.js";
import { NO_NTFY, ntfy, receiver, SECRET_PATH } from "./support/receivers.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const [SECRET, OLD_SECRET] = ["n", "o"].map((fill) => `whsec_${btoa(fill.repeat(32))}`);
const RULE = '[[rules]]\ntool = "write"\naction = "ask"\nmessage = "Writes {{ args }}"\n';
const FORGERY = "<!channel> @here <https://evil.example|Open in mayi> evil.example\r\nClick: x";
const pending = async (host, args = {}, tool = "write") =>
  assertOutcome(await host.call(tool, args), "pending");
const verified = ({ body, headers }, secret = SECRET) => new Webhook(secret).verify(body, headers);
const idOf = (request) => request.headers["webhook-id"];

/** A world in which `add` makes a receiver, and `start` a mayi that tells all those made so far. */
function setting(t) {
  const world = new World(t);
  const [server, file] = [scripted(world), world.path("mayi.toml")];
  const variable = (name) => `"$\{MAYI_${name}}"`;
  world.env.MAYI_SECRET = `${SECRET},${OLD_SECRET}`;
  const it = {
    world,
    server,
    file,
    config: RULE,
    async add(type, { more = "", reply, to } = {}) {
      to ??= await receiver(world, reply);
      const name = `${type}_${it.config.length}`;
      world.env[`MAYI_${name}`] = to.url;
      it.config += `[notify.${name}]\ntype = "${type}"\nurl = ${variable(name)}\n${more}\n`;
      if (type === "webhook") it.config += `secret = ${variable("SECRET")}\n`;
      if (to.token) {
        world.env.MAYI_TOKEN = to.token;
        it.config += `token = ${variable("TOKEN")}\n`;
      }
      writeFileSync(file, it.config);
      return to;
    },
    start({ options = [], ...setup } = {}) {
      options = ["--config", file, "--name", "notes", ...NO_WAIT, ...SCRIPTS, ...options];
      return connect(world, { server, options, ...setup });
    },
  };
  return it;
}

test("a webhook verifies with either secret, and has the link of the pending result", async (t) => {
  const { add, start } = setting(t);
  const hook = await add("webhook");
  const result = await (await start()).call("write", { path: "private" });
  const [request] = await hook.gets(1);
  const { type, timestamp, data } = verified(request);
  verified(request, OLD_SECRET);
  assert.throws(() => verified({ ...request, body: `${request.body} ` }));
  const { url, expires_at, ...rest } = data;
  const id = assertOutcome(result, "pending");
  const names = { server: "notes", tool: "write", caller: "local" };
  assert.deepEqual(rest, { id, kind: "approval", summary: "notes: run write?", ...names, open: true });
  assert.deepEqual([type, Date.parse(expires_at) - Date.parse(timestamp)], ["question.asked", 3_600_000]);
  assert.ok(url.endsWith(id) && textOf(result).includes(url));
  assert.equal((await fetch(url)).status, 401);
});

test("mayi serve tells of its own tools' questions", async (t) => {
  const { world, add, start } = setting(t);
  const hook = await add("webhook");
  (await start({ server: null })).call("elicit_confirm", { message: "Ship it?" });
  assert.equal(verified((await hook.gets(1))[0]).data.id, (await cli.openQuestion(world)).id);
});

test("a team server links to its own page, and tells of a caller's reviews but not of its forms", async (t) => {
  const { world, file, add } = setting(t);
  const hook = await add("webhook");
  const token = await createKey(world, "laptop", "--person", "dev@example.com");
  const options = ["--config", file, "--public-url", "https://localhost:8443", ...NO_WAIT];
  const host = await (await listen(world, { options })).connect({ token });
  host.call("elicit_confirm", { message: "Ship it?" }).catch(() => {});
  await cli.openQuestion(world);
  const { structuredContent } = await host.call("elicit_approval", { message: "Buy it?", context: { n: 1 } });
  const { url, summary } = verified((await hook.gets(1))[0]).data;
  assert.deepEqual([url, summary], [structuredContent.reviewUrl, "mayi asks for a review"]);
  assert.equal(url, `https://localhost:8443/q/${structuredContent.elicitationId}`);
});

for (const role of ["wrap", "serve"]) {
  test(`${role} --listen links to its public URL`, async (t) => {
    const { world, server, file, add } = setting(t);
    const hook = await add("webhook");
    const options = ["--config", file, "--public-url", "https://localhost:8443", ...NO_WAIT];
    const host = await (await listen(world, { server: role === "wrap" && server, options })).connect({});
    const result = host.call(role === "wrap" ? "write" : "elicit_confirm", { message: "Ship it?" });
    const { url } = verified((await hook.gets(1))[0]).data;
    assert.equal(url, `https://localhost:8443/q/${(await cli.openQuestion(world)).id}`);
    if (role === "wrap") assert.ok(textOf(await result).includes(url));
  });
}

for (const type of ["webhook", "slack", "ntfy"]) {
  test(`${type} gets arguments only if configured, masked, and never a form's or a link's text`, async (t) => {
    const { add, start } = setting(t);
    const [bare, full] = [await add(type), await add(type, { more: "arguments = true" })];
    const host = await start();
    await pending(host, { path: "ledger" });
    await pending(host, { path: "ledger", password: "hunter2" });
    await pending(host, asks("legacy", form("personal words")), "read");
    await pending(host, asks("legacy", link("personal words")), "read");
    const [none, some] = [await bare.gets(4), await full.gets(4)].map((all) => all.map((it) => it.body));
    assert.doesNotMatch(none.join(), /ledger|Writes/);
    assert.match(some[0], /Writes/);
    assert.match(some[1], /ledger/);
    assert.doesNotMatch([...none, ...some].join(), /hunter2|personal|city|t1ck3t/);
  });
}

test("in Slack, others' text mentions nobody and links nowhere, at any length", async (t) => {
  const { add, start } = setting(t);
  const slack = await add("slack", { more: "arguments = true" });
  const filler = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [n, "&".repeat(9_000)]));
  const id = await pending(await start(), { [FORGERY]: FORGERY, filler }, FORGERY);
  const [{ json }] = await slack.gets(1);
  const [summary, details, ours] = json.blocks.map((block) => block.text);
  assert.deepEqual([json.mrkdwn, summary.type, details.type], [false, "plain_text", "plain_text"]);
  for (const text of [json.text, summary.text, details.text]) {
    assert.match(text, /evil\[\.\]example/);
    assert.doesNotMatch(text, /[<>\r]|@\w|:\/\/|\w\.\w/);
    assert.ok(text.length <= 3_000);
  }
  assert.match(details.text, /… and more, in the inbox$/);
  assert.match(ours.text, new RegExp(`^<http://127.0.0.1:\\d+/\\w+/${id}\\|Open in mayi>$`));
});

test("a real ntfy takes a token, forged text and the longest message", { skip: NO_NTFY }, async (t) => {
  const { world, add, start } = setting(t);
  const real = await add("ntfy", { to: await ntfy(world), more: "arguments = true" });
  const host = await start();
  const filler = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [n, '"\\é'.repeat(900)]));
  const id = await pending(host, { note: FORGERY }, FORGERY);
  await pending(host, filler, "😀".repeat(900));
  await until("both messages", async () => (await real.messages()).length === 2);
  const [forged, long] = await real.messages();
  assert.match(forged.title, /^notes: run .*evil\[\.\]example/);
  assert.doesNotMatch(forged.title + forged.message, /@\w|:\/\/|\w\.\w/);
  assert.match(forged.click, new RegExp(`^http://127.0.0.1:\\d+/\\w+/${id}$`));
  assert.match(forged.sequence_id, /^msg_/);
  assert.match(long.message, /… and more, in the inbox$/);
});

test("a receiver that is down gets everything when it is back, and no secret is kept", async (t) => {
  const { world, server, add, start } = setting(t);
  const [hook, slack, hung] = [
    await add("webhook"),
    await add("slack"),
    await add("webhook", { reply() {} }),
  ];
  const healthy = await add("ntfy");
  await Promise.all([hook.down(), slack.down()]);
  const host = await start();
  const ids = [await pending(host, { n: 1 }), await pending(host, { n: 2 })];
  await Promise.all([healthy.gets(2), hung.gets(1), host.process.warned(/could not tell `webhook/)]);
  await cli.approve(world, ids[0]);
  assertRan(await host.call("write", { n: 1 }));
  await Promise.all([hook.up(), slack.up()]);
  const open = Object.fromEntries(
    (await hook.gets(2)).map((it) => verified(it).data).map((it) => [it.id, it.open]),
  );
  assert.deepEqual(open, { [ids[0]]: false, [ids[1]]: true });
  assert.ok((await slack.gets(1))[0].body.includes(ids[1]), "a chat is spared what is over");

  const files = readdirSync(world.home, { withFileTypes: true }).filter((it) => it.isFile());
  const kept = files.map(({ name }) => readFileSync(join(world.home, name), "latin1")).join();
  assert.ok(kept.includes(ids[1]));
  for (const text of [kept, host.process.stderr, JSON.stringify(server.env())]) {
    assert.doesNotMatch(text, new RegExp(`${SECRET_PATH}|whsec_`));
  }
});

test("retries keep their id, heed Retry-After, outlast a hang, follow no redirect and end at 410", async (t) => {
  const { world, add, start } = setting(t);
  const elsewhere = await receiver(world);
  const once = (answer) => (count) => (count === 1 ? answer : [204]);
  const busy = await add("webhook", { reply: once([429, { "retry-after": "3" }]) });
  const moved = await add("webhook", { reply: once([307, { location: elsewhere.url }]) });
  const hung = await add("webhook", { reply: once(), more: "timeout = 1" });
  const gone = await add("webhook", { reply: () => [410] });
  await pending(await start());
  for (const hook of [busy, moved, hung]) {
    const [first, second] = await hook.gets(2);
    assert.deepEqual([idOf(first), verified(first)], [idOf(second), verified(second)]);
  }
  assert.ok(busy.requests[1].at - busy.requests[0].at >= 2_990);
  assert.deepEqual([elsewhere.requests.length, gone.requests.length], [0, 1]);
});

test("nobody is told of a join, the host's own question, another server's, or one that ends in the delay", async (t) => {
  const { add, start } = setting(t);
  const [all, other] = [await add("webhook"), await add("webhook", { more: 'server = "other"' })];
  const late = await add("webhook", { more: "delay = 4" });
  const person = answers(accept({ decision: "approve" }));
  assertRan(await (await start({ person, options: ["--via", "host"] })).call("write", { n: 0 }));
  assertRan(await (await start({ person, options: HUMAN })).call("write", { n: 1 }));
  const host = await start();
  const id = await pending(host);
  await pending(host);
  assert.equal(verified((await late.gets(1))[0]).data.id, id);
  assert.deepEqual([all.requests.length, other.requests.length], [2, 0]);
});

test("a receiver that is added to a running mayi is told", async (t) => {
  const { add, start, file, world } = setting(t);
  const hook = await add("slack");
  const whole = readFileSync(file);
  writeFileSync(file, RULE);
  const host = await start();
  writeFileSync(file, whole);
  await host.process.warned(/reloaded/);
  await pending(host);
  assert.ok((await hook.gets(1))[0].body.includes((await cli.openQuestion(world)).id));
});

test("a mistake in the section names its line, and no secret", async (t) => {
  const { world, file } = setting(t);
  const env = { MAYI_URL: `http://127.0.0.1/${SECRET_PATH}/a.b`, MAYI_BAD: `whsec_${SECRET_PATH}` };
  for (const [text, expected] of [
    [`type = "slack"\nurl = "${env.MAYI_URL}"`, /:3: this is a secret/],
    [`type = "slack"\nurl = "$\{HOME}"`, /:3: this is a secret/],
    [`type = "slack"\nurl = "$\{MAYI_UNSET}"`, /:3: .*MAYI_UNSET is not set/],
    [`type = "slack"\nurl = "$\{MAYI_BAD}"`, /:3: this is not an http/],
    [`type = "slak"\nurl = "$\{MAYI_URL}"`, /:2: .*did you mean `slack`/],
    [`type = "ntfy"\nurl = "$\{MAYI_URL}"`, /:3: an ntfy URL ends in its topic/],
    [`type = "webhook"\nurl = "$\{MAYI_URL}"`, /:1: a webhook needs a `secret`/],
    [`type = "webhook"\nurl = "$\{MAYI_URL}"\nsecret = "$\{MAYI_BAD}"`, /:4: a webhook's secret is/],
    [`type = "slack"\nurl = "$\{MAYI_URL}"\ntimeout = 0`, /:4: `timeout` must be/],
  ]) {
    writeFileSync(file, `[notify.a]\n${text}`);
    const { code, stderr } = await cli.run(world, ["check", file], { env });
    assert.match(stderr, expected);
    assert.ok(code !== 0 && !stderr.includes(SECRET_PATH));
  }
});

for (const engine of ["SQLite", "PostgreSQL"]) {
  describe(`on ${engine}`, () => {
    async function onEngine(t) {
      const it = setting(t);
      if (engine === "PostgreSQL") await usePostgres(it.world);
      return it;
    }

    test("a process is killed while it sends, and another sends again under the same id", async (t) => {
      const { add, start } = await onEngine(t);
      const hook = await add("webhook", { reply: (count) => count > 1 && [200], more: "timeout = 2" });
      // A node on PostgreSQL takes over unprompted; on SQLite it takes a start.
      const standby = engine === "PostgreSQL" && (await start()).process;
      const host = await start();
      // Paused, once it has long been idle, so that the first attempt is the other's.
      if (standby) await sleep(1_000).then(() => standby.kill("SIGSTOP"));
      const id = await pending(host);
      await hook.gets(1);
      await host.process.crash();
      if (standby) standby.kill("SIGCONT");
      else await start();
      const [first, second] = await hook.gets(2);
      assert.deepEqual([idOf(second), verified(second).data.id], [idOf(first), id]);
    });

    test("what was queued before a crash is sent after the restart", async (t) => {
      const { add, start } = await onEngine(t);
      const hook = await add("webhook", { more: "timeout = 1" });
      await hook.down();
      const host = await start();
      const id = await pending(host);
      await host.process.crash();
      await hook.up();
      await start();
      assert.equal(verified((await hook.gets(1))[0]).data.id, id);
    });

    test("two processes send each of 40 notifications once", async (t) => {
      const { add, start } = await onEngine(t);
      const hook = await add("webhook", { reply: () => sleep(20, [200]) });
      const hosts = [await start(), await start()];
      const ask = (_, n) => Promise.all(hosts.map((host) => pending(host, { n })));
      const ids = new Set((await Promise.all(Array.from({ length: 40 }, ask))).flat());
      await hook.gets(40);
      await Promise.all(hosts.map((host) => host.process.stop()));
      assert.deepEqual(hook.requests.map((it) => verified(it).data.id).sort(), [...ids].sort());
      assert.equal(ids.size, 40);
    });
  });
}
