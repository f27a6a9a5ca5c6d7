// What crosses between the eras besides questions.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertRan, ERAS, MODERN } from "./support/protocol.js";
import { answersIn, emits, PAIRS } from "./support/questions.js";
import { rawRig } from "./support/rig.js";
import { until } from "./support/wait.js";

const META = "io.modelcontextprotocol/";
const SUBSCRIPTION = `${META}subscriptionId`;
const REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const LISTS = ["tools", "prompts", "resources"];
const URI = "note://one";
const offers = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  logging: {},
};
const SAMPLE = {
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: { type: "text", text: "Hi" } }], maxTokens: 9 },
};
const SAMPLED = { role: "assistant", content: { type: "text", text: "Hello" }, model: "m" };
const ROOTS = { roots: [{ uri: "file:///project" }] };
const CACHEABLE = {
  "tools/list": { tools: [] },
  "prompts/list": { prompts: [] },
  "resources/list": { resources: [] },
  "resources/templates/list": { resourceTemplates: [] },
  "resources/read": { contents: [] },
};

const changed = (list, params) => ({ method: `notifications/${list}/list_changed`, params });
const updated = (uri, params) => ({ method: "notifications/resources/updated", params: { uri, ...params } });
const logged = (level) => ({ method: "notifications/message", params: { level, data: level } });

describe("a legacy host and a modern server", () => {
  const config = { eras: ["modern"], offers };

  for (const version of REVISIONS) {
    test(`a host of ${version} is met in its revision`, async (t) => {
      const { host } = await rawRig(t, { config, version });
      assert.equal(host.received[0].result.protocolVersion, version);
      assertRan((await host.call("read")).result);
    });
  }

  test("a host of an unknown revision is offered the newest legacy one", async (t) => {
    const { host } = await rawRig(t, { config, version: "2023-01-01" });
    assert.equal(host.received[0].result.protocolVersion, REVISIONS.at(-1));
  });

  test("mayi answers ping, and drops what the server no longer knows", async (t) => {
    const { server, host } = await rawRig(t, { config, capabilities: { roots: { listChanged: true } } });
    host.send({ method: "notifications/roots/list_changed" });
    assert.deepEqual((await host.request("ping")).result, {});
    await host.sync();
    assert.deepEqual([...server.all("ping"), ...server.all("notifications/roots/list_changed")], []);
  });

  test("requests for sampling and roots become the host's own", async (t) => {
    const { host } = await rawRig(t, { config, capabilities: { sampling: {}, roots: {} } });
    const call = host.call("read", { script: { ask: [SAMPLE, { method: "roots/list" }] } });
    const sampling = await host.next(SAMPLE.method);
    assert.deepEqual(sampling.params, SAMPLE.params);
    host.send({ id: sampling.id, result: SAMPLED });
    host.send({ id: (await host.next("roots/list")).id, result: ROOTS });
    assert.deepEqual(answersIn((await call).result), [SAMPLED, ROOTS]);
  });

  test("a host's refusal to sample ends the call", async (t) => {
    const { server, host } = await rawRig(t, { config, capabilities: { sampling: {} } });
    const call = host.call("read", { script: { ask: [SAMPLE] } });
    host.send({ id: (await host.next(SAMPLE.method)).id, error: { code: -1, message: "Rejected" } });
    assert.match((await call).error.message, /Rejected/);
    assert.deepEqual(server.answers(), []);
  });

  test("mayi listens for changed lists", async (t) => {
    const { server, host } = await rawRig(t, { config });
    const { id, params } = await server.gets(({ method }) => method === "subscriptions/listen");
    for (const list of LISTS) assert.equal(params.notifications[`${list}ListChanged`], true);
    await host.request(
      "script/run",
      emits(LISTS.map((list) => changed(list, { _meta: { [SUBSCRIPTION]: id } }))),
    );
    for (const list of LISTS) await host.next(changed(list).method);
    assert.doesNotMatch(host.lines.join(), /subscriptionId|acknowledged/);
  });

  test("resources/subscribe opens a subscription, and unsubscribe ends it", async (t) => {
    const { server, host } = await rawRig(t, { config });
    assert.deepEqual((await host.request("resources/subscribe", { uri: URI })).result, {});
    const { id } = await server.gets(({ params }) =>
      params?.notifications?.resourceSubscriptions?.includes(URI),
    );
    await host.request("script/run", emits([updated(URI, { _meta: { [SUBSCRIPTION]: id } })]));
    assert.equal((await host.next(updated().method)).params.uri, URI);
    assert.deepEqual((await host.request("resources/unsubscribe", { uri: URI })).result, {});
    await server.gets(
      ({ method, params }) => method === "notifications/cancelled" && params.requestId === id,
    );
    assert.deepEqual(server.all("resources/subscribe"), []);
  });

  test("logging/setLevel becomes each request's level", async (t) => {
    const { server, host } = await rawRig(t, { config });
    assert.deepEqual((await host.request("logging/setLevel", { level: "warning" })).result, {});
    await host.call("read", emits([logged("error")]));
    assert.equal(server.calls()[0]._meta[`${META}logLevel`], "warning");
    assert.equal((await host.next("notifications/message")).params.data, "error");
    assert.deepEqual(server.all("logging/setLevel"), []);
  });

  test("results lose resultType and the cache fields, and keep the rest", async (t) => {
    const { host } = await rawRig(t, { config });
    for (const [method, body] of Object.entries(CACHEABLE)) {
      const script = { result: { ...body, extra: 1, ttlMs: 5, cacheScope: "public" } };
      assert.deepEqual((await host.request(method, { uri: URI, script })).result, { ...body, extra: 1 });
    }
  });

  test("structured output that is not an object is wrapped, and its schema left out", async (t) => {
    const tools = [{ name: "read", annotations: { readOnlyHint: true }, outputSchema: { type: "array" } }];
    const { host } = await rawRig(t, { config: { ...config, tools } });
    assert.equal((await host.request("tools/list")).result.tools[0].outputSchema, undefined);
    const { result } = await host.call("read", {
      script: { result: { content: [], structuredContent: [1] } },
    });
    assert.deepEqual(result.structuredContent, { result: [1] });
  });

  for (const [version, types] of [
    ["2024-11-05", ["text", "text"]],
    ["2025-03-26", ["audio", "text"]],
    ["2025-06-18", ["audio", "resource_link"]],
  ]) {
    test(`content that ${version} lacks becomes text`, async (t) => {
      const { host } = await rawRig(t, { config, version });
      const content = [
        { type: "audio", data: "", mimeType: "audio/wav" },
        { type: "resource_link", uri: URI, name: "one" },
      ];
      const { result } = await host.call("read", { script: { result: { content } } });
      assert.deepEqual(
        result.content.map(({ type }) => type),
        types,
      );
      assert.ok(JSON.stringify(result.content[1]).includes(URI));
    });
  }

  test("a missing resource is -32002", async (t) => {
    const { host } = await rawRig(t, { config });
    const error = { code: -32602, message: "Resource not found", data: { uri: URI } };
    assert.deepEqual((await host.request("resources/read", { uri: URI, script: { error } })).error, {
      ...error,
      code: -32002,
    });
    assert.deepEqual((await host.call("read", { script: { error } })).error, error);
  });
});

