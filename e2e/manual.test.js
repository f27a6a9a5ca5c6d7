// The manual as a whole: its generated pages, its links and its commands.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { marked } from "marked";
import { commandsPage, configPage } from "./support/reference.js";
import { MAYI, ROOT, World } from "./support/world.js";

const inDocs = readdirSync(join(ROOT, "docs"), { recursive: true }).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", ...inDocs.map((name) => `docs/${name}`)].map((it) =>
  join(ROOT, it),
);

function tokens(page, type) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(page, "utf8")), (token) => {
    if (token.type === type) found.push(token);
  });
  return found;
}

for (const [name, generate] of Object.entries({ commands: commandsPage, "config-keys": configPage })) {
  test(`the page ${name} says what the code does`, () => {
    const path = join(ROOT, `docs/reference/${name}.md`);
    if (process.env.UPDATE_DOCS) writeFileSync(path, generate());
    assert.equal(readFileSync(path, "utf8"), generate(), "run this again with UPDATE_DOCS=1");
  });
}

test("every link leads to a file, and to a heading in it", () => {
  const anchor = ({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = [];
  for (const page of PAGES) {
    for (const { href } of [...tokens(page, "link"), ...tokens(page, "image")]) {
      if (/^(https?|mailto):/.test(href)) continue;
      const [file, heading] = href.split("#");
      const path = file ? resolve(dirname(page), file) : page;
      const isThere = existsSync(path) && (!heading || tokens(path, "heading").map(anchor).includes(heading));
      if (!isThere) broken.push(`${page}: ${href}`);
    }
  }
  assert.deepEqual(broken, []);
});

test("mayi knows the options of every command that the manual shows", (t) => {
  const world = new World(t);
  const blocks = PAGES.flatMap((page) => tokens(page, "code")).filter(({ lang }) => lang === "sh");
  const lines = blocks.flatMap(({ text }) => [...text.matchAll(/^mayi (.*?)(?: -- | [|>] | && | +# |$)/gm)]);
  assert.ok(lines.length > 30);
  // `--help` is acted on once all before it has parsed.
  for (const [, args] of lines) execFileSync("sh", ["-c", `"$0" ${args} --help`, MAYI], { env: world.env });
});
