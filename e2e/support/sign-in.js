import { run } from "./cli.js";
import { until } from "./wait.js";

/** An unused sign-in URL, from `mayi inbox open`. Some mayi process must be serving the page. */
export async function signInUrl(world) {
  const known = world.opened().length;
  await until("`mayi inbox open` to succeed", async () => (await run(world, ["inbox", "open"])).code === 0);
  return until("the browser to be opened", () => world.opened().slice(known).at(-1));
}
