// Loaded before supergateway, which has no flag to keep it off other interfaces.

import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, "127.0.0.1", ...rest.filter((it) => typeof it === "function"));
};
