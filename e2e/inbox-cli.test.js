// `mayi inbox`: reading and deciding questions, with a terminal and without.

import assert from "node:assert/strict";
import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { NO_WAIT, SCRIPTS } from "./support/options.js";
import { away } from "./support/person.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const options = [...NO_WAIT, "--name", "notes", "--no-open"];
/** Leaves a question open, and returns its id. */
const ask = async (host, args = {}, tool = "write") => assertOutcome(await host.call(tool, args), "pending");
const show = (world, id) => cli.output(world, ["inbox", "show", id]);

describe("reading", () => {
  test("an empty inbox says so", async (t) => {
    const world = new World(t);
    assert.equal(await cli.output(world, ["inbox", "list"]), "Nothing is waiting.\n");
    assert.equal(await cli.output(world, ["inbox"]), "Nothing is waiting.\n");
    assert.deepEqual(await cli.list(world), []);
    assert.deepEqual(await terminal.mayi(world, ["inbox"]).finished(), {
      code: 0,
      text: "Nothing is waiting.",
    });
  });

  test("the list tells calls of one tool apart, and says where it cuts", async (t) => {
    const { world, host } = await rig(t, { options });
    const first = await ask(host, { path: "a.txt", token: "hunter2" });
    const second = await ask(host, { content: "one\ntwo", path: "b.txt" });
    const third = await ask(host, { text: "é".repeat(500) });
    const listed = await cli.output(world, ["inbox", "list"]);
    const [header, one, two, three] = listed.split("\n");
    assert.match(header, /^ID +KIND +LEFT +HOST +QUESTION/);
    assert.match(
      one,
      new RegExp(`^${first} +approval +\\d+ min +test-host +notes: run write\\? +path: a.txt`),
    );
    assert.match(two, new RegExp(`^${second} .* path: b.txt, content: one…$`));
    assert.match(three, new RegExp(`^${third} .* text: é{54}…$`));
    assert.match(listed, /`mayi inbox show ID`/);
    assert.doesNotMatch(listed, /hunter2/);
    assert.equal(await cli.output(world, ["inbox"]), listed, "without a terminal there is no prompt");
  });

  test("--json has each question with its arguments", async (t) => {
    const { world, host } = await rig(t, { options });
    const args = { path: "a.txt", deep: [{ n: 1.5 }, null] };
    const id = await ask(host, args);
    const [{ asked_at, expires_at, scopes, ...question }] = await cli.list(world);
    assert.deepEqual(
      scopes.map((scope) => scope.name),
      ["exact", "project"],
    );
    assert.deepEqual(question, {
      id,
      kind: "approval",
      server: "notes",
      host: "test-host",
      message: "notes: run write?\n\npath: a.txt\ndeep[0].n: 1.5\ndeep[1]: null",
      tool: "write",
      arguments: args,
    });
    assert.equal(Date.parse(expires_at) - Date.parse(asked_at), 3_600_000);
  });

  test("show has the tool, its description and every argument in full", async (t) => {
    const { world, host } = await rig(t, { options });
    const long = "x".repeat(20_000);
    const id = await ask(host, { content: `one\n"two"\n${long}`, path: "a.txt" });
    const text = await show(world, id);
    assert.match(text, new RegExp(`^Question ${id}: open, \\d+ min left\nAsked through test-host\n`));
    assert.match(text, /Writes a note\./);
    assert.ok(text.includes(`notes: run write?\n\npath: a.txt\ncontent:\n  │ one\n  │ "two"\n  │ ${long}\n`));
  });

  test("control and bidirectional characters are spelled out, wherever they come from", async (t) => {
    const odd = "a\u001b[2J\r\u009b\u202e\u{e0041}b";
    const spelled = "a⟨U+001B⟩[2J⟨U+000D⟩⟨U+009B⟩⟨U+202E⟩⟨U+E0041⟩b";
    const { world, host } = await rig(t, {
      name: `host-${odd}`,
      options: [...NO_WAIT, ...SCRIPTS, "--name", `server-${odd}`],
      config: { tools: [{ name: `tool-${odd}`, description: `about-${odd}` }] },
    });
    const args = { [`key-${odd}`]: `value-${odd}` };
    const id = await ask(host, args, `tool-${odd}`);
    assert.deepEqual((await cli.openQuestion(world)).arguments, args);

    const walk = terminal.mayi(world, ["inbox"]);
    for (const part of ["host", "server", "tool", "about", "value"]) await walk.shows(`${part}-${spelled}`);

    const printed = async (...commands) => {
      for (const command of commands) {
        const { stdout, stderr } = await cli.run(world, command);
        assert.doesNotMatch((stdout + stderr).replaceAll("\n", ""), /[\p{Cc}\p{Cf}]/u, command.join(" "));
      }
    };
    await printed(
      ["inbox", "list"],
      ["inbox", "list", "--json"],
      ["inbox", "show", id],
      ["inbox", "show", odd],
    );
    await cli.decline(world, id, `why-${odd}`);
    assert.ok((await show(world, id)).includes(`why-${spelled}`));
    await printed(["inbox", "show", id], ["audit"], ["audit", "--json"], ["audit", "--csv"]);
  });

  test("an unknown id is named", async (t) => {
    const world = new World(t);
    for (const command of ["show", "approve", "decline"]) {
      const { code, stdout, stderr } = await cli.run(world, ["inbox", command, "nope"]);
      assert.deepEqual([code, stdout, stderr], [1, "", 'mayi: error: there is no question "nope"\n']);
    }
  });
});

