// Who can reach the inbox page, and which process serves it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { card, connected, newPage, open, press } from "./support/browser.js";
import * as cli from "./support/cli.js";
import { connect } from "./support/hosts.js";
import { listen } from "./support/listen.js";
import { NO_WAIT } from "./support/options.js";
import { assertOutcome, assertRan, textOf } from "./support/protocol.js";
import { rig } from "./support/rig.js";
import { scripted } from "./support/servers.js";
import { signInUrl } from "./support/sign-in.js";
import { until } from "./support/wait.js";
import { World } from "./support/world.js";

const options = [...NO_WAIT, "--no-open"];
const ARGS = { note: "private-note" };

/** Leaves a question waiting, and returns the link that the model gets. */
async function ask(host, args = ARGS) {
  const result = await host.call("write", args);
  assertOutcome(result, "pending");
  return new URL(textOf(result).match(/http:\S+\w/)[0]);
}

/** A GET, or with `form` a POST. Unlike `fetch`, it sends any header as given. */
async function send(url, headers = {}, form = undefined) {
  const type = form && { "content-type": "application/x-www-form-urlencoded" };
  const sent = request(url, {
    method: form ? "POST" : "GET",
    headers: { ...type, ...headers },
    agent: false,
  });
  const [response] = await once(sent.end(form && String(new URLSearchParams(form))), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/** A new session's cookie, and the token in its form for `link`. */
async function session(world, link) {
  const cookie = (await send(await signInUrl(world))).headers["set-cookie"][0].split(";")[0];
  return { cookie, csrf: (await send(link, { cookie })).body.match(/name="csrf" value="(\w+)"/)[1] };
}

/** Some other program's web server on loopback, which notes what it is asked for. */
async function otherProgram(world, { html = "", port = 0 } = {}) {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    response.setHeader("content-type", "text/html").end(html);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  world.defer(() => server.close().closeAllConnections());
  return { asked, address: `127.0.0.1:${server.address().port}` };
}

test("the model's link signs nobody in, and tells a visitor how to get in", async (t) => {
  const { world, host } = await rig(t, { options: NO_WAIT });
  const link = await ask(host);
  const page = await newPage(world);
  assert.equal((await page.goto(link.href)).status(), 401);
  await page.getByText("mayi inbox open").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
  for (const path of [link.pathname, "/q/none", "/", "/cards", "/events", "/history"]) {
    const { status, body } = await send(new URL(path, link));
    assert.equal(status, 401, path);
    assert.doesNotMatch(body, /private-note|approve/i);
  }
  assert.equal((await send(link, { origin: link.origin }, { decision: "approve" })).status, 401);

  const signIn = await until("the browser to be opened", () => world.opened()[0]);
  const code = new URL(signIn).searchParams.get("code");
  assert.ok(!(host.process.stdout + host.process.stderr).includes(code), "the host never sees the code");
  await page.goto(signIn);
  await page.goto(link.href);
  await press(card(page, ARGS.note), "Approve");
  await card(page, "Approved").waitFor();
  assertRan(await host.call("write", ARGS));
  await card(page, "The call was forwarded").waitFor();
});

test("a sign-in code works once, and is no session", async (t) => {
  const { world } = await rig(t, { options });
  const url = new URL(await signInUrl(world));
  const replies = await Promise.all(Array.from({ length: 10 }, () => send(url)));
  assert.deepEqual(replies.map((reply) => reply.status).sort(), [303, ...Array(9).fill(401)]);
  const cookies = replies.flatMap((reply) => reply.headers["set-cookie"] ?? []);
  assert.equal(cookies.length, 1);
  assert.match(cookies[0], /HttpOnly; SameSite=Lax/);
  assert.match((await send(url)).body, /already used/);

  const [name, secret] = cookies[0].split(/[=;]/);
  const unused = new URL(await signInUrl(world)).searchParams.get("code");
  assert.equal((await send(url.origin, { cookie: `${name}=${secret}` })).status, 200);
  assert.equal((await send(url.origin, { cookie: `${name}=${unused}` })).status, 401);
  for (const code of ["", secret])
    assert.equal((await send(`${url.origin}/sign-in?code=${code}`)).status, 401);
});

test("a decision needs the inbox's Host, its Origin and the session's token", async (t) => {
  const { world, host } = await rig(t, { options });
  const link = await ask(host);
  const { cookie, csrf } = await session(world, link);
  const post = async (headers, token = csrf) =>
    (await send(link, { cookie, ...headers }, { decision: "approve", csrf: token })).status;

  for (const name of [`other.invalid:${link.port}`, `localhost.invalid:${link.port}`, "127.0.0.1"]) {
    assert.equal((await send(link, { cookie, host: name })).status, 403, name);
    assert.equal(await post({ host: name, origin: `http://${name}` }), 403, name);
  }
  for (const origin of ["http://other.invalid", "null", "http://127.0.0.1", `https://${link.host}`]) {
    assert.equal((await send(link, { cookie, origin })).status, 403, origin);
    assert.equal(await post({ origin }), 403, origin);
  }
  assert.equal(await post({}), 403);
  for (const token of ["", "wrong", (await session(world, link)).csrf]) {
    assert.equal(await post({ origin: link.origin }, token), 403);
  }
  assert.equal((await send(`${link}?decision=approve&csrf=${csrf}`, { cookie })).status, 200);
  assert.deepEqual(await cli.events(world), ["asked"]);

  assert.equal(await post({ origin: link.origin }), 303);
  assert.equal(await post({ origin: link.origin }), 409);
  assert.deepEqual(await cli.events(world), ["asked", "approved"]);
});

test("every response has the strict policy, and Chromium runs no inline script", async (t) => {
  const { world, host } = await rig(t, { options });
  const link = await ask(host);
  const { cookie } = await session(world, link);
  for (const sent of [{ cookie }, {}, { host: "other.invalid" }]) {
    for (const path of ["/", link.pathname, "/none", "/sign-in", "/assets/inbox.js"]) {
      const { headers } = await send(new URL(path, link), sent);
      assert.match(headers["content-security-policy"], /^default-src 'none';.*frame-ancestors 'none'/);
      assert.doesNotMatch(headers["content-security-policy"], /unsafe|\*/);
      assert.deepEqual([headers["x-frame-options"], headers["cache-control"]], ["DENY", "no-store"]);
    }
  }
  const page = await open(world);
  const ran = await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
    return window.ran === true;
  });
  assert.equal(ran, false);
});

