// What a person has typed into a card outlives a reload, and the card. It is kept for this tab alone, and a
// secret is never kept.

import { button, connection, element, inputs } from "./shared.js";

const PREFIX = `draft ${connection.dataset.viewer} `;

/**
 * `values` has the state of each control, and `lines` the changed ones in words.
 * @typedef {{title: string, url: string, values: (string | boolean | null)[], lines: string[][]}} Draft
 */

/** What each card held when it appeared. @type {WeakMap<Element, Draft["values"]>} */
const firsts = new WeakMap();

/** @param {Element} card */
function controls(card) {
  return inputs(card, "form :is(input, textarea)[name]:not([type=hidden], [name=scope])");
}

/** @param {HTMLInputElement} control */
function isOption(control) {
  return control.type === "radio" || control.type === "checkbox";
}

/** @param {HTMLInputElement} control */
function stateOf(control) {
  if (control.hasAttribute("data-secret")) return null;
  return isOption(control) ? control.checked : control.value;
}

/** @param {Element} card */
function changed(card) {
  const first = firsts.get(card) ?? [];
  return controls(card).filter((control, at) => stateOf(control) !== first[at]);
}

/** @param {Element} card */
export function hasDraft(card) {
  return changed(card).length > 0 || inputs(card, "[data-secret]").some((control) => control.value);
}

/** @param {HTMLInputElement} control */
function inWords(control) {
  const caption = control.closest(".field, .reason")?.querySelector(".caption bdi, label")?.textContent ?? "";
  if (!isOption(control)) return [[caption, control.value]];
  return control.checked ? [[caption, control.closest("label, tr")?.textContent ?? ""]] : [];
}

/** @param {HTMLElement} card */
function save(card) {
  if (changed(card).length === 0) return forget(card.dataset.id);
  /** @type {Draft} */
  const draft = {
    title: card.querySelector("h2")?.textContent ?? "",
    url: card.querySelector("form")?.action ?? "",
    values: controls(card).map(stateOf),
    lines: changed(card).flatMap(inWords),
  };
  try {
    sessionStorage.setItem(PREFIX + card.dataset.id, JSON.stringify(draft));
  } catch {
    // An older draft would come back in place of this one, which is too large.
    forget(card.dataset.id);
  }
}

/** @param {string | undefined} id */
export function forget(id) {
  sessionStorage.removeItem(PREFIX + id);
}

/** @param {string | undefined} id @returns {Draft | null} */
function load(id) {
  return JSON.parse(sessionStorage.getItem(PREFIX + id) ?? "null");
}

/** Brings a card's draft back, and keeps it from now on. @param {HTMLElement} card */
export function keepDraft(card) {
  firsts.set(card, controls(card).map(stateOf));
  const values = load(card.dataset.id)?.values ?? [];
  const restore = () => {
    for (const [at, control] of controls(card).entries()) {
      const value = values[at];
      if (typeof value === "boolean") control.checked = value;
      else if (typeof value === "string") control.value = value;
    }
  };
  restore();
  for (const control of changed(card)) {
    control.closest("details")?.setAttribute("open", "");
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }
  // An edit ticks a proposal's field, and the person may have unticked it afterwards.
  restore();
  for (const type of ["input", "click"]) card.addEventListener(type, () => save(card));
}

/** The ids of the questions that have a draft. */
export function drafted() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length));
}

/** A card for the draft of a question that ended while the page was away. @param {string} id @param {string} ending */
export function leftover(id, ending) {
  const { title = "", lines = [] } = load(id) ?? {};
  const rows = lines.map(([name, value]) =>
    element("div", { className: "argument" }, element("dt", {}, name), element("dd", {}, value)),
  );
  const card = element("article", { className: "card ended" });
  const dismiss = button("Dismiss", () => {
    forget(id);
    card.remove();
  });
  const note = element("p", { className: "consequence" }, element("b", { className: "problem" }, ending));
  note.append(" What you typed was not sent.");
  card.append(
    element("div", { className: "heading" }, element("h2", {}, title)),
    element("dl", { className: "arguments" }, ...rows),
    element("form", {}, note, dismiss),
  );
  return card;
}

/** @param {string} id */
export function urlOf(id) {
  return load(id)?.url ?? "";
}
