// The official conformance suite, against a server directly and then through `mayi wrap --listen`.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { conformant, everythingOverHttp } from "./servers/http-conformant.js";
import { listen } from "./support/listen.js";
import { HUMAN } from "./support/options.js";
import { exampleOverHttp } from "./support/servers.js";
import { ROOT, World } from "./support/world.js";

const SUITE = [process.execPath, join(ROOT, "e2e/node_modules/.bin/conformance")];
const TRANSPORT = [
  "server-stateless",
  "server-sse-multiple-streams",
  "server-session-lifecycle",
  "http-header-validation",
  "http-custom-header-server-validation",
  "dns-rebinding-protection",
];

/** Resuming a stream, which a server need not offer and mayi does not. It must still not fail. */
const OPTIONAL = "server-sse-polling";

/** Runs every scenario, and returns the checks of each. */
async function suite(world, { url }) {
  const folder = world.folder("results");
  const run = world.spawn([...SUITE, "server", "--url", url, "--suite", "all", "-o", folder]);
  await new Promise((resolve) => run.onClose(resolve));
  // A scenario that gives up, as one does on a server of the wrong era, writes no checks.
  const written = readdirSync(folder).filter((name) => existsSync(join(folder, name, "checks.json")));
  const results = written.map((name) => [
    name.match(/^server-(.+?)-\d{4}-\d\d-\d\dT/)[1],
    JSON.parse(readFileSync(join(folder, name, "checks.json"), "utf8")),
  ]);
  return Object.fromEntries(results);
}

const having = (checks, ...statuses) =>
  checks
    .filter((check) => statuses.includes(check.status))
    .map((check) => `${check.id}: ${check.errorMessage}`);
const passes = (checks) => !having(checks, "FAILURE").length && having(checks, "SUCCESS").length > 0;

for (const [name, start, atLeast] of [
  ["the 2.x SDK", conformant, 30],
  ["server-everything", everythingOverHttp, 8],
  ["the library's conformance_server", (world) => exampleOverHttp(world, "conformance_server"), 17],
]) {
  test(`what passes against ${name} passes through mayi`, async (t) => {
    const world = new World(t);
    const server = await start(world);
    // The suite answers every question at once, and expects no approval.
    const mayi = await listen(world, { server, options: [...HUMAN, "--allow", "*", "--via", "host"] });
    const [direct, through] = [await suite(world, server), await suite(world, mayi)];
    const passed = (results) => Object.keys(results).filter((scenario) => passes(results[scenario]));
    t.diagnostic(
      `of ${Object.keys(direct).length}: ${passed(direct).length} directly, ${passed(through).length} through mayi`,
    );
    assert.ok(passed(direct).length >= atLeast, passed(direct).join());
    const lost = passed(direct).filter((scenario) => !passes(through[scenario]) && scenario !== OPTIONAL);
    assert.deepEqual(having(through[OPTIONAL], "FAILURE"), []);
    assert.deepEqual(
      lost.map((scenario) => [scenario, having(through[scenario], "FAILURE")]),
      [],
    );

    for (const scenario of start === conformant ? TRANSPORT : []) {
      assert.deepEqual(having(through[scenario], "FAILURE", "WARNING"), [], scenario);
      assert.ok(passes(through[scenario]), scenario);
    }
  });
}
