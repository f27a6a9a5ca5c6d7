// Rules in a config: the example policy on real servers, reloading, and `mayi check`.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import Ajv from "ajv";
import * as cli from "./support/cli.js";
import { configFile } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { APPROVE, answers } from "./support/person.js";
import { assertOutcome, assertRan, ERAS, textOf } from "./support/protocol.js";
import { filesystem, git, scripted, tapped } from "./support/servers.js";
import { until } from "./support/wait.js";
import { ROOT, World } from "./support/world.js";

const POLICY = join(ROOT, "examples/policy/mayi.toml");

/** A repository, and an `npx` and a `uvx` that start the installed servers with the example's arguments. */
function workspace(world) {
  const repo = git(world);
  const bin = world.folder("bin");
  const shim = (name, skipped, command) => {
    const server = tapped(world, { command });
    const words = server.command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
    writeFileSync(join(bin, name), `#!/bin/sh\nshift ${skipped}\nexec ${words} "$@"\n`, { mode: 0o755 });
    return () => server.calls().map((call) => call.name);
  };
  const at = (name) => `${repo.dir}/${name}`;
  for (const folder of ["drafts", "drafts-2", "secrets"]) mkdirSync(at(folder));
  writeFileSync(at("secrets/key"), "hidden");
  symlinkSync(at("secrets"), at("drafts/link"));
  return {
    ...repo,
    at,
    fileCalls: shim("npx", 2, filesystem(world).command.slice(0, 2)),
    gitCalls: shim("uvx", 1, repo.command.slice(0, 1)),
    env: { WORKSPACE: repo.dir, PATH: `${bin}:${world.env.PATH}` },
  };
}

for (const era of ERAS) {
  for (const person of [answers(APPROVE), undefined]) {
    test(`the example policy, on a ${era} host ${person ? "with" : "without"} dialogs`, async (t) => {
      const world = new World(t);
      const { at, dir, env, commits, fileCalls, gitCalls } = workspace(world);
      const options = ["--config", POLICY, ...HUMAN, ...SCRIPTS];
      const host = await connect(world, { era, person, options, env });
      const write = (path, content = "text") => host.call("files__write_file", { path, content });
      /** Approves a call wherever it is asked, and returns what was shown. */
      async function approved(call, inInbox = !person) {
        const open = inInbox && (await cli.openQuestion(world));
        if (open) await cli.approve(world, open.id);
        assertRan(await call);
        return (open || host.questions.at(-1)).message;
      }

      assertRan(await write(at("drafts/a.txt")));
      assertRan(await host.call("files__read_text_file", { path: at("drafts/a.txt") }));
      assertRan(await host.call("git_status", { repo_path: dir }));
      assert.deepEqual(await cli.events(world), []);

      for (const path of [
        at("secrets/key"),
        at("drafts/../secrets/key"),
        at("drafts/link/key"),
        "secrets/key",
      ]) {
        assertOutcome(await write(path), "blocked");
        assertOutcome(await host.call("files__read_multiple_files", { paths: [path] }), "blocked");
      }
      assert.match(textOf(await write(at(".git/hooks/pre-commit"))), /`private`.*are private/);
      assert.match(textOf(await write(at("drafts/k"), "-----BEGIN PRIVATE KEY-----")), /holds a private key/);
      assertOutcome(await host.call("git_reset", { repo_path: dir }), "blocked");

      assert.match(await approved(write(at("drafts/../b.txt"))), /Write 4 characters to/);
      assert.match(await approved(write(at("drafts-2/c.txt"))), /Write 4 characters to/);
      assert.match(await approved(write(at("drafts/run"), "#!/bin/sh")), /Risk 50 of 100\n.*It is a script/);
      const commit = host.call("git_commit", { repo_path: dir, message: "first" });
      assert.match(await approved(commit, true), /Commit as “first”\?/);

      assert.equal(host.questions.length, person ? 3 : 0);
      assert.deepEqual(fileCalls(), [
        "write_file",
        "read_text_file",
        "write_file",
        "write_file",
        "write_file",
      ]);
      assert.deepEqual(gitCalls(), ["git_status", "git_commit"]);
      assert.deepEqual(commits(), ["first"]);
      assert.equal(readFileSync(at("secrets/key"), "utf8"), "hidden");
    });
  }
}

async function wrapped(t, config, { options = [], ...setup } = {}) {
  const world = new World(t);
  const [server, file] = [scripted(world), configFile(world, config)];
  const host = await connect(world, { server, options: [...file.options, ...options], ...setup });
  return { world, server, file, host };
}

