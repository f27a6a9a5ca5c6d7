// Keeps the page current. The server renders every card; this only adds, replaces and removes them.

import { adopt, close, hold, markEnded, mustStay, onGroupDecision, place, regroup } from "./cards.js";
import { followToast, offerLastLink, send, sendAll } from "./decide.js";
import { drafted, forget, leftover, urlOf } from "./drafts.js";
import { searchByLocalDays } from "./fields.js";
import { offerShortcuts } from "./keys.js";
import { offerNotifications, showCount } from "./notices.js";
import { all, announce, connection, element, fetchPage, list, openCards, showTimes } from "./shared.js";
import { follow } from "./stream.js";

/** A page that takes over from another is away for less than this. */
const BRIEF_MS = 2500;
/** The least time between two looks at a view that has nothing to decide. */
const CALM_MS = 1000;
const STOPPED = "mayi has stopped, or cannot be reached. This page is out of date until it is back.";

const stale = /** @type {HTMLElement} */ (document.getElementById("stale"));
/** What the server last rendered for each part, before the script touched it. @type {WeakMap<Element, string>} */
const rendered = new WeakMap();
let version = "";
let isRefreshing = false;
let isBehind = false;
let offlineSince = 0;

/** Replaces a part with its newer rendering, and leaves open what was open. @param {Element} shown @param {Element} part */
function replace(shown, part) {
  if (rendered.get(shown) === part.outerHTML) return;
  rendered.set(part, part.outerHTML);
  for (const open of shown.querySelectorAll("article[data-id] > details[open]")) {
    const id = open.parentElement?.dataset.id;
    part.querySelector(`article[data-id="${id}"] > details`)?.setAttribute("open", "");
  }
  shown.replaceWith(part);
  hold(part);
}

/** @param {Document} page a newer rendering */
function refreshParts(page) {
  for (const part of page.querySelectorAll(".tally[id], #pages, #recent, #live")) {
    const shown = document.getElementById(part.id);
    if (shown && !part.parentElement?.closest("#live")) replace(shown, part);
  }
}

/** Cards that stay are not touched, so a draft and the focus survive. @param {HTMLElement} cards */
async function refreshList(cards) {
  const known = openCards().filter((card) => !card.querySelector(".tally"));
  const page = await fetchPage(`${cards.dataset.source}&known=${known.map((card) => card.dataset.id)}`);
  const open = new Set(page.querySelector("[data-open]")?.getAttribute("data-open")?.split(" "));
  const shown = new Set(all(cards, "article").map((card) => card.dataset.id));
  const fresh = openCards(page).filter((card) => !shown.has(card.dataset.id));
  refreshParts(page);
  await Promise.all(
    openCards()
      .filter((card) => !open.has(card.dataset.id ?? ""))
      .map(close),
  );
  for (const card of fresh) {
    place(card);
    adopt(card);
  }
  regroup();
}

/** A question's own page. @param {HTMLElement} card */
async function refreshCard(card) {
  if (card.matches(".ended") || card.querySelector("form[aria-busy]")) return;
  const page = await fetchPage(card.querySelector("form")?.action ?? location.href);
  const now = page.querySelector("article");
  if (!now || now.matches(".open")) return refreshParts(page);
  if (card.matches(".open:not(.decided)") && mustStay(card, page)) markEnded(card, page);
  else replace(card, now);
}

/** Looks again. Whatever changes meanwhile leads to one more look, not to many. */
async function refresh() {
  isBehind = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isBehind) {
    isBehind = false;
    try {
      const card = /** @type {HTMLElement | null} */ (document.querySelector("main > article"));
      if (list) await refreshList(list);
      else if (card) await refreshCard(card);
      else refreshParts(await fetchPage(location.href));
      showTimes();
      await followToast();
      stale.textContent = "";
    } catch {
      version = "";
      if (!offlineSince) stale.textContent = "This page could not be refreshed, and may be out of date.";
    }
    if (document.getElementById("live")) await new Promise((resolve) => setTimeout(resolve, CALM_MS));
  }
  isRefreshing = false;
}

/** A person whose sign-in has ended must not be left with the cards on screen. */
async function leaveIfSignedOut() {
  const response = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (response?.status === 401) location.reload();
}

/** @param {import("./stream.js").State | null} state @param {boolean} isOwn */
function update(state, isOwn) {
  const word = state ? "Live" : "Offline";
  if (connection.textContent !== word) {
    connection.textContent = word;
    connection.className = word.toLowerCase();
  }
  if (!state) {
    version = "";
    offlineSince ||= Date.now();
    if (Date.now() - offlineSince > BRIEF_MS) stale.textContent = STOPPED;
    return void leaveIfSignedOut();
  }
  offlineSince = 0;
  if (state.viewer !== connection.dataset.viewer) return location.reload();
  showCount(state, isOwn);
  // What is recent also changes with time alone.
  if (state.version !== version || document.querySelector("#recent li")) refresh();
  version = state.version;
}

/** Shows the drafts whose questions ended while the page was away. @param {HTMLElement} cards */
async function showLeftovers(cards) {
  for (const id of drafted().filter((id) => !cards.querySelector(`[data-id="${id}"]`))) {
    const page = await fetchPage(urlOf(id)).catch(() => null);
    const ending = page?.querySelector(".ending")?.textContent?.trim();
    if (ending) cards.append(leftover(id, ending));
    else if (!page) forget(id);
  }
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.closest("article.open, article.ended, .undo")) return;
  event.preventDefault();
  const button = /** @type {HTMLButtonElement | null} */ (event.submitter);
  if (!button || button.hasAttribute("aria-disabled")) return;
  await send(form, button);
  refresh();
});
// To follow a link now would end on the browser's own error page.
document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a");
  if (link?.origin !== location.origin || stale.textContent !== STOPPED) return;
  event.preventDefault();
  announce("mayi is not running, so that page cannot be opened.");
});
// A tab that comes to the front can land under a click that was meant for something else.
document.addEventListener("visibilitychange", () => hold());

for (const part of all(document, ".tally[id], #pages, #recent, #live, main > article")) {
  rendered.set(part, part.outerHTML);
}
onGroupDecision((cards, decision) => sendAll(cards, decision).then(refresh));
for (const card of openCards()) {
  if (list) place(card);
  adopt(card);
}
if (list) {
  const footer = element("div", { className: "helps" });
  document.getElementById("recent")?.after(footer);
  offerShortcuts(footer);
  offerNotifications(footer);
  regroup();
  showLeftovers(list);
}
searchByLocalDays();
offerLastLink();
showTimes();
setInterval(showTimes, 1000);
follow(update);
