// What the page's scripts share.

const TOAST_MS = 6000;

export const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
export const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
/** The list of cards, on the page that has one. */
export const list = document.getElementById("cards");

/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();

/** @param {ParentNode} within @param {string} selector */
export function all(within, selector) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** @param {ParentNode} within @param {string} selector */
export function inputs(within, selector) {
  return /** @type {HTMLInputElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** @param {ParentNode} within */
export function openCards(within = document) {
  return all(within, "article.open");
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Record<string, string | number>} properties @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** @param {string} label @param {() => void} action */
export function button(label, action) {
  const made = element("button", { type: "button" }, label);
  made.addEventListener("click", () => made.hasAttribute("aria-disabled") || action());
  return made;
}

/** @param {Element} owner @param {number} ms @param {() => void} action replaces any earlier one */
export function later(owner, ms, action) {
  clearTimeout(timers.get(owner));
  timers.set(owner, setTimeout(action, ms));
}

/** @param {string} message @param {number} ms */
export function announce(message, ms = TOAST_MS) {
  delete toast.dataset.about;
  toast.textContent = message;
  later(toast, ms, () => {
    delete toast.dataset.about;
    toast.replaceChildren();
  });
}

/** @param {string} html */
export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/** @param {string} url */
export async function fetchPage(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return parse(await response.text());
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 60) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** Writes each time in the visitor's zone, or as what is left of it. @param {ParentNode} within */
export function showTimes(within = document) {
  for (const time of within.querySelectorAll("time")) {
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
