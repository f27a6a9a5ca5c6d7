// A server's forms and links in `mayi inbox`, with a terminal and without.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as cli from "./support/cli.js";
import { SCRIPTS } from "./support/options.js";
import { at, choose } from "./support/prompts.js";
import { assertOutcome, assertRan } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import * as terminal from "./support/terminal.js";
import { until } from "./support/wait.js";

const ADDRESS = "http://bank.example@xn--bcher-kva.example/in?code=t0ken";
const LINK = { mode: "url", message: `Sign in at ${ADDRESS}`, url: ADDRESS };
const form = (properties, required = [], message = "Plan the trip") => ({
  message,
  requestedSchema: { type: "object", properties, required },
});
const DAYS = form({ days: { type: "integer", minimum: 1 }, note: { type: "string" } }, ["days"]);
const asking = (params) => ({
  result: { resultType: "input_required", inputRequests: { q: { method: "elicitation/create", params } } },
});

/** Has a server ask `params`. `sent()` waits for the call's end, and gives the answer that the server got. */
async function asked(t, params, { options = [] } = {}) {
  const { world, server, host } = await rig(t, {
    config: { eras: ["modern"] },
    options: ["--via", "inbox", "--name", "trips", "--no-open", ...options],
  });
  const call = host.call("read", { script: asking(params) });
  call.catch(() => {});
  const question = await cli.openQuestion(world);
  const sent = async () => {
    assertRan(await call);
    return server.calls().at(-1).inputResponses.q;
  };
  return { world, question, id: question.id, sent };
}

