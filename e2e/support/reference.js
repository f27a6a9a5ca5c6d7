// The pages of the reference that are made from the code: from `--help`, and from the config's schema.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { MAYI, ROOT } from "./world.js";

const NOTICE = "<!-- Generated. CONTRIBUTING.md says how to update it. -->";

/** @param {string} text */
const oneLine = (text) => text.trim().replace(/\s+/g, " ");

/** Keeps code as it is, and escapes what Markdown would take for markup elsewhere. @param {string} text */
const escaped = (text) => oneLine(text).replace(/`[^`]*`|[*<]/g, (it) => (it.length > 1 ? it : `\\${it}`));

/** Yields the words and the help of this command and of all below it.
 * @param {string[]} words @returns {Generator<{words: string[], help: string}>} */
export function* commands(words = []) {
  const help = execFileSync(MAYI, [...words, "--help"], { encoding: "utf8", env: {} });
  yield { words, help };
  const listed = help.match(/^Commands:\n((?:.+\n)+)/m)?.[1] ?? "";
  for (const [, name] of listed.matchAll(/^ {2}(\S+)/gm)) {
    if (name !== "help") yield* commands([...words, name]);
  }
}

/** The arguments and options in a help, each with its meaning. @param {string} help */
function optionsIn(help) {
  const sections = help.split(/^(?=\S)/m).filter((it) => /^(Arguments|Options):/.test(it));
  const entries = sections.flatMap((section) => section.split(/^(?= {2,6}[-<[])/m).slice(1));
  return entries.map((entry) => {
    const [, name, meaning] = entry.trim().match(/^(.+?)(?: {2,}|\n|$)(.*)/s) ?? [];
    const values = meaning.replace("Possible values:", ".").replace(/^ +- (\S+):/gm, "; `$1`:");
    return { name, meaning: escaped(values).replace(" . ;", ".").replaceAll(" ;", ";").replace(/=]/, "]") };
  });
}

export function commandsPage() {
  const lines = ["# Commands", "", NOTICE, "", "Each command's `--help` says the same, and has examples."];
  /** Which command first had each option. @type {Map<string, string>} */
  const firstIn = new Map();
  for (const { words, help } of commands()) {
    const name = ["mayi", ...words].join(" ");
    const usage = oneLine(help.match(/^Usage: (.*)/m)?.[1] ?? name).replace(" [OPTIONS]", "");
    /** @type {Map<string, string[]>} */
    const shared = new Map();
    const own = [];
    for (const option of optionsIn(help).filter((it) => it.meaning && !it.name.includes("--help"))) {
      const line = `- \`${option.name}\`: ${option.meaning}`;
      const earlier = firstIn.get(line);
      if (earlier === undefined) {
        firstIn.set(line, name);
        own.push(line);
      } else if (earlier !== "mayi") {
        shared.set(earlier, [...(shared.get(earlier) ?? []), `\`${option.name.split(" ")[0]}\``]);
      }
    }
    for (const [earlier, names] of shared) own.push(`- ${names.join(", ")}: as for \`${earlier}\``);
    const about = escaped(help.split("\nUsage:")[0]).replace(/\.?$/, ".");
    lines.push("", `${words.length > 1 ? "###" : "##"} \`${usage}\``, "", about);
    if (own.length > 0) lines.push("", ...own);
  }
  return `${lines.join("\n")}\n`;
}

/** @typedef {{description?: string, properties?: Record<string, Schema>, additionalProperties?: Schema | boolean,
 *   items?: Schema, allOf?: Schema[], const?: string, enum?: string[], anyOf?: Schema[], oneOf?: Schema[], $ref?: string}} Schema */

export function configPage() {
  const root = JSON.parse(readFileSync(join(ROOT, "schemas/config.schema.json"), "utf8"));
  const lines = [
    "# Config keys",
    "",
    NOTICE,
    "",
    "[Config and rules](config.md) explains how these work together. Times are in seconds.",
  ];

  /** @param {string} reference @returns {Schema} */
  const definition = (reference) => root.definitions[reference.replace("#/definitions/", "")];

  /** What a key means, and its values if they are fixed. @param {Schema} schema */
  function describe(schema) {
    const reference = schema.$ref ?? schema.allOf?.[0].$ref;
    const kind = reference ? definition(reference) : schema;
    const values = kind.enum ?? kind.oneOf?.flatMap((it) => it.enum ?? it.const ?? []) ?? [];
    const listed = values.length > 0 ? `It is one of ${values.map((it) => `\`${it}\``).join(", ")}.` : "";
    return escaped(`${schema.description ?? kind.description ?? ""} ${listed}`);
  }

  /** Yields each key below a schema, with its path. @param {Schema} schema @param {string} path
   * @returns {Generator<[string, string]>} */
  function* keys(schema, path) {
    if (schema.$ref) yield* keys(definition(schema.$ref), path);
    for (const inner of [...(schema.allOf ?? []), ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])]) {
      const kind = inner.properties?.type?.const;
      yield* keys(inner, kind ? `${path}.(${kind})` : path);
    }
    if (schema.items) yield* keys(schema.items, path);
    if (typeof schema.additionalProperties === "object")
      yield* keys(schema.additionalProperties, `${path}.NAME`);
    // Each key is also there in camelCase.
    for (const [key, inner] of Object.entries(schema.properties ?? {}).filter(([it]) => !/[A-Z$]/.test(it))) {
      const meaning = describe(inner);
      if (meaning) yield [`${path}.${key}`, meaning];
      yield* keys(inner, `${path}.${key}`);
    }
  }

  for (const [path, meaning] of new Map(keys(root, ""))) {
    const [, table, ...rest] = path.split(".");
    if (rest.length === 0) lines.push("", `## \`${table}\``, "", meaning, "");
    else
      lines.push(
        `- \`${rest
          .join(".")
          .replace("NAME.", "")
          .replace(/^\((\w+)\)\.(.*)/, "$2` of the type `$1")}\`: ${meaning}`,
      );
  }
  return `${lines.join("\n").replaceAll("\n\n\n", "\n\n")}\n`;
}
