// Forms as real SDKs write them, rewritten for each host and converted back.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { connect } from "./support/hosts.js";
import { HUMAN, NO_WAIT, SCRIPTS } from "./support/options.js";
import { answers } from "./support/person.js";
import { assertOutcome, ERAS } from "./support/protocol.js";
import { accept, answersIn, ask, asks, form } from "./support/questions.js";
import { rawRig, rig } from "./support/rig.js";
import { asking } from "./support/servers.js";
import { linesOf, ROOT, World } from "./support/world.js";

const FORMS = linesOf(join(ROOT, "crates/mayi-core/tests/fixtures/forms.jsonl")).map((line) =>
  JSON.parse(line),
);
assert.ok(FORMS.length >= 47, "the fixture is missing");
const BY_FORMAT = {
  email: "ada@example.com",
  uri: "https://example.com/ada",
  date: "2026-02-28",
  "date-time": "2026-02-28T12:30:00Z",
};
const CODEX = "codex-mcp-client";
const options = [...HUMAN, ...SCRIPTS];

/** A value that the field allows: of several options, the first. */
function sample(field) {
  const branch = (field.anyOf ?? field.oneOf)?.[0];
  if (branch) return sample(branch);
  if ("const" in field) return field.const;
  if (field.enum) return field.enum[0];
  if (field.type === "array") return [sample(field.items)];
  return { string: BY_FORMAT[field.format] ?? "12345", integer: 4, number: 0.5, boolean: true }[field.type];
}

function filled({ properties }) {
  return Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, sample(field)]));
}

/** `content` as a person enters it in a dialog, where a field may have become text, or a box for each option. */
function entered(content, { properties }) {
  const enter = ([name, field]) => {
    if (name in content) return [name, field.type === "string" ? String(content[name]) : content[name]];
    return [name, field.type === "boolean" ? name.endsWith("_1") : sample(field)];
  };
  return Object.fromEntries(Object.entries(properties).map(enter));
}

for (const [era, serverEra] of [ERAS, ERAS.toReversed()]) {
  test(`every real form of a ${serverEra} server is answered in the ${era} client's dialog`, async (t) => {
    const world = new World(t);
    let content;
    const person = ({ requestedSchema }) => accept(entered(content, requestedSchema));
    const server = await asking(world, serverEra);
    const host = await connect(world, { era, server, person, options: ["--via", "host"] });
    for (const { source, schema } of FORMS) {
      await t.test(source, async () => {
        content = filled(schema);
        const result = await ask(host, [{ message: source, requestedSchema: schema }]);
        assert.deepEqual(answersIn(result), [accept(content)]);
      });
    }
  });
}

test("every real form is answered in Codex's dialog", async (t) => {
  const world = new World(t);
  let content;
  // Codex refuses other keys at the root. Its terminal accepts with nothing when it lacks a field's control.
  const person = ({ requestedSchema }) => {
    const { $schema, type, properties, required, ...others } = requestedSchema;
    assert.deepEqual(others, {});
    const shown = Object.values(properties).every((field) => ["string", "boolean"].includes(field.type));
    const isStandIn = properties.confirm?.enum?.join() === "no,yes";
    return accept(isStandIn ? { confirm: "yes" } : shown ? entered(content, requestedSchema) : {});
  };
  const server = await asking(world, "modern");
  const host = await connect(world, { name: CODEX, server, person, options: ["--via", "host"] });
  for (const { source, schema } of FORMS) {
    await t.test(source, async () => {
      content = filled(schema);
      const result = await ask(host, [{ message: source, requestedSchema: schema }]);
      assert.deepEqual(answersIn(result), [accept(content)]);
    });
  }
});

