import { dirname, join } from "node:path";
import { until } from "./wait.js";
import { MAYI } from "./world.js";

/** The example `browser_app` in front of `server`. `call` starts a call, and `results` waits for that many. */
export async function browserApp(world, server, env) {
  const child = world.spawn([join(dirname(MAYI), "examples/browser_app"), ...server.command], { env });
  const lines = () => child.stdout.split("\n").slice(0, -1);
  const greeting = await until("the app's sign-in link", () => {
    if (child.status) throw new Error(`browser_app ended: ${child.stderr}`);
    return lines()[0];
  });
  return {
    signInUrl: greeting.split(" ").at(-1),
    call: (tool, args = {}) => child.write(`${tool} ${JSON.stringify(args)}\n`),
    cancel: () => child.write("cancel\n"),
    async results(count) {
      await until(`${count} results`, () => lines().length > count);
      return lines()
        .slice(1)
        .map((line) =>
          JSON.parse(line)
            .content.map((it) => it.text)
            .join("\n"),
        );
    },
  };
}
