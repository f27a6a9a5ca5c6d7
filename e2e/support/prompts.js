// Answering mayi's prompts at a `Terminal`.

import { until } from "./wait.js";

/** Moves the cursor of the menu in sight to `choice`, and takes it. */
export async function choose(tty, choice) {
  const rows = await until(`a menu with ${choice}`, () => {
    const rows =
      tty
        .screen()
        .split(/^\? .*$/m)
        .slice(1)
        .at(-1)
        ?.split("\n") ?? [];
    return rows.some((row) => row.slice(2) === choice) && rows.at(-1).endsWith("]") && rows;
  });
  const steps = rows.findIndex((row) => row.slice(2) === choice) - rows.findIndex((row) => row[0] === ">");
  tty.press(...Array(Math.abs(steps)).fill(steps > 0 ? "Down" : "Up"), "Enter");
}

/** Waits for the prompt with this label, and presses keys or enters text there. */
export async function at(tty, label, input) {
  await tty.showsOnScreen(`? ${label}:`);
  if (Array.isArray(input)) tty.press(...input);
  else tty.enter(input);
}
