// 1,000 approvals on three nodes, with racing deciders, resent requests, kill -9 and a database crash.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { audit, output } from "./support/cli.js";
import { cluster } from "./support/nodes.js";
import { HUMAN } from "./support/options.js";
import { APPROVE } from "./support/person.js";
import { usePostgres } from "./support/postgres.js";
import { scripted } from "./support/servers.js";
import { TASKS, tasksOf } from "./support/tasks.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const CALLS = 1_000;
const AT_ONCE = 16;
const SEED = process.env.SEED ?? "mayi";
/** What two deciders say at the same moment, on different nodes. */
const VERDICTS = [
  ["accept", "accept"],
  ["accept", "accept"],
  ["accept", "decline"],
  ["decline", "accept"],
  ["decline", "decline"],
];
const EVENT = { accept: "approved", decline: "declined" };

const pick = (items, ...where) =>
  items[
    createHash("sha256")
      .update([SEED, ...where].join())
      .digest()
      .readUInt32BE() % items.length
  ];
const outcomeOf = (result) => result?._meta?.["mayi/outcome"];
/** The result of an exchange, or nothing if it failed. */
const attempt = async (exchange) => (await exchange.done().catch(() => {}))?.result;

test("no call runs twice or unapproved, and no acknowledged decision is lost", async (t) => {
  const world = new World(t);
  const postgres = await usePostgres(world);
  const server = scripted(world);
  const options = [...HUMAN, "--no-open", "--wait", "0.01", "--limit", "open-questions=5000"];
  const { nodes, raw } = await cluster(world, 3, { server, options });
  const inboxes = [];
  for (const node of nodes) inboxes.push(await node.inbox(t));
  const plain = await raw({ era: "modern" });
  const dialog = await raw({ era: "modern", capabilities: { elicitation: { form: {} } } });
  const taskHost = await raw({ era: "modern", capabilities: TASKS });
  let session = await raw();

  /** Sends a decision until some node has taken or refused it. */
  const decide = (call, action, index) =>
    until(`a decision on call ${call.n}`, async () => {
      const inbox = inboxes[index++ % inboxes.length];
      const reply = await fetch(`${inbox.base}/questions/${call.id}/answer`, {
        method: "POST",
        headers: {
          cookie: inbox.cookie,
          "content-type": "application/json",
          origin: new URL(inbox.base).origin,
        },
        body: JSON.stringify({ action }),
      }).catch(() => {});
      await reply?.text().catch(() => {});
      if (reply?.status === 204) call.acknowledged.push(action);
      return [204, 409].includes(reply?.status);
    });
  const race = (call) => {
    const first = pick([0, 1, 2], call.n, "node");
    return Promise.all(pick(VERDICTS, call.n, "verdict").map((action, n) => decide(call, action, first + n)));
  };

  /** Each way to wait for the decision, which it races. It gives the results that it got. */
  const ways = {
    async resent(call, args) {
      await race(call);
      return Promise.all([attempt(plain.call("write", args)), attempt(plain.call("write", args))]);
    },
    async retried(call, args) {
      const { requestState } = await until("a dialog", async () =>
        [await attempt(dialog.call("write", args))].find((result) => result?.requestState),
      );
      const params = { name: "write", arguments: args, requestState, inputResponses: { approval: APPROVE } };
      const retry = () => attempt(dialog.request("tools/call", params));
      return (await Promise.all([race(call), retry(), retry()])).slice(1);
    },
    async task(call, args) {
      const { taskId } = await until("a task", async () =>
        [await attempt(taskHost.call("write", args))].find((result) => result?.taskId),
      );
      await race(call);
      const poll = async () =>
        (
          await tasksOf(taskHost)
            .get(taskId)
            .catch(() => {})
        )?.result;
      const task = await until(`the task of call ${call.n}`, async () =>
        (await Promise.all([poll(), poll()])).find((it) => it && it.status !== "working"),
      );
      return [task.result];
    },
    async session(call, args) {
      const [, reply] = await Promise.all([
        race(call),
        session
          .call("write", args)
          .done()
          .catch(() => {}),
      ]);
      if (reply?.status === 404) session = await raw().catch(() => session);
      return [reply?.result];
    },
  };

  const running = new Set();
  let isDisturbed = false;
  async function play(call) {
    const args = { n: call.n };
    const ask = () => attempt(plain.call("write", args));
    call.id = await until(`a question for call ${call.n}`, async () => outcomeOf(await ask())?.id);
    const results = await ways[pick(Object.keys(ways), call.n, "way")](call, args);
    // A new question means that the outcome of the first was collected. Nobody decides the new one.
    const isOver = (it) =>
      it?.content &&
      (!it.isError || outcomeOf(it).status === "declined" || (outcomeOf(it).id ?? call.id) !== call.id);
    await until(`the end of call ${call.n}`, async () => {
      if (!results.some(isOver)) results.push(await ask());
      return results.some(isOver);
    });
    call.told = results.filter((result) => result?.content && !result.isError).length;
  }

  async function disturb(fault) {
    isDisturbed = true;
    for (const call of running) call.wasDisturbed = true;
    await fault();
    isDisturbed = false;
  }
  const killNode = async (index) => {
    await nodes[index].process.crash();
    nodes[index] = await nodes[index].restart();
  };
  const faults = {
    250: () => killNode(0),
    500: () => postgres.crash().then(() => postgres.start()),
    750: () => killNode(1),
  };

  const calls = [];
  async function worker() {
    while (calls.length < CALLS) {
      const call = { n: calls.length, acknowledged: [], wasDisturbed: isDisturbed };
      calls.push(call);
      running.add(call);
      await Promise.all([play(call), faults[call.n] && disturb(faults[call.n])]);
      running.delete(call);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, worker));

  const runs = Map.groupBy(server.calls(), (call) => call.arguments.n);
  const records = Map.groupBy(await audit(world), (record) => record.question);
  const tally = { ran: 0, declined: 0, cutOff: 0, acknowledged: 0 };
  for (const call of calls) {
    const about = `seed ${SEED}: ${JSON.stringify(call)}`;
    const ran = runs.get(call.n)?.length ?? 0;
    const events = records.get(call.id).map(({ event }) => event);
    const decisions = events.filter((event) => Object.values(EVENT).includes(event));
    const isApproved = decisions.at(-1) === "approved";
    // The first decision wins, except that a no stops a yes whose call has not run.
    assert.match(decisions.join(" "), /^(approved|declined|approved declined)$/, about);
    assert.ok(ran <= Number(isApproved), `it ran ${ran} times after ${decisions}; ${about}`);
    assert.ok(call.told <= ran && new Set(call.acknowledged).size === call.acknowledged.length, about);
    for (const action of call.acknowledged) assert.ok(decisions.includes(EVENT[action]), about);
    assert.equal(events.filter((event) => event === "forwarded").length, Number(isApproved), about);
    // An approval is used up before its call is sent, so a fault between the two costs the run.
    if (isApproved && !ran) assert.ok(call.wasDisturbed, `it was approved and did not run; ${about}`);
    tally[isApproved ? (ran ? "ran" : "cutOff") : "declined"]++;
    tally.acknowledged += call.acknowledged.length;
  }
  t.diagnostic(JSON.stringify(tally));
  assert.ok(tally.ran > 300 && tally.declined > 100 && tally.acknowledged > 700);
  await output(world, ["audit", "verify"]);
});