test("a page on another port can neither frame the inbox nor submit to it", async (t) => {
  const { world, host } = await rig(t, { options });
  const link = await ask(host);
  const page = await open(world);
  const csrf = await page.locator("[name=csrf]").inputValue();
  const html = `<iframe src="${link}"></iframe><form method="post" action="${link}">
    <input name="csrf" value="${csrf}"><button name="decision" value="approve">Send</button></form>`;
  await page.goto(`http://${(await otherProgram(world, { html })).address}`);
  assert.match(page.frames()[1].url(), /^(chrome-error:|about:neterror\?e=cspBlocked)/);
  await press(page, "Send");
  await page.getByText("The Origin header").waitFor();
  assert.deepEqual(await cli.events(world), ["asked"]);
});

test("an address that is not loopback is refused", async (t) => {
  const world = new World(t);
  for (const address of ["0.0.0.0:0", "[::]:0"]) {
    for (const args of [
      ["inbox", "open"],
      ["wrap", "--", ...scripted(world).command],
    ]) {
      const { code, stderr } = await cli.run(world, args, { env: { MAYI_INBOX_ADDR: address } });
      assert.notEqual(code, 0);
      assert.match(stderr, /MAYI_INBOX_ADDR.*loopback only/s);
    }
  }
});

for (const exit of ["close", "crash"]) {
  test(`two wraps share one page, and after a ${exit} the other serves the same tab`, async (t) => {
    const { world, host, again } = await rig(t, { options });
    const page = await open(world);
    const other = await again({ name: "other-host" });
    const links = [await ask(host), await ask(other, { note: "before" })];
    assert.equal(links[0].origin, links[1].origin);
    await card(page, "before").waitFor();
    assert.equal(await page.locator("article").count(), 2);

    await host[exit]();
    await ask(other, { note: "after" });
    await press(card(page, "after"), "Approve");
    await cli.audited(world, "approved");
    assertRan(await other.call("write", { note: "after" }));
    await other.close();
    await connected(page, "Offline");
  });
}

test("a port that another program holds is never taken for the inbox", async (t) => {
  const world = new World(t);
  const first = await otherProgram(world, { html: "<title>mayi</title>" });
  world.env.MAYI_INBOX_ADDR = first.address;
  const start = () => connect(world, { server: scripted(world), options });
  const host = await start();
  const link = await ask(host);
  assert.notEqual(link.host, first.address);
  await host.process.warned(/is taken/);

  // The data folder still names this port, as the place where the inbox last was.
  await host.crash();
  const second = await otherProgram(world, { port: Number(link.port) });
  const moved = await ask(await start(), { note: "moved" });
  assert.ok(![first.address, second.address].includes(moved.host));
  const page = await open(world);
  await card(page, "moved").waitFor();
  assert.deepEqual([first.asked, second.asked], [[], []]);
});

test("the page leaves the port of a stopped --listen server free", async (t) => {
  const world = new World(t);
  const node = await listen(world, { server: scripted(world), options });
  await signInUrl(world);
  await node.process.crash();
  const link = await ask(await connect(world, { server: scripted(world), options }));
  assert.notEqual(link.origin, node.origin);
});

test("with no other mayi running, `mayi inbox open` serves the page and prints no code", async (t) => {
  const { world, host } = await rig(t, { options });
  await ask(host);
  await host.close();
  const opener = world.mayi(["inbox", "open"]);
  const page = await newPage(world);
  await page.goto(await until("the browser to be opened", () => world.opened()[0]));
  await press(card(page, ARGS.note), "Decline");
  await cli.audited(world, "declined");
  opener.kill("SIGINT");
  const { stdout, stderr } = await opener.finished();
  assert.doesNotMatch(stdout + stderr, /code=/);
});
