// Keeps the page current. The server renders every card; this only adds and removes them.

import { enhance, posted, showProblems } from "./fields.js";
import { enhanceReview } from "./review.js";

/** How long a card ignores a press after its card has appeared or moved. */
const HOLD_MS = 700;
const RECONNECT_MS = 1000;
const TOAST_MS = 6000;
const LINK_TOAST_MS = 30_000;
/** Carries a link that was just opened over to the next page. */
const OPENED = "opened";
/** @type {Record<string, string>} */
const RECORDED = { approve: "Approved.", decline: "Declined.", cancel: "Cancelled." };

const list = document.getElementById("cards");
const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
const count = /** @type {HTMLElement} */ (document.getElementById("count"));
const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
const title = document.title;

/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();
/** The place of the newest card that this tab has had. */
let newest = Number(openCards().at(-1)?.dataset.seq ?? 0);
/** Updates run one after another. */
let updates = Promise.resolve();
let leaving = false;
/** What the stream last said. @type {string[] | null | undefined} */
let latest;

/** @param {ParentNode} within */
function openCards(within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll("article.open")]);
}

/** @param {Element} element @param {number} ms @param {() => void} action replaces any earlier one */
function later(element, ms, action) {
  clearTimeout(timers.get(element));
  timers.set(element, setTimeout(action, ms));
}

/** @param {string} message */
function announce(message) {
  toast.textContent = message;
  later(toast, TOAST_MS, () => toast.replaceChildren());
}

/** Without an opener there is no telling whether the browser blocked a tab. @param {string} url */
function offerAgain(url) {
  const again = {
    href: url,
    target: "_blank",
    rel: "noopener noreferrer",
    textContent: "No new tab? Open it",
  };
  toast.append(" ", Object.assign(document.createElement("a"), again));
  later(toast, LINK_TOAST_MS, () => toast.replaceChildren());
}

/** Only ever after a recorded consent. @param {HTMLElement} card @param {string} url */
function openLink(card, url) {
  window.open(url, "_blank", "noopener,noreferrer");
  if (list) {
    offerAgain(url);
    return retire(card);
  }
  // The link's next step appears in the list, so a question's own page goes there.
  leaving = true;
  sessionStorage.setItem(OPENED, url);
  location.assign(document.querySelector("nav a")?.getAttribute("href") ?? "");
}

/** @param {HTMLElement} card */
function hold(card) {
  for (const button of card.querySelectorAll("button[name=decision]")) {
    // Unlike `disabled`, this keeps the keyboard's focus.
    button.setAttribute("aria-disabled", "true");
    later(button, HOLD_MS, () => button.removeAttribute("aria-disabled"));
  }
}

/** A card that grows or shrinks moves those below it, and a frame moves its own card's buttons too. */
const sizes = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const isMoved = (/** @type {HTMLElement} */ card) =>
      target.compareDocumentPosition(card) &
      (Node.DOCUMENT_POSITION_FOLLOWING | Node.DOCUMENT_POSITION_CONTAINS);
    openCards().filter(isMoved).forEach(hold);
  }
});

/** Readies a card that has just appeared. @param {HTMLElement} card */
function adopt(card) {
  enhance(card);
  enhanceReview(card);
  hold(card);
  for (const part of [card, ...card.querySelectorAll("iframe")]) sizes.observe(part);
}

/** @param {HTMLElement} card */
function retire(card) {
  if (!list) return location.reload();
  if (!card.isConnected) return;
  // Focus goes to the heading: on another card's button, a repeated key would decide that too.
  if (card.contains(document.activeElement)) document.querySelector("h1")?.focus({ preventScroll: true });
  for (const part of [card, ...card.querySelectorAll("iframe")]) sizes.unobserve(part);
  card.remove();
  openCards().forEach(hold);
}

/**
 * Takes away a card whose question ended elsewhere. If its server stopped waiting, the card stays to say so,
 * with whatever was typed into it.
 * @param {HTMLElement} card
 */
async function close(card) {
  const form = card.querySelector("form");
  if (!form || form.ariaBusy || !["form", "link"].includes(card.dataset.kind ?? "")) return retire(card);
  const page = parse(await (await fetch(form.action)).text());
  const ending = page.querySelector(".ending.gave-up");
  if (!ending) return retire(card);
  card.classList.replace("open", "ended");
  card.querySelector(".badge")?.replaceWith(page.querySelector("article .badge") ?? "");
  for (const field of form.querySelectorAll("input, textarea")) field.setAttribute("readonly", "");
  const dismiss = Object.assign(document.createElement("button"), { type: "button", textContent: "Dismiss" });
  dismiss.addEventListener("click", () => retire(card));
  const notice = { className: "problem", role: "alert", textContent: ending.textContent };
  form.querySelector(".consequence")?.replaceChildren(Object.assign(document.createElement("b"), notice));
  form.querySelector(".choices")?.replaceChildren(dismiss);
}

/** Cards that stay are not touched, so a draft and the focus survive. @param {string[]} ids */
async function reconcile(ids) {
  // The stream names at most a hundred.
  count.textContent = ids.length > 99 ? "99+" : String(ids.length || "");
  document.title = ids.length ? `(${count.textContent}) ${title}` : title;
  const cards = openCards();
  const [open, shown] = [new Set(ids), new Set(cards.map((card) => card.dataset.id))];
  if (!list) {
    // A single question's page. The list may be older than the page, so the server has the last word.
    const closed = cards.some((card) => !open.has(card.dataset.id ?? ""));
    if (closed || document.querySelector(".uncollected, .open .tally")) await recheck();
    return;
  }
  const same = ids.every((id) => shown.has(id)) && cards.length === ids.length;
  if (same && !document.querySelector(".tally, #pages a")) return;
  const { cards: fresh, ids: current } = await fetchCards();
  const ended = openCards().filter((card) => !current.has(card.dataset.id ?? ""));
  await Promise.all(ended.map(close));
  for (const card of fresh) {
    newest = Number(card.dataset.seq);
    list.append(card);
    adopt(card);
  }
  showTimes();
}

