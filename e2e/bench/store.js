// How many approvals the store takes, and how soon a decision is acted on, beside the released version.

import { setTimeout as sleep } from "node:timers/promises";
import { desk } from "./desk.js";
import { medians, timed } from "./meter.js";
import { RELEASED } from "./stage.js";
import { row } from "./table.js";

const IN_FLIGHT = 64;
const EACH = 4;

/** Whole approvals a second: asked, decided in another process, collected and run. @param {import("./desk.js").Desk} at */
async function rate(at) {
  const caller = async () => {
    for (let n = 0; n < EACH; n++) await at.call();
  };
  const decider = async () => {
    for (let decided = 0; decided < IN_FLIGHT * EACH; ) {
      decided += (await Promise.all((await at.open()).map(({ id }) => at.answer(id)))).length;
    }
  };
  const took = await timed(() => Promise.all([decider(), ...Array.from({ length: IN_FLIGHT }, caller)]));
  // What a round leaves to be recorded must not fall into another's.
  await sleep(400);
  return (IN_FLIGHT * EACH * 1e3) / took;
}

/** From sending a decision to the call's result. @param {import("./desk.js").Desk} at */
async function delay(at) {
  const done = at.call();
  const { id } = await at.firstOpen();
  // Else a decision would always fall at the same point between two polls.
  await sleep(20 + Math.random() * 100);
  return timed(() => Promise.all([at.answer(id), done]));
}

/** @type {import("./stage.js").Part} */
export async function approvals(stage) {
  const sqlite = { mayi: await desk(stage), released: await desk(stage, {}, RELEASED) };
  const postgres = {
    mayi: await desk(stage, await stage.database()),
    released: await desk(stage, await stage.database(), RELEASED),
  };
  const [work, target] = [`Approvals a second, ${IN_FLIGHT} in flight`, { of: "released", least: 5 }];
  return async () => [
    row(`${work}, SQLite`, "/s", await medians(sqlite, rate), target),
    row(`${work}, PostgreSQL`, "/s", await medians(postgres, rate), target),
    row("From a decision to its call's result, SQLite", "ms", await medians(sqlite, delay, 21), {
      of: "released",
      most: 0.25,
    }),
  ];
}
