#!/usr/bin/env node
// Runs the binary from this platform's package, with the same stdio, signals and exit status.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`mayi: ${message}`);
  process.exit(1);
}

function findBinary() {
  const name = `mayi-mcp-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${process.platform === "win32" ? "mayi.exe" : "mayi"}`);
  } catch {
    return fail(
      `the package ${name} is not installed. Either npm was told to omit optional packages, or there is no build for this system.`,
    );
  }
}

const binary = findBinary();
// Set before the start, so that no signal ends this process and leaves mayi behind.
for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node ignores some signals. This is how a shell reports them.
  process.exit(128 + constants.signals[signal]);
});
