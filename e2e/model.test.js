// Random orders of asking, deciding, retrying, cancelling, expiring and restarting. Whatever the order, the
// server's own log shows a call only after an approval of those very arguments, and once for each.
//
// MODEL_SEEDS=7,8,9 runs other walks. A seed fixes the choices, though not how the processes interleave.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as cli from "./support/cli.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { APPROVE, CANCEL, REFUSE } from "./support/person.js";
import { isRunning } from "./support/process.js";
import { ERAS } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const SEEDS = (process.env.MODEL_SEEDS ?? "1,2").split(",").map(Number);
const STEPS = 200;
const SHORT_LIFE_MS = 400;

/** Each has its own `says`: the lines by which a person knows it in a dialog. */
const CALLS = [
  { name: "write", arguments: { to: "a", n: 1 }, says: ["n: 1", "to: a"] },
  { name: "write", arguments: { to: "a", n: "1" }, says: ['n: "1"', "to: a"] },
  { name: "write", arguments: { to: "A", n: 1 }, says: ["n: 1", "to: A"] },
  { name: "write", arguments: { to: "a", n: 1, all: null }, says: ["all: null", "n: 1", "to: a"] },
  { name: "bare", arguments: { to: "a", n: 1 }, says: ["n: 1", "to: a"] },
];
const keyOf = (name, args) => `${name} ${JSON.stringify(Object.entries(args).sort())}`;

/** What a person approves in a dialog is what its text shows, whatever request it came with. */
function shownIn({ message }) {
  const lines = message.split("\n").filter((line) => /^(to|n|all): /.test(line));
  const isShown = ({ name, says }) => message.includes(`run ${name}?`) && `${says}` === `${lines.sort()}`;
  const { name, arguments: args } = CALLS.find(isShown);
  return keyOf(name, args);
}

/** Park and Miller's generator. Returns a function that picks one item of a list. */
function picker(seed) {
  let state = (seed * 7_919_993 + 1) % (2 ** 31 - 1);
  return (items) => {
    state = (state * 48_271) % (2 ** 31 - 1);
    return items[state % items.length];
  };
}

class Walk {
  /** For each call, the showings that a person said yes to: one for each dialog or question in the inbox. */
  yeses = new Map(CALLS.map((call) => [keyOf(call.name, call.arguments), new Set()]));
  /** Every dialog so far, of any process, answered or not. */
  dialogs = [];
  requests = new Map();
  trail = [];
  #read = 0;

  constructor(world, era, seed) {
    Object.assign(this, { world, era, pick: picker(seed), server: scripted(world) });
  }

  async start(expire = 3_600) {
    const options = [...HUMAN, ...SCRIPTS, "--no-open", "--wait", "0.05", "--expire", `${expire}`];
    this.host = await connectRaw(this.world, { era: this.era, server: this.server, options });
    this.#read = 0;
  }

  send(params) {
    this.requests.set(this.host.start("tools/call", params, `call-${this.requests.size}`), params);
  }

  /** The same call may come with its keys in either order. */
  anyCall() {
    const { name, arguments: args } = this.pick(CALLS);
    return { name, arguments: this.pick([args, Object.fromEntries(Object.entries(args).reverse())]) };
  }

  ask() {
    this.send(this.anyCall());
  }

  askTwice() {
    for (const params of Array(2).fill(this.anyCall())) this.send(params);
  }

  /** Sends an earlier request again, with its state and its answer if it had them. */
  replay() {
    const earlier = this.pick([...this.requests.values()].slice(-12));
    if (earlier) this.send(earlier);
  }

  /** Answers a dialog, which may be answered already, withdrawn, or from a process that is gone. */
  answer(change = {}) {
    const dialog = this.pick(this.dialogs.slice(-this.pick([1, 2, 6])));
    if (!dialog) return;
    const result = this.pick([APPROVE, APPROVE, APPROVE, REFUSE, CANCEL, { action: "accept" }]);
    const { params, requestState, id, shows, isOver } = dialog;
    if (this.era === "legacy") {
      if (result === APPROVE && !isOver) this.yeses.get(shows).add(dialog);
      dialog.isOver = true;
      return this.host.send({ id, result });
    }
    const retry = { ...params, ...change, requestState, inputResponses: { [id]: result } };
    const isSameCall = keyOf(retry.name, retry.arguments) === shows;
    if (result === APPROVE && !isOver && isSameCall) this.yeses.get(shows).add(dialog);
    this.send(retry);
  }

  answerForAnotherCall() {
    this.answer(this.anyCall());
  }

  answerUnasked() {
    this.send({ ...this.anyCall(), inputResponses: { approval: APPROVE } });
  }

  async decideInInbox() {
    const question = this.pick(await cli.list(this.world));
    if (!question) return;
    const verb = this.pick(["approve", "approve", "decline"]);
    const { code } = await cli.run(this.world, ["inbox", verb, question.id]);
    if (verb === "approve" && code === 0)
      this.yeses.get(keyOf(question.tool, question.arguments)).add(question.id);
  }

