import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

/** The site that a link leads to. It counts connections, so that a preconnect shows too. */
export async function site(t) {
  const seen = { connections: 0, visits: [] };
  const server = createServer(({ url, headers }, response) => {
    if (url.startsWith("/pay")) seen.visits.push({ url, referrer: headers.referer });
    response.setHeader("content-type", "text/html").end("<title>Pay</title>");
  });
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(seen, { url: `http://127.0.0.1:${server.address().port}/pay?code=k7Qz` });
}

/** Asserts that `click` opens `url` in a new tab that knows nothing of the inbox. */
export async function assertOpens(page, url, click) {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), click()]);
  await tab.waitForURL(url);
  assert.deepEqual(await tab.evaluate(() => [window.opener, document.referrer]), [null, ""]);
  await tab.close();
}
