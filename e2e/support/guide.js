// Following a guide: its commands are typed at a terminal, in their order, and none may be left out.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { Terminal } from "./terminal.js";
import { MAYI, ROOT, World } from "./world.js";

export class Guide {
  #blocks;
  #commands;

  /** The reader has a home of their own, and the packages that the guides tell them to install. */
  constructor(t, name) {
    const page = readFileSync(join(ROOT, `docs/guides/${name}.md`), "utf8");
    this.#blocks = marked.lexer(page).filter(({ type }) => type === "code");
    this.#commands = this.blocks("sh").flatMap((text) => text.trim().split("\n"));
    this.world = new World(t);
    const { env, dir, home } = this.world;
    for (const name of ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR"]) delete env[name];
    mkdirSync(home, { mode: 0o700 });
    symlinkSync(join(ROOT, "e2e/node_modules"), join(dir, "node_modules"));
    Object.assign(env, {
      HOME: this.world.folder("me"),
      PATH: [dirname(MAYI), join(ROOT, ".tools/py2/bin"), env.PATH].join(":"),
      npm_config_offline: "true",
    });
  }

  blocks(language) {
    return this.#blocks.filter(({ lang }) => lang === language).map(({ text }) => `${text}\n`);
  }

  /** The next command, in which each key of `replacements` is replaced. */
  next(replacements = {}) {
    const command = this.#commands.shift() ?? assert.fail("the guide has no more commands");
    return Object.entries(replacements).reduce((text, [from, to]) => text.replaceAll(from, to), command);
  }

  type(command = this.next()) {
    return new Terminal(this.world, ["sh", "-c", command], { columns: 120, rows: 50 });
  }

  /** Types a command that needs no answer. Returns what it printed. */
  run(command = this.next()) {
    return succeeds(this.type(command));
  }

  end() {
    assert.deepEqual(this.#commands, [], "these commands were not run");
  }
}

/** Waits for a terminal's command to exit with 0, and returns what it printed. */
export async function succeeds(terminal) {
  const { code, text } = await terminal.finished();
  assert.equal(code, 0, text);
  return text;
}
