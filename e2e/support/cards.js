// A server's question on the inbox page.

import { card, connected, open } from "./browser.js";
import { rig } from "./rig.js";

/**
 * A host that cannot ask, a modern server named "shop", and a tab that watches, made with `browserOptions`.
 * `ask(params)` has the server ask that question, and `answer()` waits for what the server gets back.
 */
export async function asking(t, browserOptions) {
  const parts = await rig(t, { config: { eras: ["modern"] }, options: ["--no-open", "--name", "shop"] });
  const page = await open(parts.world, browserOptions);
  await connected(page);
  const ask = (params, retry) => {
    const inputRequests = { q: { method: "elicitation/create", params } };
    const script = { result: { resultType: "input_required", inputRequests }, retry };
    const { message } = params;
    const call = parts.host.call("read", { message, script });
    const isAnswer = (it) => it.params?.inputResponses && it.params.arguments.message === message;
    return { call, answer: async () => (await parts.server.gets(isAnswer)).params.inputResponses.q };
  };
  return { ...parts, page, ask };
}

/** Goes to the history, and returns the text of the card that holds `text`. */
export async function inHistory(page, text) {
  await page.getByRole("link", { name: "History" }).click();
  const past = card(page, text).and(page.locator(".past"));
  await past.getByText("Details").click();
  return past.innerText();
}

export const form = (message, properties, required = []) => ({
  message,
  requestedSchema: { type: "object", properties, required },
});

/** A field by the start of its label, which goes on to say whether it is required. */
export const field = (shown, label) =>
  shown.locator(".field", { has: shown.page().locator(".caption").getByText(label, { exact: true }) });
export const input = (shown, label) => field(shown, label).locator("[name]");
