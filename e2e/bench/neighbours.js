// Usage: node neighbours.js URL COOKIE. Other people at work on a team server, with 50 tabs and 20 open forms.
// After a line `busy` they answer forms and approve large calls, until the next line. Each line gets one in reply.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "./client.js";
import { ask, LARGE, openTabs } from "./crowding.js";
import { person } from "./desk.js";

const [url, cookie] = process.argv.slice(2);
const at = person(new URL(url).origin, cookie);
const [asker, writer] = [await Client.onSocket(url).greet(), await Client.onSocket(url).greet()];
const NAMES = ["first", "middle", "last", "city"];
let [count, isBusy] = [0, false];

async function openForm() {
  const fields = NAMES.map((name, n) => [name, { type: "string", pattern: `^[\\p{L} .'-]{1,${47 + n}}$` }]);
  const { _meta } = await asker.request("tools/call", {
    name: "ask",
    arguments: {
      message: `Form ${++count}`,
      requestedSchema: { type: "object", properties: Object.fromEntries(fields) },
    },
  });
  return _meta["mayi/outcome"].id;
}

async function answerAForm() {
  await at.answer(await openForm(), {
    action: "accept",
    content: Object.fromEntries(NAMES.map((name) => [name, "Ada"])),
  });
  await at.get("/");
  await sleep(100);
}

async function approveALargeCall() {
  const args = { n: ++count, text: "done", large: LARGE };
  const id = await ask(writer, args);
  await at.get(`/q/${id}`);
  await at.answer(id);
  await writer.expect("write", args, "done");
  await sleep(500);
}

await openTabs(at, 50);
for (let n = 0; n < 20; n++) await openForm();
console.log("ready");
/** @type {Promise<void>[]} */
let working = [];
for await (const line of createInterface({ input: process.stdin })) {
  isBusy = false;
  await Promise.all(working);
  isBusy = line === "busy";
  working = [answerAForm, approveALargeCall].map(async (work) => {
    while (isBusy) await work();
  });
  console.log(line);
}
