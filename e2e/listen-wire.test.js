// `--listen` on the wire: headers, streams, ids and cancellation.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { DONE, mock } from "./servers/http-mock.js";
import { approve, events, openQuestion, openQuestions } from "./support/cli.js";
import { FORM, GO, listen, listening } from "./support/listen.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { assertRan, ERAS, textOf } from "./support/protocol.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";
const FORMS = { capabilities: { elicitation: { form: {} } } };
const isQuestion = (message) => message.method === "elicitation/create";
const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });

for (const era of ERAS) {
  describe(era, () => {
    test("bad requests get their status, and reach no server", async (t) => {
      const { mayi, server } = await listening(t, { options: ["--limit", "message-bytes=2000"] });
      const host = await mayi.raw({ era });
      const read = (headers) => host.call("read", {}, { headers });
      for (const [status, why, sent] of [
        [403, /Host/, read({ host: "rebound.example.test" })],
        [403, /Host/, read({ host: "127.0.0.1.example.test:80" })],
        [403, /Origin/, read({ origin: "https://other.example.test" })],
        [403, /Origin/, read({ origin: "http://127.0.0.1:1" })],
        [403, /Origin/, read({ origin: "null" })],
        [406, /event-stream/, read({ accept: "application/json" })],
        [415, /Content-Type/, read({ "content-type": "text/plain" })],
        [400, /1999|mismatch/, read({ "mcp-protocol-version": "1999-01-01" })],
        [400, /not JSON/, host.send({ body: "{" })],
        [400, /batches/, host.send({ body: [{ jsonrpc: "2.0", id: 1, method: "ping" }] })],
        [400, /needs an id/, host.post({ method: "tools/call", params: { name: "write" } })],
        [413, /message-bytes/, host.call("read", { text: "x".repeat(2000) })],
        [405, /POST/, host.send({ method: "PUT" })],
      ]) {
        await sent.done();
        assert.equal(sent.status, status, sent.text);
        assert.match(sent.error.message, why);
      }
      assert.deepEqual(server.calls(), []);
      assertRan((await read({ origin: mayi.origin }).done()).result);
    });

    test("overlapping posts with one id get their own answers", async (t) => {
      const { world, mayi, server } = await listening(t, { options: SCRIPTS });
      const host = await mayi.raw({ era });
      const write = host.call("write", { n: 4 }, { id: 1 });
      const question = await openQuestion(world);
      const held = host.call("read", { script: { hold: true } }, { id: 1 });
      await server.gets((message) => message.method === "tools/call");
      assert.equal(textOf((await host.call("read", { n: 9 }, { id: 1 }).done()).result), "ran read");
      await approve(world, question.id);
      assert.equal(textOf((await write.done()).result), "ran write");
      assert.deepEqual([write.messages.at(-1).id, held.messages], [1, []]);
      await host.post({ method: "notifications/cancelled", params: { requestId: 1 } }).done();
      held.abort();
      await server.gets((message) => message.method === "notifications/cancelled");
    });

    test("raw JSON survives, and a line break hides no call", async (t) => {
      const { mayi, server } = await listening(t);
      const host = await mayi.raw({ era });
      const _meta = `{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`;
      const hidden = line({ id: 9, method: "tools/call", params: { name: "write" } });
      const params = `{"name":"read","arguments":{"n":12345678901234567890,"x":\n${hidden}\n},"_meta":${era === "modern" ? _meta : "{}"}}`;
      const body = `{"jsonrpc":"2.0","id":"0","method":"tools/call","params":${params}}`;
      const sent = await host
        .send({ body, headers: { "mcp-method": "tools/call", "mcp-name": "read" } })
        .done();
      assert.match(sent.text, /"id":"0"/);
      assert.match(server.lines().at(-1), /12345678901234567890/);
      assert.deepEqual(
        server.calls().map((call) => call.name),
        ["read"],
      );
    });

    test("a waiting call gets keep-alive comments and progress on its stream", async (t) => {
      const { mayi } = await listening(t, { config: "listen.keep_alive = 0.05" });
      const call = (await mayi.raw({ era })).request("tools/call", {
        name: "write",
        _meta: { progressToken: 7 },
      });
      const progress = await call.gets((message) => message.method === "notifications/progress");
      assert.equal(progress.params.progressToken, 7);
      assert.equal(call.headers["x-accel-buffering"], "no");
      await until("a comment", () => /^:$/m.test(call.text));
    });

    test("a reader that stalls misses notifications, not its response, and holds nobody up", async (t) => {
      const { mayi } = await listening(t);
      const host = await mayi.raw({ era });
      const params = { progressToken: 1, progress: 1, message: "FILL" };
      const emit = Array(64).fill({
        fill: line({ method: "notifications/progress", params }),
        bytes: 2 ** 19,
      });
      const flood = { name: "read", arguments: { script: { emit } }, _meta: { progressToken: 1 } };
      const stalled = await host.request("tools/call", flood, { paused: true }).response;
      assertRan((await host.call("read").done()).result);
      stalled.resume();
      assertRan((await stalled.done()).result);
      assert.ok(stalled.messages.length < 50, `${stalled.messages.length} of 64 were kept`);
    });

    test("trace context reaches the server in _meta", async (t) => {
      const { mayi, server } = await listening(t);
      const host = await mayi.raw({ era });
      const [header, own] = ["a", "b"].map((digit) => `00-${digit.repeat(32)}-${"1".repeat(16)}-01`);
      const headers = { traceparent: header, tracestate: "a=1" };
      await host.call("read", {}, { headers }).done();
      await host.request("tools/call", { name: "read", _meta: { traceparent: own } }, { headers }).done();
      const traces = server.calls().map(({ _meta }) => [_meta.traceparent, _meta.tracestate]);
      assert.deepEqual(traces, [
        [header, "a=1"],
        [own, undefined],
      ]);
    });
  });
}

