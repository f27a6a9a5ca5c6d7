// A server's forms on the inbox page, in Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAccessible, card, connected, open, press, tap } from "./support/browser.js";
import { asking, field, form, inHistory, input } from "./support/cards.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { everything } from "./support/servers.js";
import { World } from "./support/world.js";

const option = (shown, label, name) => field(shown, label).getByLabel(name, { exact: true });
const refused = (shown) => shown.locator(".field .problem:not(:empty)").first().waitFor();

/** The labels of the fields that are marked as wrong. */
const wrong = (shown) => shown.locator(".field:has(.problem:not(:empty)) .caption bdi").allInnerTexts();

test("server-everything's 13 fields are filled in, and the server gets them", async (t) => {
  const world = new World(t);
  const options = ["--no-open", "--name", "everything", "--allow", "*"];
  const host = await connect(world, { server: everything(), options });
  const page = await open(world);
  const call = host.call("trigger-elicitation-request");
  const shown = card(page, "everything has a question");
  await shown.waitFor();
  assert.equal(await shown.locator(".field").count(), 13);
  assert.equal(await shown.locator(".need.required").count(), 1);
  assert.equal(await field(shown, "Boolean").locator(":checked").count(), 0);
  await assertAccessible(page);

  await input(shown, "String").fill("Ada Lovelace");
  await option(shown, "Boolean", "No").check();
  await shown.locator("[inputmode=email]").fill("ada@example.com");
  await shown.locator("[inputmode=url]").fill("https://example.com/ada");
  await shown.locator("[type=date]").fill("1815-12-10");
  await input(shown, "Integer").fill("7");
  for (const name of ["Phoebe", "Piano", "Wonder Woman", "Salmon", "Dogs"]) {
    await shown.getByLabel(name, { exact: true }).check();
  }
  await shown.getByLabel("Tuna").uncheck();
  await press(shown, "Send");

  const raw = (await call).content.at(-1).text;
  assert.deepEqual(JSON.parse(raw.slice(raw.indexOf("{"))), {
    action: "accept",
    content: {
      name: "Ada Lovelace",
      check: false,
      firstLine: "It was a dark and stormy night.",
      email: "ada@example.com",
      homepage: "https://example.com/ada",
      birthdate: "1815-12-10",
      integer: 7,
      number: 3.14,
      untitledSingleSelectEnum: "Phoebe",
      untitledMultipleSelectEnum: ["Guitar", "Piano"],
      titledSingleSelectEnum: "hero-3",
      titledMultipleSelectEnum: ["fish-2"],
      legacyTitledEnum: "pet-2",
    },
  });
  const past = await inHistory(page, "everything has a question");
  assert.match(past, /Answered.*The answer was passed on/s);
  assert.doesNotMatch(past + JSON.stringify(await cli.audit(world)), /Lovelace|Approved|forwarded/);
});

test("errors appear beside their fields, and the draft outlives them and other cards", async (t) => {
  const { page, ask } = await asking(t);
  const properties = {
    // The page's own controls have these names too.
    decision: { type: "string", title: "Name" },
    csrf: { type: "integer", title: "Seats", minimum: 1, maximum: 9 },
    action: { type: "boolean", title: "Insured" },
    day: { type: "string", format: "date", title: "Day" },
    tags: { type: "array", items: { type: "string" }, title: "Tags" },
    seat: { type: "string", enum: ["aisle", "window"], default: "aisle", title: "Seat" },
  };
  const booking = ask(form("Book a trip", properties, ["decision", "action"]));
  const shown = card(page, "Book a trip");
  await input(shown, "Name").fill("Ada");
  await input(shown, "Seats").fill("12");
  await input(shown, "Day").pressSequentially("12");
  await input(shown, "Tags").fill("one, two\nthree");
  assert.equal(await option(shown, "Seat", "No answer").count(), 0, "the server would use its default");
  await press(shown, "Send");
  await refused(shown);
  assert.deepEqual(await wrong(shown), ["Seats", "Insured", "Day"]);
  const focused = await page.evaluate(() => {
    const { value, ariaInvalid, ariaDescribedByElements } = document.activeElement;
    return { value, ariaInvalid, says: ariaDescribedByElements[0].textContent };
  });
  assert.deepEqual([focused.value, focused.ariaInvalid], ["12", "true"]);
  assert.match(focused.says, /9/);
  await assertAccessible(page);

  const other = ask(form("Something else", { x: { type: "string", default: "unsent" } }));
  await press(card(page, "Something else"), "Decline");
  assert.deepEqual(await other.answer(), { action: "decline" });

  await input(shown, "Seats").fill("2");
  await input(shown, "Day").fill("2031-02-03");
  await press(shown, "Send");
  await field(shown, "Seats").locator(".problem:empty").waitFor({ state: "attached" });
  assert.deepEqual(await wrong(shown), ["Insured"]);
  await page.keyboard.press("Space");
  await press(shown, "Send");
  assert.deepEqual((await booking.answer()).content, {
    decision: "Ada",
    csrf: 2,
    action: true,
    day: "2031-02-03",
    tags: ["one, two", "three"],
    seat: "aisle",
  });
  assert.match(await inHistory(page, "Something else"), /Declined.*No values were sent/s);
});

