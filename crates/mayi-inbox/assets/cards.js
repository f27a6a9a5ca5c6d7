// A card's life in the tab: it appears in its group, is guarded against stray presses, and ends.

import { forget, hasDraft, keepDraft } from "./drafts.js";
import { enhance } from "./fields.js";
import { enhanceReview } from "./review.js";
import { all, button, element, fetchPage, later, list, openCards } from "./shared.js";

/** How long a button ignores a press after it has appeared or moved. */
const HOLD_MS = 700;

/** @type {(cards: HTMLElement[], decision: string) => void} */
let decideAll = () => {};

/** @param {typeof decideAll} decide what a group's buttons do */
export function onGroupDecision(decide) {
  decideAll = decide;
}

/** @param {ParentNode} within */
export function hold(within = document) {
  for (const held of within.querySelectorAll("button[name=decision], .group button")) {
    // Unlike `disabled`, this keeps the keyboard's focus.
    held.setAttribute("aria-disabled", "true");
    later(held, HOLD_MS, () => held.removeAttribute("aria-disabled"));
  }
}

/** Holds the buttons that have moved because of a change in `changed`. @param {Element} changed */
function holdBelow(changed) {
  const isMoved = (/** @type {HTMLElement} */ part) =>
    changed.compareDocumentPosition(part) &
    (Node.DOCUMENT_POSITION_FOLLOWING | Node.DOCUMENT_POSITION_CONTAINS);
  all(document, "article.open, .group, #recent").filter(isMoved).forEach(hold);
}

/** A card that grows or shrinks moves those below it, and a frame moves its own card's buttons too. */
const sizes = new ResizeObserver((changes) => {
  for (const { target } of changes) holdBelow(target);
});

/** Readies a card that has just appeared. @param {HTMLElement} card */
export function adopt(card) {
  enhance(card);
  enhanceReview(card);
  keepDraft(card);
  hold(card);
  card.tabIndex = -1;
  for (const part of [card, ...card.querySelectorAll("iframe")]) sizes.observe(part);
}

/** Puts a card after the last of its group. @param {HTMLElement} card */
export function place(card) {
  const kin = all(list ?? document, "article").filter(
    (it) => it !== card && it.dataset.group === card.dataset.group,
  );
  const last = kin.findLast((it) => Number(it.dataset.seq) < Number(card.dataset.seq));
  // A card that is moved loads its frame again.
  const isInPlace = card.parentElement === list && (!last || last.nextElementSibling === card);
  if (isInPlace) return;
  if (last) last.after(card);
  else if (kin[0]) kin[0].before(card);
  else list?.append(card);
}

/** Whether all that a yes covers is on screen, with nothing that calls for a closer look. @param {HTMLElement} card */
function isPlain(card) {
  return (
    card.dataset.kind === "approval" && !card.querySelector(".fold, .warning, .tally") && !hasDraft(card)
  );
}

/** Gives each group of several cards a heading, whose buttons decide the cards that it has now. */
export function regroup() {
  if (!list) return;
  /** @type {Map<string, HTMLElement[]>} */
  const groups = new Map();
  for (const card of openCards(list)) {
    const name = card.dataset.group ?? "";
    groups.set(name, [...(groups.get(name) ?? []), card]);
  }
  const idsOf = (/** @type {HTMLElement[]} */ cards) => cards.map((card) => card.dataset.id).join();
  for (const heading of all(list, ".group")) {
    const name = heading.dataset.name ?? "";
    if (idsOf(groups.get(name) ?? []) === heading.dataset.ids) groups.delete(name);
    else heading.remove();
  }
  for (const [name, cards] of groups) {
    if (cards.length < 2) continue;
    const label = element("p", {}, element("b", {}, element("bdi", {}, name)), ` · ${cards.length} waiting`);
    const heading = element("div", { className: "group" }, label);
    Object.assign(heading.dataset, { name, ids: idsOf(cards) });
    heading.append(button(`Decline all ${cards.length}`, () => decideAll(cards, "decline")));
    if (cards.every(isPlain)) {
      heading.append(
        button(`Approve all ${cards.length}`, () => decideAll(cards.filter(isPlain), "approve")),
      );
    }
    cards[0].before(heading);
    hold(heading);
    holdBelow(heading);
  }
}

/** @param {HTMLElement} card */
export function retire(card) {
  forget(card.dataset.id);
  if (!card.isConnected) return;
  // Focus goes to the heading: on another card's button, a repeated key would decide that too.
  if (card.contains(document.activeElement)) document.querySelector("h1")?.focus({ preventScroll: true });
  for (const part of [card, ...card.querySelectorAll("iframe")]) sizes.unobserve(part);
  card.remove();
  regroup();
  hold();
}

/** Whether a person would lose something if it went. @param {HTMLElement} card @param {ParentNode} page its own */
export function mustStay(card, page) {
  return hasDraft(card) || page.querySelector(".ending.gave-up") !== null;
}

/** Marks a card as ended, and leaves what was typed into it. @param {HTMLElement} card @param {ParentNode} page its own */
export function markEnded(card, page) {
  card.classList.replace("open", "ended");
  card.querySelector(".badge")?.replaceWith(page.querySelector("article .badge") ?? "");
  for (const field of card.querySelectorAll("input, textarea")) field.setAttribute("readonly", "");
  for (const part of card.querySelectorAll(".consequence, .offer, .granting")) part.remove();
  const ending = page.querySelector(".ending")?.textContent?.trim() ?? "";
  const notice = element("b", { className: "problem", role: "alert" }, ending);
  const note = element(
    "p",
    { className: "consequence" },
    notice,
    hasDraft(card) ? " What you typed was not sent." : "",
  );
  const choices = card.querySelector(".choices");
  choices?.before(note);
  choices?.replaceChildren(button("Dismiss", () => retire(card)));
  regroup();
}

/** Takes away a card whose question ended elsewhere, unless it must stay. @param {HTMLElement} card */
export async function close(card) {
  const form = card.querySelector("form");
  if (form?.ariaBusy) return;
  if (!form || !(hasDraft(card) || ["form", "link"].includes(card.dataset.kind ?? ""))) return retire(card);
  // It may have gone to another audience, and so not be found.
  const page = await fetchPage(form.action).catch(() => null);
  if (page && !page.querySelector(".ending")) return;
  if (page && mustStay(card, page)) markEnded(card, page);
  else retire(card);
}
