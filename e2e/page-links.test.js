// A server's links on the inbox page, in Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, card, connected, open, press } from "./support/browser.js";
import { asking, inHistory } from "./support/cards.js";
import * as cli from "./support/cli.js";
import { assertRan } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import { assertOpens, site } from "./support/site.js";

const link = (message, url) => ({ mode: "url", message, url });

test("a link is shown whole, and nothing touches it before the consenting click", async (t) => {
  const [{ page, ask, world, host }, shop] = await Promise.all([asking(t), site(t)]);
  const asked = ask(link("Pay for your order", shop.url));
  const shown = card(page, "shop asks you to open a link");
  assert.equal(await shown.locator(".address").innerText(), shop.url);
  assert.match(await shown.locator(".address strong").innerText(), /^127\.0\.0\.1/);
  assert.match(await shown.innerText(), /Pay for your order/);
  assert.equal(await shown.locator("[href], [src]").count(), 0);
  await shown.locator(".address").click();
  await shown.getByRole("button", { name: "Open link" }).hover();
  await assertAccessible(page);
  assert.equal(shop.connections, 0);

  await assertOpens(page, shop.url, () => press(shown, "Open link"));
  assert.deepEqual(shop.visits, [{ url: "/pay?code=k7Qz", referrer: undefined }]);
  assert.deepEqual(await asked.answer(), { action: "accept" });
  assertRan(await asked.call);
  await assertOpens(page, shop.url, () => page.getByRole("link", { name: "No new tab?" }).click());
  assert.doesNotMatch(JSON.stringify([host.received, await cli.audit(world)]), /k7Qz|\/pay/);
  const past = await inHistory(page, "shop asks you to open a link");
  assert.match(past, /Agreed.*consent to open the link was passed on/s);
  assert.doesNotMatch(past, /k7Qz/);
});

test("a link that is declined, or whose consent is not recorded, does not open", async (t) => {
  const [{ page, ask }, shop] = await Promise.all([asking(t), site(t)]);
  const asked = ask(link("Pay", shop.url));
  const shown = card(page, "open a link");
  await shown.locator("[name=csrf]").evaluate((token) => token.setAttribute("value", "stale"));
  await press(shown, "Open link");
  await page.locator("#toast", { hasText: "Not recorded" }).waitFor();
  await page.reload();
  await press(shown, "Decline");
  assert.deepEqual(await asked.answer(), { action: "decline" });
  assert.match(await inHistory(page, "open a link"), /Declined.*did not open the link/s);
  assert.deepEqual([shop.connections, page.context().pages().length], [0, 1]);
});

test("a misleading link shows its real domain, with warnings", async (t) => {
  const { page, ask } = await asking(t);
  ask(link("Sign in", `http://bank.example@xn--bnk-6cd.example/${"long/".repeat(40)}`));
  const shown = card(page, "open a link");
  assert.equal(await shown.locator(".address strong").innerText(), "xn--bnk-6cd.example");
  assert.equal(await shown.locator(".warning").count(), 3);
  await assertAccessible(page);
});

test("a link opens from its own page, and without the script", async (t) => {
  const [{ page, ask, world }, shop] = await Promise.all([asking(t), site(t)]);
  const first = ask(link("First", shop.url));
  await page.goto(new URL(await card(page, "First").locator("form").getAttribute("action"), page.url()).href);
  await assertOpens(page, shop.url, () => press(card(page, "First"), "Open link"));
  await page.getByRole("link", { name: "No new tab?" }).waitFor();
  assertRan(await first.call);

  const second = ask(link("Second", shop.url));
  await card(page, "Second").waitFor();
  const plain = await open(world, { javaScriptEnabled: false });
  await press(card(plain, "Second"), "Open link");
  assert.deepEqual(await second.answer(), { action: "accept" });
  await assertOpens(plain, shop.url, () => plain.getByRole("link", { name: "Go to the link" }).click());
});

/** A legacy server that runs `script`, and a tab in which its link has been agreed to. */
async function agreed(t, shop, script) {
  const parts = await rig(t, { config: { eras: ["legacy"] }, options: ["--no-open", "--name", "shop"] });
  const page = await open(parts.world);
  await connected(page);
  const call = parts.host.call("read", { script });
  await assertOpens(page, shop.url, () => press(card(page, "open a link"), "Open link"));
  return { ...parts, page, call };
}

test("an unfinished step can be opened again, retried and cancelled", async (t) => {
  const shop = await site(t);
  const elicitations = [{ ...link("Pay", shop.url), elicitationId: "e1" }];
  const error = { code: -32042, message: "Pay first", data: { elicitations } };
  const { page, server, call } = await agreed(t, shop, { error });
  const shown = card(page, "not finished");
  await assertOpens(page, shop.url, () => shown.getByRole("link", { name: "Open again" }).click());
  await assertAccessible(page);
  const [calls, id] = [server.calls().length, await shown.getAttribute("data-id")];
  await press(shown, "Retry");
  await page.locator(`article[data-id="${id}"]`).waitFor({ state: "detached" });
  await press(shown, "Cancel");
  assert.equal((await call)._meta["mayi/outcome"].status, "cancelled");
  assert.equal(server.calls().length, calls + 1);
  assert.match(await inHistory(page, id), /Retried.*The server was asked again/s);
});

test("while the server waits by itself, Cancel ends the call", async (t) => {
  const shop = await site(t);
  const params = { ...link("Pay", shop.url), elicitationId: "e1" };
  const emit = [JSON.stringify({ jsonrpc: "2.0", id: "q", method: "elicitation/create", params })];
  const { page, server, call } = await agreed(t, shop, { emit, hold: true });
  const shown = card(page, "waiting for you to finish");
  await assertOpens(page, shop.url, () => shown.getByRole("link", { name: "Open again" }).click());
  assert.deepEqual(await shown.getByRole("button").allInnerTexts(), ["Cancel"]);
  await press(shown, "Cancel");
  assert.equal((await call)._meta["mayi/outcome"].status, "cancelled");
  await server.gets((message) => message.method === "notifications/cancelled");
});
