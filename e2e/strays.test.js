// Messages that come late, unasked or slowly, and that must neither answer a question nor strand a call.

import assert from "node:assert/strict";
import { test } from "node:test";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { assertOutcome, assertRan, ERAS } from "./support/protocol.js";
import { accept, acceptInInbox, answersIn, asks, elicit, emits, form, listed } from "./support/questions.js";
import { RawHost } from "./support/raw-host.js";
import { rawRig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const OSLO = accept({ city: "Oslo" });
const config = { eras: ["legacy"] };

for (const era of ERAS) {
  test(`--via inbox: a ${era} host cannot answer under the server's own id`, async (t) => {
    const { world, server, host } = await rawRig(t, { era, config, options: ["--via", "inbox", ...SCRIPTS] });
    const id = host.start("tools/call", { name: "read", arguments: asks("legacy", form()) });
    await listed(world, "Which city?");
    host.send({ id: "ask-0", result: accept({ city: "Nowhere" }) });
    await host.sync();
    assert.deepEqual(server.answers(), []);
    await acceptInInbox(world, "Which city?", OSLO.content);
    assert.deepEqual(answersIn((await host.response(id)).result), [OSLO]);
  });

  test(`a ${era} host's cancellation after pending does not reach the held call`, async (t) => {
    const { server, host } = await rawRig(t, { era, config, capabilities: {}, options: NO_WAIT });
    const id = host.start("tools/call", { name: "read", arguments: asks("legacy", form()) });
    assertOutcome((await host.response(id)).result, "pending");
    host.send({ method: "notifications/cancelled", params: { requestId: id } });
    await host.sync();
    assert.deepEqual(server.all("notifications/cancelled"), []);
  });

  test(`a question on stdio outlives a ${era} host's call that merely ran beside it`, async (t) => {
    const { world, server, host } = await rawRig(t, { era, config, capabilities: {}, options: SCRIPTS });
    assertRan(
      (await host.call("read", emits([{ id: "ask-aside", ...elicit(form(), "legacy") }]))).result,
      "read",
    );
    await acceptInInbox(world, "Which city?", OSLO.content);
    assert.deepEqual(await until("the answer", () => server.answers()[0]), OSLO);
  });

  test(`error -32042 without links is the server's own, and reaches a ${era} host`, async (t) => {
    const { host } = await rawRig(t, { era, config });
    const error = { code: -32042, message: "Payment required", data: { amount: 5 } };
    assert.deepEqual((await host.call("read", { script: { error } })).error, error);
  });
}

test("a tool list whose last page has an empty cursor is read", async (t) => {
  const tools = [{ name: "read", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
  const scripts = { "tools/list": { result: { tools, nextCursor: "" } } };
  const { host } = await rawRig(t, { config: { scripts }, capabilities: {}, options: NO_WAIT });
  assertRan((await host.call("read")).result, "read");
});

test("a modern host with roots meets a modern server that is slow to start", async (t) => {
  const world = new World(t);
  const { command } = scripted(world, { eras: ["modern"] });
  const server = { command: ["sh", "-c", 'sleep 6; exec "$@"', "sh", ...command] };
  const host = new RawHost(world.wrap({ server }), { era: "modern", capabilities: { roots: {} } });
  const reply = await host.open();
  assert.deepEqual(reply.result?.supportedVersions, ["2026-07-28"], JSON.stringify(reply));
});

test("a host with roots can give up on a probe that the server ignores", async (t) => {
  const world = new World(t);
  const server = scripted(world, { ...config, scripts: { "server/discover": { hold: true } } });
  const host = new RawHost(world.wrap({ server }), { era: "modern", capabilities: { roots: {} } });
  host.start("server/discover");
  await until("the probe", () => server.all("server/discover")[0]);
  host.era = "legacy";
  assert.ok((await host.open()).result);
  assertRan((await host.call("read")).result, "read");
});
