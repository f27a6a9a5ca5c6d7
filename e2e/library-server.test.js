// The library's example servers, against the official conformance suite and the official clients.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { connect } from "./support/hosts.js";
import { answers, CANCEL, DECLINE } from "./support/person.js";
import { ERAS, LEGACY, MODERN, textOf } from "./support/protocol.js";
import { accept, BOTH_MODES } from "./support/questions.js";
import { example, exampleOverHttp } from "./support/servers.js";
import { PATIENCE_MS } from "./support/wait.js";
import { ROOT, World } from "./support/world.js";

const SUITE = [process.execPath, join(ROOT, "e2e/node_modules/.bin/conformance")];
const TRIP = [accept({ city: "Oslo", nights: 2 }), accept({ choice: "window" }), accept({ confirm: "yes" })];
const OFFER = "quote 1: 2 nights in Oslo, window seat";
const QUESTIONS = ["Where to?", "Which seat?", `Book ${OFFER}?`];
const BOOKED = `Booked ${OFFER}.`;

function post({ url }, message, headers) {
  return fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: "2.0", ...message }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
}

/** The messages in a response, as they arrive. */
async function* messagesOf(response) {
  if (response.headers.get("content-type").startsWith("application/json")) return yield await response.json();
  let partial = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (partial + text).split("\n");
    partial = lines.pop();
    for (const line of lines) if (/^data: ?\{/.test(line)) yield JSON.parse(line.slice("data:".length));
  }
}

describe("the conformance suite", () => {
  const legacy = ["tools-call-elicitation", "elicitation-sep1034-defaults", "elicitation-sep1330-enums"];
  const modern = [
    "basic-elicitation",
    "basic-sampling",
    "basic-list-roots",
    "request-state",
    "multiple-input-requests",
    "multi-round",
    "missing-input-response",
    "non-tool-request",
    "result-type",
    "unsupported-methods",
    "tampered-state",
    "capability-check",
    "ignore-extra-params",
    "validate-input",
  ].map((name) => `input-required-result-${name}`);

  test("has exactly these scenarios about a server's questions", async (t) => {
    const { stdout } = await new World(t).spawn([...SUITE, "list", "--server"]).finished();
    assert.deepEqual(stdout.match(/(?<=- )\S*(elicitation|input-required-result)\S*/g), [
      ...legacy,
      ...modern,
    ]);
  });

  for (const scenario of [...legacy, ...modern]) {
    // It sends an answer with no state, to a question that was never asked.
    const warns = scenario.endsWith("ignore-extra-params");
    test(`${scenario} ${warns ? "only warns" : "passes"}`, async (t) => {
      const world = new World(t);
      const { url } = await exampleOverHttp(world, "conformance_server");
      const folder = world.folder("results");
      const run = world.spawn([...SUITE, "server", "--url", url, "--scenario", scenario, "-o", folder]);
      const { code, stdout } = await run.finished();
      assert.equal(code, 0, stdout);
      const checks = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0], "checks.json"), "utf8"));
      assert.notEqual(checks.length, 0);
      const others = checks.map((check) => check.status).filter((status) => status !== "SUCCESS");
      assert.deepEqual(others, warns ? ["WARNING"] : [], stdout);
    });
  }
});

describe("three questions", () => {
  for (const era of ERAS) {
    for (const transport of ["stdio", "HTTP"]) {
      const start = (world) => (transport === "stdio" ? example("trip") : exampleOverHttp(world, "trip"));

      test(`TypeScript, ${era}, ${transport}`, async (t) => {
        const world = new World(t);
        const host = await connect(world, {
          direct: true,
          era,
          server: await start(world),
          person: answers(...TRIP),
        });
        assert.equal(textOf(await host.call("book")), BOOKED);
        assert.deepEqual(
          host.questions.map((question) => question.message),
          QUESTIONS,
        );
      });

      test(`Python, ${era}, ${transport}`, async (t) => {
        const world = new World(t);
        const { url, command } = await start(world);
        const python = join(ROOT, ".tools", era === "modern" ? "py2" : "py1", "bin/python");
        const client = world.spawn([python, join(ROOT, "e2e/clients/book_trip.py"), era, url ?? command[0]]);
        const { code, stdout, stderr } = await client.finished();
        assert.equal(code, 0, stderr);
        const revision = era === "modern" ? MODERN : LEGACY;
        assert.deepEqual(JSON.parse(stdout), { revision, questions: QUESTIONS, text: BOOKED });
      });
    }
  }
});

describe("Streamable HTTP", () => {
  const clientInfo = { name: "test-host", version: "1.0.0" };
  const params = { protocolVersion: LEGACY, capabilities: { elicitation: {} }, clientInfo };
  const initialize = { id: 1, method: "initialize", params };

  test("a legacy question arrives on its call's own stream, though another is open", async (t) => {
    const server = await exampleOverHttp(new World(t), "trip");
    const opened = await post(server, initialize);
    await opened.text();
    const headers = {
      "mcp-session-id": opened.headers.get("mcp-session-id"),
      "mcp-protocol-version": LEGACY,
    };
    await post(server, { method: "notifications/initialized" }, headers);
    const standalone = await fetch(server.url, { headers: { ...headers, accept: "text/event-stream" } });
    assert.equal(standalone.status, 200);

    const call = await post(server, { id: 2, method: "tools/call", params: { name: "book" } }, headers);
    const seen = [];
    for await (const message of messagesOf(call)) {
      if (message.method) await post(server, { id: message.id, result: TRIP[seen.length] }, headers);
      seen.push(message.params?.message ?? textOf(message.result));
    }
    await standalone.body.cancel();
    assert.deepEqual(seen, [...QUESTIONS, BOOKED]);
  });

  test("a page from another origin is refused", async (t) => {
    const server = await exampleOverHttp(new World(t), "conformance_server");
    const statusFor = async (origin) => (await post(server, initialize, { origin })).status;
    assert.equal(await statusFor(new URL(server.url).origin), 200);
    for (const origin of ["https://other.example.test", "http://127.0.0.1:1", "null"]) {
      assert.equal(await statusFor(origin), 403, origin);
    }
  });
});

