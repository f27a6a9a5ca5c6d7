// A pretend exchange for the swap flow. Usage: node mock.js [PORT]. It prints each request on a line.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

let quotes = 0;

/** @type {Record<string, (query: URLSearchParams, body: any) => object>} */
const routes = {
  "GET /quote": (query) => {
    const fromAmount = Number(query.get("amount"));
    // The price moves with each quote.
    const price = 2_000 + 500 * quotes++;
    return { id: `q${quotes}`, fromAmount, toAmount: Number((fromAmount / price).toFixed(6)) };
  },
  "GET /recipients": () => ({
    recipients: [
      { label: "Savings", address: `0x${"1".repeat(40)}` },
      { label: "Payroll", address: `0x${"2".repeat(40)}` },
    ],
  }),
  "POST /risk": (_, { arguments: { amount } }) => ({
    score: Math.min(100, amount / 100),
    reasons: amount >= 4_000 ? ["The amount is large for this account"] : [],
  }),
  "POST /swap": (_, { quote }) => ({ transaction: `tx-${quote}` }),
};

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://127.0.0.1");
  const [route, body] = [`${request.method} ${pathname}`, await text(request)];
  console.log(`${route} ${body}`.trim());
  try {
    response.end(JSON.stringify(routes[route](searchParams, JSON.parse(body || "{}"))));
  } catch {
    response.writeHead(route in routes ? 400 : 404).end();
  }
});
server.listen(Number(process.argv[2] ?? 7400), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}`);
});