/** @param {string} html */
function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/** @param {Document} page a newer rendering */
function refreshParts(page) {
  for (const part of page.querySelectorAll(".tally, #pages")) {
    const shown = document.getElementById(part.id);
    if (shown && !shown.isEqualNode(part)) shown.replaceWith(part);
  }
}

async function recheck() {
  const page = parse(await (await fetch(location.href)).text());
  refreshParts(page);
  const [now, before] = [page, document].map((it) => it.querySelector("article")?.className);
  // A decision under way here still has its link to open.
  if (now !== before && !leaving && !document.querySelector("form[aria-busy]")) location.reload();
}

/** The cards that this tab lacks, and the ids of all that are open. */
async function fetchCards() {
  const response = await fetch(`${list?.dataset.source}&has=${newest}`);
  if (!response.ok) throw new Error(response.statusText);
  const page = parse(await response.text());
  refreshParts(page);
  const ids = page.querySelector("[data-open]")?.getAttribute("data-open") ?? "";
  return { cards: openCards(page), ids: new Set(ids.split(" ")) };
}

/** @param {string[] | null} ids the open questions, or null without a connection */
function update(ids) {
  latest = ids;
  const state = ids ? "Live" : "Offline";
  if (connection.textContent !== state) {
    connection.textContent = state;
    connection.className = state.toLowerCase();
    connection.title = ids ? "" : "mayi is not running, or this browser is signed out.";
  }
  if (!ids) return;
  updates = updates.then(() => reconcile(ids)).catch(() => announce("Could not refresh. Reload the page."));
}

/** A person whose access has ended must not be left with the cards on screen. */
async function leaveIfSignedOut() {
  if (!document.querySelector(".account")) return;
  const response = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (response?.status === 401) location.reload();
}

/** Browsers allow six connections to a host, so one tab holds the stream and tells the others. */
function watch() {
  const source = connection.dataset.source ?? "";
  const tabs = new BroadcastChannel(source);
  /** @param {string[] | null} ids */
  const share = (ids) => {
    tabs.postMessage(ids);
    update(ids);
  };
  const connect = () => {
    const stream = new EventSource(source);
    stream.addEventListener("waiting", (event) => share(JSON.parse(event.data)));
    stream.addEventListener("error", () => {
      stream.close();
      share(null);
      leaveIfSignedOut();
      setTimeout(connect, RECONNECT_MS);
    });
    return new Promise(() => {});
  };
  tabs.addEventListener("message", ({ data }) => {
    if (data !== "hello") update(data);
    else if (latest !== undefined) tabs.postMessage(latest);
  });
  tabs.postMessage("hello");
  if (navigator.locks) navigator.locks.request(source, connect);
  else connect();
}

/** @param {SubmitEvent} event */
async function decide(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.closest("article.open")) return;
  event.preventDefault();
  const button = /** @type {HTMLButtonElement | null} */ (event.submitter);
  const card = form.closest("article");
  if (!card) return;
  event.preventDefault();
  if (!button || button.hasAttribute("aria-disabled") || form.ariaBusy) return;
  const body = posted(form, button);
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body,
      headers: { "X-Requested-With": "fetch" },
    });
    if (response.status === 204) {
      announce(button.dataset.done ?? RECORDED[button.value]);
      if (button.dataset.opens) openLink(card, button.dataset.opens);
      else retire(card);
      // On a later page, the stream may have nothing to say of this question.
      if (document.querySelector("#pages a")) update(latest ?? null);
    } else if (response.status === 202) {
      announce("Your approval is counted. The call waits for more.");
      document.querySelector("h1")?.focus({ preventScroll: true });
    } else {
      const page = parse(await response.text());
      if (response.status === 422 && showProblems(form, page))
        announce("Not sent. Correct the marked fields.");
      else announce(page.getElementById("problem")?.textContent ?? `Not recorded (HTTP ${response.status}).`);
      if (response.status === 409 && !list) later(card, TOAST_MS, () => location.reload());
    }
  } catch {
    const isMounted = connection.dataset.source !== "/events" || document.querySelector(".account");
    const advice = isMounted ? "Reload the page" : "Run “mayi inbox open”";
    announce(`mayi did not answer. ${advice} to get back in.`);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 60) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    if (time.classList.contains("left")) {
      const seconds = Math.max(0, Math.floor((at.getTime() - Date.now()) / 1000));
      time.textContent = `${span(seconds)} left`;
      time.classList.toggle("soon", seconds < 60);
    } else if (time.classList.contains("moment")) {
      time.textContent = at.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
      time.classList.remove("moment");
    }
  }
}

document.addEventListener("submit", decide);
// A tab that comes to the front can land under a click that was meant for something else.
document.addEventListener("visibilitychange", () => openCards().forEach(hold));
openCards().forEach(adopt);
const opened = sessionStorage.getItem(OPENED);
sessionStorage.removeItem(OPENED);
if (opened) offerAgain(opened);
showTimes();
setInterval(showTimes, 1000);
watch();
