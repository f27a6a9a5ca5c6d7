// A server behind rules, and a person who decides through the inbox's JSON API.

import { api } from "./api.js";
import { configFile } from "./config.js";
import { connect } from "./hosts.js";
import { NO_WAIT } from "./options.js";
import { assertOutcome } from "./protocol.js";
import { scripted } from "./servers.js";
import { signInUrl } from "./sign-in.js";
import { World } from "./world.js";

export const ACCEPT = { action: "accept" };
export const PAY = {
  name: "pay",
  inputSchema: {
    type: "object",
    properties: {
      to: { type: "string", minLength: 1 },
      amount: { type: "integer", minimum: 1 },
      memo: { type: "string" },
      dryRun: { type: "boolean" },
    },
    required: ["to", "amount"],
  },
};
export const TOOLS = [PAY, { name: "refund" }, { name: "balance", annotations: { readOnlyHint: true } }];
/** The score is the amount, so a test picks the verdict. */
export const RISK = { scorer: "amount", warn_threshold: 50, block_threshold: 90 };
const withRules = (rules) => ({
  scorers: { amount: { type: "expression", score: "args.amount" } },
  rules,
});

/** Calls return *pending* at once. `setup` is that of `connect`, and `open` may replace it. */
export async function gated(t, rules, { world = new World(t), open = connect, ...setup } = {}) {
  const server = scripted(world, { tools: TOOLS });
  const config = configFile(world, withRules(rules));
  const options = [...config.options, "--no-open", "--name", "bank", ...NO_WAIT];
  const again = (changes) => open(world, { server, options, ...setup, ...changes });
  const host = await again();
  const inbox = await api(t, await signInUrl(world));
  /** Makes a call that must be asked about, and returns its question. */
  const asked = async (args, { tool = "pay", from = host } = {}) => {
    const response = await from.call(tool, args);
    return inbox.get(assertOutcome(response.result ?? response, "pending"));
  };
  return {
    world,
    server,
    config,
    host,
    again,
    inbox,
    asked,
    sent: () => server.calls().map((it) => it.arguments),
  };
}
