// A server's link and the person's browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { HUMAN, NO_WAIT } from "./support/options.js";
import { answers, DECLINE } from "./support/person.js";
import { assertOutcome } from "./support/protocol.js";
import { asks, link, PAIRS } from "./support/questions.js";
import { rig } from "./support/rig.js";

for (const { era, serverEra, config, pair } of PAIRS) {
  test(`url-mode: a link is not opened before consent: ${pair}`, async (t) => {
    const options = [...HUMAN, ...NO_WAIT];
    const { world, host } = await rig(t, { era, config, options, person: answers(DECLINE) });
    assertOutcome(await host.call("read", asks(serverEra, link())), "pending");
    assert.doesNotMatch(world.opened().join(), /accounts\.example|c4l3nd4r|t1ck3t/);
  });
}
