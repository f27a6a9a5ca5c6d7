// One turn of the Claude Agent SDK with the example's callbacks. Usage: with_agent_sdk.js SERVER_COMMAND...

import { join } from "node:path";
import { canUseTool, onElicitation } from "../../../examples/ask/claude_agent_sdk.mjs";
import { ROOT } from "../../support/world.js";

const { query } = await import(
  join(ROOT, ".tools/agent-sdk/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs")
);
const [command, ...args] = process.argv.slice(2);
const options = {
  canUseTool,
  onElicitation,
  permissionMode: "default",
  mcpServers: { everything: { command, args, alwaysLoad: true } },
  pathToClaudeCodeExecutable: join(ROOT, ".tools/hosts/node_modules/.bin/claude"),
};
for await (const message of query({ prompt: "go", options })) console.log(message.type);
