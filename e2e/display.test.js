// `elicit_display`: in the official MCP Apps bridge, in the inbox, and beside LiquidJS.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { AppBridge } from "@modelcontextprotocol/ext-apps/app-bridge";
import { Liquid } from "liquidjs";
import { newPage, open, press } from "./support/browser.js";
import { events } from "./support/cli.js";
import { APPROVAL, serve } from "./support/reviews.js";
import { until } from "./support/wait.js";

const MIME_TYPE = "text/html;profile=mcp-app";
const APPS = { "io.modelcontextprotocol/ui": { mimeTypes: [MIME_TYPE] } };
const REPORT = {
  title: "Open orders",
  summary: "Two lines.",
  template: APPROVAL.displayTemplate,
  context: APPROVAL.context,
};

/** A site of the test's own, which notes what is asked of it. */
async function site(t) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response
      .writeHead(200, { "content-type": "text/css", connection: "close" })
      .end("p { color: rgb(1, 2, 3) }");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, asked };
}

/** Frames an app as a host does, under the specification's default policy, with the official bridge in front. */
async function hostApp(world, html) {
  const page = await newPage(world);
  const transport = {
    async start() {},
    async close() {},
    send: (message) => page.evaluate((message) => frames[0].postMessage(message, "*"), message),
  };
  const bridge = new AppBridge(null, { name: "test-host", version: "1.0.0" }, { openLinks: {} });
  const seen = { heights: [], links: [], ready: false };
  bridge.oninitialized = () => Object.assign(seen, { ready: true });
  bridge.onsizechange = ({ height }) => seen.heights.push(height);
  bridge.onopenlink = async ({ url }) => seen.links.push(url) && {};
  await bridge.connect(transport);
  await page.exposeFunction("toHost", (message) => transport.onmessage(message));
  const policy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; frame-src 'none'";
  await page.setContent(
    `<meta http-equiv="Content-Security-Policy" content="${policy}"><iframe sandbox="allow-scripts" width="640" height="400"></iframe>`,
  );
  await page.evaluate((html) => {
    addEventListener("message", ({ source, data }) => source === frames[0] && window.toHost(data));
    document.querySelector("iframe").srcdoc = html;
  }, html);
  await until("the app's handshake", () => seen.ready);
  return { page, bridge, seen };
}

for (const era of ["legacy", "modern"]) {
  test(`a ${era} host with MCP Apps shows it itself`, async (t) => {
    const { world, host, tools } = await serve(t, { era, extensions: APPS });
    const uri = tools.find((tool) => tool.name === "elicit_display")._meta.ui.resourceUri;
    assert.equal((await host.client.listResources()).resources[0].uri, uri);
    const [view] = (await host.client.readResource({ uri })).contents;
    assert.deepEqual([view.mimeType, view._meta.ui.csp], [MIME_TYPE, { resourceDomains: [] }]);
    const template = `${REPORT.template}<a href="https://depot.example/">More</a>`;
    const result = await host.call("elicit_display", { ...REPORT, template });
    assert.deepEqual(result.structuredContent, { shownIn: "app", summary: "Two lines." });
    assert.deepEqual(await events(world), []);

    const { page, bridge, seen } = await hostApp(world, view.text);
    await bridge.sendToolResult(result);
    const app = page.frameLocator("iframe");
    await app.getByRole("heading", { name: "Open orders" }).waitFor();
    await app.frameLocator("iframe").getByRole("cell", { name: "179 EUR" }).waitFor();
    await until("the app's height", () => seen.heights.at(-1) > 200);
    await app.frameLocator("iframe").getByRole("link").click();
    await press(app, "Open https://depot.example/");
    assert.equal(await until("the link", () => seen.links[0]), "https://depot.example/");
    await bridge.teardownResource({});
  });
}

test("any other host gets it shown in the inbox", async (t) => {
  const { world, use } = await serve(t);
  const { shownIn, url } = await use("display", REPORT);
  assert.equal(shownIn, "inbox");
  const page = await open(world);
  await page.frameLocator("iframe").getByRole("cell", { name: "179 EUR" }).waitFor();
  await press(page, "Dismiss");
  await page.getByText("Nothing is waiting").waitFor();
  assert.equal((await page.goto(`${url}/view`)).status(), 403, "in a tab of its own");
});

test("the frame reaches neither the inbox nor a site that was not allowed", async (t) => {
  const [allowed, other] = [await site(t), await site(t)];
  const { world, use } = await serve(t, { options: ["--display-origin", allowed.origin] });
  const template = `<link rel="stylesheet" href="${allowed.origin}/a.css"><link rel="stylesheet" href="${other.origin}/b.css">
    <img src="${other.origin}/c.png"><p>Working</p><script type="module">
    const tries = [() => document.cookie, () => parent.document.body, () => fetch("/api/questions"),
      () => fetch("${other.origin}/d", { mode: "no-cors" }), () => localStorage.length, () => open("${other.origin}/e").closed];
    const ends = await Promise.allSettled(tries.map(async (it) => it()));
    document.querySelector("p").textContent = ends.map((end) => end.status).join();
    </script><button onclick="location = '${other.origin}/f'">Leave</button>`;
  await use("display", { template });
  const page = await open(world);
  const report = page.frameLocator("iframe").getByText(Array(6).fill("rejected").join());
  assert.equal(await report.evaluate((it) => getComputedStyle(it).color), "rgb(1, 2, 3)");
  const blocked = page.waitForEvent("console", (message) => message.text().includes("frame-src"));
  await press(page.frameLocator("iframe"), "Leave");
  await blocked;
  assert.deepEqual([allowed.asked, other.asked], [["/a.css"], []]);
  const wrong = await world.mayi(["serve", "--display-origin", "https://a.example/path"]).finished();
  assert.match(wrong.stderr, /expected an origin/);
});

