// Several servers behind `mayi serve`: real ones, and their processes.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { configFile, entry } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { HUMAN } from "./support/options.js";
import { isRunning } from "./support/process.js";
import { assertRan, ERAS, textOf } from "./support/protocol.js";
import { asking, everything, scripted } from "./support/servers.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const settings = { tools: [] };

async function hub(world, servers, setup) {
  const file = configFile(world, { settings, servers });
  const host = await connect(world, { options: [...file.options, ...HUMAN], ...setup });
  const tools = async () => (await host.client.listTools()).tools.map((tool) => tool.name);
  return { file, host, tools };
}

/** A server with one prompt, one resource and one tool. */
function notes(world, era, name) {
  const result = (body) => ({
    result: { ...body, ...(era === "modern" && { ttlMs: 0, cacheScope: "private" }) },
  });
  const uri = `notes://${name}`;
  return scripted(world, {
    eras: [era],
    tools: [{ name: "read", annotations: { readOnlyHint: true } }],
    offers: { tools: {}, prompts: {}, resources: {} },
    scripts: {
      "prompts/list": result({ prompts: [{ name: "greet" }] }),
      "prompts/get": { result: { messages: [{ role: "user", content: { type: "text", text: name } }] } },
      "resources/list": result({ resources: [{ name, uri }] }),
      "resources/templates/list": result({ resourceTemplates: [] }),
      "resources/read": result({ contents: [{ uri, text: name }] }),
    },
  });
}

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test("reaches each server's tools and prompts by prefix, and its resources by URI", async (t) => {
      const world = new World(t);
      const [old, young] = [notes(world, "legacy", "old"), notes(world, "modern", "young")];
      const servers = { old: entry(old), young: entry(young, { prefix: "y." }), all: entry(everything()) };
      const { host, tools } = await hub(world, servers, { era });
      const { client } = host;
      assert.equal((await client.readResource({ uri: "notes://young" })).contents[0].text, "young");
      assert.equal((await client.readResource({ uri: "notes://old" })).contents[0].text, "old");
      const { resourceTemplates } = await client.listResourceTemplates();
      const uri = resourceTemplates[0].uriTemplate.replace(/\{.*\}/, "1");
      assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
      await assert.rejects(client.readResource({ uri: "other://x" }), /not found/i);

      assert.deepEqual((await tools()).slice(0, 3), ["old__read", "y.read", "all__echo"]);
      assert.match(textOf(await host.call("all__echo", { message: "hi" })), /hi/);
      assertRan(await host.call("y.read"));
      await assert.rejects(host.call("read"), /Unknown tool/);
      assert.deepEqual([old.calls().length, young.calls().map((call) => call.name)], [0, ["read"]]);

      const prompts = (await client.listPrompts()).prompts.map((prompt) => prompt.name);
      assert.deepEqual(prompts.slice(0, 2), ["old__greet", "y.greet"]);
      assert.equal((await client.getPrompt({ name: "y.greet" })).messages[0].content.text, "young");
      assert.equal((await client.getPrompt({ name: "old__greet" })).messages[0].content.text, "old");
      assert.equal(old.all("prompts/get")[0].params.name, "greet");
    });

    test("keeps the others while one server is down, and gets it back", async (t) => {
      const world = new World(t);
      const [steady, shaky] = [scripted(world), scripted(world)];
      const late = { command: ["sh", "-c", 'test -e "$0" && exec "$@"', world.path("go"), ...shaky.command] };
      const servers = { steady: entry(steady), shaky: entry(late), none: { command: world.path("missing") } };
      const { host, tools } = await hub(world, servers, { era });
      assert.deepEqual(await tools(), ["steady__read", "steady__write", "steady__bare"]);
      await assert.rejects(host.call("shaky__read"), /"shaky" is not available/);
      await until("a longer pause", () => /shaky: .*again in 500ms/.test(host.process.stderr));

      writeFileSync(world.path("go"), "");
      const isBack = () => host.call("shaky__read").catch(() => false);
      assertRan(await until("its start", isBack));
      await assert.rejects(host.call("shaky__read", { script: { exit: 3 } }));
      assertRan(await host.call("steady__read"));
      assertRan(await until("its restart", isBack));
      assert.deepEqual([steady.pids().length, shaky.pids().length], [1, 2]);
      assert.equal(shaky.calls().length, 3, "the call that ended it is not sent again");
    });

    test("follows an edit, and leaves an unchanged server running", async (t) => {
      const world = new World(t);
      const [kept, dropped, added] = [1, 2, 3].map(() => scripted(world, { tools: [{ name: "t" }] }));
      const { file, host, tools } = await hub(world, { kept: entry(kept), dropped: entry(dropped) }, { era });
      assert.deepEqual(await tools(), ["kept__t", "dropped__t"]);
      await file.save(host, { settings, servers: { kept: entry(kept), added: entry(added) } });
      if (era === "legacy") {
        await until("the news", () =>
          host.received.some((it) => it.method === "notifications/tools/list_changed"),
        );
      }
      assert.deepEqual(await tools(), ["kept__t", "added__t"]);
      await until("the dropped server to end", () => !isRunning(dropped.pids()[0]));
      await file.save(host, { servers: { kept: {} } });
      assert.deepEqual(await tools(), ["kept__t", "added__t"]);
      assert.equal(kept.pids().length, 1);
      await host.close();
      assert.deepEqual([...kept.pids(), ...added.pids()].filter(isRunning), []);
    });

    test("reaches a server by URL, and gives a command its own secret", async (t) => {
      const world = new World(t);
      const [local, other, { url }] = [
        scripted(world),
        scripted(world),
        await asking(world, "modern", "http"),
      ];
      const servers = {
        local: entry(local, { env: { api_Token: `\${MAYI_TOKEN}` } }),
        other: entry(other),
        far: { url: `\${FAR}` },
      };
      const { tools } = await hub(world, servers, { era, env: { MAYI_TOKEN: "hush", FAR: url } });
      assert.ok((await tools()).some((name) => name.startsWith("far__")));
      assert.equal(local.env().api_Token, "hush");
      assert.ok(!Object.values(other.env()).includes("hush"));
    });
  });
}

test("a legacy server that complains of the probe and exits is started again without it", async (t) => {
  const world = new World(t);
  const complaints = {
    log: '{ method: "notifications/message", params: { level: "error", data: "No." } }',
    error: '{ id: message.id, error: { code: -32600, message: "No." } }',
  };
  const servers = {};
  for (const [name, complaint] of Object.entries(complaints)) {
    const program = `
      const say = (it) => console.log(JSON.stringify({ jsonrpc: "2.0", ...it }));
      const info = { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
      require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
        const message = JSON.parse(line);
        if (message.method === "server/discover") process.exit(say(${complaint}));
        if (message.method === "initialize") say({ id: message.id, result: info });
        if (message.method === "tools/list") say({ id: message.id, result: { tools: [{ name: "t", inputSchema: { type: "object" } }] } });
      });`;
    servers[name] = { command: process.execPath, args: ["-e", program] };
  }
  const { options } = configFile(world, { settings: { tools: [] }, servers });
  const host = await connect(world, { options });
  const listed = (await host.client.listTools()).tools.map((tool) => tool.name);
  assert.deepEqual(listed.toSorted(), ["error__t", "log__t"]);
});
