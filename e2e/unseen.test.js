// Nothing decides a question that a person had no time to see, and nothing is shown other than as it is.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { marked } from "marked";
import { assertAccessible, card, connected, newPage, open } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { away } from "./support/person.js";
import { assertOutcome } from "./support/protocol.js";
import { elicit, emits, form } from "./support/questions.js";
import { rig } from "./support/rig.js";
import { everything } from "./support/servers.js";
import * as terminal from "./support/terminal.js";
import { World } from "./support/world.js";

const options = ["--no-open", ...NO_WAIT, ...SCRIPTS];

/** A tab with cards of one height, all ready for a press. With three, their group's heading stays when one goes. */
async function cards(t, numbers = [1, 2, 3]) {
  const { world, host } = await rig(t, { options });
  const ids = [];
  for (const n of numbers) ids.push(assertOutcome(await host.call("write", { n }), "pending"));
  // Tall enough that nothing scrolls.
  const page = await open(world, { viewport: { width: 1_280, height: 1_400 } });
  await connected(page);
  const centreOf = async (name) => {
    const button = page.getByRole("button", { name, exact: true }).first();
    await button.click({ trial: true });
    const { x, y, width, height } = await button.boundingBox();
    return [x + width / 2, y + height / 2];
  };
  const firstIsGone = () => page.locator(`article[data-id="${ids[0]}"]`).waitFor({ state: "detached" });
  return { world, page, ids, centreOf, firstIsGone };
}

/** Clicks 150 ms after the top card has gone, by the page's own clock, which a slow machine cannot upset. */
function clickAfterShift(page, [x, y]) {
  return page.evaluate(
    ([x, y]) => {
      window.clicked = new Promise((resolve) => {
        const click = () => {
          const button = document.elementFromPoint(x, y);
          button.click();
          resolve(button.textContent);
        };
        new MutationObserver(() => setTimeout(click, 150)).observe(document.getElementById("cards"), {
          childList: true,
        });
      });
    },
    [x, y],
  );
}

for (const name of ["Decline", "Cancel", "Approve"]) {
  test(`a double click on ${name} decides only the card that was seen`, async (t) => {
    const { world, page, ids, centreOf, firstIsGone } = await cards(t);
    const spot = await centreOf(name);
    await clickAfterShift(page, spot);
    await page.mouse.click(...spot);
    await firstIsGone();
    assert.equal(await page.evaluate(() => window.clicked), name, "the second click hit the next card");
    await sleep(300);
    assert.equal((await cli.openQuestions(world, 2))[0].id, ids[1]);
  });
}

test("a click just after the top card was withdrawn decides nothing", async (t) => {
  const { world, page, ids, centreOf, firstIsGone } = await cards(t);
  await clickAfterShift(page, await centreOf("Decline"));
  await cli.output(world, ["inbox", "cancel", ids[0]]);
  await firstIsGone();
  assert.equal(await page.evaluate(() => window.clicked), "Decline");
  await sleep(300);
  assert.equal((await cli.openQuestions(world, 2))[0].id, ids[1]);
});

test("a card that grows holds the cards that it pushes down, and not itself", async (t) => {
  const { page, centreOf } = await cards(t, [1, 2]);
  await centreOf("Decline");
  const held = await page.evaluate(async () => {
    document.querySelector("article summary").click();
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    return [...document.querySelectorAll("[value=decline]")].map((it) => it.ariaDisabled === "true");
  });
  assert.deepEqual(held, [false, true]);
});

test("keys typed ahead at one question in the terminal do not decide the next", async (t) => {
  const { world, host } = await rig(t, { options });
  const ids = [];
  for (const n of [1, 2]) ids.push(assertOutcome(await host.call("write", { n }), "pending"));
  const screen = terminal.mayi(world, ["inbox"]);
  await screen.shows("Your decision");
  screen.press("Down", "Enter", "Down", "Enter");
  await screen.shows(/n: 2[\s\S]*Your decision/);
  assert.equal((await cli.openQuestion(world)).id, ids[1]);
});

test("when a server gives up on its question, the card says so and keeps what was typed", async (t) => {
  const { world, host } = await rig(t, { config: { eras: ["legacy"] }, options: ["--no-open"] });
  const page = await open(world);
  await connected(page);
  host.call("read", emits([{ id: "q", ...elicit(form(), "legacy") }], { hold: true }));
  const shown = card(page, "Which city?");
  await shown.getByRole("textbox", { name: "city" }).fill("Osl");
  await host.call("read", emits([{ method: "notifications/cancelled", params: { requestId: "q" } }]));
  await shown.getByText("the server stopped waiting for the answer").waitFor();
  assert.equal(await shown.getByRole("textbox", { name: "city" }).inputValue(), "Osl");
  assert.deepEqual(await shown.getByRole("button").allInnerTexts(), ["Dismiss"]);
  assert.equal((await cli.audited(world, "unanswered")).detail, "server_gave_up");
  await host.process.warned(/stopped waiting for the answer/);
  await assertAccessible(page);
  await shown.getByRole("button", { name: "Dismiss" }).click();
  await page.getByText("Nothing is waiting").waitFor();
});

test("VS Code's Markdown shows a call as it was typed", async (t) => {
  const { world, host } = await rig(t, { name: "Visual Studio Code", person: away, options });
  const typed = [
    "src/pkg/__init__.py",
    "rm -rf /srv/*/cache/*",
    'echo hi [](x "y")',
    "<!-- a --><b>&amp;</b> `c` ~~d~~ \\* https://example.com",
  ];
  const script = "# one\n\n    two\n```\n- three\n===";
  host.call("write", { typed, script });
  const page = await newPage(world);
  await page.setContent(marked.parse((await host.question()).message));
  const shown = (await page.locator("body").innerText()).replaceAll("\u00a0", " ");
  for (const [index, text] of typed.entries()) assert.ok(shown.includes(`typed[${index}]: ${text}\n`), shown);
  const lines = shown.split("script:\n")[1].split("\n");
  assert.equal(lines.map((line) => line.replace(/^ +│ ?/, "")).join("\n"), script);
  assert.equal(await page.locator("body :not(p, br)").count(), 0);
});

test("the official client learns why a call that asks for a legacy task did not run", async (t) => {
  const world = new World(t);
  const host = await connect(world, { server: everything(), options: [...options, "--deny", "echo"] });
  const lastOf = async (name, args) => {
    const stream = host.client.experimental.tasks.callToolStream({ name, arguments: args }, undefined, {
      task: {},
    });
    return (await Array.fromAsync(stream)).at(-1);
  };
  const research = () => lastOf("simulate-research-query", { topic: "tea" });
  const { error } = await research();
  assert.match(error.message, /repeat the identical call/);
  assert.deepEqual([error.code, error.data["mayi/outcome"].status], [-31000, "pending"]);
  assert.match((await lastOf("echo", { message: "a" })).error.message, /a rule denies/);
  await cli.approve(world, error.data["mayi/outcome"].id);
  assert.equal((await research()).type, "result");
});
