// TLS and a forward proxy on loopback, in front of the tests' plain servers.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";

/** A name that only `proxy` can reach. */
export const FAR = "mcp.test";

/** A new authority. `issue(name)` makes a server's key and certificate; `env` trusts this authority alone. */
export function authority(world) {
  const cwd = world.folder("authority");
  const make = (file, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${file}.key`];
    const certificate = ["-x509", "-days", "2", "-subj", `/CN=${file}`, "-out", `${file}.pem`];
    execFileSync("openssl", ["req", ...key, ...certificate, ...more], { cwd, stdio: "pipe" });
    return { key: readFileSync(join(cwd, `${file}.key`)), cert: readFileSync(join(cwd, `${file}.pem`)) };
  };
  make("root");
  const signed = ["-CA", "root.pem", "-CAkey", "root.key", "-addext", "basicConstraints=CA:FALSE"];
  return {
    env: { SSL_CERT_FILE: join(cwd, "root.pem"), SSL_CERT_DIR: world.folder("none") },
    issue: (name) => make("server", ...signed, "-addext", `subjectAltName=${name}`),
  };
}

/** The environment of a system that has no certificates. */
export function noCertificates(world) {
  writeFileSync(world.path("none.pem"), "");
  return { SSL_CERT_FILE: world.path("none.pem"), SSL_CERT_DIR: world.folder("none") };
}

/** The environment that sends every request to the proxy at `url`, whatever this machine has set. */
export function through(url) {
  const names = ["http_proxy", "https_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  return { ...Object.fromEntries(names.map((name) => [name, url])), no_proxy: "", NO_PROXY: "" };
}

function splice(socket, url) {
  const onward = connect(new URL(url).port, "127.0.0.1");
  socket.pipe(onward).pipe(socket);
  for (const [one, other] of [
    [socket, onward],
    [onward, socket],
  ]) {
    one.on("error", () => {}).on("close", () => other.destroy());
  }
}

async function serve(world, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** Puts TLS in front of `url`, and returns the https URL. */
export async function secured(world, url, credentials) {
  const server = createTlsServer(credentials, (socket) => splice(socket, url));
  return `https://${await serve(world, server)}${new URL(url).pathname}`;
}

/** Tunnels every CONNECT to `url`, whichever host it names. `seen` holds the requests. */
export async function proxy(world, url) {
  const seen = [];
  const server = createServer().on("connect", (request, socket) => {
    seen.push(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, url);
  });
  return { url: `http://${await serve(world, server)}`, seen };
}
