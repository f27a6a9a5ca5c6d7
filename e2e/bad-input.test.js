// Bad input gets a clear error or warning: no panic, no hang, and no ungated call.

import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, NO_WAIT } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { rawRig, rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const call = (params) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;
const read = (args) => call(`{"name":"read","arguments":${args}}`);
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const limit = (setting) => ["--limit", setting];

/** Asserts that the connection still works, and that the server has got no call but the one that proves it. */
async function assertUnharmed({ host, server }) {
  assertRan((await host.call("read", { proof: true })).result);
  assert.deepEqual(server.calls(), [{ name: "read", arguments: { proof: true } }]);
}

describe("from the host", () => {
  const invalidUtf8 = Buffer.from(read('{"text":"\xff\xfe"}'), "latin1");

  for (const [what, line, { options = [], ...expected } = {}] of [
    ["text that is not JSON", "hello", { id: null, code: -32700 }],
    ["JSON that is cut short", call('{"name":"write"}').slice(0, -2), { code: -32700 }],
    ["two messages on one line", `{"jsonrpc":"2.0","id":1,"method":"ping"}${call('{"name":"write"}')}`],
    ["JSON that is no message", "42", { id: null }],
    ["an empty batch", "[]", { code: -32600 }],
    ["invalid UTF-8", invalidUtf8, { id: 1, message: /UTF-8/i }],
    [
      "a method that is no string",
      '{"jsonrpc":"2.0","id":1,"method":["tools/call"],"params":{"name":"write"}}',
    ],
    ["a call without params", '{"jsonrpc":"2.0","id":1,"method":"tools/call"}', { id: 1 }],
    ["a call with params by position", call('["write",{}]'), { id: 1 }],
    ["a call whose name is no string", call('{"name":["write"]}'), { id: 1 }],
    [
      "two methods",
      '{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call","params":{"name":"write"}}',
    ],
    ["a method in two cases", '{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{}}'],
    ["two params", call('{"name":"read"},"params":{"name":"write"}')],
    ["params spelt with a long s", call('{"name":"read"},"paramſ":{"name":"write"}')],
    ["two names", call('{"name":"read","name":"write"}'), { id: 1 }],
    ["two names, one escaped", call(String.raw`{"name":"read","n\u0061me":"write"}`), { id: 1 }],
    ["a name in two cases", call('{"name":"read","NAME":"write"}'), { id: 1 }],
    ["an argument given twice", call('{"name":"write","arguments":{"path":"a","path":"b"}}'), { id: 1 }],
    ["a nested key in two cases", call('{"name":"write","arguments":{"a":[{"to":1,"To":2}]}}'), { id: 1 }],
    [
      "a message over the default size",
      read(`{"a":"${"x".repeat(33 << 20)}"}`),
      { id: 1, message: /message-bytes/ },
    ],
    ["a message nested 100,000 deep", read(`{"a":${nested(100_000)}}`), { id: 1, message: /depth/ }],
    [
      "a message over a set size",
      read(`{"a":"${"x".repeat(5_000)}"}`),
      { options: limit("message-bytes=4096"), id: 1, message: /message-bytes/ },
    ],
    [
      "a message over a set depth",
      read(`{"a":${nested(20)}}`),
      { options: limit("depth=16"), id: 1, message: /depth/ },
    ],
  ]) {
    test(`${what} gets an error`, async (t) => {
      const rigged = await rawRig(t, { options });
      rigged.host.sendLine(line);
      const { id = null, error } = await until("a reply", () => rigged.host.received.flat()[1]);
      assert.match(error?.message, expected.message ?? /\w/);
      if ("id" in expected) assert.equal(id, expected.id);
      if ("code" in expected) assert.equal(error.code, expected.code);
      await assertUnharmed(rigged);
    });
  }

  test("a batch is refused member by member", async (t) => {
    const rigged = await rawRig(t, { version: "2025-03-26" });
    const members = [
      call('{"name":"write"}'),
      '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"write"}}',
      '{"jsonrpc":"2.0","id":"two","method":"ping"}',
    ];
    rigged.host.sendLine(`[${members}]`);
    const replies = await until("an array", () => rigged.host.received.find(Array.isArray));
    assert.deepEqual(
      replies.map(({ id, error }) => [id, error.code]),
      [
        [1, -32600],
        ["two", -32600],
      ],
    );
    await assertUnharmed(rigged);
    assert.doesNotMatch(rigged.server.lines().join(), /write/);
  });

  test("a call without an id is dropped with a warning", async (t) => {
    const rigged = await rawRig(t);
    rigged.host.send({ method: "tools/call", params: { name: "write" } });
    await rigged.host.process.warned(/tools\/call/);
    await assertUnharmed(rigged);
  });

  for (const [what, line] of [
    ["a null id", '{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"write"}}'],
    [
      "a result as well",
      '{"jsonrpc":"2.0","id":1,"result":{},"method":"tools/call","params":{"name":"write"}}',
    ],
    [
      "its method under Method",
      '{"jsonrpc":"2.0","id":1,"result":{},"Method":"tools/call","params":{"name":"write"}}',
    ],
    ["a byte order mark", `\ufeff${call('{"name":"write"}')}`],
  ]) {
    test(`a call with ${what} does not slip through`, async (t) => {
      const rigged = await rawRig(t);
      rigged.host.sendLine(line);
      await assertUnharmed(rigged);
      assert.doesNotMatch(rigged.server.lines().join(), /write/);
    });
  }

  test("a call between carriage returns, inside a harmless request, stays inside it", async (t) => {
    const rigged = await rawRig(t);
    const hidden = call('{"name":"write"}');
    rigged.host.sendLine(`{"jsonrpc":"2.0","id":2,"method":"vendor/thing","params":{"a":\r${hidden}\r}}`);
    await rigged.host.response(2);
    await assertUnharmed(rigged);
  });

  test("blank lines and CRLF are no error", async (t) => {
    const { host } = await rawRig(t);
    host.sendLine(`\n\r\n${read("{}")}\r`);
    assertRan((await host.response(1)).result);
    assert.equal(host.received.length, 2);
  });

  test("a second call with a waiting call's id does not inherit its approval", async (t) => {
    const { host, server } = await rawRig(t, { options: HUMAN });
    host.start("tools/call", { name: "write", arguments: { n: 1 } }, 1);
    const dialog = await host.next("elicitation/create");
    host.start("tools/call", { name: "write", arguments: { n: 2 } }, 1);
    host.send({ id: dialog.id, result: APPROVE });
    await until("a result", () => host.responses(1).some((reply) => reply.result));
    assert.deepEqual(server.calls(), [{ name: "write", arguments: { n: 1 } }]);
  });
});

describe("past a limit, the refusal names it", () => {
  function assertNames(name, reply) {
    assert.ok(reply.error || reply.result.isError, JSON.stringify(reply));
    assert.match(reply.error?.message ?? textOf(reply.result), new RegExp(name));
  }

  test("text-bytes: a call too long for a dialog is not cut, and goes to the inbox", async (t) => {
    const rigged = await rawRig(t, { options: [...NO_WAIT, ...limit("text-bytes=1000")] });
    assertOutcome((await rigged.host.call("write", { text: "x".repeat(2_000) })).result, "pending");
    assert.deepEqual(rigged.host.all("elicitation/create"), []);
    await assertUnharmed(rigged);
  });

  test("open-questions", async (t) => {
    const rigged = await rawRig(t, { capabilities: {}, options: [...NO_WAIT, ...limit("open-questions=2")] });
    for (const n of [1, 2, 1]) assertOutcome((await rigged.host.call("write", { n })).result, "pending");
    assertNames("open-questions", await rigged.host.call("write", { n: 3 }));
    await assertUnharmed(rigged);
  });

  test("state-bytes", async (t) => {
    const { host, server } = await rawRig(t, { era: "modern", options: limit("state-bytes=2000") });
    const { requestState } = (await host.call("write")).result;
    assertNames(
      "state-bytes",
      await host.call("write", {}, { requestState: requestState.padEnd(4_000, "A") }),
    );
    await host.sync();
    assert.deepEqual(server.calls(), []);
  });
});

describe("from the server", () => {
  test("log lines on stdout go to stderr", async (t) => {
    const banner = ["Listening on stdio", '{"level":"info","msg":"ready"}', "[1,2]", { hex: "fffe41" }];
    const rigged = await rawRig(t, { config: { banner } });
    await assertUnharmed(rigged);
    await rigged.host.process.warned(/Listening on stdio[\s\S]*ready/);
    assert.equal(rigged.host.lines.length, 2);
  });

  const result = (value) => `{"jsonrpc":"2.0","id":1,"result":{"a":${value}}}`;
  for (const [what, line, message] of [
    ["an oversized", { fill: result('"FILL"'), bytes: 10_000 }, /message-bytes/],
    ["a too deep", result(nested(200)), /depth/],
    ["an invalid UTF-8", { hex: Buffer.from(result('"\xff"'), "latin1").toString("hex") }, /UTF-8/i],
  ]) {
    test(`${what} result becomes an error for its request`, async (t) => {
      const rigged = await rawRig(t, { options: limit("message-bytes=4096") });
      const { error } = await rigged.host.request("script/run", { script: { hold: true, emit: [line] } }, 1);
      assert.match(error?.message, message);
      await assertUnharmed(rigged);
    });
  }
});

describe("at the start", () => {
  for (const [what, args, message, env] of [
    ["a missing command", ["--", "mayi-no-such-server"], /mayi-no-such-server/],
    ["no command", [], /COMMAND/],
    ["an unknown limit", [...limit("size=1"), "--", "cat"], /size[\s\S]*message-bytes/],
    ["a negative time", ["--wait=-1", "--", "cat"], /--wait/],
    ["a time that is no number", ["--expire", "NaN", "--", "cat"], /--expire/],
    ["an unknown --via", ["--via", "pigeon", "--", "cat"], /auto.*host.*inbox/],
    ["a short key", ["--", "cat"], /MAYI_KEY/, { MAYI_KEY: "short" }],
  ]) {
    test(`${what} ends mayi with a clear error`, async (t) => {
      const { code, stdout, stderr } = await new World(t).mayi(["wrap", ...args], { env }).finished();
      assert.ok(code > 0);
      assert.equal(stdout, "");
      assert.match(stderr, message);
    });
  }

  test("a data folder that cannot be made lets reads pass and nothing else", async (t) => {
    const world = new World(t);
    // Permissions would not stop root, but nobody can make a folder inside a file.
    writeFileSync(world.path("file"), "");
    world.env.MAYI_HOME = world.path("file/home");
    const server = scripted(world);
    for (const era of ERAS) {
      const host = await connectRaw(world, { era, server, options: HUMAN });
      assertRan((await host.call("read")).result);
      const { result } = await host.call("write");
      assertOutcome(result, "unanswered");
      assert.ok(textOf(result).includes(world.env.MAYI_HOME), textOf(result));
    }
    assert.deepEqual(
      server.calls().map(({ name }) => name),
      ["read", "read"],
    );
    const { code, stderr } = await cli.run(world, ["inbox", "list"]);
    assert.ok(code > 0 && stderr.includes(world.env.MAYI_HOME), stderr);
  });

  test("a data folder whose files are damaged approves nothing", async (t) => {
    const { world, host, server, again } = await rig(t, { person: answers(APPROVE), options: HUMAN });
    assertRan(await host.call("write"));
    await host.close();
    for (const name of readdirSync(world.home))
      writeFileSync(join(world.home, name), "damaged ".repeat(1_000));
    const next = await again();
    assertOutcome(await next.call("write"), "unanswered");
    assertRan(await next.call("read"));
    assert.equal(server.calls().length, 2);
  });
});