describe("modern", () => {
  test("a server may stream lines as application/json, and spell a subscription's id as text", async (t) => {
    const world = new World(t);
    const begin = (res) => res.writeHead(200, { "content-type": "application/json" });
    const server = await mock(world, {
      "subscriptions/listen"({ res, body }) {
        const params = { _meta: { [SUBSCRIPTION]: String(body.id) }, notifications: {} };
        begin(res).write(`${line({ method: "notifications/subscriptions/acknowledged", params })}\n`);
      },
      "tools/call"({ res, body: { id } }) {
        const response = JSON.stringify({ jsonrpc: "2.0", id, result: DONE }, null, 2);
        begin(res).end(`${line({ method: "notifications/x" })}\n${response}`);
      },
    });
    const host = await (await listen(world, { server })).raw({ era: "modern" });
    const call = await host.call("read").done();
    assert.deepEqual([call.messages[0].method, call.result], ["notifications/x", DONE]);
    const subscription = host.request("subscriptions/listen", { notifications: {} }, { id: 5 });
    assert.equal((await subscription.gets((message) => message.method)).params._meta[SUBSCRIPTION], 5);
  });

  test("a disconnect withdraws the question, and cancels a running call", async (t) => {
    const { world, mayi, server } = await listening(t);
    const host = await mayi.raw({ era: "modern" });
    const calls = [host.call("write"), host.call("read", { script: { hold: true } })];
    await openQuestion(world);
    const running = await server.gets((message) => message.method === "tools/call");
    for (const call of calls) call.abort();
    await openQuestions(world, 0);
    await server.gets(
      ({ method, params }) => method === "notifications/cancelled" && params.requestId === running.id,
    );
  });

  test("headers must say what the body does, also for a tool that was never listed", async (t) => {
    const properties = {
      region: { type: "string", "x-mcp-header": "Region" },
      n: { type: "integer", "x-mcp-header": "N" },
    };
    const tools = [{ name: "read", inputSchema: { type: "object", properties } }];
    const { mayi, server } = await listening(t, { scripts: { tools }, options: ["--allow", "*"] });
    const host = await mayi.raw({ era: "modern" });
    for (const [args, headers] of [
      [{ region: "eu" }, {}],
      [{ region: "eu" }, { "mcp-param-region": "us" }],
      [{ region: "eu" }, { "mcp-param-region": ["eu", "us"] }],
      [{ region: "1" }, { "mcp-param-region": "1.0" }],
      [{}, { "mcp-param-region": "eu" }],
      [{}, { "mcp-name": "write" }],
      [{}, { "mcp-method": null }],
      [{}, { "mcp-protocol-version": null }],
    ]) {
      const { status, error } = await host.call("read", args, { headers }).done();
      assert.deepEqual([status, error.code], [400, -32020], JSON.stringify(headers));
    }
    assert.deepEqual(server.calls(), []);
    const headers = { "mcp-param-region": "=?base64?w6k=?=", "mcp-param-n": "42.0" };
    assertRan((await host.call("read", { region: "é", n: 42 }, { headers }).done()).result);
  });

  test("cannot open a session on the connection that its caller shares", async (t) => {
    const { mayi, server } = await listening(t);
    const host = await mayi.raw({ era: "modern" });
    const { status, error } = await host.request("initialize").done();
    assert.deepEqual([status, error.code, server.all("initialize")], [404, -32601, []]);
    assert.equal((await host.watch()).status, 405);
  });
});

