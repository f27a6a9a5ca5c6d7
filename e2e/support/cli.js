import assert from "node:assert/strict";
import { until } from "./wait.js";

/** Runs `mayi ARGS` to its end, without a terminal. Returns `{code, signal, stdout, stderr}`. */
export function run(world, args, spawnOptions) {
  const child = world.mayi(args, spawnOptions);
  child.endInput();
  return child.finished();
}

/** Like `run`, for a command that must succeed. Returns its stdout. */
export async function output(world, args) {
  const { code, stdout, stderr } = await run(world, args);
  assert.equal(code, 0, `mayi ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** The open questions. */
export async function list(world) {
  return JSON.parse(await output(world, ["inbox", "list", "--json"]));
}

/** Waits until exactly `count` questions are open, and returns them. */
export function openQuestions(world, count) {
  return until(`${count} open questions`, async () => {
    const open = await list(world);
    return open.length === count && open;
  });
}

/** Waits for the one open question. */
export async function openQuestion(world) {
  return (await openQuestions(world, 1))[0];
}

/** Waits for the open question that holds `text`. */
export function listed(world, text) {
  return until(`${text} in the inbox`, async () =>
    (await list(world)).find((question) => JSON.stringify(question).includes(text)),
  );
}

export function approve(world, id) {
  return output(world, ["inbox", "approve", id]);
}

export function decline(world, id, reason) {
  return output(world, ["inbox", "decline", id, ...(reason ? ["--reason", reason] : [])]);
}

/** The audit's records, oldest first. How a call ended is written a moment later, and is left out. */
export async function audit(world) {
  return JSON.parse(await output(world, ["audit", "--json"])).filter((record) => record.event !== "ended");
}

/** Waits until the audit says how a call ended, and returns all its records. */
export function ended(world) {
  return until("a call's end in the audit", async () => {
    const records = JSON.parse(await output(world, ["audit", "--json"]));
    return records.some((record) => record.event === "ended") && records;
  });
}

/** The audit's events, oldest first. */
export async function events(world) {
  return (await audit(world)).map((record) => record.event);
}

/** Waits for the first record of this event. */
export function audited(world, event) {
  return until(`"${event}" in the audit`, async () => (await audit(world)).find((it) => it.event === event));
}

/** The audit, as `event` or `event/channel`, once it has `length` records. */
export function trail(world, length) {
  return until(`${length} audit records`, async () => {
    const records = await audit(world);
    return records.length >= length && records.map((it) => [it.event, it.channel ?? []].flat().join("/"));
  });
}
