// The Claude Agent SDK: query({ prompt, options: { canUseTool, onElicitation } }).

import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/**
 * @typedef {object} Outcome what `mayi ask --json` prints
 * @property {"accepted" | "declined" | "cancelled" | "unanswered" | "failed"} status
 * @property {Record<string, string | number | boolean | string[]>} [content]
 * @property {string | null} [reason]
 */

/**
 * Waits for a person. Add `--url` to ask a team server. An abort withdraws the question.
 * @param {string} question
 * @param {{context?: unknown, form?: unknown, signal: AbortSignal}} details
 * @returns {Promise<Outcome>}
 */
async function ask(question, { context, form, signal }) {
  const flags = [...(context ? [`--context=${JSON.stringify(context)}`] : []), ...(form ? ["--form=-"] : [])];
  try {
    const mayi = spawn("mayi", ["ask", "--json", ...flags, "--", question], {
      stdio: ["pipe", "pipe", "inherit"],
      signal,
    });
    mayi.stdin.on("error", () => {}).end(JSON.stringify(form));
    const [output] = await Promise.all([text(mayi.stdout), once(mayi, "close")]);
    return JSON.parse(output);
  } catch (error) {
    return { status: "failed", reason: String(error) };
  }
}

/** @type {import("@anthropic-ai/claude-agent-sdk").CanUseTool} */
export async function canUseTool(tool, input, { signal }) {
  const { status, reason } = await ask(`Run ${tool}?`, { context: input, signal });
  if (status === "accepted") return { behavior: "allow", updatedInput: input };
  if (status === "declined") {
    return { behavior: "deny", message: `The user said no. Their reason: ${reason ?? "none given"}` };
  }
  return { behavior: "deny", message: "Nobody answered. That is not a refusal: tell the user." };
}

/** @type {import("@anthropic-ai/claude-agent-sdk").OnElicitation} */
export async function onElicitation({ serverName, message, requestedSchema, url }, { signal }) {
  const details = url ? { context: { "open this link first": url } } : { form: requestedSchema };
  const { status, content } = await ask(`${serverName} asks: ${message}`, { ...details, signal });
  if (status === "accepted") return url ? { action: "accept" } : { action: "accept", content };
  return { action: status === "declined" ? "decline" : "cancel" };
}
