/** The arguments of `mayi call ARGS` for a server, which has either a `command` or a `url`. */
export function callArgs(server, args) {
  return ["call", ...args, ...(server.url ? ["--url", server.url] : ["--", ...server.command])];
}
