import { renameSync, writeFileSync } from "node:fs";
import { until } from "./wait.js";

/** A config file in JSON. `options` are the flags that load it. */
export function configFile(world, config) {
  const path = `${world.folder("config")}/mayi.json`;
  const textOf = (content) => (typeof content === "string" ? content : JSON.stringify(content, null, 2));
  writeFileSync(path, textOf(config));
  return {
    path,
    options: ["--config", path],
    /** Saves new content, in place or by a rename, and waits until the host's mayi has taken or refused it. */
    async save(host, content, { rename } = {}) {
      const readings = () => host.process.stderr.match(/reloaded |last good config/g)?.length ?? 0;
      const before = readings();
      writeFileSync(rename ? `${path}.new` : path, textOf(content));
      if (rename) renameSync(`${path}.new`, path);
      await until("the config to be read", () => readings() > before);
    },
  };
}

/** A server from `servers.js`, as an entry of `servers`. */
export function entry({ command: [command, ...args] }, more) {
  return { command, args, ...more };
}