test("a time is entered on the local clock and sent with that day's offset", async (t) => {
  const { page, ask } = await asking(t, { timezoneId: "America/St_Johns" });
  const time = { type: "string", format: "date-time" };
  const asked = ask(
    form("When?", { from: { ...time, default: "2031-01-15T12:00:00Z" }, to: time, not: time }),
  );
  const shown = card(page, "When?");
  assert.equal(await input(shown, "from").inputValue(), "2031-01-15T08:30");
  // The clocks skip this hour.
  await input(shown, "to").fill("2031-03-09T02:30");
  await press(shown, "Send");
  await refused(shown);
  await input(shown, "to").fill("2031-07-01T09:15");
  await press(shown, "Send");
  assert.deepEqual((await asked.answer()).content, {
    from: "2031-01-15T12:00:00Z",
    to: "2031-07-01T09:15:00-02:30",
  });
});

test("a long list is filtered on a phone, and what is chosen stays in sight", async (t) => {
  const { page, ask } = await asking(t, { viewport: { width: 360, height: 700 }, hasTouch: true });
  const towns = Array.from({ length: 120 }, (_, n) => `Town ${n}`);
  const properties = {
    home: { type: "string", enum: towns },
    visits: { type: "array", items: { type: "string", enum: towns }, default: ["Town 99"] },
  };
  const asked = ask(form("Where?", properties, ["home"]));
  const shown = card(page, "Where?");
  const listed = () => field(shown, "visits").locator(".option:visible").allInnerTexts();
  await shown.getByLabel("Filter visits").fill("town 77");
  assert.deepEqual(await listed(), ["Town 99", "Town 77"]);
  await tap(option(shown, "visits", "Town 77"));
  await tap(option(shown, "home", "Town 118"));
  assert.match(await field(shown, "visits").innerText(), /2 chosen · 2 of 120 listed/);
  await assertAccessible(page);
  await press(shown, "Send");
  const { home, visits } = (await asked.answer()).content;
  assert.deepEqual([home, visits.sort()], ["Town 118", ["Town 77", "Town 99"]]);
});

test("a secret is warned of, hidden, delivered, and kept nowhere", async (t) => {
  const { page, ask, world, host } = await asking(t);
  const asked = ask(form("Sign in", { password: { type: "string", default: "unseen" } }, ["password"]));
  const shown = card(page, "Sign in");
  assert.match(await shown.locator(".warning").innerText(), /asks for a secret: password.*trust shop/s);
  assert.equal(await shown.locator("[type=password]").inputValue(), "");
  await input(shown, "password").fill("correct-horse");
  await assertAccessible(page);
  await press(shown, "Show");
  assert.equal(await input(shown, "password").getAttribute("type"), "text");
  await press(shown, "Send");
  assert.deepEqual((await asked.answer()).content, { password: "correct-horse" });
  const files = ["inbox.db", "inbox.db-wal"].map((name) => readFileSync(join(world.home, name), "latin1"));
  for (const text of [...files, host.process.stderr, JSON.stringify(host.received)]) {
    assert.ok(!text.includes("correct-horse"));
  }
});

test("an option reaches the server exactly, even one that HTML cannot hold", async (t) => {
  const { page, ask } = await asking(t);
  const odd = ["", "a\r\nb", "a\nb", "\0"];
  const properties = { odd: { type: "array", items: { enum: odd } }, n: { type: "integer", enum: [1, 0] } };
  const asked = ask(form("Pick", properties));
  const shown = card(page, "Pick");
  await option(shown, "n", "0").check();
  for (const box of await input(shown, "odd").all()) await box.check();
  await press(shown, "Send");
  assert.deepEqual((await asked.answer()).content, { odd, n: 0 });
});

test("a server's text stays text", async (t) => {
  const { page, ask } = await asking(t);
  const text = '<a href="https://a.example">go</a> https://a.example \u202e';
  const one = { type: "string", title: text, description: text, oneOf: [{ const: "x", title: text }] };
  const asked = ask(form(`Look ${text}`, { one, two: { type: "string", default: `"><b>\u202e` } }));
  const shown = card(page, "Look <a");
  await shown.waitFor();
  assert.equal(await shown.locator("a").count(), 0);
  assert.deepEqual(await shown.locator("mark").allInnerTexts(), Array(5).fill("⟨U+202E⟩"));
  await press(shown, "Cancel");
  assert.deepEqual(await asked.answer(), { action: "cancel" });
});

test("without the script a refused form comes back with its draft, but not its secret", async (t) => {
  const { page: watcher, ask, world } = await asking(t);
  await connected(watcher);
  const properties = {
    note: { type: "string", default: "a\nb" },
    age: { type: "integer", minimum: 18 },
    password: { type: "string" },
  };
  const asked = ask(form("Plain", properties));
  await card(watcher, "Plain").waitFor();
  const page = await open(world, { javaScriptEnabled: false });
  const shown = card(page, "Plain");
  await input(shown, "note").fill("\nc\nd");
  await input(shown, "age").fill("3");
  await input(shown, "password").fill("correct-horse");
  await press(shown, "Send");
  await refused(shown);
  assert.deepEqual(await wrong(shown), ["age"]);
  assert.doesNotMatch(await page.content(), /correct-horse/);
  await input(shown, "age").fill("30");
  await press(shown, "Send");
  assert.deepEqual((await asked.answer()).content, { note: "\nc\nd", age: 30 });
});
