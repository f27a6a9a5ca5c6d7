// The page says what is so: of a yes that has not run, of a call that failed, and of its own freshness.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { card, connected, newPage, open, press } from "./support/browser.js";
import { asking, form, input } from "./support/cards.js";
import * as cli from "./support/cli.js";
import { gated, RISK } from "./support/gated.js";
import { SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { PROPOSAL, SELECTION, serve } from "./support/reviews.js";
import { rig } from "./support/rig.js";
import { invite, inviteApprovers, invitedPage, team, waiting } from "./support/team.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const PAYMENT = { to: "rent", amount: 5 };
const toast = (page, text) => page.locator("#toast", { hasText: text }).waitFor();
const goTo = (page, name) => page.getByRole("link", { name }).click();

async function bank(t, rules = []) {
  const parts = await gated(t, rules);
  const page = await open(parts.world);
  await connected(page);
  return { ...parts, page };
}

test("a yes to a pending call says that it has not run, and can be taken back", async (t) => {
  const { world, host, page, asked, sent, inbox } = await bank(t);
  const { id } = await asked(PAYMENT);
  await press(card(page, "rent"), "Approve");
  await toast(page, /Approved\. It has not run yet.*when the agent repeats it/);
  assert.match(await cli.output(world, ["inbox", "show", id]), /It has not run yet/);
  assert.match(JSON.stringify(await inbox.get(id)), /It has not run yet/);
  await press(page.locator("#recent"), "Take back");
  await toast(page, "Taken back.");
  assert.ok((await host.call("pay", PAYMENT)).isError);
  assert.deepEqual(sent(), []);
});

test("a call that the server refuses is not shown as a success", async (t) => {
  const { world, host } = await rig(t, { options: ["--no-open"] });
  const page = await open(world);
  const call = host.call("write", { script: { result: { isError: true, content: [] } } });
  await press(card(page, "write"), "Approve");
  await call;
  await toast(page, "the server reported an error");
  await goTo(page, "History");
  assert.equal(await card(page, "write").locator(".heading .badge:not(.yes)").innerText(), "Failed");
});

test("an edit that a rule denies is refused at once, and its draft stays", async (t) => {
  const { page, asked, sent } = await bank(t, [
    { id: "no tips", when: "args.to == 'tips'", action: "deny" },
    { tool: "pay", action: "ask", edit: true },
  ]);
  await asked(PAYMENT);
  await page.getByText("Edit the arguments").click();
  await input(card(page, "rent"), "to").fill("tips");
  await press(page, "Approve as edited");
  await page.getByText(/no tips.*denies the call as edited/).waitFor();
  assert.deepEqual([await input(card(page, "rent"), "to").inputValue(), sent()], ["tips", []]);
});

test("an edit that raises a risk question survives a restart", async (t) => {
  const { host, again, inbox, asked, sent, world } = await gated(t, [
    { tool: "pay", action: "ask", edit: true, risk: RISK },
  ]);
  const edited = { ...PAYMENT, amount: 60 };
  await inbox.answer((await asked(PAYMENT)).id, { action: "accept", arguments: edited });
  const pending = await host.call("pay", PAYMENT);
  assert.doesNotMatch(textOf(pending), /server asked/);
  await host.crash();
  const next = await again();
  assert.equal(assertOutcome(await next.call("pay", PAYMENT), "pending"), assertOutcome(pending, "pending"));
  await press(card(await open(world), "60"), "Approve");
  await cli.openQuestions(world, 0);
  assertRan(await next.call("pay", PAYMENT));
  assert.deepEqual(sent(), [edited]);
});

test("an approver whom the rule no longer names is told so", async (t) => {
  const rule = (group) => `[[rules]]\ntool = "write"\naction = "ask"\napprovers = ["group:${group}"]\n`;
  const world = new World(t);
  const file = world.path("team.toml");
  writeFileSync(file, rule("sre"));
  const { node, token, server } = await team(t, { world, config: undefined, options: ["--config", file] });
  const page = await invitedPage(world, "one@example.com", "sre");
  await waiting(await node.connect({ token }), { target: "production" });
  writeFileSync(file, rule("dba"));
  await node.process.warned(/reloaded /);
  await press(card(page, "production"), "Approve");
  await toast(page, /Not recorded: who must approve this call has changed/);
  assert.deepEqual(server.calls(), []);
});

test("a draft survives a reload, and the end of its card", async (t) => {
  const { world, page, ask } = await asking(t);
  ask(form("Where to?", { City: { type: "string" }, password: { type: "string" } }));
  const shown = card(page, "Where to?");
  await input(shown, "City").fill("Tromsø");
  await input(shown, "password").fill("hunter2");
  await page.reload();
  await until("the draft", async () => (await input(shown, "City").inputValue()) === "Tromsø");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /hunter2/);
  await terminal.mayi(world, ["inbox", "decline", (await cli.openQuestion(world)).id]).finished();
  await shown.getByText(/Declined by.*What you typed was not sent/).waitFor();
  assert.equal(await input(shown, "City").inputValue(), "Tromsø");
  await page.reload();
  await press(card(page, "Tromsø"), "Dismiss");
  await page.getByText("Nothing is waiting").waitFor();
});

