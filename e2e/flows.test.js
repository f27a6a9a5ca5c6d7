// Flows: the swap example, requests over HTTP, a real server, edited files and `mayi check`.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { approve, events, openQuestion, output, run } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers, REFUSE } from "./support/person.js";
import { until } from "./support/wait.js";
import { ROOT, World } from "./support/world.js";

const SWAP = join(ROOT, "examples/swap");
const SWAP_FLAGS = ["--config", join(SWAP, "mayi.toml"), "--flows", join(SWAP, "flows")];
const PAYROLL = `0x${"2".repeat(40)}`;
const accept = (content) => ({ action: "accept", content });
const said = (result) => result.content.map((part) => part.text).join("\n");
const status = (result) => result._meta?.["mayi/outcome"].status;
const CONFIRM = { type: "object", properties: { confirm: { type: "boolean" } }, required: ["confirm"] };
const SURE = { type: "elicit_input", id: "sure", message: "Go?", requestedSchema: CONFIRM };

async function exchange(world) {
  const lines = [];
  world.spawn([process.execPath, join(SWAP, "mock.js"), "0"]).onLine((line) => lines.push(line));
  const url = await until("the exchange", () => lines[0]);
  // A request of our own comes last in the log, so that everything before it has been read.
  const requests = async () => {
    await fetch(`${url}/end`);
    await until("the log", () => lines.at(-1) === "GET /end");
    return lines.slice(1).filter((line) => line !== "GET /end");
  };
  return { env: { EXCHANGE_URL: url }, requests };
}

/** What a willing person answers to each of the swap's questions. */
function willing(schema) {
  const values = { slippage: "0.5%", address: PAYROLL, agree: true, confirm: true, decision: "approve" };
  return Object.fromEntries(Object.keys(schema.properties).map((name) => [name, values[name]]));
}

/** Answers in the inbox whatever the call waits for, and repeats the call until it ends. */
async function throughInbox(world, call, seen) {
  for (;;) {
    const result = await call();
    if (status(result) !== "pending") return result;
    const question = await openQuestion(world);
    seen.push(question);
    if (question.kind === "approval") await approve(world, question.id);
    else await output(world, ["inbox", "answer", question.id, JSON.stringify(willing(question.schema))]);
  }
}

for (const era of ["legacy", "modern"]) {
  for (const place of ["dialog", "inbox"]) {
    describe(`the swap example, in a ${era} host's ${place}`, () => {
      for (const [amount, verdict] of [
        [3_999, "proceeds"],
        [4_000, "warns"],
        [7_999, "warns"],
        [8_000, "blocks"],
      ]) {
        test(`a score of ${amount / 100} ${verdict}`, async (t) => {
          const world = new World(t);
          const { env, requests } = await exchange(world);
          const person = place === "dialog" ? (asked) => accept(willing(asked.requestedSchema)) : undefined;
          const options = [...SWAP_FLAGS, ...HUMAN, ...SCRIPTS, ...NO_WAIT];
          const host = await connect(world, { era, person, options, env });
          const result = await throughInbox(world, () => host.call("swap", { amount }), host.questions);

          const messages = host.questions.map((question) => question.message);
          const warnings = messages.filter((message) => message.includes("The amount is large"));
          assert.equal(warnings.length, verdict === "warns" ? 1 : 0);
          const before = ["GET /quote", "GET /recipients", "POST /risk"];
          const [log, routes] = [await requests(), (lines) => lines.map((line) => line.split(" {")[0])];
          if (verdict === "blocks") {
            assert.deepEqual([status(result), messages.length, routes(log)], ["blocked", 3, before]);
            return assert.equal((await events(world)).at(-1), "blocked");
          }
          assert.deepEqual(routes(log), [...before, "POST /swap"]);
          assert.equal(log[3], `POST /swap {"quote":"q1","slippage":"0.5%","to":"${PAYROLL}"}`);
          assert.ok(
            messages
              .at(-1)
              .endsWith(
                `Swap ${amount} USDC for ${amount / 2_000} ETH? It goes to ${PAYROLL}, with a slippage of up to 0.5%.`,
              ),
          );
          assert.deepEqual(result.structuredContent, { transaction: "tx-q1", received: amount / 2_000 });
          assert.deepEqual(JSON.parse(said(result)), result.structuredContent);
        });
      }
    });
  }
}

/** A flow named `go`, whose `${API}` records each request, and leaves those to /hang unanswered. */
async function rig(t, blocks, { options = [], config, ...setup } = {}) {
  const [world, requests] = [new World(t), []];
  const api = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    if (request.url === "/moved") response.writeHead(302, { location: "/elsewhere" }).end();
    else if (request.url !== "/hang")
      response.end(JSON.stringify({ n: requests.length, echo: "{{ 1 + 1 }}" }));
  });
  await new Promise((listening) => api.listen(0, "127.0.0.1", listening));
  world.defer(() => api.close().closeAllConnections());
  const folder = world.folder("flows");
  const write = (changed) =>
    writeFileSync(join(folder, "go.json"), JSON.stringify({ name: "go", description: "d", blocks: changed }));
  write(blocks);
  if (config) writeFileSync(world.path("mayi.json"), JSON.stringify(config(world)));
  const flags = [
    "--flows",
    folder,
    ...(config ? ["--config", world.path("mayi.json")] : []),
    ...HUMAN,
    ...SCRIPTS,
  ];
  const env = { API: `http://127.0.0.1:${api.address().port}`, TOKEN: "{{s3cret}}" };
  const again = () => connect(world, { ...setup, env, options: [...flags, ...options] });
  return { world, host: await again(), again, write, requests, urls: () => requests.map((it) => it.url) };
}