describe("under wrap", () => {
  test("a call that a rule allows touches no store and reads no list", async (t) => {
    const small = { tool: "write", when: "args.amount <= 100", action: "allow" };
    const { world, server, host } = await wrapped(t, { rules: [small] });
    assertRan(await host.call("write", { amount: 100 }));
    assert.deepEqual(server.all("tools/list"), []);
    assert.equal(existsSync(join(world.home, "inbox.db")), false);
    await cli.list(world);
    assert.equal(existsSync(join(world.home, "inbox.db")), true);
  });

  test("a flag overrides a setting", async (t) => {
    const settings = { via: "inbox", reflexMs: 0, name: "notes" };
    const setup = { options: ["--via", "auto"], person: answers(APPROVE) };
    const { host } = await wrapped(t, { settings, rules: [{ server: "notes", action: "ask" }] }, setup);
    assertRan(await host.call("read"));
    assert.match(host.questions[0].message, /^notes: run read/);
  });

  test("rules that name servers need the server's name", async (t) => {
    const world = new World(t);
    const { options } = configFile(world, { rules: [{ server: "notes", action: "deny" }] });
    const { code, stderr } = await cli.run(world, ["wrap", ...options, "--", ...scripted(world).command]);
    assert.equal(code, 1);
    assert.match(stderr, /--name/);
  });

  test("an edit takes effect, and a broken, empty or missing file keeps the last good rules", async (t) => {
    const { server, file, host } = await wrapped(t, { rules: [{ action: "allow" }] });
    assertRan(await host.call("write"));
    await file.save(host, { rules: [{ action: "deny" }] }, { rename: true });
    for (const broken of ['{\n"rules": [{"acton": "allow"}]}', "{", ""]) {
      await file.save(host, broken);
      assertOutcome(await host.call("read"), "blocked");
    }
    assert.match(
      host.process.stderr,
      /mayi\.json:2: unknown key `acton`: did you mean `action`\?; the last good/,
    );
    rmSync(file.path);
    await until("the loss to be told", () => host.process.stderr.includes("cannot read it"));
    assertOutcome(await host.call("read"), "blocked");
    await file.save(host, '\uFEFF{\r\n// again\r\n"rules": [{"action": "allow",},],}');
    assertRan(await host.call("write"));
    assert.equal(server.calls().length, 2);
  });
});

describe("mayi check", () => {
  const check = (world, ...args) => cli.run(world, ["check", ...args], { env: { WORKSPACE: world.dir } });

  test("explains which rule a call meets", async (t) => {
    const world = new World(t);
    const write = (path, content) => [
      "--tool",
      "files__write_file",
      "--args",
      JSON.stringify({ path, content }),
    ];
    const cases = [
      [[], /is valid: 2 servers, 1 scorer, 6 rules\n$/],
      [
        write(world.path("drafts/a"), ""),
        /`private`.*`when` does not match\n.*matches\n.*\nallow, by rule `drafts`/,
      ],
      [write(world.path("drafts/a"), "#!"), /It is a script\nask, by the scorer `content`\n$/],
      [write("a", ""), /the path is relative.*\ndeny, since a rule cannot be evaluated\n$/s],
      [["--tool", "git_commit", "--args", '{"message": "x"}'], /“x”\?\nvia: inbox\nask, by rule `commit`/],
      [["--tool", "git_log", "--annotations", '{"readOnlyHint": true}'], /\nallow, since no rule matches/],
      [["--tool", "git_log", "--deny", "git_*"], /\ndeny, by --deny\n$/],
    ];
    for (const [args, expected] of cases)
      assert.match((await check(world, POLICY, ...args)).stdout, expected);
  });

  test("names the file and the line of a mistake, as serve does", async (t) => {
    const world = new World(t);
    assert.match((await check(world)).stderr, /mayi\.toml: cannot read it/);
    writeFileSync(world.path("mayi.toml"), "[[rules]]\naction = 'ask'\nexpires = 5\n");
    for (const args of [["check"], ["serve", "--config", "mayi.toml"]]) {
      const { code, stderr } = await cli.run(world, args);
      assert.equal(code, 1);
      assert.match(stderr, /mayi\.toml:3: unknown key `expires`: did you mean `expire`\?/);
    }
  });

  test("agrees with the published schema", async (t) => {
    const world = new World(t);
    const schema = JSON.parse(readFileSync(join(ROOT, "schemas/config.schema.json"), "utf8"));
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
    const scorers = { s: { type: "blockaid", apiKey: "k" }, h: { type: "http", url: "http://127.0.0.1:1" } };
    const risky = (risk) => ({
      scorers,
      rules: [{ tool: ["a"], action: "allow", risk: { scorer: "s", ...risk } }],
    });
    const cases = [
      [true, { $schema: "x", settings: { reflexMs: 1, no_open: true }, servers: { a: { command: "a" } } }],
      [true, risky({ warnThreshold: 1, block_threshold: 2 })],
      [false, risky({ warnThreshold: 1 })],
      [false, risky({ warnThreshold: 1, blockThreshold: 101 })],
      [false, { scorers: { s: { type: "http" } } }],
      [false, { rules: [{ action: "ask", tols: "a" }] }],
    ];
    for (const [valid, config] of cases) {
      const { code } = await check(world, configFile(world, config).path);
      assert.deepEqual([validate(config), code === 0], [valid, valid], JSON.stringify(config));
    }
  });
});