describe("forms without a terminal", () => {
  test("list and show say what to send, and a bad answer leaves the question open", async (t) => {
    const { world, id, question, sent } = await asked(t, DAYS, { options: SCRIPTS });
    assert.deepEqual([question.kind, question.schema], ["form", DAYS.requestedSchema]);
    assert.match(
      await cli.output(world, ["inbox", "show", id]),
      /trips asks:\n {2}│ Plan the trip\n\ndays \(required\)\n {2}A whole number, at least 1\n {2}Key: days/,
    );
    for (const [args, error] of [
      [["approve", id], /needs input: use `mayi inbox answer/],
      [["answer", id], /no terminal/],
      [["answer", id, "{"], /not JSON.*column 1/],
      [["answer", id, "[]"], /must be a JSON object/],
      [["answer", id, '{"days":0}'], /`days` must be at least 1/],
      [["answer", id, '{"days":1,"days":2}'], /ambiguous/],
      [["answer", id, '{"days":1,"nite":"x"}'], /no field `nite`; it has `days`, `note`/],
    ]) {
      const { code, stderr } = await cli.run(world, ["inbox", ...args]);
      assert.equal(code, 1);
      assert.match(stderr, error);
    }
    assert.equal(await cli.output(world, ["inbox", "answer", id, '{"days":3}']), `Answered ${id}.\n`);
    assert.deepEqual(await sent(), { action: "accept", content: { days: 3 } });
    const late = await cli.run(world, ["inbox", "answer", id, '{"days":4}']);
    assert.match(late.stderr, /no longer open: Answered by .* was passed on/);
  });

  test("a script may not answer unless the asker allows it", async (t) => {
    const { world, id } = await asked(t, DAYS);
    const { code, stderr } = await cli.run(world, ["inbox", "answer", id, '{"days":3}']);
    assert.equal(code, 1);
    assert.match(stderr, /needs a person/);
    assert.equal((await cli.openQuestion(world)).id, id);
  });

  test("approve accepts a form that needs nothing, and fills in no default", async (t) => {
    const params = form({ notify: { type: "boolean", default: true } });
    const { world, id, sent } = await asked(t, params, { options: SCRIPTS });
    await cli.approve(world, id);
    assert.deepEqual(await sent(), { action: "accept", content: {} });
  });
});

describe("forms at a terminal", () => {
  test("every kind has its prompt; errors are asked again; the review can change a field", async (t) => {
    const pets = [
      { const: "c", title: "Cat" },
      { const: "d", title: "Dog" },
    ];
    const fields = {
      city: { type: "string", title: "City", default: "Oslo" },
      days: { type: "integer", minimum: 10 },
      insured: { type: "boolean" },
      pet: { type: "string", oneOf: pets, default: "d" },
      seats: { type: "array", items: { enum: [1, 2, 3] }, default: [1] },
      tags: { type: "array", items: { type: "string" } },
      code: { type: ["integer", "string"] },
      cc: { type: "string", format: "email" },
      motto: { type: "string", default: "two\nlines\u001b[2J" },
    };
    const { world, id, sent } = await asked(t, form(fields, ["days", "insured"]));
    const tty = terminal.mayi(world, ["inbox", "answer", id]);
    await at(tty, "City", ["Enter"]);
    await at(tty, "days", "1");
    await tty.shows("✗ days must be at least 10.");
    await at(tty, "days", "4");
    await at(tty, "insured", ["Enter"]);
    await tty.shows("✗ insured is required.");
    await choose(tty, "No");
    await at(tty, "pet", ["Enter"]);
    await at(tty, "seats", ["Down", "Down", "Space", "Enter"]);
    await at(tty, "Item 1", "a, b");
    await at(tty, "Item 2", ["Enter"]);
    await at(tty, "code", "7");
    await at(tty, "cc", ["Enter"]);
    await choose(tty, "Keep this value");
    await tty.shows(
      /Your answer:\n {2}City: Oslo\n {2}days: 14\n {2}insured: No\n {2}pet: Dog\n {2}seats: 1, 3/,
    );
    await tty.shows("motto: two⟨U+000A⟩lines⟨U+001B⟩[2J");
    await choose(tty, "Change a field");
    await choose(tty, "pet");
    await choose(tty, "Cat");
    await choose(tty, "Send");
    assert.equal((await tty.finished()).code, 0);
    const content = {
      city: "Oslo",
      days: 14,
      insured: false,
      pet: "c",
      seats: [1, 3],
      tags: ["a, b"],
      code: 7,
    };
    assert.deepEqual(await sent(), {
      action: "accept",
      content: { ...content, motto: fields.motto.default },
    });
  });

  test("a secret is typed unseen, after a warning, and is printed nowhere", async (t) => {
    const params = form({ password: { type: "string", default: "hunter1" } }, ["password"]);
    const { world, question, sent } = await asked(t, params);
    const tty = terminal.mayi(world, ["inbox"]);
    await choose(tty, "Fill in the form");
    await tty.shows("Warning: this asks for a secret");
    await at(tty, "password", "hunter2");
    await tty.shows("password: (hidden)");
    await choose(tty, "Send");
    assert.deepEqual((await sent()).content, { password: "hunter2" });
    const printed = [(await tty.finished()).text, question, await cli.audit(world)];
    assert.doesNotMatch(JSON.stringify(printed), /hunter/);
  });

  for (const action of ["decline", "cancel"]) {
    test(`in ten rows, an unfinished form is not sent and ${action} is in reach`, async (t) => {
      const files = Array.from({ length: 12 }, (_, n) => `f${n + 1}`);
      const params = form({ file: { enum: files } }, ["file"], ["Delete these?", ...files].join("\n"));
      const { world, sent } = await asked(t, params);
      const tty = terminal.mayi(world, ["inbox"], { rows: 10, columns: 60 });
      await tty.showsOnScreen(/Decline\n {2}Cancel\n/);
      await tty.shows(["Delete these?", ...files].join("\n  │ "));
      await choose(tty, "Fill in the form");
      await tty.showsOnScreen(/\? file:[\s\S]*Esc to review, decline or cancel/);
      tty.press("Escape");
      await tty.showsOnScreen("file: (none)  ✗ is required");
      await choose(tty, "Send");
      await tty.shows("Not sent");
      await choose(tty, action === "decline" ? "Decline" : "Cancel");
      if (action === "decline") await at(tty, "Reason (optional)", ["Enter"]);
      assert.deepEqual(await sent(), { action });
    });
  }

  test("Ctrl-C leaves the question open", async (t) => {
    const { world, id } = await asked(t, DAYS);
    const tty = terminal.mayi(world, ["inbox", "answer", id]);
    await at(tty, "days", ["C-c"]);
    const { code, text } = await tty.finished();
    assert.equal(code, 1);
    assert.match(text, /was not answered/);
    assert.equal((await cli.openQuestion(world)).id, id);
  });
});

describe("links", () => {
  test("captured output has the domain but never the URL, and a refused script opens nothing", async (t) => {
    const { world, id, question } = await asked(t, LINK);
    assert.deepEqual(
      [question.kind, question.domain, question.stage],
      ["link", "xn--bcher-kva.example", "consent"],
    );
    const printed = [question];
    for (const args of [["list"], ["show", id], ["approve", id], ["answer", id, "{}"]]) {
      printed.push(await cli.run(world, ["inbox", ...args]));
    }
    assert.doesNotMatch(JSON.stringify(printed), /t0ken/);
    assert.match(printed[3].stderr, /needs a person/);
    assert.match(printed[4].stderr, /takes no values/);
    assert.deepEqual(world.opened(), []);
  });

  test("approve is consent: the link opens, and the answer has no content", async (t) => {
    const { world, id, sent } = await asked(t, LINK, { options: SCRIPTS });
    await cli.approve(world, id);
    assert.deepEqual(await sent(), { action: "accept" });
    assert.deepEqual(world.opened(), [ADDRESS]);
  });

  test("the whole URL and its warnings are shown, and a consent that comes late opens nothing", async (t) => {
    const { world, id, sent } = await asked(t, LINK, { options: SCRIPTS });
    const tty = terminal.mayi(world, ["inbox"]);
    await tty.shows(`\n${ADDRESS}\nSite: xn--bcher-kva.example\n`);
    await tty.shows(/Warning: .*punycode.*\nWarning: .*user name.*\nWarning: .*plain HTTP/);
    await cli.decline(world, id);
    await choose(tty, "Open the link");
    await tty.shows("Not recorded");
    assert.deepEqual(await sent(), { action: "decline" });
    assert.deepEqual(world.opened(), []);
  });

  test("an unfinished step can be opened again, retried or cancelled", async (t) => {
    const { world, server, host } = await rig(t, {
      config: { eras: ["legacy"] },
      options: ["--via", "inbox", "--no-open"],
    });
    const error = {
      code: -32042,
      message: "Sign in",
      data: { elicitations: [{ ...LINK, elicitationId: "l" }] },
    };
    const call = host.call("read", { script: { error } });
    let last;
    const next = async (stage) => {
      const isNext = (open) => open.stage === stage && open.id !== last?.id;
      last = await until(`a link at ${stage}`, async () => (await cli.list(world)).find(isNext));
      return terminal.mayi(world, ["inbox", "answer", last.id]);
    };
    await choose(await next("consent"), "Open the link");
    const tty = await next("retry");
    await choose(tty, "Open the link again");
    await tty.shows("Opening the link");
    const before = server.calls().length;
    await choose(tty, "Retry");
    await choose(await next("retry"), "Cancel the call");
    assertOutcome(await call, "cancelled");
    assert.equal(server.calls().length, before + 1);
    assert.deepEqual(world.opened(), [ADDRESS, ADDRESS]);
  });
});
