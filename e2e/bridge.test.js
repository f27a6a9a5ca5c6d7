// A gated call's questions, between official clients and servers of either era.

import assert from "node:assert/strict";
import { test } from "node:test";
import { events } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { APPROVE, answers, CANCEL, DECLINE } from "./support/person.js";
import { accept, answersIn, ask, form, PAIRS } from "./support/questions.js";
import { asking } from "./support/servers.js";
import { World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const ROME = accept({ city: "Rome" });
const options = [...HUMAN, ...SCRIPTS];

for (const { era, serverEra, pair } of PAIRS) {
  test(`a gated call is approved once and runs once, however many questions it asks: ${pair}`, async (t) => {
    const world = new World(t);
    const server = await asking(world, serverEra);
    const person = answers(APPROVE, OSLO, DECLINE, CANCEL, ROME);
    const host = await connect(world, { era, server, options, person });
    const result = await ask(
      host,
      ["1", "2", "3", "4"].map((n) => form(`City ${n}?`)),
      { name: "change" },
    );
    assert.deepEqual(answersIn(result), [OSLO, DECLINE, CANCEL, ROME]);
    assert.equal(host.questions.length, 5);
    assert.deepEqual([server.recorded("start").length, server.recorded("finish").length], [1, 1]);
    assert.equal((await events(world)).filter((event) => event === "forwarded").length, 1);
  });
}
