// `mayi wrap URL`: the transport to a remote server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DONE, event, json, mock, stream, tool } from "./servers/http-mock.js";
import * as official from "./servers/http-official.js";
import * as cli from "./support/cli.js";
import { assertOutcome, ERAS, LEGACY, MODERN, textOf } from "./support/protocol.js";
import { connectRaw, RawHost } from "./support/raw-host.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

/** `serve` is an official server, or a script for the mock. */
async function rig(t, serve, { options = [], ...setup } = {}) {
  const world = new World(t);
  const server = await (typeof serve === "function" ? serve(world) : mock(world, serve));
  const host = await connectRaw(world, {
    server,
    options: ["--via", "host", "--allow", "*", ...options],
    ...setup,
  });
  return { world, server, host };
}

const said = async (reply) => textOf((await reply).result ?? assert.fail(JSON.stringify(await reply)));
const failed = async (reply) => (await reply).error?.message ?? assert.fail(JSON.stringify(await reply));
const answer = (host, { id }, name) => host.send({ id, result: { action: "accept", content: { name } } });

for (const [name, serve] of [
  ["Streamable HTTP", official.streamable],
  ["HTTP+SSE", official.httpSse],
]) {
  test(`${name}: questions come from every stream, and calls do not wait for each other`, async (t) => {
    const { host } = await rig(t, serve);
    const first = host.call("ask_on_get");
    const onGet = await host.next("elicitation/create");
    const second = host.call("ask_on_post");
    answer(host, await host.next("elicitation/create", 1), "Bo");
    assert.equal(await said(second), "hello Bo");
    answer(host, onGet, "Al");
    assert.equal(await said(first), "hello Al");
  });

  test(`${name}: a call that a session's end cuts off is not resent, and its answer goes nowhere`, async (t) => {
    const { host, server } = await rig(t, serve);
    const cut = host.call("ask_on_post");
    const old = await host.next("elicitation/create");
    await server.forget();
    assert.match(await failed(cut), /may have run/);
    const again = host.call("ask_on_post");
    const fresh = await host.next("elicitation/create", 1);
    answer(host, old, "Old");
    answer(host, fresh, "New");
    assert.equal(await said(again), "hello New");
    assert.equal(server.all("notifications/initialized").length, 2);
  });
}

test("a session is renewed once for many calls, named on each request, and deleted at the end", async (t) => {
  const { host, server } = await rig(t, (world) => official.streamable(world, { enableJsonResponse: true }));
  assert.equal(await said(host.call("read")), "done");
  await server.forget();
  const results = await Promise.all([1, 2, 3].map(() => said(host.call("read"))));
  assert.deepEqual(results, ["done", "done", "done"]);
  const [first, second, ...more] = server.all("initialize");
  assert.deepEqual(
    [second.body.params, second.headers["mcp-session-id"], more],
    [first.body.params, undefined, []],
  );
  host.process.endInput();
  assert.equal((await host.process.finished()).code, 0);
  const [{ headers, res }] = server.all("DELETE");
  assert.deepEqual([headers["mcp-protocol-version"], res.statusCode], [LEGACY, 200]);
});

test("a modern server accepts the mirrored headers", async (t) => {
  const { host, server } = await rig(t, official.modern, { era: "modern" });
  for (const args of [
    { region: " 世界\n", dry: false, page: { size: -7 } },
    { region: "=?base64?x?=" },
    {},
  ]) {
    assert.deepEqual(JSON.parse(await said(host.call("query", args))), args);
  }
  assert.deepEqual((await host.request("prompts/get", { name: "grüße" })).result.messages, []);
  const [{ headers }, ...rest] = server.all("tools/call");
  const names = ["protocol-version", "method", "name", "param-dry", "param-size"];
  assert.deepEqual(
    names.map((name) => headers[`mcp-${name}`]),
    [MODERN, "tools/call", "query", "false", "-7"],
  );
  assert.equal(rest.length, 2, "no call needed a second try");
});

test("a modern server's refusal of initialize does not lead to HTTP+SSE", async (t) => {
  const world = new World(t);
  const server = await official.modern(world);
  await new RawHost(world.wrap({ server })).open();
  assert.equal(server.all("initialize")[0].res.statusCode, 400);
  assert.deepEqual(server.all("GET"), []);
});

