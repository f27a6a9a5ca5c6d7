// `mayi call` without a terminal: requests, output, scripted answers and exit statuses.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import * as official from "./servers/http-official.js";
import { callArgs } from "./support/call.js";
import * as cli from "./support/cli.js";
import { ERAS } from "./support/protocol.js";
import { accept, answersIn, asks, form, link, METHODS, paramsFor } from "./support/questions.js";
import { asking, everything, scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { MAYI, World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const call = (world, server, args, options) => cli.run(world, callArgs(server, args), options);

function answers(world, list) {
  writeFileSync(world.path("answers.json"), typeof list === "string" ? list : JSON.stringify(list));
  return ["--answers", "answers.json"];
}

function succeeded({ code, stdout, stderr }) {
  assert.equal(code, 0, stderr);
  return stdout;
}

describe("scripted answers", () => {
  for (const era of ERAS) {
    for (const transport of ["stdio", "http"]) {
      test(`a ${era} server on ${transport} asks in a tool, a prompt and a resource`, async (t) => {
        const world = new World(t);
        const server = await asking(world, era, transport);
        const given = [OSLO, accept(), { action: "decline" }, { action: "cancel" }];
        for (const method of METHODS) {
          const { uri, name, arguments: args } = paramsFor(method, [form(), link(), form(), link()]);
          const prompt = method === "prompts/get" ? ["--prompt"] : [];
          const what = uri ? ["--resource", uri] : [...prompt, name, JSON.stringify(args)];
          const done = await call(world, server, [...what, "--json", ...answers(world, given)]);
          assert.deepEqual(answersIn(JSON.parse(succeeded(done))), given);
          assert.doesNotMatch(done.stderr, /t1ck3t|warning/);
        }
        assert.deepEqual(world.opened(), []);
      });
    }

    test(`one that is invalid or missing never reaches a ${era} server`, async (t) => {
      const world = new World(t);
      const coded = form("Code?", { code: { type: "string", pattern: "^[A-Z]+$" } });
      for (const [question, given, error] of [
        [coded, [accept({ code: "s3cret" })], /answer 1 is invalid: .*`code` must be in the pattern/],
        [coded, [accept({ coed: "s3cret" })], /no field `coed`; it has `code`/],
        [form("?", { ok: { type: "boolean", default: true } }), [accept()], /`ok` is required/],
        [link(), [OSLO], /a link, which takes no content/],
        [coded, [], /question 1 has no answer/],
      ]) {
        const server = scripted(world, { eras: [era] });
        const args = ["read", JSON.stringify(asks(era, question)), "--json", ...answers(world, given)];
        const { code, stdout, stderr } = await call(world, server, args);
        assert.deepEqual([code, stdout], [3, ""], stderr);
        assert.match(stderr, error);
        assert.doesNotMatch(stderr, /s3cret/);
        assert.deepEqual(server.answers(), era === "legacy" ? [{ action: "cancel" }] : []);
        assert.equal(server.all("notifications/cancelled").length, era === "legacy" ? 1 : 0);
      }
    });
  }

  test("the questions of one round take them in order, and one left over is reported", async (t) => {
    const world = new World(t);
    const given = ["a", "b", "c", "d"].map((city) => accept({ city }));
    const args = ["read", JSON.stringify(asks("modern", form(), form(), form())), ...answers(world, given)];
    const done = await call(world, scripted(world), args);
    assert.deepEqual(JSON.parse(succeeded(done)), given.slice(0, 3));
    assert.match(done.stderr, /only 3 of 4 answers were asked for/);
  });

  test("a server that asks for ever meets the limit on rounds", async (t) => {
    const world = new World(t);
    const script = { ...asks("modern", form()).script, forever: true };
    const args = ["read", JSON.stringify({ script }), "--limit", "rounds=2"];
    const done = await call(world, scripted(world), [...args, ...answers(world, [OSLO, OSLO, OSLO])]);
    assert.equal(done.code, 1);
    assert.match(done.stderr, /more than 2 times \(limit rounds\)/);
  });
});

test("bad usage is refused before the server starts", async (t) => {
  const world = new World(t);
  const server = scripted(world);
  for (const [args, file, error] of [
    [["read", "{"], null, /not JSON.*column 1/],
    [["read", "[]"], null, /must be a JSON object/],
    [["read", '{"a":1,"a":2}'], null, /ambiguous/],
    [["--prompt", "p", '{"n":1}'], null, /strings, and `n` is not/],
    [["--resource", "a://b", "{}"], null, /cannot be used with/],
    [["--header", "A: b"], null, /cannot be used with/],
    [["--limit", "sides=1"], null, /sides/],
    [["--answers", "absent.json"], null, /cannot read absent.json/],
    [[], "[", /answers.json is not JSON/],
    [[], OSLO, /must hold a JSON array/],
    [[], [OSLO, 7], /answer 2 in answers.json: it must be an object/],
    [[], [{ action: "yes" }], /`action` must be/],
    [[], [{ action: "accept", contents: {} }], /`contents` is not/],
    [[], [accept([])], /`content` must be an object/],
    [[], [{ ...OSLO, action: "decline" }], /only "accept" takes/],
  ]) {
    const { code, stderr } = await call(world, server, file ? answers(world, file) : args);
    assert.equal(code, 2, stderr);
    assert.match(stderr, error);
  }
  assert.deepEqual(server.pids(), []);
  assert.equal((await cli.run(world, ["call", "read"])).code, 2);
  assert.equal((await cli.run(world, ["call", "--url", "nonsense"])).code, 2);
});

test("with no terminal and no answers, no elicitation is advertised", async (t) => {
  const world = new World(t);
  const [legacy, modern] = [scripted(world), scripted(world)];
  succeeded(await call(world, legacy, ["read", "--era", "legacy"]));
  assert.deepEqual(legacy.all("server/discover"), []);
  assert.deepEqual(legacy.all("initialize")[0].params.capabilities, {});
  const { code, stderr } = await call(world, modern, ["read", JSON.stringify(asks("modern", form()))]);
  assert.deepEqual(modern.calls()[0]._meta["io.modelcontextprotocol/clientCapabilities"], {});
  assert.equal(code, 1);
  assert.match(stderr, /no terminal.*--answers/);
  assert.deepEqual(modern.answers(), []);
});

test("server-everything's tools, prompts and resources are listed and shown", async (t) => {
  const world = new World(t);
  for (const [args, expected] of [
    [[], /^echo\(message: string\)\n {2}│ Echoes/m],
    [["--prompt"], /^args-prompt\(city, state\?\)$/m],
    [["--resource"], /^demo:\/\/resource\/dynamic\/text\/\{resourceId\} \(/m],
    [["--prompt", "args-prompt", '{"city":"Oslo"}'], /^user:\n {2}│ .*Oslo/],
    [["--resource", "demo://resource/dynamic/text/1"], /^Resource 1/],
    [["get-tiny-image"], /^\[image, image\/png, \d+ bytes; --json prints them\]$/m],
  ]) {
    assert.match(succeeded(await call(world, everything(), args)), expected);
  }
});

test("a list has all its pages, and arguments can come on stdin", async (t) => {
  const world = new World(t);
  const server = scripted(world, { pageSize: 1 });
  const { tools } = JSON.parse(succeeded(await call(world, server, ["--json"])));
  assert.equal(tools.map((tool) => tool.name).join(), "read,write,bare");
  const child = world.mayi(callArgs(server, ["read", "-"]));
  child.write('{"n":1}');
  child.endInput();
  assert.equal(succeeded(await child.finished()), "ran read\n");
  assert.deepEqual(server.calls()[0].arguments, { n: 1 });
});

test("a failure exits with 1 and says why", async (t) => {
  const world = new World(t);
  const failing = (script) => [scripted(world, { eras: ["legacy"] }), ["read", JSON.stringify({ script })]];
  const result = { isError: true, content: [{ type: "text", text: "No room" }] };
  for (const [[server, args], stdout, error] of [
    [failing({ result }), "No room\n", /the tool reported an error/],
    [failing({ error: { code: -32602, message: "Unknown tool" } }), "", /-32602: Unknown tool/],
    [failing({ exit: 4 }), "", /connection to the server has ended/],
    [[scripted(world, { eras: ["legacy"] }), ["--era", "modern"]], "", /cannot connect/],
    [[{ command: [world.path("absent")] }, []], "", /cannot start `.*absent`/],
  ]) {
    const done = await call(world, server, args);
    assert.deepEqual([done.code, done.stdout], [1, stdout], done.stderr);
    assert.match(done.stderr, error);
  }
});

test("a server's text cannot steer the terminal", async (t) => {
  const world = new World(t);
  const text = "a\u001b[2J\u009b\u202e\r\nmayi: fine";
  const tools = [{ name: text, description: text, inputSchema: { properties: { [text]: { type: text } } } }];
  const server = scripted(world, { tools });
  const result = ["read", JSON.stringify({ script: { result: { content: [{ type: "text", text }] } } })];
  const error = ["read", JSON.stringify({ script: { error: { code: 1, message: text } } })];
  const question = ["read", JSON.stringify(asks("modern", form(text))), ...answers(world, [OSLO])];
  for (const args of [[], result, error, question]) {
    const { stdout, stderr } = await call(world, server, args);
    assert.match(stdout + stderr, /a⟨U\+001B⟩\[2J/);
    for (const hidden of "\u001b\u009b\u202e") assert.ok(!(stdout + stderr).includes(hidden));
    assert.doesNotMatch(stderr, /^mayi: fine/m);
  }
  const json = succeeded(await call(world, server, [...result, "--json"]));
  assert.match(json, /^[ -~]+\n$/);
  assert.equal(JSON.parse(json).content[0].text, text);
});

test("a signal cancels the call", async (t) => {
  const world = new World(t);
  const server = scripted(world, { eras: ["legacy"] });
  const child = world.mayi(callArgs(server, ["read", '{"script":{"hold":true}}']));
  await until("the call", () => server.calls()[0]);
  child.kill("SIGTERM");
  assert.equal((await child.finished()).code, 130);
  assert.equal(server.all("notifications/cancelled").length, 1);
});

test("--header reaches the server, as do the arguments that a tool wants in headers", async (t) => {
  const world = new World(t);
  const server = await official.modern(world);
  const args = ["query", '{"region":"eu"}', "--header", "Authorization: Bearer $" + "{TOKEN}"];
  assert.equal(succeeded(await call(world, server, args, { env: { TOKEN: "t0k" } })), '{"region":"eu"}\n');
  assert.deepEqual([...new Set(server.seen.map(({ headers }) => headers.authorization))], ["Bearer t0k"]);
});

test("an HTTP+SSE server is reached through mayi wrap", async (t) => {
  const world = new World(t);
  const { url } = await official.httpSse(world);
  const server = { command: [MAYI, "wrap", "--allow", "*", url] };
  assert.equal(succeeded(await call(world, server, ["read"])), "done\n");
});
