// The inbox page in Chromium: what it shows, and what its buttons do.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, card, connected, newPage, open, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { away } from "./support/person.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import { filesystem } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const pending = async (host, args) => assertOutcome(await host.call("write", args), "pending");
const gone = (locator) => locator.waitFor({ state: "detached" });

/** A rig with a signed-in tab that watches. */
async function watched(t, { options = [], ...setup } = {}) {
  const parts = await rig(t, { ...setup, options: ["--no-open", ...options] });
  const page = await open(parts.world);
  await connected(page);
  return { ...parts, page };
}

/** A card's arguments as they are rendered, by name. */
async function argumentsOf(shown) {
  await shown.waitFor();
  const [names, values] = await Promise.all(["dt", "dd"].map((tag) => shown.locator(tag).allInnerTexts()));
  return Object.fromEntries(names.map((name, at) => [name, values[at]]));
}

test("a card shows a real server's call, and only Approve writes the file", async (t) => {
  const world = new World(t);
  const server = filesystem(world);
  const host = await connect(world, { server, name: "editor", options: ["--no-open", "--name", "files"] });
  const page = await open(world);
  const args = { path: server.path("notes.md"), content: '# Notes\n\n  - say "hi"\n\tC:\\new' };
  const shown = card(page, "notes.md");

  const declined = host.call("write_file", args);
  assert.deepEqual(await argumentsOf(shown), args);
  assert.equal(await shown.getByRole("heading").innerText(), "Run write_file on files?");
  for (const part of [/Asked by editor/, /Create a new file/, /\d+ min left/]) {
    assert.match(await shown.innerText(), part);
  }
  await shown.getByLabel("Reason").fill("Use drafts/ & not “this”");
  await press(shown, "Decline");
  assertOutcome(await declined, "declined");
  assert.match(textOf(await declined), /Use drafts\/ & not “this”/);
  await gone(shown);

  const cancelled = host.call("write_file", args);
  await press(shown, "Cancel");
  assertOutcome(await cancelled, "cancelled");
  await gone(shown);
  assert.equal(server.read("notes.md"), undefined);

  const approved = host.call("write_file", args);
  await press(shown, "Approve");
  assertRan(await approved);
  assert.equal(server.read("notes.md"), args.content);
  const decisions = (await cli.audit(world)).filter((record) => record.channel === "page");
  assert.deepEqual(
    decisions.map((record) => record.event),
    ["declined", "cancelled", "approved"],
  );

  await page.getByRole("link", { name: "History" }).click();
  await card(page, "Declined").waitFor();
  await card(page, "Succeeded").waitFor();
  assert.deepEqual(await page.locator(".badge").allInnerTexts(), ["Succeeded", "Cancelled", "Declined"]);
  assert.match(await card(page, "Approved").innerText(), /in the browser.*ran, and succeeded/);
  assert.match(await card(page, "Declined").innerText(), /Nothing ran.*Use drafts/);
  await card(page, "Approved").getByText("Details").click();
  assert.deepEqual(await argumentsOf(card(page, "Approved")), args);
});

test("cards come and go in every tab, and a half-typed reason stays", async (t) => {
  const { world, host, page } = await watched(t, { options: SCRIPTS });
  const second = await page.context().newPage();
  await second.goto(page.url());
  await page.getByText("Nothing is waiting").waitFor();

  host.call("write", { note: "first" });
  const { id } = await cli.openQuestion(world);
  await card(page, "first").getByLabel("Reason").fill("Not ye");
  const abort = new AbortController();
  host.call("write", { note: "second" }, { signal: abort.signal });
  for (const tab of [page, second]) await card(tab, "second").waitFor();
  assert.match(await page.title(), /^\(2\)/);
  abort.abort();
  for (const tab of [page, second]) await gone(card(tab, "second"));
  assert.equal(await page.evaluate(() => document.activeElement.value), "Not ye");

  // The first tab held the stream for both.
  await page.close();
  await cli.decline(world, id);
  await second.getByText("Nothing is waiting").waitFor();
});

