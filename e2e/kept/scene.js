// What the kept stores were made with. Their fingerprints depend on all of it: add to it, and change nothing.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { HUMAN, NO_WAIT, SCRIPTS } from "../support/options.js";
import { asks, form, link } from "../support/questions.js";
import { connectRaw } from "../support/raw-host.js";
import { example, scripted } from "../support/servers.js";
import { World } from "../support/world.js";

export const FOLDER_KEY = "the key of the kept stores is no secret";
export const FORMS = { elicitation: { form: {} } };
const OPTIONS = [...HUMAN, ...SCRIPTS, "--no-open"];

/** The arguments of `write`, of a call that asks a form, and of one that asks to open a link. */
export const CALLS = {
  approval: (label) => ["write", { label, big: 2 ** 53, text: "é\n\u0000", token: "masked in the audit" }],
  form: (label) => ["read", asks("modern", form(label))],
  link: (label) => ["read", asks("modern", link(label))],
};

const asking = (id) => ({
  type: "elicit_input",
  id,
  message: `${id}?`,
  requestedSchema: form().requestedSchema,
});
const FLOW = {
  name: "route",
  description: "Asks for two cities.",
  blocks: [
    asking("start"),
    asking("end"),
    { type: "return", id: "done", value: "{{start.city}} to {{end.city}}" },
  ],
};

/** The params of the retry that answers a round's one question. */
export function answering({ result }, content) {
  const [key] = Object.keys(result.inputRequests);
  return { requestState: result.requestState, inputResponses: { [key]: { action: "accept", content } } };
}

export function scene(t) {
  const world = new World(t);
  const server = scripted(world, { eras: ["modern"] });
  // A server is known by its command and its folder, so neither may hold a path of this checkout.
  const [NODE, SCRIPT, RECORDS] = server.command;
  Object.assign(world.env, { NODE, SCRIPT, RECORDS, USER: "tester" });
  const command = ["sh", "-c", 'exec "$NODE" "$SCRIPT" "$RECORDS"'];
  const flows = world.folder("flows");
  writeFileSync(join(flows, "route.json"), JSON.stringify(FLOW));
  const start = ({ options = NO_WAIT, ...setup } = {}) =>
    connectRaw(world, {
      era: "modern",
      capabilities: {},
      cwd: "/",
      options: [...OPTIONS, ...options],
      ...setup,
    });
  return {
    world,
    server,
    wrap: (setup) => start({ server: { command }, ...setup }),
    serve: () => start({ capabilities: FORMS, options: ["--flows", flows] }),
    library: () => world.spawn(example("trip").command, { env: { MAYI_KEY: FOLDER_KEY } }),
  };
}