describe("legacy", () => {
  for (const watching of [true, false]) {
    test(`a question is on its call's own stream, ${watching ? "with" : "without"} a GET stream`, async (t) => {
      const { mayi, server } = await listening(t, { options: HUMAN });
      const host = await mayi.raw(FORMS);
      const watch = watching && (await host.watch());
      const call = host.call("read", { script: { ask: [FORM] } }, { id: 8 });
      const { id } = await call.gets(isQuestion);
      assert.equal((await host.post({ id, result: GO }).done()).status, 202);
      assertRan((await call.done()).result);
      assert.deepEqual(server.received().at(-1), { jsonrpc: "2.0", id: "ask-0", result: GO });
      if (watch) assert.deepEqual(watch.messages, []);
    });
  }

  test("a question that names no call still reaches a host without a GET stream", async (t) => {
    const { mayi, server } = await listening(t, { options: HUMAN });
    const host = await mayi.raw(FORMS);
    const held = host.call("read", { script: { hold: true } });
    await server.gets((message) => message.method === "tools/call");
    const asking = host.call("read", { script: { ask: [FORM] } });
    const { id } = await until("the question", () => [...held.messages, ...asking.messages].find(isQuestion));
    await host.post({ id, result: GO }).done();
    assertRan((await asking.done()).result);
    await host.post({ method: "notifications/cancelled", params: { requestId: 2 } }).done();
    assert.equal((await held.done()).result, undefined);
  });

  test("what belongs to no call waits for the GET stream, and a second one replaces the first", async (t) => {
    const { mayi } = await listening(t);
    const host = await mayi.raw();
    const changed = { method: "notifications/resources/list_changed" };
    await host.post({ method: "notifications/x", params: { script: { emit: [line(changed)] } } }).done();
    const first = await host.watch();
    await first.gets((message) => message.method === changed.method);
    await host.watch();
    await first.done();
  });

  test("a cancellation withdraws the dialog, and a late yes runs nothing", async (t) => {
    const { world, mayi, server } = await listening(t, { options: HUMAN });
    const host = await mayi.raw(FORMS);
    const call = host.call("write", {}, { id: "w" });
    const { id } = await call.gets(isQuestion);
    await host.post({ method: "notifications/cancelled", params: { requestId: "w" } }).done();
    assert.equal((await call.done()).messages.at(-1).params.requestId, id);
    await host.post({ id, result: { action: "accept", content: { decision: "approve" } } }).done();
    await openQuestions(world, 0);
    assert.deepEqual(server.calls(), []);
  });

  test("a disconnect cancels nothing: the identical call joins the question, and runs once", async (t) => {
    const { world, mayi, server } = await listening(t, { options: SCRIPTS });
    const host = await mayi.raw();
    const cut = await host.call("write").response;
    const { id } = await openQuestion(world);
    cut.abort();
    const again = await host.call("write").response;
    await approve(world, id);
    assert.equal((await again.done()).result.content[0].text, "ran write");
    assert.equal(server.calls().length, 1);
    assert.deepEqual(await events(world), ["asked", "approved", "forwarded"]);
  });
});