test("others' text stays text, whole, with hidden characters shown", async (t) => {
  const markup = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>";
  const tools = [{ name: "<i>tool</i>\u202e", description: markup }];
  const { host, page } = await watched(t, { name: "<u>host</u>\n", config: { tools } });
  const long = `${"word ".repeat(10_000)}end`;
  host.call(tools[0].name, {
    markup,
    file: "report\u202efdp.exe",
    shell: "ls\u001b[2K\rrm\u200b",
    long,
    nested: { list: [1, "1", null], password: "hunter2" },
    "<b>": "",
  });
  const shown = page.locator("article");
  await shown.getByText("Show 48803 more characters").click();
  const { long: unfolded, ...others } = await argumentsOf(shown);
  assert.ok(unfolded.replace(/\n?Show 48803 more characters\n?/, "") === long);
  assert.deepEqual(others, {
    markup,
    file: "report⟨U+202E⟩fdp.exe",
    shell: "ls⟨U+001B⟩[2K⟨U+000D⟩rm⟨U+200B⟩",
    "nested.list[0]": "1",
    "nested.list[1]": '"1"',
    "nested.list[2]": "null",
    "nested.password": "hunter2",
    '"<b>"': '""',
  });
  for (const text of ["<i>tool</i>⟨U+202E⟩", "<u>host</u>⟨U+000A⟩", `says: ${markup}`]) {
    assert.ok((await shown.innerText()).includes(text), text);
  }
  assert.equal(await shown.locator("img, script, i, u").count(), 0);
  assert.doesNotMatch(await page.title(), /ran/);
});

test("the keyboard alone decides, and a stray Enter decides nothing", async (t) => {
  const { host, server, page } = await watched(t);
  const tabTo = (target) =>
    until("the focus to arrive", async () => {
      await page.keyboard.press("Tab");
      return target.evaluate((element) => element === document.activeElement);
    });
  const declined = host.call("write", { note: "first" });
  await card(page, "first").waitFor();
  const approved = host.call("write", { note: "second" });
  await card(page, "second").waitFor();

  await tabTo(card(page, "first").getByLabel("Reason"));
  await page.keyboard.type("No\n thanks");
  await tabTo(card(page, "first").getByRole("button", { name: "Decline", disabled: false }));
  await page.keyboard.press("Enter");
  assert.match(textOf(await declined), /No thanks/);
  await gone(card(page, "first"));
  assert.equal(await page.locator(":focus").innerText(), "Waiting for you");

  await tabTo(card(page, "second").getByRole("button", { name: "Approve", disabled: false }));
  assert.deepEqual(server.calls(), []);
  await page.keyboard.press("Space");
  assertRan(await approved);
});

test("Approve ignores a press on a card that has only just appeared", async (t) => {
  const { host, server, page } = await watched(t);
  await page.evaluate(() => {
    const click = () => document.querySelector("[value=approve]")?.click();
    new MutationObserver(click).observe(document.getElementById("cards"), { childList: true });
  });
  const call = host.call("write");
  await press(page.locator("article"), "Decline");
  assertOutcome(await call, "declined");
  assert.deepEqual(server.calls(), []);
});

test("a decision on the page withdraws the host's dialog, unless only the host may answer", async (t) => {
  const { world, host, page, again } = await watched(t, { person: away });
  const call = host.call("write", { note: "either" });
  const dialog = await host.question();
  await press(card(page, "either"), "Approve");
  assertRan(await call);
  await until("the dialog to be withdrawn", () => dialog.withdrawn);

  const other = await again({ options: ["--via", "host"] });
  other.call("write", { note: "dialog-only" });
  await other.question();
  await page.reload();
  assert.equal(await page.locator("article").count(), 0);
  await page.goto(new URL(`/q/${(await cli.audit(world)).at(-1).question}`, page.url()).href);
  assert.match(await card(page, "dialog-only").innerText(), /only be answered in the host/);
  assert.equal(await page.getByRole("button").count(), 0);
});

