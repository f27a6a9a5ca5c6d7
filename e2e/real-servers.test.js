// The main job: official clients at one end, real servers at the other.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { card, open, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, MACHINE, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers, away, CANCEL, DECLINE, REFUSE } from "./support/person.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { filesystem, git, tapped } from "./support/servers.js";
import { until } from "./support/wait.js";
import { MAYI, World } from "./support/world.js";

function files(world) {
  const server = tapped(world, filesystem(world));
  return {
    server,
    read: ["list_directory", { path: server.dir }],
    write: ["write_file", { path: server.path("note.txt"), content: "hello\nworld\n" }],
    written: () => server.read("note.txt") === "hello\nworld\n",
  };
}

function repository(world) {
  const server = tapped(world, git(world));
  return {
    server,
    read: ["git_status", { repo_path: server.dir }],
    write: ["git_commit", { repo_path: server.dir, message: "Add a file" }],
    written: () => server.commits().includes("Add a file"),
  };
}

for (const [title, era, make] of [
  ["a legacy host and server-filesystem", "legacy", files],
  ["a legacy host and mcp-server-git", "legacy", repository],
  ["a modern host and mcp-server-git", "modern", repository],
]) {
  function setUp(t) {
    const world = new World(t);
    const { server, read, write, written } = make(world);
    return {
      world,
      read,
      write,
      start: (person, options = []) => connect(world, { era, server, person, options }),
      /** Ends the connection first, so that a late write would be seen too. */
      async assertWrites(host, count) {
        await host.close();
        const writes = server.calls().filter((call) => call.name === write[0]);
        assert.deepEqual(
          writes.map((call) => call.arguments),
          Array(count).fill(write[1]),
        );
        assert.equal(written(), count > 0);
      },
    };
  }

  describe(title, () => {
    test("a read passes unasked, and a write runs once after approval", async (t) => {
      const { world, start, read, write, assertWrites } = setUp(t);
      const host = await start(answers(APPROVE), HUMAN);
      assertRan(await host.call(...read));
      assert.equal(host.questions.length, 0);
      assertRan(await host.call(...write));
      assert.equal(host.questions.length, 1);
      await assertWrites(host, 1);
      assert.deepEqual(await cli.events(world), ["asked", "approved", "forwarded"]);
    });

    test("a write never runs after a decline or a cancel", async (t) => {
      const { start, write, assertWrites } = setUp(t);
      const host = await start(answers(REFUSE, DECLINE, CANCEL), HUMAN);
      for (const status of ["declined", "declined", "cancelled"]) {
        assertOutcome(await host.call(...write), status);
      }
      await assertWrites(host, 0);
    });

    test("a write never runs after its question has run out", async (t) => {
      const { world, start, write, assertWrites } = setUp(t);
      const host = await start(away, [...HUMAN, "--timeout", "1", "--expire", "1"]);
      const call = host.call(...write);
      const question = await host.question();
      await cli.audited(world, "unanswered");
      question.answer(APPROVE);
      assertOutcome(await call, "unanswered");
      await assertWrites(host, 0);
    });

    test("a write never runs after the host has withdrawn it", async (t) => {
      const { world, start, write, assertWrites } = setUp(t);
      const host = await start(undefined, SCRIPTS);
      const abort = new AbortController();
      const call = host.call(...write, { signal: abort.signal });
      const { id } = await cli.openQuestion(world);
      abort.abort();
      await assert.rejects(call);
      assert.equal((await cli.audited(world, "unanswered")).detail, "withdrawn");
      assert.notEqual((await cli.run(world, ["inbox", "approve", id])).code, 0);
      await assertWrites(host, 0);
    });

    test("without elicitation, the person decides in the browser", async (t) => {
      const { world, start, write, assertWrites } = setUp(t);
      const host = await start(undefined, ["--no-open"]);
      const page = await open(world);
      const waiting = card(page, write[0]).filter({ has: page.getByRole("button", { name: "Approve" }) });

      const declined = host.call(...write);
      await waiting.getByLabel("Reason").fill("Not on a Friday");
      await press(waiting, "Decline");
      assertOutcome(await declined, "declined");
      assert.match(textOf(await declined), /Not on a Friday/);
      await waiting.waitFor({ state: "detached" });

      const cancelled = host.call(...write);
      await press(waiting, "Cancel");
      assertOutcome(await cancelled, "cancelled");
      await waiting.waitFor({ state: "detached" });

      const approved = host.call(...write);
      await press(waiting, "Approve");
      assertRan(await approved);
      await assertWrites(host, 1);
      assert.equal((await cli.audited(world, "approved")).channel, "page");
    });

    test("when the host cancels at once, the person decides in the inbox", async (t) => {
      const { world, start, write, assertWrites } = setUp(t);
      const host = await start(answers(CANCEL), [...MACHINE, ...SCRIPTS]);
      const call = host.call(...write);
      await cli.audited(world, "host_ignored");
      await cli.approve(world, (await cli.openQuestion(world)).id);
      assertRan(await call);
      await assertWrites(host, 1);
      assert.deepEqual(await cli.events(world), ["asked", "host_ignored", "approved", "forwarded"]);
    });

    test("an approval given after pending survives kill -9 and is used once", async (t) => {
      const { world, start, write, assertWrites } = setUp(t);
      const first = await start(undefined, [...NO_WAIT, ...SCRIPTS]);
      const id = assertOutcome(await first.call(...write), "pending");
      await cli.approve(world, id);
      await first.crash();

      const second = await start(undefined, [...NO_WAIT, ...SCRIPTS]);
      assertRan(await second.call(...write));
      assert.notEqual(assertOutcome(await second.call(...write), "pending"), id);
      await assertWrites(second, 1);
    });
  });
}

test("server-filesystem gets the host's roots", async (t) => {
  const world = new World(t);
  const root = world.folder("root");
  const host = await connect(world, { server: filesystem(world), roots: [root] });
  const allowed = await until("the roots to apply", async () => {
    const text = textOf(await host.call("list_allowed_directories"));
    return text.includes(root) && text;
  });
  assert.doesNotMatch(allowed, /files-/);
});

test("a host that starts mayi by the SDK's own transport sees the server's own tools", async (t) => {
  const world = new World(t);
  const { command } = filesystem(world);
  async function tools([command, ...args]) {
    const client = new Client({ name: "test-host", version: "1.0.0" });
    try {
      await client.connect(new StdioClientTransport({ command, args, env: world.env, stderr: "ignore" }));
      return [client.getServerVersion(), client.getServerCapabilities(), await client.listTools()];
    } finally {
      await client.close();
    }
  }
  assert.deepEqual(await tools([MAYI, "wrap", "--", ...command]), await tools(command));
});
