// Every host with every server, with the official SDKs at both ends. See docs/reference/compatibility.md.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openQuestions } from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { HUMAN, SCRIPTS } from "./support/options.js";
import { answers, away } from "./support/person.js";
import { assertRan, ERAS, MODERN, textOf } from "./support/protocol.js";
import {
  accept,
  acceptInInbox,
  answersIn,
  ask,
  BOTH_MODES,
  form,
  LINK_URL,
  link,
  METHODS,
} from "./support/questions.js";
import { asking, everything, python, tapped } from "./support/servers.js";
import { World } from "./support/world.js";

const HOSTS = ERAS.flatMap((era) =>
  [true, false].map((dialog) => ({
    era,
    dialog,
    label: `a ${era} host ${dialog ? "with" : "without"} elicitation`,
  })),
);
const KINDS = [
  { kind: "form", make: form, content: { city: "Oslo" } },
  { kind: "link", make: link },
];
const CASES = METHODS.flatMap((method) => KINDS.map((kind) => ({ method, ...kind })));
const options = [...HUMAN, ...SCRIPTS];
const obliging = ({ mode }) => accept(mode === "url" ? undefined : { city: "Oslo" });

for (const transport of ["stdio", "http"]) {
  for (const serverEra of ERAS) {
    for (const { era, dialog, label } of HOSTS) {
      const pairing = `${label} and a ${serverEra} server on ${transport}`;
      const setup = { era, modes: BOTH_MODES, person: dialog ? obliging : undefined };

      test(`through mayi: ${pairing}`, async (t) => {
        const world = new World(t);
        const server = await asking(world, serverEra, transport);
        const host = await connect(world, { ...setup, server, options });
        for (const { method, kind, make, content } of CASES) {
          await t.test(`a ${kind} in ${method}`, async () => {
            const message = `A ${kind} in ${method}`;
            const result = ask(host, [make(message)], { method });
            if (!dialog) {
              const question = await acceptInInbox(world, message, content);
              assert.deepEqual([question.kind, question.server], [kind, `asking-${serverEra}`]);
            }
            assert.deepEqual(answersIn(await result), [accept(content)]);
            const shown = host.questions.filter((question) => question.message.includes(message));
            assert.deepEqual(
              shown.map(({ url }) => url),
              dialog ? [kind === "link" ? LINK_URL : undefined] : [],
            );
          });
        }
        const started = server.recorded("start").map(({ method }) => method);
        assert.deepEqual(
          started,
          CASES.map(({ method }) => method),
          "each request ran once",
        );
        await openQuestions(world, 0);
      });

      const arrives = dialog && era === serverEra;
      test(`directly, ${arrives ? "every" : "no"} question arrives: ${pairing}`, async (t) => {
        const world = new World(t);
        const server = await asking(world, serverEra, transport);
        const connecting = connect(world, { ...setup, server, direct: true });
        if (era !== serverEra) return assert.rejects(connecting, /version/i);
        const host = await connecting;
        for (const { method, make, content } of CASES) {
          const result = ask(host, [make()], { method });
          if (arrives) assert.deepEqual(answersIn(await result), [accept(content)]);
          else await assert.rejects(result, /elicitation/i);
        }
      });
    }
  }
}

for (const serverEra of ERAS) {
  for (const { era, dialog, label } of HOSTS) {
    test(`${label} answers Python's ${serverEra} server, with and without the optional field`, async (t) => {
      const world = new World(t);
      const server = tapped(world, python(serverEra));
      const contents = [{ guests: 2, note: "By the window" }, { guests: 3 }];
      const person = dialog ? answers(...contents.map(accept)) : undefined;
      const host = await connect(world, { era, person, server, options });
      for (const content of contents) {
        const result = host.call("book");
        if (!dialog) await acceptInInbox(world, "How many guests?", content);
        assertRan(await result);
        assert.deepEqual(JSON.parse(textOf(await result)), { note: null, ...content });
      }
      const revision = server.calls()[0]._meta?.["io.modelcontextprotocol/protocolVersion"];
      assert.equal(revision, serverEra === "modern" ? MODERN : undefined);
    });
  }
}

test("directly, the official client refuses Python's optional field", async (t) => {
  const person = answers(accept({ guests: 2 }));
  const host = await connect(new World(t), { server: python("legacy"), person, direct: true });
  assert.equal((await host.call("book")).isError, true);
  assert.deepEqual(host.questions, []);
});

test("directly, Python's modern server asks a modern host and refuses a legacy one", async (t) => {
  const world = new World(t);
  const setup = { server: python("modern"), person: answers(accept({ guests: 2 })), direct: true };
  const host = await connect(world, { ...setup, era: "modern" });
  assert.deepEqual(JSON.parse(textOf(await host.call("book"))), { guests: 2, note: null });
  await assert.rejects(connect(world, setup), { code: -32022 });
});

for (const serverEra of ERAS) {
  for (const era of ERAS) {
    test(`over http, a ${era} host's calls to a ${serverEra} server each get their own answer`, async (t) => {
      const world = new World(t);
      const server = await asking(world, serverEra, "http");
      const host = await connect(world, { era, server, options, person: away });
      const cities = ["Oslo", "Rome", "Bern"];
      const results = cities.map((city) => ask(host, [form(city)]));
      await host.question(cities.length - 1);
      for (const dialog of host.questions.toReversed()) dialog.answer(accept({ city: dialog.message }));
      assert.deepEqual(
        (await Promise.all(results)).map(answersIn),
        cities.map((city) => [accept({ city })]),
      );
    });
  }
}

test("a modern host answers the real server-everything's form", async (t) => {
  const person = answers(accept({ name: "Ada Lovelace" }));
  const setup = { era: "modern", server: everything(), person, options: [...options, "--allow", "*"] };
  const host = await connect(new World(t), setup);
  assert.match(textOf(await host.call("trigger-elicitation-request")), /Ada Lovelace/);
  assert.equal(Object.keys(host.questions[0].requestedSchema.properties).length, 13);
});
