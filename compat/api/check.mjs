// Usage: node compat/api/check.mjs [--print]
// Fails if the published crates no longer have the released API. `--print` lists the API instead.
// It reads the JSON that `cargo doc` leaves when it runs scripts/rustdoc-json, as in scripts/lint.

/** @import { Crate } from "./rustdoc.js" */

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import process from "node:process";
import { breaks } from "./compare.mjs";
import { listFeatures, listItems } from "./listing.mjs";

/**
 * @typedef {{ name: string, kind: string[] }} Target
 * @typedef {{ name: string, features: Record<string, string[]>, targets: Target[] }} Package
 */

const PUBLISHED = ["mayi-core", "mayi-inbox", "mayi", "mayi-gateway"];

/**
 * @param {string[]} released
 * @returns {string[]}
 */
function currentApi(released) {
  const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], {
    encoding: "utf8",
  });
  /** @type {{ packages: Package[], target_directory: string }} */
  const { packages, target_directory } = JSON.parse(metadata);
  // The other libraries count too: a published crate may re-export from them.
  /** @type {Map<string, Crate>} */
  const crates = new Map();
  for (const { name, kind } of packages.flatMap((it) => it.targets)) {
    if (!kind.includes("lib")) continue;
    const file = `${target_directory}/doc/${name}.json`;
    if (!existsSync(file)) throw new Error(`${file} is missing: run the "API docs" step of scripts/lint`);
    crates.set(name, JSON.parse(readFileSync(file, "utf8")));
  }
  const published = packages.filter(({ name }) => PUBLISHED.includes(name));
  const features = published.flatMap(({ name, features }) => listFeatures(name, features));
  const roots = PUBLISHED.map((name) => name.replaceAll("-", "_"));
  return [...features.sort(), ...listItems(crates, roots, released)];
}

/** @returns {void} */
function main() {
  const listing = readFileSync(new URL("../released/api.txt", import.meta.url), "utf8");
  const released = listing.split("\n").filter((line) => line !== "");
  const current = currentApi(released);
  if (process.argv.includes("--print")) {
    console.log(current.join("\n"));
    return;
  }
  if (released.length === 0) throw new Error("compat/released/api.txt is empty");
  const found = breaks(released, current);
  if (found.length > 0) throw new Error(`The released API is broken:\n${found.join("\n")}`);
  console.log(`All ${released.length} lines of the released API hold.`);
}

try {
  main();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
