// Forms as real SDKs write them, rewritten for each host and converted back.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "./support/hosts.js";
import { ERAS } from "./support/protocol.js";
import { accept, answersIn, ask } from "./support/questions.js";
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
