// `--listen`: official clients of both eras, and the inbox on the same address.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { api } from "./support/api.js";
import { approve, openQuestion, openQuestions, run } from "./support/cli.js";
import { exchange, FORM, listen } from "./support/listen.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { filesystem, scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test("writes a file once a person approves in its dialog", async (t) => {
      const world = new World(t);
      const server = filesystem(world);
      const mayi = await listen(world, { server, options: HUMAN });
      const host = await mayi.connect({ era, person: answers(APPROVE) });
      assertRan(await host.call("write_file", { path: server.path("a.txt"), content: "hello" }));
      assert.equal(host.questions.length, 1);
      assert.equal(server.read("a.txt"), "hello");
    });

    for (const serverEra of ERAS) {
      test(`answers the form of a ${serverEra} server`, async (t) => {
        const world = new World(t);
        const server = scripted(world, { eras: [serverEra] });
        const answer = { action: "accept", content: { go: true } };
        const mayi = await listen(world, { server, options: HUMAN });
        const host = await mayi.connect({ era, person: answers(answer) });
        assertRan(await host.call("read", { script: { ask: [FORM] } }));
        assert.deepEqual(server.answers(), [answer]);
      });
    }

    test("gets a link to the same address, where a person decides", async (t) => {
      const world = new World(t);
      const mayi = await listen(world, { server: scripted(world), options: NO_WAIT });
      const host = await mayi.connect({ era });
      const pending = await host.call("write");
      const id = assertOutcome(pending, "pending");
      assert.ok(textOf(pending).includes(`${mayi.origin}/q/${id}`), textOf(pending));
      assert.equal((await fetch(`${mayi.origin}/q/${id}`)).status, 401);

      const signIn = await until("the browser", () => world.opened()[0]);
      assert.equal(new URL(signIn).origin, mayi.origin);
      await (await api(t, signIn)).answer(id, { action: "accept" });
      assertRan(await host.call("write"));
    });

    test("uses the tools of mayi serve", async (t) => {
      const mayi = await listen(new World(t));
      const { tools } = await (await mayi.connect({ era })).client.listTools();
      assert.ok(tools.some((tool) => tool.name === "elicit_confirm"));
    });

    test("is not taken for a person after a second, as it would be on stdio", async (t) => {
      const world = new World(t);
      const server = scripted(world);
      const mayi = await listen(world, { server, options: [...SCRIPTS, ...NO_WAIT] });
      const person = () => new Promise((resolve) => setTimeout(resolve, 600, APPROVE));
      const host = await mayi.connect({ era, person });
      assertOutcome(await host.call("write"), "pending");
      await approve(world, (await openQuestion(world)).id);
      await openQuestions(world, 0);
      assertRan(await host.call("write"));
    });
  });
}

test("links and names follow --public-url", async (t) => {
  const world = new World(t);
  const options = [...NO_WAIT, "--no-open", "--public-url", "https://localhost:8443/"];
  const mayi = await listen(world, { server: scripted(world), options });
  const host = await mayi.raw({ era: "modern" });
  const headers = { host: "localhost:8443", origin: "https://localhost:8443" };
  const { result } = await host.call("write", {}, { headers }).done();
  assert.match(textOf(result), /https:\/\/localhost:8443\/q\//);
  assert.equal((await exchange(`${mayi.origin}/`, { method: "GET", headers }).done()).status, 401);
});

test("a bad address or URL is named", async (t) => {
  const world = new World(t);
  const taken = new URL((await listen(world)).origin).host;
  for (const [flags, why] of [
    [["--listen", "8080"], /an IP address and a port/],
    [["--listen", taken], /cannot listen at 127.0.0.1/],
    [["--listen", "127.0.0.1:0", "--public-url", "https://localhost/mayi"], /no path/],
  ]) {
    const { code, stderr } = await run(world, ["serve", ...flags]);
    assert.notEqual(code, 0);
    assert.match(stderr, why);
  }
});
