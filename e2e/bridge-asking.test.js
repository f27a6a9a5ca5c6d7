// A server's question takes the path of an approval: --via, pending, the audit. And its answer is checked.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { audit, decline, list, openQuestions, output } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, MACHINE, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers, away, CANCEL, DECLINE } from "./support/person.js";
import { assertOutcome } from "./support/protocol.js";
import {
  accept,
  acceptInInbox,
  answersIn,
  ask,
  asks,
  BOTH_MODES,
  form,
  listed,
  METHODS,
  PAIRS,
} from "./support/questions.js";
import { rawRig, rig } from "./support/rig.js";
import { asking } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const REPLICAS = form("How many replicas?", { n: { type: "integer", minimum: 1, maximum: 9 } });
const options = [...HUMAN, ...SCRIPTS];

/** The elicitation capability that the scripted server was last given. */
function declared(server) {
  const modern = server.calls().at(-1)._meta?.["io.modelcontextprotocol/clientCapabilities"];
  return (modern ?? server.all("initialize").at(-1).params.capabilities).elicitation;
}

/** The outcome in a tool's result, or in the error of a prompt or a resource. */
async function outcomeOf(request) {
  const reply = await request.catch((error) => error);
  if (!(reply instanceof Error)) return reply._meta?.["mayi/outcome"];
  assert.equal(reply.code, -31000, reply.message);
  return reply.data["mayi/outcome"];
}

