// `mayi call` with a person at a real pseudo-terminal.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { callArgs } from "./support/call.js";
import { isRunning } from "./support/process.js";
import { at, choose } from "./support/prompts.js";
import { ERAS } from "./support/protocol.js";
import { accept, asks, elicit, emits, form, link, paramsFor } from "./support/questions.js";
import { asking, everything, scripted } from "./support/servers.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";
import { MAYI, World } from "./support/world.js";

const CANCEL = { action: "cancel" };
const CLOSED = "This question is no longer open.";

/** Runs `mayi call` with stdout in a file. `done()` also checks that the terminal is left as it was found. */
function start(world, server, args, options) {
  const shell = 'trap : INT; stty -g >before; "$@" >out; code=$?; stty -g >after; exit $code';
  const tty = new terminal.Terminal(
    world,
    ["sh", "-c", shell, "sh", MAYI, ...callArgs(server, args)],
    options,
  );
  const read = (name) => readFileSync(world.path(name), "utf8");
  async function done(expected = 0) {
    const { code, text } = await tty.finished();
    assert.equal(code, expected, text);
    assert.equal(read("after"), read("before"));
    return read("out");
  }
  return { tty, done };
}

function startScripted(t, era, args, { flags = [], ...options } = {}) {
  const world = new World(t);
  const server = scripted(world, { eras: [era] });
  return { world, server, ...start(world, server, ["read", JSON.stringify(args), ...flags], options) };
}

test("server-everything's form is filled in, reviewed and sent", async (t) => {
  const { tty, done } = start(new World(t), everything(), ["trigger-elicitation-request", "--json"]);
  await choose(tty, "Fill in the form");
  await at(tty, "String", "Ada");
  await choose(tty, "Yes");
  await at(tty, "String with default", ["Enter"]);
  await at(tty, "String with email format", "ada");
  await tty.shows("✗ String with email format");
  await at(tty, "String with email format", "@example.com");
  await at(tty, "String with uri format", ["Enter"]);
  await at(tty, "String with date format", "1815-12-10");
  await at(tty, "Integer", ["BSpace", "Enter"]);
  await at(tty, "Number in range 1-1000", ["Enter"]);
  await at(tty, "Untitled Single Select Enum", ["Down", "Enter"]);
  await at(tty, "Untitled Multiple Select Enum", ["Down", "Space", "Enter"]);
  await choose(tty, "Wonder Woman");
  await at(tty, "Titled Multiple Select Enum", ["Enter"]);
  await choose(tty, "Dogs");
  await tty.shows("Your answer:\n  String: Ada\n  Boolean: Yes");
  await choose(tty, "Send");
  const { content } = JSON.parse(await done());
  const sent = {
    name: "Ada",
    check: true,
    firstLine: "It was a dark and stormy night.",
    email: "ada@example.com",
    birthdate: "1815-12-10",
    integer: 4,
    number: 3.14,
    untitledSingleSelectEnum: "Rachel",
    untitledMultipleSelectEnum: ["Guitar", "Piano"],
    titledSingleSelectEnum: "hero-3",
    titledMultipleSelectEnum: ["fish-1"],
    legacyTitledEnum: "pet-2",
  };
  assert.deepEqual(JSON.parse(content.at(-1).text.replace("Raw result:", "")), accept(sent));
});

for (const era of ERAS) {
  for (const transport of ["stdio", "http"]) {
    test(`a ${era} server on ${transport} gets a form and a link, which opens only on consent`, async (t) => {
      const world = new World(t);
      const address = "http://bank.example@xn--bcher-kva.example/in";
      const { arguments: args } = paramsFor("tools/call", [form(), link("Sign in", address)]);
      const { tty, done } = start(world, await asking(world, era, transport), ["ask", JSON.stringify(args)]);
      await tty.shows(`asking-${era} asks:\n  │ Which city?`);
      await choose(tty, "Fill in the form");
      await at(tty, "city", "Oslo");
      await choose(tty, "Send");
      await tty.shows(/Site: xn--bcher-kva.example(\nWarning: .*){3}/);
      await tty.showsOnScreen("> Cancel\n  Open the link");
      assert.deepEqual(world.opened(), []);
      await choose(tty, "Open the link");
      assert.deepEqual(JSON.parse(await done()), [accept({ city: "Oslo" }), accept()]);
      assert.deepEqual(await until("the browser", () => world.opened()[0]), address);
    });
  }

  test(`Ctrl-C in a form ends a ${era} call`, async (t) => {
    const { tty, done, server } = startScripted(t, era, asks(era, form()));
    await choose(tty, "Fill in the form");
    await at(tty, "city", ["O", "C-c"]);
    assert.equal(await done(130), "");
    assert.deepEqual(server.answers(), era === "legacy" ? [CANCEL] : []);
  });
}

