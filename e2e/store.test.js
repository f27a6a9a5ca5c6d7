// The store on a real PostgreSQL: several nodes, outages, keys, TLS, moving and pruning.

import assert from "node:assert/strict";
import { copyFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { Postgres, usePostgres } from "./support/postgres.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { authority } from "./support/tls.js";
import { World } from "./support/world.js";

const options = [...NO_WAIT, ...SCRIPTS];

async function cluster(t) {
  const world = new World(t);
  const postgres = await usePostgres(world);
  const server = scripted(world);
  /** One more mayi and host, with a data folder of its own. */
  const node = (options) => connect(world, { server, options, env: { MAYI_HOME: world.folder("node") } });
  return { world, postgres, server, node, url: world.env.MAYI_DATABASE_URL };
}

async function refusal(world, args, env) {
  const { code, stderr } = await cli.run(world, args, { env });
  assert.notEqual(code, 0, `mayi ${args.join(" ")}`);
  return stderr;
}

test("a call asked on one node is approved on a second and runs once on a third", async (t) => {
  const { world, server, node } = await cluster(t);
  const [first, third] = await Promise.all([node(options), node(options)]);
  const id = assertOutcome(await first.call("write"), "pending");
  await cli.approve(world, id);
  assertRan(await third.call("write"));
  assert.notEqual(assertOutcome(await first.call("write"), "pending"), id);
  assert.equal(server.calls().length, 1);
});

test("without the database gated calls fail closed, allowed ones run, and a question waits", async (t) => {
  const { world, postgres, server, node, url } = await cluster(t);
  const host = await node([...SCRIPTS, "--allow", "read"]);
  const waiting = host.call("write", { n: 1 });
  const { id } = await cli.openQuestion(world);
  await cli.output(world, ["audit", "verify"]);

  await postgres.crash();
  const refused = await host.call("write", { n: 2 });
  assertOutcome(refused, "unanswered");
  assert.ok(!textOf(refused).includes(new URL(url).password));
  assertRan(await host.call("read"));
  assert.match(
    await refusal(world, ["inbox", "list"]),
    /the store is unavailable: postgres:\/\/127\.0\.0\.1:/,
  );
  // Longer than the fallback poll, which must meet the outage.
  await sleep(1_500);
  await postgres.start();

  await cli.approve(world, id);
  assertRan(await waiting);
  assert.deepEqual(await cli.events(world), ["asked", "approved", "forwarded"]);
  assert.equal(server.calls().length, 2);
});

test("a node that starts before its database recovers by itself", async (t) => {
  const { postgres, node } = await cluster(t);
  await postgres.stop();
  const host = await node(options);
  assertOutcome(await host.call("write"), "unanswered");
  await postgres.start();
  const id = assertOutcome(await host.call("write"), "pending");
  await postgres.restart();
  assert.equal(assertOutcome(await host.call("write"), "pending"), id);
});

test("a database that accepts connections and says nothing is given up on", async (t) => {
  const world = new World(t);
  const silent = createServer((socket) => socket.on("error", () => {}).resume());
  await new Promise((listening) => silent.listen(0, "127.0.0.1", listening));
  world.defer(() => silent.close());
  const MAYI_DATABASE_URL = `postgres://mayi@127.0.0.1:${silent.address().port}/mayi`;
  assert.match(await refusal(world, ["inbox", "list"], { MAYI_DATABASE_URL }), /it does not answer/);
});

test("a wrong key, password, database or certificate is named, and no password is shown", async (t) => {
  const { world, postgres, url } = await cluster(t);
  const { password } = new URL(url);
  const refused = async (env, cause) => {
    const stderr = await refusal(world, ["audit", "verify"], env);
    assert.match(stderr, cause);
    assert.ok(!stderr.includes(password), stderr);
  };
  await cli.list(world);
  await refused({ MAYI_KEY: "x".repeat(32) }, /give every node the same MAYI_KEY/);
  await refused({ MAYI_KEY: "" }, /give every node the same MAYI_KEY/);
  for (const [MAYI_DATABASE_URL, cause] of [
    [url.replace(password, `${password}x`), /password authentication failed/],
    [`${url}x`, /does not exist/],
    [url.replace("postgres:", "mysql:"), /MAYI_DATABASE_URL.*must start with postgres:/],
    [url.replace(password, `${password}/x`), /percent-encode/],
    [url.replace(password, `/${password}`), /percent-encode/],
    [url.replace(password, `#${password}`), /percent-encode/],
    [url.replace(password, `?${password}`), /percent-encode/],
    [`${url}?pasword=${password}`, /parameter 1 is not one of/],
    [`${url}?sslmode=${password}`, /sslmode must be/],
    [`${url}?sslmode=require`, /TLS/],
  ]) {
    await refused({ MAYI_DATABASE_URL }, cause);
  }

  const certificate = await postgres.enableTls();
  const named = `${url.replace("127.0.0.1", "localhost")}?sslmode=verify-full`;
  await refused({ MAYI_DATABASE_URL: named }, /certificate/);
  await refused(
    { MAYI_DATABASE_URL: `${url}?sslmode=verify-full&sslrootcert=${certificate}` },
    /certificate/,
  );
  world.env.MAYI_DATABASE_URL = `${named}&sslrootcert=${certificate}`;
  assert.deepEqual(await cli.list(world), []);
});

test("`mayi store move` carries an approval over, and the old file cannot use it", async (t) => {
  const { world, host, server, again } = await rig(t, { options });
  await cli.approve(world, assertOutcome(await host.call("write"), "pending"));
  const before = await cli.output(world, ["audit", "verify"]);
  assert.match(await refusal(world, ["store", "move"]), /set MAYI_DATABASE_URL/);

  const postgres = new Postgres();
  world.defer(() => postgres.end());
  world.env.MAYI_DATABASE_URL = await postgres.database();
  assert.match(await refusal(world, ["store", "move"], { MAYI_HOME: world.folder("empty") }), /inbox\.db/);
  assert.match(await cli.output(world, ["store", "move"]), /ends at record 2/);
  assert.equal(await cli.output(world, ["audit", "verify"]), before);
  assert.match(await refusal(world, ["store", "move"]), /is not empty/);

  assertOutcome(await host.call("write"), "unanswered");
  assertRan(await (await again()).call("write"));
  assert.equal(server.calls().length, 1);
});

test("`mayi store prune` removes what is old, and the audit still verifies", async (t) => {
  const { world, host } = await rig(t, { options });
  await cli.approve(world, assertOutcome(await host.call("write"), "pending"));
  assertRan(await host.call("write"));
  await cli.ended(world);
  const prune = (age) => cli.output(world, ["store", "prune", "--older-than", age]);
  for (const age of ["90", "d", "1.5d", "9".repeat(19).concat("w")]) {
    assert.match(await refusal(world, ["store", "prune", "--older-than", age]), /such as 90d/);
  }
  assert.equal(await prune("90d"), "Questions removed: 0. Audit records removed: 0.\n");
  assert.equal(await prune("0s"), "Questions removed: 1. Audit records removed: 4.\n");
  assert.deepEqual(await cli.events(world), ["pruned"]);
  assert.match(await cli.output(world, ["audit", "verify"]), /up to record 5\.\nRecords up to 4 were pruned/);
});

test("through PgBouncer, a waiting call hears of its approval", async (t) => {
  const { world, postgres, server, node, url } = await cluster(t);
  world.env.MAYI_DATABASE_URL = Object.assign(new URL(url), { port: await postgres.startPooler() }).href;
  const calling = (await node(SCRIPTS)).call("write");
  await cli.approve(world, (await cli.openQuestion(world)).id);
  assertRan(await calling);
  assert.equal(server.calls().length, 1);
});

test("a URL connects when psql's does", async (t) => {
  const { world, postgres, url } = await cluster(t);
  const env = { HOME: world.folder("no-certificates") };
  const compare = async (MAYI_DATABASE_URL, connects) => {
    const psql = await world.spawn(["psql", "-w", "-c", "select 1", MAYI_DATABASE_URL], { env }).finished();
    const mayi = await cli.run(world, ["inbox", "list"], { env: { ...env, MAYI_DATABASE_URL } });
    const said = `${MAYI_DATABASE_URL}: ${psql.stderr}${mayi.stderr}`;
    assert.deepEqual([psql.code === 0, mayi.code === 0], [connects, connects], said);
  };
  await compare(url.replace("postgres:", "postgresql:"), true);
  await compare(`${url}?connect_timeout=10&channel_binding=prefer&keepalives=1&gssencmode=disable`, true);
  await compare(`${url.replace("@", "@127.0.0.1:1,")}?target_session_attrs=read-write`, true);
  await compare(`${url}?channel_binding=require`, false);

  await postgres.enableOldTls();
  await compare(`${url}?sslmode=prefer`, true);

  const [own, wrong] = [await postgres.enableTls(), authority(world).env.SSL_CERT_FILE];
  const named = url.replace("127.0.0.1", "localhost");
  await compare(`${url}?sslmode=require`, true);
  await compare(`${url}?sslmode=require&sslrootcert=${own}`, true);
  await compare(`${url}?sslmode=require&sslrootcert=${wrong}`, false);
  await compare(`${url}?sslmode=verify-ca&sslrootcert=${own}`, true);
  await compare(`${named}?sslmode=require&channel_binding=require&sslrootcert=${own}`, true);
  const MAYI_DATABASE_URL = `${url}?sslpassword=x`;
  assert.match(
    await refusal(world, ["inbox", "list"], { MAYI_DATABASE_URL }),
    /does not support sslpassword/,
  );
});

test("a backup of a running store has every record, and no approval that could run twice", async (t) => {
  const { world, host, server } = await rig(t, { options });
  const open = assertOutcome(await host.call("write", { n: 1 }), "pending");
  const approved = assertOutcome(await host.call("write", { n: 2 }), "pending");
  await cli.approve(world, approved);
  const records = await cli.audit(world);
  assert.match(await cli.output(world, ["store", "backup", "backup.db"]), /intact.*file `key`/s);
  assert.equal(statSync(world.path("backup.db")).mode & 0o777, 0o600);
  assert.match(await refusal(world, ["store", "backup", "backup.db"]), /backup\.db.*exists/);
  assertRan(await host.call("write", { n: 2 }));

  const restored = world.folder("restored");
  copyFileSync(world.path("backup.db"), join(restored, "inbox.db"));
  copyFileSync(join(world.home, "key"), join(restored, "key"));
  world.env.MAYI_HOME = restored;
  await cli.output(world, ["audit", "verify"]);
  assert.deepEqual((await cli.audit(world)).slice(0, records.length), records);
  const again = await connect(world, { server, options });
  assert.equal(assertOutcome(await again.call("write", { n: 1 }), "pending"), open);
  assert.notEqual(assertOutcome(await again.call("write", { n: 2 }), "pending"), approved);
  assert.equal(server.calls().length, 1);
});
