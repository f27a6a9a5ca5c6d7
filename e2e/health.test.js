// What an operator learns of a team server's faults.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as cli from "./support/cli.js";
import { exchange, listen } from "./support/listen.js";
import { receiver } from "./support/receivers.js";
import { scripted } from "./support/servers.js";
import { team, waiting } from "./support/team.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

test("/readyz, the metrics and mayi status show a server that is down, a question and a failed notice", async (t) => {
  const world = new World(t);
  const slack = await receiver(world, () => [404, {}, "no_service"]);
  const [command, ...args] = scripted(world).command;
  const config = `
    servers.notes = { command = "${command}", args = ${JSON.stringify(args)} }
    servers.broken = { command = "${world.path("missing")}" }
    notify.chat = { type = "slack", url = "$\{MAYI_HOOK}" }`;
  const node = await listen(world, { config, options: ["--wait", "0"], env: { MAYI_HOOK: slack.url } });
  await waiting(await node.connect(), {}, "notes__write");
  await until("the failed notice", () => node.metric("mayi_failing_receivers"));
  assert.deepEqual(
    [await node.metric("mayi_servers_down"), await node.metric("mayi_open_questions")],
    [1, 1],
  );
  const ready = await fetch(`${node.origin}/readyz`);
  assert.equal(ready.status, 200);
  assert.equal(await ready.text(), "ready\nservers down: 1\nfailing receivers: 1\nopen questions: 1\n");
  const status = await cli.output(world, ["status"]);
  assert.match(status, /Servers that are down:\n {2}broken: .*Notifications that fail:\n {2}chat: /s);

  // Slack has said that this hook is gone for good. A first retry would come within this time.
  assert.match(status, /no_service/);
  await sleep(2_500);
  assert.equal(slack.requests.length, 1);
});

test("/metrics can require a token", async (t) => {
  const world = new World(t);
  const config = `listen.metrics_token = "$\{MAYI_METRICS}"`;
  const node = await listen(world, { config, env: { MAYI_METRICS: "for-prometheus" } });
  const statusWith = async (headers) => (await fetch(`${node.origin}/metrics`, { headers })).status;
  assert.equal(await statusWith({}), 401);
  assert.equal(await statusWith({ authorization: "Bearer another" }), 401);
  assert.equal(await statusWith({ authorization: "Bearer for-prometheus" }), 200);
});

test("the log tells a tool's error from its result", async (t) => {
  const { node, token } = await team(t, { options: ["--log-format", "json"] });
  const host = await node.connect({ token });
  await host.call("read", { script: { result: { content: [], isError: true } } });
  await node.process.warned(/"tool":"read","outcome":"tool_error"/);
});

test("a host that is given the wrong path is told the right URL", async (t) => {
  const { node } = await team(t);
  for (const [method, path] of [
    ["GET", "/sse"],
    ["POST", "/sse"],
    ["GET", "/mcp/sse"],
    ["POST", "/"],
  ]) {
    const { status, text } = await exchange(node.origin + path, { method }).done();
    assert.deepEqual([status, text.includes(`MCP is at ${node.url}`)], [404, true], `${method} ${path}`);
  }
});
