// A bad command line or data folder gets a clear error: no panic, no hang, and no ungated call.

import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { HUMAN } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { connectRaw } from "./support/raw-host.js";
import { rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { World } from "./support/world.js";

describe("at the start", () => {
  for (const [what, args, message, env] of [
    ["a missing command", ["--", "mayi-no-such-server"], /mayi-no-such-server/],
    ["no command", [], /COMMAND/],
    ["an unknown limit", ["--limit", "size=1", "--", "cat"], /size[\s\S]*message-bytes/],
    ["a negative time", ["--wait=-1", "--", "cat"], /--wait/],
    ["a time that is no number", ["--expire", "NaN", "--", "cat"], /--expire/],
    ["an unknown --via", ["--via", "pigeon", "--", "cat"], /auto.*host.*inbox/],
    ["a short key", ["--", "cat"], /MAYI_KEY/, { MAYI_KEY: "short" }],
  ]) {
    test(`${what} ends mayi with a clear error`, async (t) => {
      const { code, stdout, stderr } = await new World(t).mayi(["wrap", ...args], { env }).finished();
      assert.ok(code > 0);
      assert.equal(stdout, "");
      assert.match(stderr, message);
    });
  }

  test("a data folder that cannot be made lets reads pass and nothing else", async (t) => {
    const world = new World(t);
    // Permissions would not stop root, but nobody can make a folder inside a file.
    writeFileSync(world.path("file"), "");
    world.env.MAYI_HOME = world.path("file/home");
    const server = scripted(world);
    for (const era of ERAS) {
      const host = await connectRaw(world, { era, server, options: HUMAN });
      assertRan((await host.call("read")).result);
      const { result } = await host.call("write");
      assertOutcome(result, "unanswered");
      assert.ok(textOf(result).includes(world.env.MAYI_HOME), textOf(result));
    }
    assert.deepEqual(
      server.calls().map(({ name }) => name),
      ["read", "read"],
    );
    const { code, stderr } = await cli.run(world, ["inbox", "list"]);
    assert.ok(code > 0 && stderr.includes(world.env.MAYI_HOME), stderr);
  });

  test("a data folder whose files are damaged approves nothing", async (t) => {
    const { world, host, server, again } = await rig(t, { person: answers(APPROVE), options: HUMAN });
    assertRan(await host.call("write"));
    await host.close();
    for (const file of readdirSync(world.home, { withFileTypes: true }).filter((it) => it.isFile())) {
      writeFileSync(join(world.home, file.name), "damaged ".repeat(1_000));
    }
    const next = await again();
    assertOutcome(await next.call("write"), "unanswered");
    assertRan(await next.call("read"));
    assert.equal(server.calls().length, 2);
  });
});
