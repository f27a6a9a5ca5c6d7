// A property of generated forms and proposals: whatever a person does to them, what is on screen is what is sent.
// SEED and CASES in the environment choose other ones.

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, open, press } from "./support/browser.js";
import { asking } from "./support/cards.js";
import { serve } from "./support/reviews.js";

const SEED = Number(process.env.SEED ?? 1);
const CASES = Number(process.env.CASES ?? 8);
const FIELDS = 9;
const LINES = [
  "plain",
  " padded ",
  "12",
  "null",
  '"quoted"',
  "<b>&amp;",
  "東京 é",
  "👩\u200d💻",
  "wide ".repeat(20),
];
const TEXTS = [...LINES, "two\nlines", "\nlate start"];
const OPTIONS = Array.from({ length: 12 }, (_, at) => `option ${at}`);

/** Each kind's schema, the values that it may start with, and what a person may type into it. */
const KINDS = {
  text: { schema: { type: "string" }, values: TEXTS, typed: LINES },
  story: { schema: { type: "string", maxLength: 5000 }, values: TEXTS, typed: TEXTS },
  email: {
    schema: { type: "string", format: "email" },
    values: ["A.b@Example.com"],
    typed: ["c+d@example.org"],
  },
  date: { schema: { type: "string", format: "date" }, values: ["2027-03-01"], typed: ["1999-12-31"] },
  moment: {
    schema: { type: "string", format: "date-time" },
    values: ["2027-03-01T00:00:00Z", "2027-07-01T12:30:15+05:30"],
    typed: ["2027-01-05T23:45", "2027-08-05T00:15"],
  },
  number: { schema: { type: "number" }, values: [0, -1.5, 1e21], typed: ["0.1", "-7", "1e3", " 42 "] },
  integer: { schema: { type: "integer" }, values: [0, 2 ** 53 - 1], typed: ["-3", "1200"] },
  boolean: { schema: { type: "boolean" }, values: [true, false] },
  few: { schema: { type: "string", enum: OPTIONS.slice(0, 3) }, values: OPTIONS.slice(0, 3) },
  one: { schema: { type: "string", enum: OPTIONS }, values: OPTIONS },
  many: { schema: { type: "array", items: { enum: OPTIONS } }, values: [[OPTIONS[9]], OPTIONS.slice(2, 5)] },
};

function generator(seed) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

/** Each field is named after its kind, as in `date3`. */
function schemaOf({ below, pick }) {
  const properties = {};
  for (let at = 0; at < FIELDS; at++) {
    const kind = pick(Object.keys(KINDS));
    properties[kind + at] = {
      ...KINDS[kind].schema,
      ...(below(3) > 0 && { default: pick(KINDS[kind].values) }),
    };
  }
  return { type: "object", properties };
}

const kindOf = (name) => name.replace(/\d+$/, "");

/** Leaves, changes or empties each field, and filters the long lists. */
async function fiddle(shown, names, { below, pick }) {
  for (const [at, name] of names.entries()) {
    const field = shown.locator(".field").nth(at);
    const [{ typed }, controls] = [KINDS[kindOf(name)], field.locator("[name]")];
    const mayEmpty = ["text", "story"].includes(kindOf(name));
    if (below(3) === 0) continue;
    if (typed) await controls.fill(mayEmpty && below(4) === 0 ? "" : pick(typed));
    else await controls.nth(below(await controls.count())).click();
    if (["one", "many"].includes(kindOf(name)))
      await field.getByRole("searchbox").fill(`option ${below(12)}`);
  }
}

/** Each field as a person reads it: its text, or the labels of the ticked options that are in sight. */
function screenOf(shown) {
  return shown.locator(".field").evaluateAll((fields) =>
    fields.map((field) => {
      const [isIncluded, box] = [
        field.closest(".change")?.querySelector(".include input").checked ?? true,
        field.querySelector(".entry [name]"),
      ];
      const ticked = [...field.querySelectorAll("label.option:not([hidden]):has(:checked)")];
      const instant = box?.type === "datetime-local" && box.value ? new Date(box.value).getTime() : undefined;
      return {
        isIncluded,
        text: box?.value,
        instant,
        labels: ticked.map((label) => label.textContent.trim()),
      };
    }),
  );
}

function assertShown(name, sent, { isIncluded, text, instant, labels }) {
  const message = `${name} showed ${JSON.stringify(text ?? labels)} and sent ${JSON.stringify(sent)}`;
  const chosen = labels.filter((label) => label !== "No answer");
  if (!isIncluded) return assert.equal(sent, undefined, message);
  if (!text && chosen.length === 0) return assert.ok(sent === undefined || sent.length === 0, message);
  const kind = kindOf(name);
  if (kind === "moment") assert.equal(Date.parse(sent), instant, message);
  else if (kind === "number" || kind === "integer") assert.equal(sent, Number(text), message);
  else if (kind === "boolean")
    assert.deepEqual([sent ? "Yes" : "No", typeof sent], [chosen[0], kind], message);
  else if (text) assert.equal(sent, text, message);
  else assert.deepEqual([sent].flat().sort(), chosen.sort(), message);
}

test(`generated forms (seed ${SEED})`, async (t) => {
  const { page, ask } = await asking(t, { timezoneId: "America/St_Johns" });
  const random = generator(SEED);
  for (let n = 0; n < CASES; n++) {
    const [message, requestedSchema] = [`Form ${n}.`, schemaOf(random)];
    const [{ answer }, shown] = [ask({ message, requestedSchema }), card(page, message)];
    const names = Object.keys(requestedSchema.properties);
    await shown.waitFor();
    await fiddle(shown, names, random);
    const screen = await screenOf(shown);
    await press(shown, "Send");
    const { content } = await answer();
    for (const [at, name] of names.entries()) {
      // The server puts its default in the place of what is left out.
      assertShown(name, content[name] ?? requestedSchema.properties[name].default, screen[at]);
    }
  }
});

test(`generated proposals (seed ${SEED})`, async (t) => {
  const { world, use } = await serve(t);
  const page = await open(world, { timezoneId: "Asia/Kathmandu" });
  const random = generator(SEED + 1);
  for (let n = 0; n < CASES; n++) {
    const [message, requestedSchema] = [`Proposal ${n}.`, schemaOf(random)];
    const names = Object.keys(requestedSchema.properties);
    const fields = Object.fromEntries(
      names.map((name) => [name, { current: random.pick(KINDS[kindOf(name)].values) }]),
    );
    const [review, shown] = [
      await use("proposal", { message, requestedSchema, fields }),
      card(page, message),
    ];
    await shown.waitFor();
    await fiddle(shown, names, random);
    for (const [at, { text, labels }] of (await screenOf(shown)).entries()) {
      // A ticked field that cannot be empty would be refused.
      const isEmpty = !text && labels.every((label) => label === "No answer");
      if (isEmpty || random.below(4) === 0) await shown.locator(".include input").nth(at).uncheck();
    }
    const screen = await screenOf(shown);
    await press(shown, "Submit");
    await use("await", review);
    const { values } = await use("result", review);
    for (const [at, name] of names.entries()) assertShown(name, values[name], screen[at]);
  }
});
