import { pathToFileURL } from "node:url";
import {
  Client as ModernClient,
  StreamableHTTPClientTransport as ModernHttp,
} from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { MODERN } from "./protocol.js";
import { PATIENCE_MS, until } from "./wait.js";

/**
 * Starts `mayi wrap` and connects an official TypeScript client to it.
 *
 * - `server`, `options`, `env`, `cwd`: as for `World.wrap`. With `direct`, mayi is left out.
 * - `era`: "legacy" (the 1.x SDK) or "modern" (the 2.x client, pinned to its revision).
 * - `person`: answers the host's dialogs. Without one the host declares no elicitation.
 * - `token`: a bearer token, with `direct` and a server that has a `url`.
 * - `modes`: the elicitation capability to declare. `roots`: folders to offer as roots.
 * - `extensions`: the protocol extensions to declare.
 */
export async function connect(world, { direct, ...setup }) {
  if (direct && setup.server.url) return connectOverHttp(world, setup);
  const host = new Host(direct ? world.spawn(setup.server.command) : world.wrap(setup), setup);
  await host.client.connect(transport(host), { timeout: PATIENCE_MS });
  return host;
}

async function connectOverHttp(world, setup) {
  const host = new Host(undefined, setup);
  const Transport = host.era === "modern" ? ModernHttp : LegacyHttp;
  const headers = setup.token ? { authorization: `Bearer ${setup.token}` } : {};
  host.transport = new Transport(new URL(setup.server.url), { requestInit: { headers } });
  world.defer(() => host.client.close());
  await host.client.connect(host.transport, { timeout: PATIENCE_MS });
  return host;
}

class Host {
  /** The dialogs shown so far: each question's params, with `withdrawn` and `answer(result)`. */
  questions = [];
  /** The progress notifications of all calls. */
  progress = [];
  /** Every message that reached the host. */
  received = [];

  constructor(
    process,
    { era = "legacy", name = "test-host", person, modes = { form: {} }, roots, extensions },
  ) {
    this.process = process;
    this.era = era;
    const modern = era === "modern";
    const info = { name, version: "1.0.0" };
    const capabilities = {
      ...(person && { elicitation: modes }),
      ...(roots && { roots: {} }),
      ...(extensions && { extensions }),
    };
    this.client = modern
      ? new ModernClient(info, { capabilities, versionNegotiation: { mode: { pin: MODERN } } })
      : new LegacyClient(info, { capabilities });
    if (person) {
      this.client.setRequestHandler(modern ? "elicitation/create" : ElicitRequestSchema, (request, context) =>
        this.#show(request.params, modern ? context.mcpReq.signal : context.signal, person),
      );
    }
    if (roots) {
      this.client.setRequestHandler(modern ? "roots/list" : ListRootsRequestSchema, () => ({
        roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })),
      }));
    }
  }

  /** Calls a tool, with a progress token. `options` are the SDK's, such as `signal`. */
  call(name, args = {}, options = {}) {
    const params = { name, arguments: args };
    const all = { timeout: PATIENCE_MS, onprogress: (update) => this.progress.push(update), ...options };
    const result =
      this.era === "modern"
        ? this.client.callTool(params, all)
        : this.client.callTool(params, undefined, all);
    // A test may leave a call waiting, or await it only after it has failed.
    result.catch(() => {});
    return result;
  }

  /** Waits for the dialog with this index. */
  question(index = 0) {
    return until(`dialog ${index}`, () => this.questions[index]);
  }

  /** Leaves as a host does, by closing stdin, and waits for mayi to end. */
  close() {
    this.process.endInput();
    return this.process.finished();
  }

  /** `kill -9`. */
  crash() {
    return this.process.crash();
  }

  #show(params, signal, person) {
    const { promise, resolve } = Promise.withResolvers();
    const question = { ...params, withdrawn: false, answer: resolve };
    signal.addEventListener("abort", () => {
      question.withdrawn = true;
    });
    this.questions.push(question);
    return Promise.race([promise, person(params)]);
  }
}

/** The SDKs' stdio transports hide the process, and tests need its exit status and its messages. */
function transport({ process, received }) {
  return {
    async start() {
      process.onLine((line) => {
        received.push(JSON.parse(line));
        this.onmessage?.(JSON.parse(line));
      });
      process.onClose(() => this.onclose?.());
    },
    async send(message) {
      process.write(`${JSON.stringify(message)}\n`);
    },
    async close() {
      process.endInput();
    },
  };
}