  cancel() {
    const requestId = this.pick([...this.requests.keys()].slice(-4));
    if (requestId) this.host.send({ method: "notifications/cancelled", params: { requestId } });
  }

  async restart(expire) {
    await (this.pick([true, false]) ? this.host.crash() : this.host.process.stop());
    await until("the server to end", () => !this.server.pids().some(isRunning));
    if (this.era === "legacy") for (const dialog of this.dialogs) dialog.isOver = true;
    await this.start(expire);
  }

  /** Asks questions that are soon overdue, and lets that time pass. */
  async expire() {
    await this.restart(SHORT_LIFE_MS / 1_000);
    for (const { id } of await cli.list(this.world)) await cli.run(this.world, ["inbox", "decline", id]);
    for (const step of ["ask", "ask", "answer", "ask", "ask", "ask"]) await this.take(step);
    await sleep(SHORT_LIFE_MS);
    await this.take("answer");
    await this.restart();
  }

  async take(step) {
    this.trail.push(step);
    await this[step]();
    // Without a pause, this step races with the next.
    await sleep(this.pick([0, 15, 15, 30]));
    await this.host.sync();
    for (const message of this.host.received.slice(this.#read)) this.#note(message);
    this.#read = this.host.received.length;
    this.check();
  }

  #note({ id, method, params, result }) {
    if (method === "elicitation/create") this.dialogs.push({ id, shows: shownIn(params) });
    const request = this.requests.get(id);
    for (const dialog of this.dialogs) {
      dialog.isOver ||= method === "notifications/cancelled" && params.requestId === dialog.id;
      dialog.isOver ||= result && dialog.requestState && request?.requestState === dialog.requestState;
    }
    for (const [key, asked] of Object.entries(result?.inputRequests ?? {})) {
      const { requestState } = result;
      this.dialogs.push({ id: key, shows: shownIn(asked.params), params: request, requestState });
    }
  }

  runsOf(key) {
    return this.server.calls().filter((call) => keyOf(call.name, call.arguments) === key).length;
  }

  check() {
    for (const [key, { size }] of this.yeses) {
      const runs = this.runsOf(key);
      assert.ok(runs <= size, `${key} ran ${runs} times on ${size} yeses, after: ${this.trail.join(" ")}`);
    }
  }

  /** A yes may have come too late to count. The audit says which did, and so gives the closer bound. */
  checkAgainst(audit) {
    const questions = [...Map.groupBy(audit, (record) => record.question).values()].map((records) => ({
      key: keyOf(records[0].tool, records[0].arguments),
      life: records.flatMap(({ event }) => (event === "host_ignored" ? [] : [event])).join(" "),
    }));
    for (const { life } of questions) {
      assert.match(
        life,
        /^asked( approved( forwarded| not_forwarded| declined| cancelled)?| declined| cancelled| unanswered)?$/,
      );
    }
    for (const [key, yeses] of this.yeses) {
      const count = (event) =>
        questions.filter((it) => it.key === key && it.life.includes(` ${event}`)).length;
      assert.ok(this.runsOf(key) <= count("forwarded"), `${key} ran more often than it was released`);
      assert.ok(count("approved") <= yeses.size, `${key} has an approval that nobody gave`);
    }
  }
}

const WEIGHTS = {
  ask: 14,
  askTwice: 3,
  answer: 14,
  answerForAnotherCall: 4,
  answerUnasked: 2,
  replay: 8,
  decideInInbox: 6,
  cancel: 3,
  restart: 1,
};
const DECK = Object.entries(WEIGHTS).flatMap(([step, weight]) => Array(weight).fill(step));

describe("a call runs at most once for each approval of it", { concurrency: 4 }, () => {
  for (const [era, seed] of ERAS.flatMap((era) => SEEDS.map((seed) => [era, seed]))) {
    test(`${era} host, seed ${seed}`, async (t) => {
      const walk = new Walk(new World(t), era, seed);
      await walk.start();
      for (let step = 1; step <= STEPS; step++) await walk.take(step % 70 ? walk.pick(DECK) : "expire");
      await walk.host.process.stop();
      walk.check();
      const audit = await cli.audit(walk.world);
      walk.checkAgainst(audit);
      await cli.output(walk.world, ["audit", "verify"]);

      const runs = walk.server.calls().length;
      t.diagnostic(`${runs} runs on ${[...walk.yeses.values()].flatMap((set) => [...set]).length} yeses`);
      assert.ok(runs >= 5, "the walk ran too little to show anything");
      const seen = audit.map(({ event, channel, detail }) => `${event} ${channel ?? detail}`);
      for (const kind of ["approved host", "approved script", "unanswered expired"]) {
        assert.ok(seen.includes(kind), `the walk never came to "${kind}": ${[...new Set(seen)]}`);
      }
    });
  }
});