describe("what the host is shown, and what the server gets", () => {
  const object = (properties, rest) => ({ type: "object", properties, ...rest });
  const TEXT = { type: "string" };
  const GO = object({ go: { type: "boolean" } }, { required: ["go"] });

  /** Gives the replies in turn, as a raw host. Returns the schema that it was shown, and what the server got. */
  async function exchange(t, requestedSchema, replies, setup) {
    const { server, host } = await rawRig(t, { config: { eras: ["modern"] }, options, ...setup });
    const call = host.call("read", asks("modern", { mode: "form", message: "Well?", requestedSchema }));
    for (const [index, result] of replies.entries()) {
      host.send({ id: (await host.next("elicitation/create", index)).id, result });
    }
    await call;
    assert.equal(server.answers().length, 1);
    return { shown: host.all("elicitation/create")[0].params.requestedSchema, got: server.answers()[0] };
  }

  test("schema-refused: root annotations are left out", async (t) => {
    const schema = object(
      { city: TEXT },
      { title: "ShipTo", description: "Where it goes", required: ["city"] },
    );
    const { shown } = await exchange(t, schema, [accept({ city: "Oslo" })]);
    assert.deepEqual(shown, object({ city: TEXT }, { required: ["city"] }));
  });

  test("schema-refused: a local $ref is inlined", async (t) => {
    const Size = { type: "string", enum: ["s", "m", "l"] };
    const schema = object({ size: { $ref: "#/$defs/Size" } }, { $defs: { Size }, required: ["size"] });
    const { shown } = await exchange(t, schema, [accept({ size: "m" })]);
    assert.deepEqual(shown, object({ size: Size }, { required: ["size"] }));
  });

  test("schema-refused: an unknown format is left out, and does not fail the answer", async (t) => {
    const { shown, got } = await exchange(t, object({ seats: { type: "integer", format: "int32" } }), [
      accept({ seats: 4 }),
    ]);
    assert.deepEqual([shown.properties.seats.format, got], [undefined, accept({ seats: 4 })]);
  });

  test("schema-refused: additionalProperties is not shown, and is enforced", async (t) => {
    const schema = object({ lane: { ...TEXT, enum: ["fast", "slow"] } }, { additionalProperties: false });
    const { server, host } = await rig(t, {
      config: { eras: ["modern"] },
      options,
      person: answers(accept({ lane: "fast", tip: 1 }), accept({ lane: "fast" })),
    });
    await host.call("read", asks("modern", { message: "Which lane?", requestedSchema: schema }));
    assert.doesNotMatch(JSON.stringify(host.received), /additionalProperties/);
    assert.deepEqual(server.answers(), [accept({ lane: "fast" })]);
  });

  const copies = { type: "integer", default: 2 };
  for (const [name, field] of [
    ["a valid field passes unchanged", copies],
    ["a nullable field is collapsed", { anyOf: [{ type: "integer" }, { type: "null" }], default: 2 }],
  ]) {
    test(`schema-altered: ${name}`, async (t) => {
      const { shown } = await exchange(t, object({ copies: field }), [accept({ copies: 2 })]);
      assert.deepEqual(shown.properties, { copies });
    });
  }

  test("schema-altered: fields keep their order", async (t) => {
    const { shown } = await exchange(t, object({ street: TEXT, postcode: TEXT, country: TEXT }), [
      accept({}),
    ]);
    assert.deepEqual(Object.keys(shown.properties), ["street", "postcode", "country"]);
  });

  test("schema-altered: a pattern is enforced", async (t) => {
    const schema = object({ sku: { ...TEXT, pattern: "^[A-Z]{3}-[0-9]{2}$" } }, { required: ["sku"] });
    const { got } = await exchange(t, schema, [accept({ sku: "nope" }), accept({ sku: "ABC-12" })]);
    assert.deepEqual(got, accept({ sku: "ABC-12" }));
  });

  test("answer-shape: a decline with null content is a plain decline", async (t) => {
    const { got } = await exchange(t, GO, [{ action: "decline", content: null }]);
    assert.deepEqual(got, { action: "decline" });
  });

  test("answer-shape: an accept without content is empty, and gains no default", async (t) => {
    const { got } = await exchange(t, object({ notify: { type: "boolean", default: false } }), [accept()]);
    assert.deepEqual(got, accept({}));
  });

  test("answer-shape: an optional field left blank is absent", async (t) => {
    const schema = object(
      { team: TEXT, cc: { ...TEXT, format: "email" }, limit: { type: "integer" } },
      { required: ["team"] },
    );
    const { got } = await exchange(t, schema, [accept({ team: "ops", cc: "", limit: "" })]);
    assert.deepEqual(got, accept({ team: "ops" }));
  });

  test("answer-shape: Codex enters a number as text, and the server gets a number", async (t) => {
    const schema = object(
      { backup: { type: "boolean", default: true }, days: { type: "integer" } },
      { required: ["backup", "days"] },
    );
    const replies = [accept({ backup: true, days: "two weeks" }), accept({ backup: true, days: "14" })];
    const { shown, got } = await exchange(t, schema, replies, { name: CODEX, version: "2025-06-18" });
    assert.deepEqual([shown.properties.days.type, got], ["string", accept({ backup: true, days: 14 })]);
  });

  test("form-ui: a required box left untouched is asked again", async (t) => {
    assert.deepEqual((await exchange(t, GO, [accept({}), accept({ go: true })])).got, accept({ go: true }));
  });

  for (const reply of [{ action: "decline" }, { action: "cancel" }, accept({ go: false })]) {
    test(`fail-open: ${JSON.stringify(reply)} reaches the server as it is`, async (t) => {
      assert.deepEqual((await exchange(t, GO, [reply])).got, reply);
    });
  }

  test("a host of 2025-06-18 gets titles as enumNames", async (t) => {
    const hero = {
      ...TEXT,
      oneOf: [
        { const: "h1", title: "Ada" },
        { const: "h2", title: "Grace" },
      ],
    };
    const { shown } = await exchange(t, object({ hero }), [accept({ hero: "h2" })], {
      version: "2025-06-18",
    });
    assert.deepEqual(shown.properties.hero, { ...TEXT, enum: ["h1", "h2"], enumNames: ["Ada", "Grace"] });
  });
});

describe("form-ui: a form without fields", () => {
  const args = asks("modern", form("Restart the indexer?", {}));
  const setup = { config: { eras: ["modern"] }, options: [...options, ...NO_WAIT] };

  test("does not hang VS Code", async (t) => {
    const person = ({ requestedSchema }) => {
      assert.notDeepEqual(requestedSchema.properties, {});
      assert.deepEqual(requestedSchema.properties.confirm.enum, ["no", "yes"]);
      return accept({ confirm: "yes" });
    };
    const { host } = await rig(t, { ...setup, name: "Visual Studio Code", person });
    assert.deepEqual(answersIn(await host.call("read", args)), [accept({})]);
  });

  test("is not accepted unseen by Codex in full-access mode", async (t) => {
    const { server, host } = await rig(t, { ...setup, name: CODEX, person: answers(accept({})) });
    assertOutcome(await host.call("read", args), "pending");
    assert.deepEqual(server.answers(), []);
  });
});