test("invalid tools are left out, and a call is resent only if its headers have changed", async (t) => {
  let header = "Old";
  const on = (type) => ({ a: { type, "x-mcp-header": header } });
  const script = {
    "tools/list": ({ res, body: { id, params } }) => {
      const first = { tools: [tool("bad", on("number"))], nextCursor: "2" };
      json(res, { id, result: params.cursor ? { tools: [tool("read", on("string"))] } : first });
    },
    "tools/call": ({ res, headers }) =>
      headers["mcp-param-new"] !== "x" &&
      json(res, { id: null, error: { code: -32020, message: "No" } }, 400),
  };
  const { host, server } = await rig(t, script, { era: "modern" });
  assert.deepEqual((await host.request("tools/list")).result.tools, []);
  await host.process.warned(/left out the server's tool "bad"/);
  assert.match(await failed(host.call("bad")), /x-mcp-header "Old" is not on a string/);
  assert.equal((await host.call("read", { a: "x" })).error.code, -32020);
  header = "New";
  assert.equal(await said(host.call("read", { a: "x" })), "done");
  assert.deepEqual(
    server.all("tools/call").map(({ res }) => res.statusCode),
    [400, 400, 200],
  );
});

for (const era of ERAS) {
  test(`${era}: a cancelled call's stream is closed`, async (t) => {
    const script = { "tools/call": ({ res, body }) => body.params.name === "hold" && stream(res) };
    const { host, server } = await rig(t, script, { era });
    const requestId = host.start("tools/call", { name: "hold" });
    const call = await server.next("tools/call");
    host.send({ method: "notifications/cancelled", params: { requestId } });
    await until("the stream to close", () => call.closed);
    host.process.endInput();
    await host.process.finished();
    const notices = server.all("notifications/cancelled").map(({ body }) => body.params.requestId);
    assert.deepEqual(notices, era === "legacy" ? [call.body.id] : []);
  });

  test(`${era}: each fault ends its call with the cause, and nothing is sent twice`, async (t) => {
    const huge = (id) => ({ result: { text: "x".repeat(9_000) }, id });
    const faults = [
      [/broke.*may have run/, (res) => res.destroy()],
      [/ended without a response.*may have run/, (res) => stream(res).end("data: {")],
      [/ended without a response/, (res) => res.writeHead(202).end()],
      [/HTTP 502.*may have run/, (res) => res.writeHead(502).end("<p>/mcp?key=hunter2")],
      [/HTTP 302/, (res) => res.writeHead(302, { location: "/other" }).end()],
      [/^Busy$/, (res) => json(res, { id: null, error: { code: 7, message: "Busy" } }, 429)],
      [/^No such row$/, (res, id) => json(res, { id, error: { code: 7, message: "No such row" } }, 404)],
      [/not JSON/, (res) => res.end("<html>")],
      [/limit message-bytes/, (res, id) => json(res, huge(id))],
      [/limit message-bytes/, (res, id) => stream(res).write(event(huge(id)))],
    ];
    const script = { "tools/call": ({ res, body }) => faults[body.params.arguments.n][1](res, body.id) };
    const { host, server } = await rig(t, script, { era, options: ["--limit", "message-bytes=8000"] });
    for (const [n, [cause]] of faults.entries()) assert.match(await failed(host.call("read", { n })), cause);
    assert.equal(server.all("tools/call").length, faults.length);
    assert.doesNotMatch(host.lines.join(), /hunter2/);
  });
}

test("requests wait until the server has taken notifications/initialized", async (t) => {
  let ready = false;
  const { host } = await rig(t, {
    async "notifications/initialized"() {
      await sleep(200);
      ready = true;
      return false;
    },
    "tools/call": ({ res }) => !ready && res.writeHead(400).end(),
  });
  assert.equal(await said(host.call("read")), "done");
});

test("streams are resumed after their last whole event", async (t) => {
  const notice = { method: "notifications/message", params: { level: "info", data: "resumed" } };
  const { host, server } = await rig(t, {
    "tools/call": ({ res }) => stream(res).end("id: call-1\nretry: 20\ndata:\n\nid: call-2\ndata: {"),
    GET({ res, headers: { "last-event-id": last } }) {
      if (!last) stream(res).end("id: get-1\nretry: 20\ndata:\n\n");
      else if (last === "get-1") stream(res).write(event(notice));
      else if (last === "call-1")
        stream(res).write(event({ id: server.all("tools/call")[0].body.id, result: DONE }));
      else return false;
    },
  });
  assert.equal(await said(host.call("read")), "done");
  assert.equal((await host.next(notice.method)).params.data, "resumed");
  assert.equal(server.all("tools/call").length, 1);
});

test("a stream that never resumes is given up", async (t) => {
  const { host, server } = await rig(t, {
    "tools/call": ({ res }) => stream(res).end("id: 1\ndata:\n\n"),
    GET: ({ res }) => stream(res).end(),
  });
  assert.match(await failed(host.call("read")), /may have run/);
  assert.equal(server.all("tools/call").length, 1);
});

test("a server that forgets every session gets a call twice at most", async (t) => {
  const { host, server } = await rig(t, { "tools/call": ({ res }) => res.writeHead(404).end() });
  assert.match(await failed(host.call("read")), /HTTP 404/);
  assert.deepEqual(
    server.all("tools/call").map(({ headers }) => headers["mcp-session-id"]),
    ["session-1", "session-2"],
  );
});

test("a tool's own 404 is not taken for the end of the session", async (t) => {
  const refusals = [
    (res, id) => json(res, { id, error: { code: 7, message: "Paid, but no such checkout session" } }, 404),
    (res) => res.writeHead(404).end('{"detail": "No such order"}'),
  ];
  let hasExpired = false;
  const expired = (res) => hasExpired && res.writeHead(404).end("Not Found");
  const { host, server } = await rig(t, {
    ping: ({ res }) => expired(res),
    "tools/call": ({ res, body: { id, params }, headers }) =>
      headers["mcp-session-id"] === "session-1" && (expired(res) || refusals[params.arguments.n](res, id)),
  });
  for (const n of refusals.keys()) await failed(host.call("read", { n }));
  assert.equal(server.all("tools/call").length, refusals.length);
  hasExpired = true;
  assert.equal(await said(host.call("read")), "done");
});

test("redirects and endpoints are followed within the origin only", async (t) => {
  const redirect = ({ req, res, body }) =>
    req.url === "/mcp" && res.writeHead(307, { location: body.params.arguments.to }).end();
  const { world, host } = await rig(t, { "tools/call": redirect });
  const other = await mock(world);
  assert.equal(await said(host.call("read", { to: "/mcp/" })), "done");
  assert.match(await failed(host.call("read", { to: other.url })), /HTTP 307/);
  const refuse = ({ res }) => res.writeHead(405).end();
  const GET = ({ res }) => stream(res).write(`event: endpoint\ndata: ${other.url}\n\n`);
  const server = await mock(world, { initialize: refuse, "server/discover": refuse, GET });
  assert.match(await failed(new RawHost(world.wrap({ server })).open()), /outside its own origin/);
  assert.deepEqual(other.seen, []);
});

test("a server that is gone is named without its path or query", async (t) => {
  const world = new World(t);
  const server = await mock(world);
  server.stop();
  const host = new RawHost(world.wrap({ server: { url: `${server.url}/hunter2?key=hunter2` } }));
  assert.match(await failed(host.open()), /cannot connect to 127\.0\.0\.1:\d+/);
  assert.doesNotMatch(host.lines.join() + host.process.stderr, /hunter2/);
});

test("headers come from the environment, and an approval holds for one set of them", async (t) => {
  const world = new World(t);
  const server = await mock(world);
  const options = [
    "--header",
    `Authorization: Bearer \${TOKEN}`,
    "--ask",
    "*",
    "--via",
    "inbox",
    "--wait",
    "0",
    "--allow-scripts",
  ];
  const as = (TOKEN) => connectRaw(world, { server, options, env: { TOKEN } });
  const [al, bo] = [await as("hunter2"), await as("hunter3")];
  await cli.approve(world, assertOutcome((await al.call("read")).result, "pending"));
  assertOutcome((await bo.call("read")).result, "pending");
  assert.equal(await said(al.call("read")), "done");
  assert.equal(server.all("tools/call")[0].headers.authorization, "Bearer hunter2");
  assert.ok(server.seen.every(({ headers }) => /^Bearer hunter/.test(headers.authorization)));
  assert.doesNotMatch(JSON.stringify([await cli.audit(world), await cli.list(world)]), /hunter/);
});

test("bad arguments are named, and their values are not", async (t) => {
  const world = new World(t);
  const { url } = await mock(world);
  for (const [args, cause] of [
    [["--header", `A: hunter2 \${NOT_SET}`, url], /--header A: .*NOT_SET is not set/],
    [["--header", "A: hunter2 ${OPEN", url], /variable's name/],
    [["--header", "hunter2", url], /'Name: value'/],
    [["--header", "A: hunter2\nB: 1", url], /line break/],
    [["--header", "Mcp-Name: hunter2", url], /set by mayi/],
    [["--header", "A: hunter2", "--", "true"], /cannot be used with/],
    [["hunter2"], /a command goes after --/],
  ]) {
    const { code, stderr } = await cli.run(world, ["wrap", ...args]);
    assert.notEqual(code, 0);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /hunter2/);
  }
});