const get = (id, more) => ({ type: "http_request", id, url: `\${API}/${id}`, ...more });
const end = (value, more) => ({ type: "return", id: "end", value, ...more });

for (const era of ["legacy", "modern"]) {
  test(`call_tool passes the rules, to the real filesystem server (${era})`, async (t) => {
    const program = join(ROOT, "e2e/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    const config = (world) => ({
      servers: { files: { command: process.execPath, args: [program, world.dir] } },
    });
    const files = (id, tool, more) => ({
      type: "call_tool",
      id,
      server: "files",
      tool,
      arguments: { path: "{{tool_input.path}}", ...more },
    });
    const blocks = [
      get("before"),
      files("write", "write_file", { content: "n={{before.n}}" }),
      SURE,
      files("read", "read_text_file"),
      end("{{read.content}}"),
    ];
    const person = answers(REFUSE, APPROVE, accept({ confirm: true }));
    const { world, host, urls } = await rig(t, blocks, { era, person, config });
    const path = world.path("note.txt");
    assert.deepEqual([status(await host.call("go", { path })), existsSync(path)], ["declined", false]);
    assert.equal(said(await host.call("go", { path })), "n=2");
    assert.deepEqual(
      [readFileSync(path, "utf8"), urls(), host.questions.length],
      ["n=2", ["/before", "/before"], 3],
    );
  });
}

test("a block that a crash cut off is reported, and not run again", async (t) => {
  const { host, again, urls } = await rig(t, [get("hang"), get("after")]);
  host.call("go");
  await until("the request", () => urls().length);
  await host.crash();
  const result = await (await again()).call("go");
  assert.match(said(result), /`hang` was cut off while it ran, so its outcome is unknown/);
  assert.deepEqual([result.isError, urls()], [true, ["/hang"]]);
});

test("values keep their type, are encoded for their place, and are expanded once", async (t) => {
  const blocks = [
    get("first", {
      url: `\${API}/a/{{tool_input.text}}?q={{tool_input.text}}`,
      headers: { authorization: `Bearer \${TOKEN}` },
    }),
    get("second", {
      method: "POST",
      body: { list: "{{tool_input.list}}", text: "<{{tool_input.text}}>", echo: "{{first.echo}}" },
    }),
    get("third", { headers: { "x-note": "{{tool_input.text}}" } }),
  ];
  const { host, requests } = await rig(t, blocks);
  const result = await host.call("go", { text: '../"\n&{{x}}', list: [1, true] });
  const encoded = "..%2F%22%0A%26%7B%7Bx%7D%7D";
  assert.deepEqual(
    [requests[0].url, requests[0].headers.authorization],
    [`/a/${encoded}?q=${encoded}`, "Bearer {{s3cret}}"],
  );
  assert.deepEqual(JSON.parse(requests[1].body), {
    list: [1, true],
    text: '<../"\n&{{x}}>',
    echo: "{{ 1 + 1 }}",
  });
  assert.match(said(result), /failed at `third`: a value in a header cannot hold a line break/);
  assert.equal(requests.length, 2);
});

for (const [block, expected] of [
  [get("hang", { timeoutSeconds: 0.2 }), /did not answer in time/],
  [get("large", { maxBytes: 5 }), /larger than 5 bytes/],
  [get("moved"), /answered 302/],
]) {
  test(`a request to /${block.id} is bounded`, async (t) => {
    const { host, urls } = await rig(t, [block, get("after")]);
    assert.match(said(await host.call("go")), expected);
    assert.ok(urls().every((url) => url === `/${block.id}`));
  });
}

test("an edit is served at once, a broken one is not, and a waiting run does not mix the two", async (t) => {
  const { host, write, urls } = await rig(t, [SURE, get("old")], { options: NO_WAIT });
  await host.client.listTools();
  assert.equal(status(await host.call("go")), "pending");
  write([end("new")]);
  await until("the notice", () =>
    host.received.some((it) => it.method === "notifications/tools/list_changed"),
  );
  assert.match(said(await host.call("go")), /the flow was changed while this call waited/);
  write([end("{{nowhere.x}}")]);
  await until("the complaint", () =>
    /go.json:1: unknown block `nowhere`.*last good/.test(host.process.stderr),
  );
  assert.deepEqual([said(await host.call("go")), urls()], ["new", []]);
});

test("mayi check reads flows, with a config or without", async (t) => {
  const world = new World(t);
  assert.match(await output(world, ["check", ...SWAP_FLAGS]), /flows is valid: 1 flow/);
  const folder = world.folder("flows");
  writeFileSync(
    join(folder, "a.yaml"),
    "\uFEFFname: a\r\ndescription: d\r\nblocks:\r\n  - {type: return, id: end, value: 1}\r\n",
  );
  writeFileSync(
    join(folder, "b.toml"),
    'name = "b"\ndescription = "d"\n[[blocks]]\ntype = "return"\nid = "end"\nvalue = 1\n',
  );
  assert.match(await output(world, ["check", "--flows", folder]), /is valid: 2 flows/);
  const swap = readFileSync(join(SWAP, "flows/swap.json"), "utf8");
  writeFileSync(join(folder, "swap.json"), swap.replace('"warnThreshold": 40', '"warnThreshold": 90'));
  const { code, stderr } = await run(world, ["check", "--config", SWAP_FLAGS[1], "--flows", folder]);
  assert.equal(code, 1);
  assert.match(stderr, /swap.json:\d+: `warn_threshold` \(90\) is above `block_threshold` \(80\)/);
});
