// A person who is signed in to the inbox.

import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/wait.js";
import { Client } from "./client.js";
import { Connection } from "./connection.js";
import { MAYI, PLAIN } from "./stage.js";

/** @param {string} origin @param {string} cookie */
export function person(origin, cookie) {
  /** @type {Connection[]} */
  const idle = [];
  const send = async (/** @type {string} */ path, /** @type {string | undefined} */ body = undefined) => {
    const connection =
      idle.pop() ?? new Connection(origin, { cookie, origin, "content-type": "application/json" });
    const reply = await connection.send(path, body);
    idle.push(connection);
    return reply.body;
  };
  /** @returns {Promise<{id: string}[]>} */
  const open = async () => JSON.parse(await send("/api/questions"));
  return {
    origin,
    cookie,
    get: send,
    open,
    firstOpen: () => until("a question", async () => (await open())[0]),
    answer: (/** @type {string} */ id, /** @type {object} */ answer = { action: "accept" }) =>
      send(`/api/questions/${id}/answer`, JSON.stringify(answer)),
  };
}

/** Signs in to the page that some process serves. @param {import("./stage.js").Stage} stage @param {Record<string, string>} env */
export async function signIn(stage, env, mayi = MAYI) {
  const browser = join(env.MAYI_HOME, "browser");
  writeFileSync(browser, '#!/bin/sh\nprintf %s "$1" >"$0.url"\n', { mode: 0o755 });
  await once(stage.spawn([mayi, "inbox", "open"], { ...env, BROWSER: browser }), "exit");
  const link = new URL(readFileSync(`${browser}.url`, "utf8"));
  return person(
    link.origin,
    (await fetch(link, { redirect: "manual" })).headers.getSetCookie()[0].split(";")[0],
  );
}

/**
 * A process that serves the page, a person who is signed in there, and a second process whose calls wait.
 * @param {import("./stage.js").Stage} stage @param {Record<string, string>} more
 */
export async function desk(stage, more = {}, mayi = MAYI) {
  /** @type {Record<string, string>} */
  const env = { ...stage.home(), ...more };
  const page = stage.spawn([mayi, "serve"], env);
  await Client.onStdio(page.stdin, page.stdout).greet();
  const signedIn = await signIn(stage, env, mayi);
  const gateway = stage.spawn(
    [mayi, "wrap", "--via", "inbox", "--no-open", "--wait", "3600", "--", ...PLAIN],
    env,
  );
  const client = await Client.onStdio(gateway.stdin, gateway.stdout).greet();
  let calls = 0;
  return { ...signedIn, env, call: (text = `call ${++calls}`) => client.expect("write", { text }, text) };
}

/** @typedef {Awaited<ReturnType<typeof desk>>} Desk */
