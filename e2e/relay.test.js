// What the gate does not act on passes untouched.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { APPROVE, DECLINE } from "./support/person.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { rawRig } from "./support/rig.js";
import { until } from "./support/wait.js";

/** JSON that would not survive being parsed and printed. */
const ODD = String.raw`{"z":1.0, "a":[123456789012345678901234567890,1e400,-0,1E2],"2":"\u00e9\/é😀","1":null}`;

const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const emit = (host, ...lines) => host.request("script/run", { script: { emit: lines } });

for (const era of ERAS) {
  const meta = (host) => (era === "modern" ? `"_meta":${JSON.stringify(host.meta)},` : "");

  describe(`between a ${era} host and server`, () => {
    test("the host's requests and notifications arrive byte for byte", async (t) => {
      const { host, server } = await rawRig(t, { era, capabilities: { elicitation: { form: {}, url: {} } } });
      const lines = [
        `{"params":{${meta(host)}"odd":${ODD}},"x-extra":${ODD},"method":"vendor/thing","id":1,"jsonrpc":"2.0"}`,
        `{"jsonrpc":"2.0", "method":"notifications/vendor","params":${ODD}}`,
        `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{${meta(host)}"task":{"ttl":1},"arguments":${ODD},"name":"read"}}`,
      ];
      for (const sent of lines) host.sendLine(sent);
      await host.response(2);
      assert.deepEqual(
        server.lines().filter((got) => got.includes("1e400")),
        lines,
      );
    });

    test("the server's results, errors and notifications arrive byte for byte", async (t) => {
      const { host } = await rawRig(t, { era });
      const held = { script: { hold: true } };
      host.start("tools/call", { name: "read", arguments: held }, 1);
      host.start("vendor/thing", held, 2);
      host.start("tools/list", held, 3);
      await host.call("read");
      const type = era === "modern" ? `"resultType":"complete",` : "";
      const lines = [
        `{"method":"notifications/vendor","params":${ODD},"jsonrpc":"2.0"}`,
        `{"error":{"data":${ODD},"code":-31999,"message":"No"},"jsonrpc":"2.0","id":2}`,
        `{"result":{${type}"structuredContent":${ODD},"content":[]},"id":1,"x-extra":1,"jsonrpc":"2.0"}`,
        `{"jsonrpc":"2.0","id":3,"result":{${type}"tools":[{"name":"t","execution":${ODD},"inputSchema":{}}]}}`,
      ];
      await emit(host, ...lines);
      assert.deepEqual(
        host.lines.filter((got) => got.includes("1e400")),
        lines,
      );
    });

    test("an approved call keeps its arguments and unknown fields byte for byte", async (t) => {
      const { world, host, server } = await rawRig(t, { era, capabilities: {}, options: SCRIPTS });
      const params = `{${meta(host)}"x-extra":${ODD},"arguments":${ODD},"name":"write"}`;
      host.sendLine(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`);
      const question = await cli.openQuestion(world);
      assert.match(question.message, /123456789012345678901234567890/);
      await cli.approve(world, question.id);
      assertRan((await host.response(1)).result);
      assert.ok(server.lines().at(-1).includes(`"x-extra":${ODD},"arguments":${ODD},"name":"write"`));
    });

    test('ids 0 and "0" differ', async (t) => {
      const { world, host, server } = await rawRig(t, { era, capabilities: {}, options: SCRIPTS });
      host.start("tools/call", { name: "write", arguments: { id: "number" } }, 0);
      host.start("tools/call", { name: "write", arguments: { id: "string" } }, "0");
      await cli.openQuestions(world, 2);
      host.send({ method: "notifications/cancelled", params: { requestId: "0" } });
      await cli.approve(world, (await cli.openQuestion(world)).id);
      assertRan((await host.response(0)).result);
      assert.deepEqual(host.responses("0"), []);
      assert.deepEqual(
        server.calls().map((call) => call.arguments),
        [{ id: "number" }],
      );
    });

    test("calls run concurrently, and a cancellation reaches the server", async (t) => {
      const { host, server } = await rawRig(t, { era });
      const id = host.start("tools/call", { name: "read", arguments: { script: { hold: true } } });
      const slow = await server.gets((message) => message.method === "tools/call");
      const replies = await Promise.all(Array.from({ length: 200 }, () => host.call("read")));
      for (const { result } of replies) assertRan(result);
      host.send({ method: "notifications/cancelled", params: { requestId: id } });
      const cancelled = await server.gets((message) => message.method === "notifications/cancelled");
      assert.equal(cancelled.params.requestId, slow.id);
    });

    test("a message of several megabytes passes each way", async (t) => {
      const { host } = await rawRig(t, { era });
      const content = [{ type: "text", text: "é".repeat(3_000_000) }];
      const { result } = await host.call("read", { script: { result: { content } } });
      assert.ok(result.content[0].text === content[0].text);
    });
  });
}

test("a legacy server's requests for roots and sampling, and their answers, pass byte for byte", async (t) => {
  const { host, server } = await rawRig(t, { capabilities: { roots: {}, sampling: {} } });
  const requests = [
    `{"jsonrpc":"2.0","id":0,"method":"roots/list","params":${ODD}}`,
    `{"method":"sampling/createMessage","id":"0","params":{"messages":[],"odd":${ODD}},"jsonrpc":"2.0"}`,
  ];
  const answers = [
    `{"jsonrpc":"2.0","id":"0","error":{"code":-1,"message":"No","data":${ODD}}}`,
    `{"id":0,"result":{"roots":[],"odd":${ODD}},"jsonrpc":"2.0"}`,
  ];
  await emit(host, ...requests);
  assert.deepEqual(host.lines.slice(1, -1), requests);
  for (const answer of answers) host.sendLine(answer);
  await host.sync();
  assert.deepEqual(server.lines().slice(-3, -1), answers);
});

test("a modern server's request for roots, and the retry with its state, pass", async (t) => {
  const { host, server } = await rawRig(t, { era: "modern", capabilities: { roots: {} } });
  const asks = {
    resultType: "input_required",
    inputRequests: { r: { method: "roots/list" } },
    requestState: "a/+=",
  };
  const args = { script: { result: asks } };
  const round = (await host.call("read", args)).result;
  assert.deepEqual(round.inputRequests, asks.inputRequests);
  const inputResponses = { r: { roots: [] } };
  assertRan((await host.call("read", args, { inputResponses, requestState: round.requestState })).result);
  const retry = server.calls()[1];
  assert.deepEqual([retry.inputResponses, retry.requestState], [inputResponses, asks.requestState]);
});

for (const version of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
  test(`the handshake of ${version} passes`, async (t) => {
    const capabilities = { roots: { listChanged: true }, experimental: { vendor: {} } };
    const { host, server } = await rawRig(t, { version, capabilities });
    assertRan((await host.call("read")).result);
    const { params } = server.all("initialize")[0];
    const { elicitation: _, ...declared } = params.capabilities;
    assert.deepEqual(
      [params.protocolVersion, params.clientInfo, declared],
      [version, host.info, capabilities],
    );
    assert.equal(host.received[0].result.protocolVersion, version);
    assert.equal(server.all("notifications/initialized").length, 1);
  });
}

test("a large id comes back whole in mayi's own result", async (t) => {
  const { host } = await rawRig(t, { options: ["--deny", "write"] });
  host.sendLine(`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"write"}}`);
  assert.match(await until("the response", () => host.lines[1]), /"id":9007199254740993[,}]/);
});

test("mayi's ids collide with none of the host's or the server's", async (t) => {
  // One run shows which ids mayi would choose; in a second, both peers are already using them.
  const first = await rawRig(t, { options: HUMAN });
  first.host.start("tools/call", { name: "write" });
  const dialogId = (await first.host.next("elicitation/create")).id;
  const listId = first.server.all("tools/list")[0].id;

  const capabilities = { elicitation: {}, roots: {} };
  const { host, server } = await rawRig(t, { options: HUMAN, capabilities });
  host.start("vendor/slow", { script: { hold: true } }, listId);
  await emit(host, line({ id: dialogId, method: "roots/list" }));
  const call = host.start("tools/call", { name: "write" });
  const [roots, dialog] = [await host.next("roots/list"), await host.next("elicitation/create")];
  assert.notEqual(dialog.id, roots.id);
  assert.notEqual(server.all("tools/list")[0].id, server.all("vendor/slow")[0].id);
  assert.deepEqual(host.responses(listId), []);

  host.send({ id: roots.id, result: { roots: [] } });
  assert.equal((await server.gets((message) => message.result?.roots)).id, dialogId);
  host.send({ id: dialog.id, result: APPROVE });
  assertRan((await host.response(call)).result);
});

test("the server cannot answer mayi's question", async (t) => {
  const { host, server } = await rawRig(t, { options: HUMAN });
  const call = host.start("tools/call", { name: "write" });
  const dialog = await host.next("elicitation/create");
  await emit(host, line({ id: dialog.id, result: APPROVE }));
  host.send({ id: dialog.id, result: DECLINE });
  assertOutcome((await host.response(call)).result, "declined");
  assert.deepEqual(server.calls(), []);
});