describe("a modern host and a legacy server", () => {
  const setup = { era: "modern", config: { eras: ["legacy"], offers } };

  for (const version of REVISIONS) {
    test(`a server of ${version} is met in its revision`, async (t) => {
      const { host } = await rawRig(t, { ...setup, config: { ...setup.config, version } });
      assertRan((await host.call("read")).result);
    });
  }

  test("a request in an unknown revision is -32022", async (t) => {
    const { host } = await rawRig(t, setup);
    const { error } = await host.call("read", {}, { _meta: { [`${META}protocolVersion`]: "2099-01-01" } });
    assert.equal(error?.code, -32022);
    assert.ok(error.data.supported.includes(MODERN));
  });

  test("mayi answers the server's ping", async (t) => {
    const { server, host } = await rawRig(t, setup);
    await host.request("script/run", emits([{ id: "p", method: "ping" }]));
    assert.deepEqual((await server.gets(({ id }) => id === "p")).result, {});
    assert.deepEqual(host.all("ping"), []);
  });

  test("a request for sampling becomes input_required", async (t) => {
    const { server, host } = await rawRig(t, { ...setup, capabilities: { sampling: {} } });
    const args = { script: { ask: [SAMPLE] } };
    const { inputRequests, requestState } = (await host.call("read", args)).result;
    const [[key, request]] = Object.entries(inputRequests);
    assert.deepEqual(request, SAMPLE);
    const { result } = await host.call("read", args, { requestState, inputResponses: { [key]: SAMPLED } });
    assert.deepEqual([answersIn(result), server.calls().length], [[SAMPLED], 1]);
  });

  test("a request for sampling outside any call is refused at once", async (t) => {
    const { server, host } = await rawRig(t, { ...setup, capabilities: { sampling: {} } });
    host.send({ method: "notifications/script", params: emits([{ id: "s", ...SAMPLE }]) });
    assert.ok((await server.gets(({ id }) => id === "s")).error);
    assert.deepEqual(host.all(SAMPLE.method), []);
  });

  test("a subscription gets what it asked for, until it is cancelled", async (t) => {
    const { server, host } = await rawRig(t, setup);
    const notifications = { promptsListChanged: true, resourceSubscriptions: [URI] };
    const id = host.start("subscriptions/listen", { notifications });
    const _meta = { [SUBSCRIPTION]: id };
    assert.deepEqual((await host.next("notifications/subscriptions/acknowledged")).params, {
      _meta,
      notifications,
    });
    await server.gets(({ method, params }) => method === "resources/subscribe" && params.uri === URI);
    const all = emits([...LISTS.map((list) => changed(list)), updated("note://other"), updated(URI)]);
    const heard = () =>
      host.received
        .filter(({ method }) => /changed|updated/.test(method))
        .map(({ method, params }) => ({ method, params }));
    await host.request("script/run", all);
    await host.next(updated().method);
    assert.deepEqual(heard(), [changed("prompts", { _meta }), updated(URI, { _meta })]);
    host.send({ method: "notifications/cancelled", params: { requestId: id } });
    await server.gets(({ method, params }) => method === "resources/unsubscribe" && params.uri === URI);
    await host.request("script/run", all);
    assert.equal(heard().length, 2);
  });

  test("logs reach only a request that asked for their level", async (t) => {
    const { server, host } = await rawRig(t, setup);
    const args = emits([logged("debug"), logged("error")]);
    await host.call("read", args);
    assert.deepEqual(host.all("notifications/message"), []);
    await host.call("read", args, { _meta: { [`${META}logLevel`]: "warning" } });
    assert.deepEqual(
      host.all("notifications/message").map(({ params }) => params.level),
      ["error"],
    );
    assert.equal(server.all("logging/setLevel").length, 1);
  });

  test("results gain resultType and the cache fields, and keep the rest", async (t) => {
    const { host } = await rawRig(t, setup);
    for (const [method, body] of Object.entries(CACHEABLE)) {
      const script = { result: { ...body, extra: 1 } };
      const { _meta, ...result } = (await host.request(method, { uri: URI, script })).result;
      assert.deepEqual(result, { ...script.result, resultType: "complete", ttlMs: 0, cacheScope: "private" });
    }
    const { result } = await host.call("read");
    assert.deepEqual([result.resultType, result.ttlMs], ["complete", undefined]);
  });

  test("a missing resource is -32602", async (t) => {
    const { host } = await rawRig(t, setup);
    const error = { code: -32002, message: "Resource not found", data: { uri: URI } };
    assert.deepEqual((await host.request("resources/read", { uri: URI, script: { error } })).error, {
      ...error,
      code: -32602,
    });
  });
});