test("a flow that is blocked after an answer is shown below the cards", async (t) => {
  const world = new World(t);
  const [flows, config] = [world.folder("flows"), world.path("mayi.toml")];
  const blocks = [
    { type: "elicit_input", id: "ask", ...form("How much?", { amount: { type: "integer" } }) },
    { type: "risk_check", id: "risk", scorer: "strict", warnThreshold: 40, blockThreshold: 80 },
  ];
  writeFileSync(join(flows, "pay.json"), JSON.stringify({ name: "pay", description: "Pays.", blocks }));
  writeFileSync(config, '[scorers.strict]\ntype = "expression"\nscore = "99"\n');
  const { host } = await serve(t, { world, options: ["--flows", flows, "--config", config] });
  const page = await open(world);
  const call = host.call("pay");
  await press(card(page, "How much?"), "Send");
  assertOutcome(await call, "blocked");
  await page.locator("#recent", { hasText: /Blocked or failed.*pay/s }).waitFor();
});

test("a decided proposal and selection show what was sent", async (t) => {
  const { world, use } = await serve(t);
  const [proposal, selection] = [await use("proposal", PROPOSAL), await use("selection", SELECTION)];
  const page = await open(world);
  await page.goto(proposal.reviewUrl);
  await page.getByRole("textbox", { name: "Loading bays" }).fill("21");
  await page.getByRole("checkbox", { name: "Website" }).uncheck();
  await press(page, "Submit");
  await page.locator("td.chosen", { hasText: "21" }).waitFor();
  await page.getByRole("row", { name: /Website.*Left out/ }).waitFor();
  await page.goto(selection.reviewUrl);
  await page.getByRole("checkbox", { name: "Depot 29" }).check();
  await press(page, "Choose");
  assert.match(await page.getByRole("row", { name: "Chosen" }).innerText(), /Depot 29/);
});

test("History and Grants follow the store", async (t) => {
  const { world, page, asked, inbox } = await bank(t);
  const grants = await page.context().newPage();
  await grants.goto(page.url());
  await goTo(grants, "Grants");
  await goTo(page, "History");
  await page.getByText("No history yet").waitFor();
  await inbox.answer((await asked(PAYMENT)).id, { action: "accept", grant: "hour" });
  await card(page, "pay").waitFor();
  await card(grants, "pay").waitFor();
  const [{ id }] = JSON.parse(await cli.output(world, ["grants", "list", "--json"]));
  await cli.output(world, ["grants", "revoke", id]);
  await grants.getByText("No grants").waitFor();
});

test("a tab follows its person's groups, another sign-in, and the end of its session", async (t) => {
  const { world, node, token } = await team(t);
  await inviteApprovers(world);
  const page = await invitedPage(world, "one@example.com");
  await waiting(await node.connect({ token }), { target: "production" });
  await page.getByText("Nothing is waiting").waitFor();
  const accept = async (tab, ...person) => {
    await tab.goto(await invite(world, ...person));
    await press(tab, "Accept and sign in");
    await tab.locator(".account").waitFor();
  };
  await accept(await newPage(world), "one@example.com", "sre");
  await card(page, "production").waitFor();

  const second = await page.context().newPage();
  await accept(second, "two@example.com");
  await page.locator(".account", { hasText: "two@example.com" }).waitFor();
  assert.equal(await card(page, "production").count(), 0);

  const store = new DatabaseSync(join(world.home, "inbox.db"));
  store.exec("PRAGMA busy_timeout = 5000; UPDATE credentials SET expires_at = 0");
  store.close();
  // mayi knows when a session ends. That this one was cut short behind its back, it learns at the next change.
  await invite(world, "three@example.com");
  await page.locator(".account").waitFor({ state: "detached" });
});

test("120 calls at once are counted in the tab and its title", async (t) => {
  const options = ["--no-open", ...SCRIPTS];
  const { world, host } = await rig(t, { options });
  const page = await open(world);
  for (let n = 0; n < 120; n++) host.call("write", { n });
  await page.locator("#count", { hasText: "120" }).waitFor();
  assert.equal(await page.title(), "(120) Waiting for you · mayi");
  assert.equal((await cli.output(world, ["inbox", "decline", "--all"])).match(/^Declined /gm).length, 120);
  await page.getByText("Nothing is waiting").waitFor();
  assert.equal(await page.title(), "Waiting for you · mayi");
});

test("when the demo ends, its tab says so and stays", async (t) => {
  const world = new World(t);
  const page = await newPage(world);
  const demo = terminal.mayi(world, ["demo", "--no-open"]);
  await page.goto((await demo.shows(/http:\S+code=\w+/))[0]);
  await press(card(page, "hello.txt"), "Approve");
  await demo.finished();
  await page.locator("#stale", { hasText: "mayi has stopped" }).waitFor();
  await goTo(page, "History");
  await toast(page, "mayi is not running");
});
