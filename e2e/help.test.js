// `--help` and `mayi completions`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import * as cli from "./support/cli.js";
import { commands } from "./support/reference.js";
import { MAYI, World } from "./support/world.js";

test("every command's help has examples, and mayi knows each example's options", (t) => {
  const world = new World(t);
  const seen = [];
  const lacking = [];
  for (const { words, help } of commands()) {
    const name = ["mayi", ...words].join(" ");
    seen.push(name);
    const examples = help.split("\nExamples:\n")[1] ?? "";
    if (!examples.includes(name)) lacking.push(name);
    // Up to a server's command, the next command or a comment. `--help` is acted on once all before it has parsed.
    for (const [, args] of examples.matchAll(/^ {2}(?:\w+=\S+ )*mayi (.*?)(?: -- | [|>] | && | +# |$)/gm)) {
      execFileSync("sh", ["-c", `"$0" ${args} --help`, MAYI], { cwd: world.dir, env: world.env });
    }
  }
  assert.ok(seen.includes("mayi inbox approve"), seen.join());
  assert.deepEqual(lacking, []);
});

test("each shell gets completions, and those of bash complete a host's name", async (t) => {
  const world = new World(t);
  for (const shell of ["zsh", "fish", "elvish", "powershell"]) {
    assert.match(await cli.output(world, ["completions", shell]), /uninstall/);
  }
  const script = `eval "$("$0" completions bash)"
    COMP_WORDS=(mayi install claude-) COMP_CWORD=2
    _mayi mayi claude- install
    printf '%s\\n' "\${COMPREPLY[@]}"`;
  const offered = execFileSync("bash", ["-c", script, MAYI], { encoding: "utf8" });
  assert.equal(offered, "claude-code\nclaude-desktop\n");
});