test("a question's own page follows it, and works without scripts", async (t) => {
  const { world, host, page } = await watched(t, { options: NO_WAIT });
  const url = new URL(`/q/${await pending(host)}`, page.url()).href;
  await page.goto(url);
  const [plain, stale] = [
    await open(world, { javaScriptEnabled: false }),
    await open(world, { javaScriptEnabled: false }),
  ];
  for (const tab of [plain, stale]) await tab.goto(url);
  await press(plain, "Decline");
  for (const tab of [plain, page]) await card(tab, "Declined").waitFor();
  await press(stale, "Approve");
  await stale.getByText("no longer open").waitFor();
  assertOutcome(await host.call("write"), "declined");
});

test("the history pages back, and does not call an expiry a refusal", async (t) => {
  const { host, page } = await watched(t, { options: ["--expire", "0.05"] });
  await Promise.all(Array.from({ length: 26 }, (_, n) => host.call("write", { n })));
  await page.goto(new URL("/history", page.url()).href);
  assert.equal(await card(page, "Nobody answered").count(), 25);
  await page.getByRole("link", { name: "Older" }).click();
  await page.waitForURL(/before/);
  assert.deepEqual(await page.locator(".badge").allInnerTexts(), ["Unanswered"]);
});

test("every page passes axe-core in light and dark, and fits a phone", async (t) => {
  const { world, host, page } = await watched(t, { options: [...NO_WAIT, ...SCRIPTS], name: "h".repeat(80) });
  const check = async (path, tab = page) => {
    await tab.goto(new URL(path, page.url()).href);
    await gone(tab.locator("[aria-disabled]").first());
    await assertAccessible(tab);
  };
  await check("/");
  await check("/history");
  const wide = { ["k".repeat(90)]: "v".repeat(300), text: `a\u202e\n${" ".repeat(300)}b` };
  await cli.approve(world, await pending(host, { n: 1 }));
  const declined = await pending(host, wide);
  await cli.decline(world, declined, "r".repeat(200));
  const waiting = await pending(host, { ...wide, n: 2 });
  for (const path of ["/", "/history", `/q/${waiting}`, `/q/${declined}`, "/q/none", "/none"])
    await check(path);
  await check("/", await newPage(world));
  await page.goto(new URL("/", page.url()).href);
  await host.close();
  await connected(page, "Offline");
  await gone(page.locator("[aria-disabled]").first());
  await assertAccessible(page);
});

test("a burst of questions opens one browser, signed in, and a watching tab opens no more", async (t) => {
  const { world, host, again } = await rig(t, { options: NO_WAIT });
  const hosts = [host, await again()];
  await Promise.all([0, 1, 2, 3].map((n) => pending(hosts[n % 2], { n })));
  const page = await newPage(world);
  await page.goto(await until("the browser to be opened", () => world.opened()[0]));
  await connected(page);
  assert.equal(await page.locator("article").count(), 4);

  for (const [n, asker] of hosts.entries()) await pending(asker, { note: `watched-${n}` });
  await press(card(page, "watched-1"), "Approve");
  assert.equal(world.opened().length, 1);

  await page.close();
  let n = 4;
  await until("the browser to be opened again", async () => {
    await pending(host, { n: n++ });
    return world.opened().length === 2;
  });
});

test("no browser opens with --no-open, or while the host's dialog is up", async (t) => {
  const { world, host, again } = await rig(t, { options: [...NO_WAIT, "--no-open"] });
  await pending(host);
  const asking = await again({ options: [], person: away });
  asking.call("write", { n: 1 });
  await asking.question();
  await cli.openQuestions(world, 2);
  await Promise.all([host.close(), asking.close()]);
  assert.deepEqual(world.opened(), []);
});
