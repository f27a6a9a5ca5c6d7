// A team server in front of the scripted server, and the people who sign in to it.

import assert from "node:assert/strict";
import { api } from "./api.js";
import { newPage } from "./browser.js";
import { output } from "./cli.js";
import { createKey, listen } from "./listen.js";
import { assertOutcome } from "./protocol.js";
import { scripted } from "./servers.js";
import { World } from "./world.js";

export const DEV = "dev@example.com";
export const TWO_PERSON = `
[[rules]]
tool = "write"
when = "args.target == 'production'"
action = "ask"
approvers = ["group:sre"]
approvals = 2
exclude_requester = true
`;

/** `token` is the key of a caller whose person is DEV. */
export async function team(
  t,
  { world = new World(t), server = scripted(world), options = [], ...setup } = {},
) {
  const token = await createKey(world, "dev-agent", "--person", DEV);
  const flags = [...(options.includes("--wait") ? [] : ["--wait", "0"]), "--name", "deploy", ...options];
  const start = (more = [], port = 0) =>
    listen(world, { config: TWO_PERSON, server, port, ...setup, options: [...flags, ...more] });
  return { world, server, token, start, node: await start() };
}

/** Makes a call that must wait, and returns its question's id. */
export async function waiting(host, args, tool = "write") {
  return assertOutcome(await host.call(tool, args), "pending");
}

export async function invite(world, name, ...groups) {
  const flags = groups.flatMap((group) => ["--group", group]);
  return (await output(world, ["people", "invite", name, ...flags])).trim();
}

/** Gives the group `sre` the two members without whom a call under TWO_PERSON is refused at once. */
export async function inviteApprovers(world) {
  for (const name of ["sre1", "sre2"]) await invite(world, name, "sre");
}

/** A browser that has accepted an invitation. */
export async function invitedPage(world, name, ...groups) {
  const page = await newPage(world);
  await page.goto(await invite(world, name, ...groups));
  await page.getByRole("button", { name: "Accept and sign in" }).click();
  await page.locator(".account").waitFor();
  return page;
}

/** The JSON API, as a person who has accepted an invitation. */
export async function invitedApi(t, world, name, ...groups) {
  const { origin, searchParams: body } = new URL(await invite(world, name, ...groups));
  return api(t, `${origin}/invitation`, { method: "POST", body, headers: { origin } });
}

/** Goes from `url` through the provider's page. Resolves with the page that mayi ends on. */
export async function signIn(world, url, account) {
  const page = await newPage(world);
  assert.equal((await page.goto(url)).status(), 401);
  await page.getByRole("link", { name: "Sign in with" }).click();
  await page.getByLabel("Account").fill(account);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.locator(".account, #problem").waitFor();
  return page;
}
