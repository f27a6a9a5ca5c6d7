// The inbox mounted in an app of someone else's, in Chromium.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { assertAccessible, card, connected, newPage, press } from "./support/browser.js";
import { browserApp } from "./support/browser-app.js";
import * as cli from "./support/cli.js";
import { asks, form } from "./support/questions.js";
import { everything, scripted } from "./support/servers.js";
import { assertOpens, site } from "./support/site.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const gone = (shown) => shown.waitFor({ state: "detached" });

async function signedIn(world, app, options) {
  const page = await newPage(world, options);
  await page.goto(app.signInUrl);
  return page;
}

test("two tabs answer server-everything's form and link, and nothing fetches the link early", async (t) => {
  const world = new World(t);
  const env = { INBOX_DIR: world.home, INBOX_PATH: "/app/questions" };
  const [app, shop] = await Promise.all([browserApp(world, everything(), env), site(t)]);
  const first = await signedIn(world, app);
  const strays = [];
  first.context().on("response", (response) => response.status() === 404 && strays.push(response.url()));
  await first.reload();
  await connected(first);
  app.call("trigger-elicitation-request");
  await card(first, "Superman").waitFor();

  const late = await first.context().newPage();
  await late.goto(first.url());
  await connected(late);
  const asked = card(late, "Superman");
  await assertAccessible(late);
  await asked.getByLabel("String with email format").fill("nobody");
  await asked.getByRole("textbox").first().fill("Tester");
  await asked.locator("[value=approve]").click();
  await asked.locator("[aria-invalid=true]").waitFor();
  assert.equal(await card(first, "Superman").count(), 1);
  await asked.getByLabel("String with email format").fill("tester@example.com");
  await asked.locator("[value=approve]").click();
  const [filled] = await app.results(1);
  assert.match(filled, /"action": "accept".*"name": "Tester".*"email": "tester@example.com"/s);
  await Promise.all([gone(asked), gone(card(first, "Superman"))]);

  app.call("trigger-url-elicitation", { url: shop.url, message: "Pay for your order" });
  for (const tab of [late, first]) {
    const shown = card(tab, "Pay for your order");
    assert.equal(await shown.locator(".address").innerText(), shop.url);
    await shown.getByRole("button", { name: "Open link" }).hover();
    await assertAccessible(tab);
  }
  assert.equal(shop.connections, 0);
  await assertOpens(first, shop.url, () => press(card(first, "Pay for your order"), "Open link"));
  assert.match((await app.results(2))[1], /Raw result: {\s+"action": "accept"\s+}/);
  await gone(card(late, "Pay for your order"));
  assert.deepEqual(shop.visits, [{ url: "/pay?code=k7Qz", referrer: undefined }]);

  await late.getByRole("link", { name: "History" }).click();
  assert.match(await card(late, "Pay for your order").innerText(), /owner/);
  await late.getByRole("link", { name: "Waiting" }).click();
  await late.getByText("Nothing is waiting").waitFor();
  assert.deepEqual(strays, []);
  const answered = (await cli.audit(world)).filter((record) => record.event === "answered");
  assert.deepEqual(
    answered.map((record) => record.by),
    ["owner", "owner"],
  );
});

for (const era of ["legacy", "modern"]) {
  test(`a dropped call takes its card away (${era} server)`, async (t) => {
    const world = new World(t);
    const app = await browserApp(world, scripted(world, { eras: [era] }));
    const page = await signedIn(world, app);
    app.call("read", asks(era, form()));
    await card(page, "Which city?").waitFor();
    app.cancel();
    await gone(card(page, "Which city?"));
    await page.getByRole("link", { name: "History" }).click();
    assert.match(await card(page, "Which city?").innerText(), /withdrawn/i);
  });
}

test("another origin's form is refused though it carries the cookie; the page's own needs no script", async (t) => {
  const world = new World(t);
  const server = scripted(world, { eras: ["modern"] });
  const app = await browserApp(world, server);
  const page = await newPage(world, { javaScriptEnabled: false });
  const inbox = new URL("/inbox", app.signInUrl).href;
  assert.equal((await page.goto(inbox)).status(), 401);
  await page.goto(app.signInUrl);
  app.call("read", asks("modern", form()));
  await until("the card", async () => (await page.reload()) && card(page, "Which city?").count());
  const id = await card(page, "Which city?").getAttribute("data-id");

  // Another port is the same site, so SameSite does not hold the cookie back.
  const html = `<form method=post action="${inbox}/q/${id}"><button name=decision value=decline>Go</button></form>`;
  const other = createServer((_, response) => response.setHeader("content-type", "text/html").end(html));
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  const [refused] = await Promise.all([page.waitForResponse(`${inbox}/q/${id}`), press(page, "Go")]);
  assert.equal(refused.status(), 403);
  assert.match(await refused.request().headerValue("cookie"), /session=/);

  await page.getByRole("link", { name: "Back to the inbox" }).click();
  await page.getByRole("textbox").first().fill("Oslo");
  await page.locator("[value=approve]").click();
  await page.waitForURL(`${inbox}/q/${id}`);
  await app.results(1);
  assert.deepEqual(server.answers(), [{ action: "accept", content: { city: "Oslo" } }]);
});
