// Finding and reading: History's rows and search, long cards, narrow screens, and clearing many cards quickly.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, card, connected, open, press } from "./support/browser.js";
import { asking, form } from "./support/cards.js";
import * as cli from "./support/cli.js";
import { gated } from "./support/gated.js";
import { connect } from "./support/hosts.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { APPROVAL, serve } from "./support/reviews.js";
import { rig } from "./support/rig.js";
import { filesystem } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const PHONE = { viewport: { width: 360, height: 740 } };
const summaries = (page) =>
  page.locator("article .summary").evaluateAll((all) => all.map((it) => it.dataset.text));

async function watching(t, browserOptions) {
  const parts = await rig(t, { options: ["--no-open", "--name", "notes"] });
  const page = await open(parts.world, browserOptions);
  await connected(page);
  return { ...parts, page };
}

test("History says what each row was about, and finds words in any script", async (t) => {
  const { world, asked, inbox } = await gated(t, [
    { tool: "pay", action: "ask", message: "Quarterly budget" },
  ]);
  const memos = ["東京タワー", "İSTANBUL", "café", "ops@example.com", "v4.1.7", "v4.7.1"];
  for (const memo of memos) await inbox.answer((await asked({ memo })).id, { action: "decline" });
  const page = await open(world);
  await page.getByRole("link", { name: "History" }).click();
  const found = async (words) => {
    await page.goto(`${page.url().split("?")[0]}?${new URLSearchParams({ text: words })}`);
    await page.locator("#live").waitFor();
    const lines = await summaries(page);
    return memos.filter((memo) => lines.some((line) => line.includes(memo)));
  };
  for (const [at, words] of ["東京", "istanbul", "cafe\u0301", "ops@example.com", "v4.1.7"].entries()) {
    assert.deepEqual(await found(words), [memos[at]]);
  }
  assert.deepEqual(await found("quarterly"), memos);
  assert.match(await page.locator(".match").first().innerText(), /Quarterly budget/);
  assert.deepEqual(await found("***"), []);
});

test("History's days are those of the person's zone", async (t) => {
  const { world, asked, inbox } = await gated(t, []);
  await inbox.answer((await asked({ memo: "today" })).id, { action: "decline" });
  // At any hour, one of these is on another day than UTC.
  for (const timezoneId of ["Pacific/Kiritimati", "Pacific/Pago_Pago"]) {
    const page = await open(world, { timezoneId });
    await page.getByRole("link", { name: "History" }).click();
    const day = await page
      .locator("article time")
      .evaluate((it) => new Date(it.dateTime).toLocaleDateString("sv"));
    await page.getByText("Filters").click();
    for (const label of ["From", "To"]) await page.getByLabel(label, { exact: true }).fill(day);
    await press(page, "Search");
    await page.waitForURL(/from=/);
    await card(page, "pay").waitFor();
  }
});

