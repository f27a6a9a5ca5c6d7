// Risk checks: scorers that are reached over HTTP, and a warning in the browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { assertAccessible, card, open, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { configFile, entry } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { scripted } from "./support/servers.js";
import { World } from "./support/world.js";

/** A scorer on loopback. `answer(body, response)` returns its JSON, or nothing if it sees to the response. */
async function endpoint(world, answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    requests.push({ url: request.url, headers: request.headers, raw });
    const json = answer(JSON.parse(raw || "{}"), response);
    if (json) response.end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** `mayi serve`, with a rule that allows `bank__write` subject to `scorer`. */
async function guarded(world, scorer, { options = [], ...setup } = {}) {
  const bank = scripted(world);
  const check = { scorer: "it", warnThreshold: 40, blockThreshold: 80 };
  const file = configFile(world, {
    servers: { bank: entry(bank) },
    scorers: { it: scorer },
    rules: [{ server: "bank", action: "allow", risk: check }],
  });
  const host = await connect(world, {
    options: [...file.options, ...HUMAN, ...SCRIPTS, ...options],
    ...setup,
  });
  return { bank, host, pay: (args) => host.call("bank__write", args) };
}

for (const era of ERAS) {
  for (const person of [answers(APPROVE), undefined]) {
    test(`an HTTP scorer at each threshold, ${era} host ${person ? "with" : "without"} dialogs`, async (t) => {
      const world = new World(t);
      const { url } = await endpoint(world, (body) => ({
        score: body.arguments.score,
        reasons: ["new payee"],
      }));
      const scorer = { type: "http", url };
      const { bank, host, pay } = await guarded(world, scorer, { era, person, options: NO_WAIT });
      assertRan(await pay({ score: 39.9 }));
      assert.deepEqual(await cli.events(world), []);
      for (const score of [40, 79.9]) {
        let shown;
        if (!person) {
          assertOutcome(await pay({ score }), "pending");
          shown = await cli.openQuestion(world);
          assert.match(await cli.output(world, ["inbox", "show", shown.id]), /• new payee/);
          await cli.approve(world, shown.id);
        }
        assertRan(await pay({ score }));
        assert.ok((shown ?? host.questions.at(-1)).message.includes(`Risk ${score} of 100\n  • new payee`));
      }
      for (const score of [80, 100, 101, -1, "0", null]) assertOutcome(await pay({ score }), "blocked");
      assert.match((await cli.audited(world, "blocked")).detail, /Risk 80 of 100: new payee/);
      assert.deepEqual(await cli.list(world), []);
      assert.equal(host.questions.length, person ? 2 : 0);
      assert.deepEqual(
        bank.calls().map((call) => call.arguments.score),
        [39.9, 40, 79.9],
      );
    });
  }
}

test("an endpoint that fails, stalls or redirects never allows, and its secrets stay out of results", async (t) => {
  const world = new World(t);
  const faults = {
    status: (response) => response.writeHead(500).end('{"score": 0}'),
    redirect: (response) => response.writeHead(307, { location: "/other" }).end(),
    prose: (response) => response.end("fine"),
    empty: (response) => response.end("{}"),
    huge: (response) => response.end(JSON.stringify({ score: 0, pad: "x".repeat(5 << 20) })),
    cut: (response) => response.destroy(),
    stall: (response) => response.write('{"score": 0'),
  };
  const { url, requests } = await endpoint(
    world,
    (body, response) => void faults[body.arguments.fault](response),
  );
  const scorer = { type: "http", url: `${url}/?key=hush`, headers: { "X-Key": "hush" }, timeout: 2 };
  const { bank, pay } = await guarded(world, scorer, { options: ["--allow", "*"] });
  for (const fault of Object.keys(faults)) {
    const result = await pay({ fault });
    assertOutcome(result, "blocked");
    assert.match(textOf(result), /the scorer `it` failed/);
    assert.doesNotMatch(textOf(result), /hush/);
  }
  assert.equal(requests.length, Object.keys(faults).length);
  assert.equal(requests[0].headers["x-key"], "hush");
  assert.equal(
    requests[0].raw,
    '{"server":"bank","tool":"write","caller":"local","arguments":{"fault":"status"}}',
  );
  assert.deepEqual(bank.calls(), []);
});

test("Blockaid's verdicts, on a mock", async (t) => {
  const world = new World(t);
  const features = [
    { type: "Warning", feature_id: "A", description: "The spender is unverified" },
    { type: "Info", feature_id: "B", description: "It is a contract" },
  ];
  const { url, requests } = await endpoint(world, ({ chain, data: { to } }) => {
    const error = to === "Error" ? "no such block" : undefined;
    const validation = to === "None" ? undefined : { status: "Success", result_type: to, features, error };
    return { block: "1", chain, validation };
  });
  const scorer = { type: "blockaid", url, apiKey: `\${SCAN_KEY}`, chain: "base" };
  const { bank, host, pay } = await guarded(world, scorer, {
    person: answers(APPROVE),
    env: { SCAN_KEY: "k" },
  });
  const send = (to, more) => pay({ from: "0xa", to, value: "0x1", ...more });
  assertRan(await send("Benign"));
  assertRan(await send("Warning"));
  assert.equal(host.questions.length, 1);
  assert.match(host.questions[0].message, /verdict is Warning\n {2}• The spender is unverified\n\n/);
  for (const to of ["Malicious", "Error", "None", "Novel"]) assertOutcome(await send(to), "blocked");
  assert.match(textOf(await send("Error")), /no such block/);
  for (const more of [{ value: 1 }, { Data: "0x1" }, { input: "0x1" }])
    assertOutcome(await send("Benign", more), "blocked");
  assert.equal(bank.calls().length, 2);
  assert.deepEqual([requests[0].url, requests[0].headers["x-api-key"]], ["/v0/evm/transaction/scan", "k"]);
  assert.deepEqual(JSON.parse(requests[0].raw), {
    account_address: "0xa",
    chain: "base",
    data: { from: "0xa", to: "Benign", value: "0x1" },
    metadata: { non_dapp: true },
    options: ["validation"],
  });
});

test("the card shows the reasons, as text", async (t) => {
  const world = new World(t);
  const reasons = [{ text: "New payee" }, { text: "Memo: {{ args.memo }}" }];
  const { bank, pay } = await guarded(world, { type: "expression", score: "55", reasons });
  const call = pay({ memo: "<b>rent</b>\u202e" });
  await cli.openQuestion(world);
  const page = await open(world);
  const waiting = card(page, "Risk 55 of 100");
  await waiting.waitFor();
  assert.deepEqual(await waiting.locator(".risk li").count(), 2);
  assert.match(await waiting.locator(".risk").innerText(), /Memo: <b>rent<\/b>.*U\+202E/);
  await assertAccessible(page);
  await press(waiting, "Approve");
  assertRan(await call);
  assert.equal(bank.calls().length, 1);
});