test("a form taller than the terminal can be declined from its middle", async (t) => {
  const fields = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`f${n}`, { type: "string" }]));
  const { tty, done } = startScripted(t, "modern", asks("modern", form("Tall", fields)), { rows: 10 });
  await tty.showsOnScreen("> Fill in the form\n  Decline\n  Cancel");
  await choose(tty, "Fill in the form");
  await at(tty, "f0", "x");
  await at(tty, "f1", ["Escape"]);
  await tty.showsOnScreen("> Change a field\n  Send\n  Decline\n  Cancel");
  await choose(tty, "Decline");
  assert.deepEqual(JSON.parse(await done()), [{ action: "decline" }]);
});

test("a round's questions come one by one, and Enter or Esc alone agrees to nothing", async (t) => {
  const questions = [form("First?", {}), link("Second?"), form("Third?")];
  const { world, tty, done } = startScripted(t, "modern", asks("modern", ...questions));
  await tty.showsOnScreen("> Cancel\n  Accept");
  assert.doesNotMatch(tty.text(), /Second/);
  tty.press("Enter");
  await tty.showsOnScreen("> Cancel\n  Open the link");
  tty.press("Enter");
  await tty.showsOnScreen("> Fill in the form");
  tty.press("Escape");
  assert.deepEqual(JSON.parse(await done()), [CANCEL, CANCEL, CANCEL]);
  assert.deepEqual(world.opened(), []);
});

/** A legacy server that says what the test tells it to, once it has a call. */
function puppet(t) {
  const world = new World(t);
  const server = scripted(world, { eras: ["legacy"] });
  const said = world.path("said");
  const shell = ': >>"$0"; tail -f -s 0.05 --pid $$ "$0" & exec "$@"';
  const command = ["sh", "-c", shell, said, ...server.command];
  const args = emits([{ id: "ask-1", ...elicit(form(), "legacy") }], { hold: true });
  const say = (message) => appendFileSync(said, `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  return { server, say, ...start(world, { command }, ["read", JSON.stringify(args)]) };
}

test("a withdrawn question closes its prompt, and the next one gets the keys", async (t) => {
  const { tty, done, server, say } = puppet(t);
  await choose(tty, "Fill in the form");
  await at(tty, "city", ["O", "s"]);
  say({ method: "notifications/cancelled", params: { requestId: "ask-1" } });
  await tty.shows(CLOSED);
  tty.press("Down", "Enter");
  say({ id: "ask-2", ...elicit(form("Sure?", {}), "legacy") });
  await choose(tty, "Decline");
  const reply = await server.gets(({ id }) => id === "ask-2");
  assert.deepEqual(reply.result, { action: "decline" });
  say({ id: server.all("tools/call")[0].id, result: { content: [] } });
  await done();
  assert.ok(server.answers().every(({ action }) => action !== "accept"));
});

test("a server that dies closes the prompt", async (t) => {
  const { tty, done, server } = startScripted(t, "legacy", asks("legacy", form()));
  await tty.showsOnScreen("> Fill in the form");
  process.kill(server.pids().at(-1), "SIGKILL");
  await done(1);
  assert.match(tty.text(), /no longer open.*\nmayi: error: the connection to the server has ended/);
});

test("a call that is killed leaves no prompt behind", async (t) => {
  const { tty, server } = startScripted(t, "legacy", asks("legacy", form()));
  await tty.showsOnScreen("> Fill in the form");
  const ps = (...args) => execFileSync("ps", args, { encoding: "utf8" }).trim();
  const call = Number(ps("-o", "ppid=", "-p", `${server.pids().at(-1)}`));
  const prompt = Number(ps("-o", "pid=,args=", "--ppid", `${call}`).match(/(\d+) \S+ internal-dialog$/m)[1]);
  process.kill(call, "SIGKILL");
  await until("the prompt to end", () => !isRunning(prompt));
});

test("a question that times out is cancelled", async (t) => {
  const { done } = startScripted(t, "modern", asks("modern", form()), { flags: ["--timeout", "0.5"] });
  assert.deepEqual(JSON.parse(await done()), [CANCEL]);
});

test("error -32042 asks for consent, offers Retry, and calls again", async (t) => {
  const error = {
    code: -32042,
    message: "Sign in",
    data: { elicitations: [elicit(link(), "legacy").params] },
  };
  const { world, tty, done } = startScripted(t, "legacy", { script: { error, later: { error, later: {} } } });
  await choose(tty, "Open the link");
  await choose(tty, "Retry");
  assert.equal(await done(), "ran read\n");
  assert.deepEqual(world.opened(), [link().url]);
});