const DATA = {
  text: ' Tom & <Jerry\'s> "café" ',
  zero: 0,
  none: null,
  no: false,
  list: [3, 1, 2, 3],
  nothing: [],
  price: 12.5,
  rows: [
    { n: "b", v: 2, on: true, at: { x: 1 } },
    { n: "A", v: 10, on: false, at: { x: 2 } },
    { n: "c", v: 1 },
  ],
  map: { "a-b": 1, two: "x" },
  day: "2026-03-04T05:06:07Z",
};
const OUTPUTS = `c.text ; c.missing.deep ; c.list ; c.list[-1] ; c.list.size ; c.list.first ; c.map["a-b"] ; c.map.a-b ; c.no
  c.rows[c.zero].n ; c.text.size ; c.text | raw ; c.text | upcase | strip ; c.text | lstrip | downcase | capitalize
  c.zero | default: 5 ; c.nothing | default: "none" ; c.no | default: 1, allow_false: true ; c.map | json ; c.price | money
  7 | divided_by: 2 ; 7 | divided_by: 2, true ; -7 | modulo: 3 ; 0.1 | plus: 0.2 ; "3" | times: c.price | minus: 1
  2.345 | round: 1 ; c.price | round ; c.price | ceil ; c.price | floor ; -2 | abs | at_least: 3 | at_most: 9
  c.list | sort | uniq | reverse | join: ", " ; c.list | sum ; c.list | concat: c.list | size ; c.list | slice: -2, 2 | join
  c.rows | map: "at.x" | compact | last ; c.rows | sort: "v" | map: "n" ; c.rows | sort_natural: "n" | map: "v" | join
  c.rows | where: "on" | size ; c.rows | reject: "n", "b" | sum: "v" ; c.rows | find: "v", 10 | json ; c.rows | has: "v", 7
  c.text | truncate: 9 ; c.text | strip | truncatewords: 2, "…" ; c.text | slice: 1, 3 ; c.text | strip | first
  "a,b,,c,," | split: "," | join: "|" ; "abc" | split: "" | size ; "a b&c" | url_encode ; "a+b%26" | url_decode
  "aXbXc" | replace: "X", "-" | replace_last: "-", "+" | remove_first: "a" | append: 1 | prepend: "}}"
  "<p>a <b>b</b></p>" | strip_html ; "a\\nb" | newline_to_br | raw ; c.day | date: "%b %-d, %Y %H:%M" ; "soon" | date: "%Y"`;
const CONDITIONS = `c.zero ; "" ; c.nothing ; c.none == nil ; c.missing == nil ; c.nothing == empty ; "  " == blank ; c.none == empty
  c.price >= 12.5 ; "9" < 10 ; "9" < "10" ; 1 == "1" ; c.list contains 2 ; c.text contains "Tom" ; not c.no ; c.missing < 1
  true or false and false ; false and false or true ; c.list.size != 4`;
const TAGS = [
  "{% for r in c.rows %}{{ forloop.index }}/{{ forloop.rindex0 }}{{ r.n }}{% unless forloop.last %},{% endunless %}{% endfor %}",
  "{% for i in (1..c.list.size) reversed limit: 2 offset: 1 %}{{ i }}{% endfor %}{% for i in c.nothing %}x{% else %}none{% endfor %}",
  "{% for i in (1..9) %}{% if i == 2 %}{% continue %}{% elsif i > 4 %}{% break %}{% endif %}{% cycle 'a', 'b' %}{% endfor %}",
  "{% for pair in c.map %}{{ pair[0] }}={{ pair[1] }};{% endfor %}",
  "{% for r in c.rows %}{% case r.v %}{% when 1, 2 %}low{% when 5 or 6 %}mid{% else %}high{% endcase %}{% endfor %}",
  "{% assign t = 0 %}{% for r in c.rows %}{% assign t = t | plus: r.v %}{% endfor %}{% capture s %}<i>{{ t }}</i>{% endcapture %}{{ s }}{{ s | raw }}",
  "a \n {%- comment -%} x {% endcomment %} b {{- 1 -}} c {% raw %}{{ x }}{% endraw %}{% # note %}",
  "{% increment n %}{% increment n %}{% decrement m %}{% liquid\n assign a = 2\n if a > 1\n echo a\n endif\n%}",
];

test("templates render as LiquidJS renders them", async (t) => {
  const { host } = await serve(t, { extensions: APPS });
  const peer = new Liquid({ outputEscape: "escape", jsTruthy: true, timezoneOffset: 0 });
  const each = (list) => list.split(/ ; |\n +/);
  const cases = [
    ...each(OUTPUTS).map((output) => `{{ ${output} }}`),
    ...each(CONDITIONS).map((condition) => `{% if ${condition} %}yes{% else %}no{% endif %}`),
    ...TAGS,
  ];
  const different = [];
  for (const source of cases) {
    const template = `{% assign c = context %}${source}`;
    const { _meta, content } = await host.call("elicit_display", { template, context: DATA });
    const ours = _meta?.["mayi/display"].html.match(/<body>(.*)<\/body>/s)[1] ?? content[0].text;
    const theirs = await peer.parseAndRender(template, { context: DATA });
    if (ours !== theirs) different.push({ source, ours, theirs });
  }
  assert.deepEqual(different, []);
});
