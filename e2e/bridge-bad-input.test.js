// A form that refers to a schema on the network.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { list } from "./support/cli.js";
import { answers } from "./support/person.js";
import { assertRan, textOf } from "./support/protocol.js";
import { accept, answersIn, asks, BOTH_MODES, form, PAIRS } from "./support/questions.js";
import { rig } from "./support/rig.js";

const OSLO = accept({ city: "Oslo" });
const CAUSE = /size.*(remote|outside|local)/;

/** What the host is told of a call that failed, be it an error or a result. */
async function failure(call) {
  const outcome = await call.catch((error) => error);
  if (outcome instanceof Error) return outcome.message;
  assert.ok(outcome.isError, JSON.stringify(outcome));
  return textOf(outcome);
}

for (const { era, serverEra, config, pair } of PAIRS) {
  test(`schema-refused: a remote $ref gets an error, and is not fetched: ${pair}`, async (t) => {
    let fetches = 0;
    const bait = createServer((_, response) => response.end(`${++fetches}`));
    await new Promise((resolve) => bait.listen(0, "127.0.0.1", resolve));
    t.after(() => bait.close());
    const { world, host } = await rig(t, { era, config, modes: BOTH_MODES, person: answers(OSLO) });
    const size = { $ref: `http://127.0.0.1:${bait.address().port}/size.json` };
    const call = host.call("read", asks(serverEra, form("Which size?", { size })));
    if (serverEra === "modern") {
      assert.match(await failure(call), CAUSE);
    } else {
      const [{ error }] = answersIn(await call);
      assert.equal(error.code, -32602);
      assert.match(error.message, CAUSE);
    }
    assert.deepEqual([host.questions, await list(world), fetches], [[], [], 0]);
    assertRan(await host.call("read"));
  });
}