/** Everything that mayi has written to its data folder. */
function stored(world) {
  const files = readdirSync(world.home, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("\n");
}

for (const { era, serverEra, config, pair } of PAIRS) {
  const start = (t, setup) => rig(t, { era, config, options, ...setup });
  const call = (host, question = form()) => host.call("read", asks(serverEra, question));

  /** A legacy server hears of it as an error. A modern one is not called again, and the host is told. */
  async function assertUnanswered(server, result) {
    if (serverEra === "legacy") assert.ok((await until("an error", () => server.answers()[0])).error);
    else assertOutcome(await result, "unanswered");
    assert.deepEqual(
      server.answers().filter((answer) => !answer.error),
      [],
    );
  }

  describe(`--via: ${pair}`, () => {
    test("auto declares both modes, and lists the dialog's question in the inbox too", async (t) => {
      const { world, server, host } = await start(t, { person: away });
      const result = call(host);
      const dialog = await host.question();
      await acceptInInbox(world, "Which city?", OSLO.content);
      if (era === "legacy") await until("the dialog's withdrawal", () => dialog.withdrawn);
      else dialog.answer(accept({ city: "Too late" }));
      assert.deepEqual(answersIn(await result), [OSLO]);
      assert.deepEqual(declared(server), BOTH_MODES);
    });

    test("no-human: a decline or cancel faster than a person stays open; an accept counts", async (t) => {
      const person = answers(DECLINE, CANCEL, OSLO);
      const { world, host } = await start(t, { options: [...MACHINE, ...SCRIPTS], person });
      for (const [index, city] of ["Rome", "Bern"].entries()) {
        const result = call(host);
        await host.question(index);
        await acceptInInbox(world, "Which city?", { city });
        assert.deepEqual(answersIn(await result), [accept({ city })]);
      }
      assert.deepEqual(answersIn(await call(host)), [OSLO]);
    });

    test("host declares only what the host did, and takes its word however fast", async (t) => {
      const { server, host } = await start(t, {
        options: [...MACHINE, "--via", "host"],
        person: answers(DECLINE),
      });
      assert.deepEqual(answersIn(await call(host)), [DECLINE]);
      assert.deepEqual(declared(server), { form: {} });
    });

    test("proxy-and-capability: host, without a dialog, declares nothing and fails at once", async (t) => {
      const { server, host } = await start(t, { options: ["--via", "host"] });
      const result = call(host);
      if (serverEra === "legacy") await assertUnanswered(server, result);
      else await assert.rejects(result, { code: era === "modern" ? -32021 : -32603, message: /elicitation/ });
      assert.equal(declared(server), undefined);
    });

    test("inbox leaves the host out", async (t) => {
      const { world, host } = await start(t, {
        options: [...options, "--via", "inbox"],
        person: answers(OSLO),
      });
      const result = call(host);
      await decline(world, (await listed(world, "Which city?")).id);
      assert.deepEqual([answersIn(await result), host.questions], [[DECLINE], []]);
    });
  });

  describe(`waiting: ${pair}`, () => {
    for (const method of METHODS) {
      test(`timeout: ${method} returns pending, and the identical call joins, then collects once`, async (t) => {
        const world = new World(t);
        const server = await asking(world, serverEra);
        const host = await connect(world, { era, server, options: [...options, ...NO_WAIT] });
        const again = () => ask(host, [form()], { method });
        const pending = await outcomeOf(again());
        assert.equal(pending?.status, "pending");
        assert.deepEqual(await outcomeOf(again()), pending);
        assert.deepEqual(
          (await list(world)).map(({ id }) => id),
          [pending.id],
        );
        await acceptInInbox(world, "Which city?", OSLO.content);
        const collected = await until("the result", async () => {
          const request = again();
          return !(await outcomeOf(request)) && request;
        });
        assert.deepEqual(answersIn(collected), [OSLO]);
        assert.equal(server.recorded("finish").length, 1);
        if (serverEra === "legacy") assert.equal(server.recorded("start").length, 1);
        const next = await outcomeOf(again());
        assert.equal(next?.status, "pending");
        assert.notEqual(next.id, pending.id);
      });
    }

    test("timeout: a question that expires is unanswered, not declined", async (t) => {
      const { world, server, host } = await start(t, { options: ["--expire", "0.3"] });
      await assertUnanswered(server, call(host));
      await openQuestions(world, 0);
    });

    test("the audit says that a form was answered, and not with what", async (t) => {
      const { world, host } = await start(t, { person: answers(accept({ city: "Ouagadougou" })) });
      await call(host);
      const records = await audit(world);
      assert.ok(
        records.some(({ kind, channel }) => kind === "form" && channel === "host"),
        JSON.stringify(records),
      );
      assert.doesNotMatch(JSON.stringify(records) + stored(world) + host.process.stderr, /Ouagadougou/);
      await output(world, ["audit", "verify"]);
    });
  });

  describe(`answers: ${pair}`, () => {
    test("form-ui: an invalid answer is asked again with the reason", async (t) => {
      const { server, host } = await start(t, {
        person: answers(accept({}), accept({ n: 12 }), accept({ n: 3 })),
      });
      await call(host, REPLICAS);
      assert.deepEqual(server.answers(), [accept({ n: 3 })]);
      assert.match(host.questions[1].message, /required/i);
      assert.match(host.questions[2].message, /9/);
      for (const { message } of host.questions) assert.match(message, /How many replicas\?/);
    });

    test("form-ui: after three invalid answers only the inbox asks", async (t) => {
      const { world, server, host } = await start(t, {
        person: answers(accept({})),
        options: [...options, ...NO_WAIT],
      });
      assertOutcome(await call(host, REPLICAS), "pending");
      assert.deepEqual([host.questions.length, server.answers()], [3, []]);
      await acceptInInbox(world, "How many replicas?", { n: 3 });
      await until("the result", async () => !(await call(host, REPLICAS)).isError);
      assert.deepEqual([host.questions.length, server.answers()], [3, [accept({ n: 3 })]]);
    });

    test("form-ui: with --via host, three invalid answers are no answer", async (t) => {
      const { server, host } = await start(t, { person: answers(accept({})), options: ["--via", "host"] });
      await assertUnanswered(server, call(host, REPLICAS));
      assert.equal(host.questions.length, 3);
    });

    test("a form that asks for a secret goes to the inbox alone, and its value is kept nowhere", async (t) => {
      const { world, host } = await start(t, { person: answers(accept({ password: "from-the-host" })) });
      const result = call(host, form("Sign in", { password: { type: "string" } }));
      await acceptInInbox(world, "Sign in", { password: "correct-horse" });
      assert.deepEqual(
        [answersIn(await result), host.questions],
        [[accept({ password: "correct-horse" })], []],
      );
      assert.doesNotMatch(
        JSON.stringify(await audit(world)) + stored(world) + host.process.stderr,
        /correct-horse/,
      );
    });

    test("a form that asks for a secret is unanswered with --via host", async (t) => {
      const { server, host } = await start(t, { person: away, options: ["--via", "host"] });
      await assertUnanswered(server, call(host, form("Sign in", { api_key: { type: "string" } })));
      assert.deepEqual(host.questions, []);
    });
  });
}

test("timeout: a dialog that stays up too long is taken down, and the server is not told no", async (t) => {
  const setup = { config: { eras: ["legacy"] }, options: ["--via", "host", "--timeout", "0.2"] };
  const { server, host } = await rawRig(t, setup);
  host.start("tools/call", { name: "read", arguments: asks("legacy", form()) });
  const dialog = await host.next("elicitation/create");
  assert.equal((await host.next("notifications/cancelled")).params.requestId, dialog.id);
  assert.ok((await until("an error", () => server.answers()[0])).error);
});

test("timeout: --wait does not cut a dialog short", async (t) => {
  const setup = { config: { eras: ["modern"] }, options: [...HUMAN, ...NO_WAIT], person: away };
  const { host } = await rig(t, setup);
  const slow = host.call("read", asks("modern", form()));
  const dialog = await host.question();
  // A later question that only the inbox can ask has used up the same wait.
  const secret = form("Sign in", { password: { type: "string" } });
  assertOutcome(await host.call("read", asks("modern", secret)), "pending");
  dialog.answer(OSLO);
  assert.deepEqual(answersIn(await slow), [OSLO]);
});

test("--via inbox: an answer that the host sends in advance never reaches the server", async (t) => {
  const setup = { era: "modern", config: { eras: ["modern"] }, options: ["--via", "inbox", ...NO_WAIT] };
  const { server, host } = await rawRig(t, setup);
  const call = (params) => host.call("read", asks("modern", form()), params);
  assertOutcome((await call({ inputResponses: { q0: OSLO } })).result, "pending");
  await call({ inputResponses: { q0: OSLO }, requestState: "opaque/+=" });
  assert.deepEqual(server.answers(), []);
});