describe("two processes", () => {
  const [KEY, OTHER_KEY] = ["a", "b"].map((letter) => letter.repeat(32));
  const pair = (t, ...keys) => {
    const world = new World(t);
    return Promise.all(keys.map((MAYI_KEY) => exampleOverHttp(world, "trip", { MAYI_KEY })));
  };

  /** One modern request: the first, or the one that gives `answer` to the `last` reply. */
  async function round(server, last, answer) {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    };
    const retry = last && {
      requestState: last.result.requestState,
      inputResponses: { [Object.keys(last.result.inputRequests)[0]]: answer },
    };
    const headers = { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "book" };
    const message = { id: 1, method: "tools/call", params: { name: "book", _meta, ...retry } };
    return (await Array.fromAsync(messagesOf(await post(server, message, headers)))).at(-1);
  }

  for (const [name, keys] of [
    ["one key", [KEY, KEY]],
    ["keys in mid-rotation", [`${KEY},${OTHER_KEY}`, `${OTHER_KEY},${KEY}`]],
  ]) {
    test(`with ${name} finish each other's calls`, async (t) => {
      const servers = await pair(t, ...keys);
      for (const first of [0, 1]) {
        let reply = await round(servers[first]);
        for (const [n, answer] of TRIP.entries())
          reply = await round(servers[(first + n + 1) % 2], reply, answer);
        assert.equal(textOf(reply.result), BOOKED);
      }
    });
  }

  for (const [name, keys] of [
    ["different keys", [KEY, OTHER_KEY]],
    ["no key", [undefined, undefined]],
  ]) {
    test(`with ${name} do not`, async (t) => {
      const [one, two] = await pair(t, ...keys);
      const asked = await round(one);
      const { error } = await round(two, asked, TRIP[0]);
      assert.deepEqual([error.code, error.data.reason], [-32602, "tampered"]);
      assert.equal((await round(one, asked, TRIP[0])).result.resultType, "input_required");
    });
  }

  test("with ledgers in memory take a state once each", async (t) => {
    const servers = await pair(t, KEY, KEY);
    const asked = await round(servers[0]);
    for (const server of servers) {
      assert.equal((await round(server, asked, TRIP[0])).result.resultType, "input_required");
      assert.equal((await round(server, asked, TRIP[0])).error.data.reason, "used");
    }
  });
});

for (const era of ERAS) {
  describe(`the small examples, ${era}`, () => {
    const run = (t, name, person) =>
      connect(new World(t), { direct: true, era, server: example(name), person, modes: BOTH_MODES });

    test("sign_up asks again for a name that is taken", async (t) => {
      const account = (name) => accept({ name, email: "ada@example.test", plan: "Team" });
      const host = await run(t, "sign_up", answers(account("admin"), account("Ada")));
      const text = textOf(await host.call("sign_up"));
      assert.equal(text, "Ada <ada@example.test> is on the Team plan, without the newsletter.");
      const [first, second] = host.questions;
      assert.deepEqual(Object.keys(first.requestedSchema.properties), [
        "name",
        "email",
        "plan",
        "newsletter",
      ]);
      assert.match(second.message, /that name is taken/);
    });

    test("confirm deletes only after a yes", async (t) => {
      const host = await run(
        t,
        "confirm",
        answers(CANCEL, accept({ confirm: "no" }), accept({ confirm: "yes" })),
      );
      for (const text of [
        /^Nobody decided/,
        /^The person said no/,
        /^Deleted 2 notes/,
        /^There are no notes/,
      ]) {
        assert.match(textOf(await host.call("clear")), text);
      }
    });

    test("tool_search finds tools, and a batch that asks packs each parcel once", async (t) => {
      const host = await run(t, "tool_search", answers(accept({ confirm: "yes" })));
      const names = ({ tools }) => tools.map((tool) => tool.name);
      assert.deepEqual(names(await host.client.listTools()), ["search_tools", "execute_tools"]);
      const found = await host.call("search_tools", { query: "send parcel" });
      assert.deepEqual(names(JSON.parse(textOf(found))), ["ship", "pack"]);
      const calls = ["pack", "pack", "ship"].map((name) => ({ name }));
      const { content } = await host.call("execute_tools", { calls });
      assert.deepEqual(
        content.map((block) => block.text).filter((text) => !text.startsWith("Result of")),
        ["Packed parcel 1.", "Packed parcel 2.", "Shipped 2 parcels."],
      );
    });

    test("sign_in waits for its page", async (t) => {
      const host = await run(t, "sign_in", answers(DECLINE, accept()));
      assert.equal(textOf(await host.call("sign_in")), "Not signed in.");
      const call = host.call("sign_in");
      const { url } = await host.question(1);
      assert.match(await (await fetch(url)).text(), /type="password"/);
      const submit = async (to) =>
        (await fetch(to, { method: "POST", body: new URLSearchParams({ key: "s3cret" }) })).status;
      assert.equal(await submit(host.questions[0].url), 404);
      assert.equal(await submit(url), 200);
      assert.equal(textOf(await call), "Signed in with a key of 6 characters.");
      assert.doesNotMatch(JSON.stringify(host.received), /s3cret/);
    });
  });
}