for (const { era, config, pair } of PAIRS) {
  describe(pair, () => {
    const hold = { name: "read", arguments: { script: { hold: true } } };

    test("progress arrives under the host's token", async (t) => {
      const { server, host } = await rawRig(t, { era, config });
      host.start("tools/call", { ...hold, _meta: { progressToken: "mine" } });
      const { progressToken } = (await until("the call", () => server.calls()[0]))._meta;
      const params = { progressToken, progress: 1, total: 4, message: "One of four" };
      await host.request("script/run", emits([{ method: "notifications/progress", params }]));
      assert.deepEqual((await host.next("notifications/progress")).params, {
        ...params,
        progressToken: "mine",
      });
    });

    test("a cancellation names the server's own request", async (t) => {
      const { server, host } = await rawRig(t, { era, config });
      const id = host.start("tools/call", hold);
      const call = await server.gets(({ method }) => method === "tools/call");
      host.send({ method: "notifications/cancelled", params: { requestId: id } });
      await server.gets(
        ({ method, params }) => method === "notifications/cancelled" && params.requestId === call.id,
      );
      await host.sync();
      assert.deepEqual(host.responses(id), []);
    });

    test("a server's own error passes whole", async (t) => {
      const { host } = await rawRig(t, { era, config });
      const error = { code: 4711, message: "No such note", data: { n: 4 } };
      assert.deepEqual((await host.call("read", { script: { error } })).error, error);
    });
  });
}

for (const era of ERAS) {
  test(`a ${era} host that cannot sample is not asked to by a server of the other era`, async (t) => {
    const config = { eras: ERAS.filter((other) => other !== era) };
    const { host } = await rawRig(t, { era, config, capabilities: {} });
    const { result, error } = await host.call("read", { script: { ask: [SAMPLE] } });
    assert.match((error ?? answersIn(result)[0].error).message, /sampling/);
    assert.deepEqual(host.all(SAMPLE.method), []);
  });
}
