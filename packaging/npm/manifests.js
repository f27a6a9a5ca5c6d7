// Usage: node manifests.js FOLDER VERSION PLATFORM
// Writes the package.json of the launcher into FOLDER/launcher, and that of one platform into FOLDER/platform.

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

const [folder, version, platform] = process.argv.slice(2);
const [os, cpu] = platform.split("-");

/** @param {string} name @param {object} manifest */
function write(name, manifest) {
  const whole = { ...manifest, version, license: "MIT OR Apache-2.0" };
  writeFileSync(join(folder, name, "package.json"), `${JSON.stringify(whole, null, 2)}\n`);
}

write("launcher", {
  name: "mayi-mcp",
  description: "Gets every MCP question to a person: approve tool calls and answer servers, on any host",
  // npx runs the command that has the package's name.
  bin: { mayi: "mayi.js", "mayi-mcp": "mayi.js" },
  engines: { node: ">=18" },
  optionalDependencies: Object.fromEntries(PLATFORMS.map((it) => [`mayi-mcp-${it}`, version])),
});
write("platform", {
  name: `mayi-mcp-${platform}`,
  description: `The binary of mayi-mcp for ${platform}`,
  os: [os],
  cpu: [cpu],
  ...(os === "linux" && { libc: ["glibc"] }),
  preferUnplugged: true,
});