test("a long argument is folded, and is not approved with its group", async (t) => {
  const { host, page } = await watching(t, PHONE);
  host.call("write", { text: Array.from({ length: 1_500 }, (_, at) => `line ${at}`).join("\n") });
  await page.getByText("Show 1488 more lines").waitFor();
  const { y } = await page.getByRole("button", { name: "Approve", exact: true }).boundingBox();
  assert.ok(y < 2 * PHONE.viewport.height, `Approve is ${y} px down`);
  host.call("write", { text: "short" });
  await page.getByRole("button", { name: "Decline all 2" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve all" }).count(), 0);
});

test("two servers with one name are told apart, and a group's buttons decide its cards alone", async (t) => {
  const world = new World(t);
  const servers = [filesystem(world), filesystem(world)];
  const calls = [];
  for (const server of servers) {
    const host = await connect(world, { server, options: ["--no-open"] });
    calls.push(["a", "b"].map((name) => host.call("write_file", { path: server.path(name), content: name })));
  }
  const page = await open(world, PHONE);
  const group = (server) => page.locator(".group", { hasText: server.dir });
  await press(group(servers[0]), "Approve all 2");
  for (const call of calls[0]) assertRan(await call);
  await assertAccessible(page);
  await press(group(servers[1]), "Decline all 2");
  for (const call of calls[1]) assertOutcome(await call, "declined");
});

test("the keyboard picks a card and decides it, and only it", async (t) => {
  const { world, host, page } = await watching(t);
  const first = host.call("write", { text: "first" });
  await card(page, "first").waitFor();
  const second = host.call("write", { text: "second" });
  await card(page, "second").waitFor();
  const type = async (...keys) => {
    await until("the buttons", async () => (await page.locator("[aria-disabled]").count()) === 0);
    for (const key of keys) await page.keyboard.press(key);
  };
  await type("a", "j", "j", "a", "a");
  assertRan(await second);
  await card(page, "second").waitFor({ state: "detached" });
  await type("a");
  assert.equal((await cli.list(world)).length, 1);
  await type("j", "d");
  assertOutcome(await first, "declined");
});

test("a tab that is not in front raises a notification, which says nothing of the question", async (t) => {
  const { host, page } = await watching(t);
  await page.evaluate(() => {
    document.hasFocus = () => false;
    window.Notification = class extends EventTarget {
      static permission = "granted";
      constructor(_, { body }) {
        super();
        window.notified = body;
      }
    };
  });
  host.call("write", { text: "private" });
  assert.equal(
    await until("a notification", () => page.evaluate(() => window.notified)),
    "A question waits for you.",
  );
});

test("a confirmation is titled by its question, and its long labels stay in the card", async (t) => {
  const { world, host } = await serve(t);
  const labels = {
    ok: "Yes, deploy to every region right now ok",
    cancel: "No, keep the release that is running now",
  };
  const call = host.call("elicit_confirm", { message: "Deploy?", labels });
  const page = await open(world, PHONE);
  await page.getByRole("heading", { name: "Deploy?" }).waitFor();
  assert.deepEqual(await page.locator(".choices button").allInnerTexts(), [
    "Dismiss",
    labels.cancel,
    labels.ok,
  ]);
  assert.doesNotMatch(await card(page, "Deploy?").innerText(), /goes to mayi/);
  await assertAccessible(page);
  await press(page, labels.ok);
  assert.equal((await call).structuredContent.confirmed, true);
});

test("a long field name and a plain table are laid out on a phone", async (t) => {
  const { page, ask } = await asking(t, PHONE);
  ask(form("Long", { [`a_${"very_".repeat(20)}long_name`]: { type: "string" } }));
  assert.ok((await page.locator(".caption bdi").boundingBox()).width > 200);
  await assertAccessible(page);

  const { world, host } = await serve(t);
  await host.call("elicit_display", { template: "<table><tr><td><b>Part</b><td><b>Count</b></table>" });
  const cells = (await open(world, PHONE)).frameLocator("iframe").locator("b");
  const [left, right] = [await cells.first().boundingBox(), await cells.last().boundingBox()];
  assert.ok(right.x - (left.x + left.width) >= 8);
});

test("300 options are filtered by the words of two columns, and are one stop for Tab", async (t) => {
  const { world, use } = await serve(t);
  const options = Array.from({ length: 300 }, (_, id) => ({
    id,
    city: id === 7 ? "São Paulo" : "Lima",
    code: `c${id}`,
  }));
  const rowTemplate = "<td>{{ option.city }}</td><td>{{ option.code }}</td>";
  await use("selection", { message: "Which?", options, rowTemplate, maxSelections: 3 });
  const page = await open(world);
  await page.getByRole("searchbox").fill("c7 sao");
  await page.getByText("1 of 300 listed").waitFor();
  await page.getByRole("searchbox").fill("");
  let tabs = 0;
  for (; tabs < 10 && (await page.locator("button[value=approve]:focus").count()) === 0; tabs++) {
    await page.keyboard.press("Tab");
  }
  assert.ok(tabs < 10);
});

test("a review can be dismissed, and a reason is not dropped by Approve", async (t) => {
  const { world, use } = await serve(t);
  const review = await use("approval", APPROVAL);
  await press(await open(world), "Dismiss");
  await use("await", review);
  assert.equal((await cli.audit(world)).at(-1).event, "cancelled");

  const { host, page, server } = await watching(t);
  host.call("write");
  await page.getByLabel("Reason").fill("only this once");
  await press(page, "Approve");
  await page.locator("#toast", { hasText: "a reason is sent only if you decline" }).waitFor();
  assert.deepEqual(server.calls(), []);
});
