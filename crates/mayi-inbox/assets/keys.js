// The keyboard. A letter decides only the card that has the focus, through its button, so the same guards hold.

import { element, openCards } from "./shared.js";

/** @type {Record<string, string>} */
const DECISIONS = { a: "approve", d: "decline", x: "cancel" };

/** @param {KeyboardEvent} event */
function pressed(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select")) return;
  const cards = openCards();
  const at = cards.findIndex((card) => card.contains(target));
  if (event.key === "j" || event.key === "k") {
    const next = cards[Math.max(0, Math.min(cards.length - 1, event.key === "j" ? at + 1 : at - 1))];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  } else if (Object.hasOwn(DECISIONS, event.key) && target === cards[at] && !event.repeat) {
    const button = target.querySelector(`.choices button[value=${DECISIONS[event.key]}]`);
    /** @type {HTMLElement | null} */ (button)?.click();
  }
}

/** @param {Element} place where they are explained */
export function offerShortcuts(place) {
  document.addEventListener("keydown", pressed);
  const key = (/** @type {string} */ name) => element("kbd", {}, name);
  const words = [
    key("j"),
    " and ",
    key("k"),
    " pick a card; ",
    key("a"),
    " approves it, ",
    key("d"),
    " declines, ",
  ];
  place.append(element("p", { className: "shortcuts" }, ...words, key("x"), " cancels."));
}