describe("deciding", () => {
  test("approve at a terminal shows the call, and lets it run once", async (t) => {
    const { world, host, server } = await rig(t, { options: ["--no-open"] });
    const call = host.call("write", { path: "a.txt" });
    const { id } = await cli.openQuestion(world);
    const { code, text } = await terminal
      .mayi(world, ["inbox", "approve", id], { env: { USER: "ada" } })
      .finished();
    assert.equal(code, 0);
    assert.match(text, new RegExp(`path: a.txt\n+Approved ${id}\\.\n(It has not run yet|The call )`));
    assertRan(await call);
    assert.match(await show(world, id), /Approved by ada at a terminal.* The call (was forwarded|ran)/);

    for (const command of ["approve", "decline"]) {
      const late = await terminal.mayi(world, ["inbox", command, id]).finished();
      assert.equal(late.code, 1);
      assert.match(late.text, /no longer open: Approved by ada/);
    }
    assert.equal(server.calls().length, 1);
  });

  test("decline at a terminal gives the model the reason", async (t) => {
    const { world, host, server } = await rig(t, { options });
    const id = await ask(host);
    const ended = await terminal.mayi(world, ["inbox", "decline", id, "--reason", "Not there;"]).finished();
    assert.deepEqual(ended, { code: 0, text: `Declined ${id}.` });
    const result = await host.call("write");
    assertOutcome(result, "declined");
    assert.match(textOf(result), /Not there;/);
    assert.deepEqual(server.calls(), []);
  });

  test("without a terminal, only a question asked with --allow-scripts can be decided", async (t) => {
    const { world, host, again } = await rig(t, { options });
    const strict = await ask(host, { n: 1 });
    const lax = await ask(await again({ options: [...options, ...SCRIPTS] }), { n: 2 });
    for (const command of ["approve", "decline"]) {
      const { code, stderr } = await cli.run(world, ["inbox", command, strict]);
      assert.equal(code, 1);
      assert.match(stderr, /needs a person: decide it at a terminal or in the browser/);
    }
    assert.equal((await cli.run(world, ["inbox", "approve", strict, ...SCRIPTS])).code, 2);
    assert.equal(await cli.approve(world, lax), `Approved ${lax}.\n`);
    assert.equal((await cli.openQuestion(world)).id, strict);
  });

  test("a question for the host's dialog alone is neither listed nor decided", async (t) => {
    const { world, host } = await rig(t, { options: ["--via", "host"], person: away });
    host.call("write");
    const { question } = await cli.audited(world, "asked");
    assert.deepEqual(await cli.list(world), []);
    const { code, text } = await terminal.mayi(world, ["inbox", "approve", question]).finished();
    assert.equal(code, 1);
    assert.match(text, /only be answered in the host's dialog/);
  });
});

describe("plain `mayi inbox`", () => {
  const prompt = (walk, id) => walk.shows(new RegExp(`Question ${id}[^]*> Skip for now`));

  test("walks through what waits, oldest first", async (t) => {
    const { world, host, server } = await rig(t, { options });
    const ids = [];
    for (const n of [0, 1, 2, 3]) ids.push(await ask(host, { n }));
    const walk = terminal.mayi(world, ["inbox"], { columns: 60, rows: 16 });

    await prompt(walk, ids[0]);
    walk.press("Down", "Enter");
    await prompt(walk, ids[1]);
    walk.press("Down", "Down", "Enter");
    await walk.shows("Reason");
    walk.enter("Too early");
    await prompt(walk, ids[2]);
    walk.press("Up", "Up", "Enter");
    await prompt(walk, ids[3]);
    await walk.showsOnScreen("n: 3");
    walk.enter("yes approve");
    const { code, text } = await walk.finished();
    assert.equal(code, 0);
    assert.match(text, /1 still waiting\.$/);

    assertRan(await host.call("write", { n: 0 }));
    assert.match(textOf(await host.call("write", { n: 1 })), /Too early/);
    assertOutcome(await host.call("write", { n: 2 }), "cancelled");
    assert.equal(await ask(host, { n: 3 }), ids[3], "stray typing decides nothing");
    assert.equal(server.calls().length, 1);
  });

  for (const key of ["Escape", "C-c"]) {
    test(`${key} leaves, and decides nothing`, async (t) => {
      const { world, host } = await rig(t, { options });
      const id = await ask(host);
      const walk = terminal.mayi(world, ["inbox"]);
      await prompt(walk, id);
      walk.press("Down", key);
      assert.equal((await walk.finished()).code, 0);
      assert.deepEqual(await cli.events(world), ["asked"]);
    });
  }

  test("a decision made elsewhere meanwhile stands", async (t) => {
    const { world, host } = await rig(t, { options: [...options, ...SCRIPTS] });
    const id = await ask(host);
    const walk = terminal.mayi(world, ["inbox"]);
    await prompt(walk, id);
    await cli.decline(world, id);
    walk.press("Down", "Enter");
    assert.match((await walk.finished()).text, /Not recorded: .* no longer open: Declined by/);
    assert.deepEqual(await cli.events(world), ["asked", "declined"]);
  });
});

describe("`mayi inbox open`", () => {
  test("gives the sign-in link to the browser, and not to captured output", async (t) => {
    const { world, host } = await rig(t, { options });
    await ask(host);
    const { code, stdout, stderr } = await cli.run(world, ["inbox", "open"]);
    assert.equal(code, 0);
    assert.match(
      await until("the browser", () => world.opened()[0]),
      /^http:\/\/127\.0\.0\.1:\d+\/sign-in\?code=/,
    );
    assert.doesNotMatch(stdout + stderr, /code=/);
  });

  test("with no other mayi and no browser, serves the page and prints a link", async (t) => {
    const world = new World(t);
    const open = terminal.mayi(world, ["inbox", "open"], { env: { BROWSER: world.path("missing") } });
    await open.shows("cannot open a browser");
    const [link] = await open.shows(/http:\S+code=\w+/);
    await open.shows("Ctrl-C");
    assert.ok((await fetch(link, { redirect: "manual" })).headers.has("set-cookie"));
    open.press("C-c");
    assert.equal((await open.finished()).code, 0);
  });
});

describe("the data folder", () => {
  test("is made on first use, and all of it is private", async (t) => {
    const { world, host } = await rig(t, { options: NO_WAIT });
    await ask(host);
    const names = readdirSync(world.home);
    assert.ok(names.length > 0);
    for (const name of [".", ...names]) assert.equal(statSync(join(world.home, name)).mode & 0o077, 0, name);
  });

  test("is in the user's own folder unless MAYI_HOME is set", async (t) => {
    const world = new World(t);
    await cli.run(world, ["inbox", "list"], { env: { MAYI_HOME: "", XDG_DATA_HOME: "", HOME: world.dir } });
    const data = process.platform === "darwin" ? "Library/Application Support" : ".local/share";
    assert.ok(existsSync(world.path(data, "mayi")));
  });

  test("is named when it cannot be used", async (t) => {
    const world = new World(t);
    writeFileSync(world.home, "a file");
    for (const command of [["inbox", "list"], ["inbox", "open"], ["audit"], ["audit", "verify"], ["demo"]]) {
      const { code, stderr } = await cli.run(world, command);
      assert.equal(code, 1, command.join(" "));
      assert.ok(stderr.includes(`cannot use ${world.home}`), stderr);
    }
  });
});
