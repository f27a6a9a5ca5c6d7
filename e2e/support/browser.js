import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { signInUrl } from "./sign-in.js";
import { PATIENCE_MS } from "./wait.js";

const CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FIREFOX_NAMES = ["firefox-esr", "firefox"];
const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
];
const CLOSE_PATIENCE_MS = 5_000;
/** One for all tests of a file, since each file is a process. It is started on first use. */
let browser;
after(async () => (await browser)?.close());

function executable(variable, names) {
  const folders = process.env.PATH.split(delimiter);
  const candidates = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env[variable] || candidates.find((path) => existsSync(path));
  if (!found) throw new Error(`${names[0]} is missing: run scripts/setup, or set ${variable}`);
  return found;
}

/** With `TEST_BROWSER=firefox`, the tests drive the system's Firefox over WebDriver BiDi. */
const IS_FIREFOX = process.env.TEST_BROWSER === "firefox";

async function launch() {
  if (!IS_FIREFOX) {
    const executablePath = executable("CHROMIUM", CHROMIUM_NAMES);
    return chromium.launch({ executablePath, args: ["--disable-gpu", ...OFFLINE] });
  }
  // Later versions of Playwright begin with a command that Firefox ESR does not have.
  const { firefox } = await import("playwright-for-firefox");
  return firefox.launch({ channel: "moz-firefox", executablePath: executable("FIREFOX", FIREFOX_NAMES) });
}

/** A blank, signed-out page with cookies of its own. `options` are those of Playwright's `newContext`. */
export async function newPage(world, options) {
  browser ??= launch();
  const context = await (await browser).newContext(options);
  // On a busy machine Chromium may never finish closing a context. It then goes with the browser.
  world.defer(() => Promise.race([context.close(), sleep(CLOSE_PATIENCE_MS, undefined, { ref: false })]));
  context.setDefaultTimeout(PATIENCE_MS);
  // Firefox ESR ignores that option, so it is kept from loading the page's scripts.
  if (IS_FIREFOX && options?.javaScriptEnabled === false)
    await context.route(/\.js(\?|$)/, (it) => it.abort());
  return context.newPage();
}

/** A page that is signed in to the inbox. */
export async function open(world, options) {
  const page = await newPage(world, options);
  await page.goto(await signInUrl(world));
  return page;
}

/** The card that holds `text`. */
export function card(page, text) {
  return page.locator("article", { hasText: text });
}

/** Taps, or clicks in Firefox, whose touch cannot be driven. */
export function tap(locator) {
  return IS_FIREFOX ? locator.click() : locator.tap();
}

/** Presses a card's Approve, Decline or Cancel. */
export function press(card, name) {
  return card.getByRole("button", { name, exact: true }).click();
}

/** Waits until the tab hears of changes, or with "Offline" until it no longer does. */
export function connected(page, state = "Live") {
  return page.locator("#connection", { hasText: state }).waitFor();
}

/** Asserts that the page passes axe-core in light and dark, and does not scroll sideways, down to a phone. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const width of [320, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    // Firefox ESR cannot be told to prefer a scheme.
    for (const colorScheme of IS_FIREFOX ? ["light"] : ["light", "dark"]) {
      if (!IS_FIREFOX) await page.emulateMedia({ colorScheme });
      const found = await page.evaluate(async () => {
        const { violations } = await window.axe.run();
        const { scrollWidth, clientWidth } = document.documentElement;
        const faults = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
        return scrollWidth > clientWidth ? [...faults, `${scrollWidth} px wide`] : faults;
      });
      assert.deepEqual(found, [], `${page.url()} in ${colorScheme} at ${width} px`);
    }
  }
}
