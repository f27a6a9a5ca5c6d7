// A server's question in the inbox: pending with official servers, and what the data folder keeps of an answer.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { list, output } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers } from "./support/person.js";
import { accept, acceptInInbox, answersIn, ask, asks, form, METHODS, PAIRS } from "./support/questions.js";
import { rig } from "./support/rig.js";
import { asking } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const options = [...HUMAN, ...SCRIPTS];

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
  describe(pair, () => {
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

    test("the data folder keeps neither a dialog's answer nor a secret from the inbox", async (t) => {
      const person = answers(accept({ city: "Ouagadougou" }));
      const { world, host } = await rig(t, { era, config, options, person });
      assert.deepEqual(answersIn(await host.call("read", asks(serverEra, form()))), [person()]);
      assert.doesNotMatch(stored(world) + host.process.stderr, /Ouagadougou/);

      const result = host.call("read", asks(serverEra, form("Sign in", { password: { type: "string" } })));
      await acceptInInbox(world, "Sign in", { password: "correct-horse" });
      assert.deepEqual(answersIn(await result), [accept({ password: "correct-horse" })]);
      assert.doesNotMatch(stored(world) + host.process.stderr, /correct-horse/);
      await output(world, ["audit", "verify"]);
    });
  });
}
