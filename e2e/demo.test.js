// `mayi demo`: decided at the terminal, in the browser, or by a script.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import * as browser from "./support/browser.js";
import * as cli from "./support/cli.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const WRITTEN = /hello\.txt was written\.\n +│ Hello from the mayi demo\./;
const NOT_WRITTEN = /hello\.txt was not written\./;

/** A world in which the demo has a temporary folder of its own. */
function stage(t) {
  const world = new World(t);
  const temp = world.folder("temp");
  return { world, env: { TMPDIR: temp }, leftovers: () => readdirSync(temp) };
}

const trail = async (world) => (await cli.audit(world)).map((it) => [it.event, it.channel ?? it.detail]);

test("y at the terminal writes the file, and nothing before it does", async (t) => {
  const { world, env, leftovers } = stage(t);
  const demo = terminal.mayi(world, ["demo"], { env, columns: 80, rows: 24 });
  await demo.shows("type y to approve");
  await demo.showsOnScreen("Hello from the mayi demo.");
  demo.enter("");
  await demo.shows("Type y or n.");
  assert.equal(existsSync((await cli.openQuestion(world)).arguments.path), false);
  demo.enter("y");
  const { code, text } = await demo.finished();
  assert.equal(code, 0);
  assert.match(text, /The folder is empty/);
  assert.match(text, WRITTEN);
  assert.doesNotMatch(text, /warning|error/);
  assert.deepEqual(await trail(world), [
    ["asked", null],
    ["approved", "terminal"],
    ["forwarded", null],
  ]);
  assert.deepEqual(leftovers(), []);
});

test("n at the terminal writes nothing, on a machine without a browser", async (t) => {
  const { world, env } = stage(t);
  const demo = terminal.mayi(world, ["demo"], { env: { ...env, BROWSER: world.path("missing") } });
  await demo.shows("type y to approve");
  demo.enter("n");
  const { code, text } = await demo.finished();
  assert.equal(code, 0);
  assert.match(text, NOT_WRITTEN);
  assert.deepEqual(await trail(world), [
    ["asked", null],
    ["declined", "terminal"],
  ]);
});

for (const [button, event, ending] of [
  ["Approve", "approved", WRITTEN],
  ["Decline", "declined", NOT_WRITTEN],
]) {
  test(`${button} in the browser that the demo opens ends its prompt`, async (t) => {
    const { world, env } = stage(t);
    const page = await browser.newPage(world);
    const demo = terminal.mayi(world, ["demo"], { env });
    await page.goto(await until("the browser to be opened", () => world.opened()[0]));
    const [response] = await Promise.all([
      page.waitForResponse((it) => it.request().method() === "POST"),
      browser.press(browser.card(page, "Hello from the mayi demo."), button),
    ]);
    assert.ok(response.ok(), "the page hears that its decision was recorded");
    const { code, text } = await demo.finished();
    assert.equal(code, 0);
    assert.match(text, ending);
    assert.deepEqual((await trail(world))[1], [event, "page"]);
  });
}

test("the link that it prints signs in", async (t) => {
  const { world, env } = stage(t);
  const page = await browser.newPage(world);
  const demo = terminal.mayi(world, ["demo", "--no-open"], { env });
  await page.goto((await demo.shows(/http:\S+code=\w+/))[0]);
  await browser.press(browser.card(page, "hello.txt"), "Cancel");
  assert.match((await demo.finished()).text, NOT_WRITTEN);
  assert.deepEqual(world.opened(), []);
});

test("Ctrl-C withdraws the question and cleans up", async (t) => {
  const { world, env, leftovers } = stage(t);
  const demo = terminal.mayi(world, ["demo"], { env });
  await demo.shows("type y to approve");
  demo.press("C-c");
  assert.equal((await demo.finished()).code, 130);
  assert.deepEqual([await cli.list(world), leftovers()], [[], []]);
});

test("so does SIGTERM", async (t) => {
  const { world, env, leftovers } = stage(t);
  const demo = world.mayi(["demo"], { env });
  await cli.openQuestion(world);
  demo.kill("SIGTERM");
  await demo.finished();
  assert.deepEqual([await cli.list(world), leftovers()], [[], []]);
});

test("without a terminal a piped y decides nothing, and the demo says where to decide", async (t) => {
  const { world, env } = stage(t);
  const demo = world.mayi(["demo", "--no-open"], { env });
  demo.write("y\n");
  demo.endInput();
  await until("the demo's hint", () => demo.stdout.includes("`mayi inbox open`"));
  const { id } = await cli.openQuestion(world);
  assert.equal((await cli.run(world, ["inbox", "approve", id])).code, 1);
  await terminal.mayi(world, ["inbox", "decline", id]).finished();
  const { code, stdout, stderr } = await demo.finished();
  assert.equal(code, 0);
  assert.match(stdout, NOT_WRITTEN);
  assert.doesNotMatch(stdout + stderr, /code=/, "captured output holds no sign-in link");
});

test("with --allow-scripts a piped y counts, and no other program is needed", async (t) => {
  const { world, env } = stage(t);
  const demo = world.mayi(["demo", "--no-open", "--allow-scripts"], { env: { ...env, PATH: "" } });
  demo.write("y\n");
  const { code, stdout } = await demo.finished();
  assert.equal(code, 0);
  assert.match(stdout, WRITTEN);
  assert.deepEqual((await trail(world))[1], ["approved", "script"]);
});
