// The MCP App behind elicit_display. The agent's HTML goes in a frame of its own, so it cannot speak to the host.

const heading = /** @type {HTMLElement} */ (document.querySelector("h1"));
const note = /** @type {HTMLElement} */ (document.querySelector("p"));
const frame = /** @type {HTMLIFrameElement} */ (document.querySelector("iframe"));
const TALLEST_PX = 20_000;
const HELLO = 0;
let lastId = HELLO;

/** @param {object} message */
function send(message) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

/** @param {{theme?: string} | undefined} context */
function follow(context) {
  if (context?.theme) document.documentElement.style.colorScheme = context.theme;
}

/** @param {{content?: {text?: string}[], _meta?: Record<string, {title: string | null, html: string}>}} result */
function show(result) {
  const shown = result._meta?.["mayi/display"];
  heading.textContent = shown?.title ?? "";
  note.textContent = shown ? "" : (result.content?.[0]?.text ?? "There is nothing to show.");
  frame.hidden = !shown;
  if (shown) frame.srcdoc = shown.html;
}

/** A script in the frame could name any link, so opening it takes a click out here. @param {string} url */
function offerLink(url) {
  const button = Object.assign(document.createElement("button"), { textContent: `Open ${url}` });
  button.addEventListener("click", () => send({ id: ++lastId, method: "ui/open-link", params: { url } }));
  note.replaceChildren(button);
}

function reportSize() {
  const { width, height } = document.documentElement.getBoundingClientRect();
  send({ method: "ui/notifications/size-changed", params: { width: Math.ceil(width), height: Math.ceil(height) } });
}

addEventListener("message", ({ source, data }) => {
  if (source === frame.contentWindow) {
    if (typeof data?.height === "number") frame.style.height = `${Math.min(data.height, TALLEST_PX)}px`;
    const url = typeof data?.link === "string" ? URL.parse(data.link) : null;
    if (url && /^https?:$/.test(url.protocol) && !url.username) offerLink(url.href);
  }
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params, result } = data;
  if (id === HELLO && result) {
    follow(result.hostContext);
    send({ method: "ui/notifications/initialized" });
    new ResizeObserver(reportSize).observe(document.documentElement);
  } else if (method === "ui/notifications/tool-result") show(params);
  else if (method === "ui/notifications/tool-cancelled") show({});
  else if (method === "ui/notifications/host-context-changed") follow(params);
  else if (method === "ping" || method === "ui/resource-teardown") send({ id, result: {} });
  else if (method && id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
});

const appInfo = { name: "mayi", version: document.documentElement.dataset.version };
send({ id: HELLO, method: "ui/initialize", params: { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" } });
