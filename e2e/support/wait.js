import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded machine: reaching it means a hang, not slowness. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 45_000);

/** Polls `check` until it returns something truthy, and returns that. */
export async function until(what, check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const found = await check();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(pause);
  }
}
