import assert from "node:assert/strict";

export const LEGACY = "2025-11-25";
export const MODERN = "2026-07-28";
export const ERAS = ["legacy", "modern"];

/** The text blocks of a tool's result, joined. */
export function textOf(result) {
  return result.content.map((block) => block.text ?? "").join("\n");
}

/** Asserts that this is the server's own, successful result. */
export function assertRan(result) {
  assert.ok(result?.content && !result.isError, `expected a success, got ${JSON.stringify(result)}`);
}

/** Asserts that this is mayi's result for a call that did not run, and returns the question's id. */
export function assertOutcome(result, status) {
  const outcome = result?._meta?.["mayi/outcome"];
  assert.equal(outcome?.status, status, `expected ${status}, got ${JSON.stringify(result)}`);
  assert.equal(result.isError, true);
  assert.match(textOf(result), /\w+ \w+/, "the model is told what happened");
  assert.doesNotMatch(textOf(result), /mayi inbox|allow-scripts/, "the model is not told how to approve");
  return outcome.id;
}
