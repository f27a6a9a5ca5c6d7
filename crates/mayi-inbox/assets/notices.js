// Drawing a person to the tab: the count in its title, and the browser's notifications.

import { button, element } from "./shared.js";

const title = document.title;
const count = /** @type {HTMLElement} */ (document.getElementById("count"));
/** The questions that were open at the last look. @type {Set<string> | undefined} */
let seen;

/** @param {import("./stream.js").State} state @param {boolean} mayNotify true in only one of the tabs */
export function showCount(state, mayNotify) {
  count.textContent = String(state.count || "");
  document.title = state.count ? `(${state.count}) ${title}` : title;
  const hasNew = seen && state.ids.some((id) => !seen?.has(id));
  seen = new Set(state.ids);
  if (hasNew && mayNotify && !document.hasFocus() && window.Notification?.permission === "granted") {
    // It may show on a locked screen, so it says nothing of the question.
    const body = state.count === 1 ? "A question waits for you." : `${state.count} questions wait for you.`;
    new Notification("mayi", { body, tag: "mayi" }).addEventListener("click", () => window.focus());
  }
}

/** A browser asks for leave only after a click. @param {Element} place */
export function offerNotifications(place) {
  if (window.Notification?.permission !== "default") return;
  const offer = element("p", { className: "notify" });
  const ask = () => Notification.requestPermission().then(() => offer.remove());
  offer.append(button("Notify me of new questions", ask));
  place.append(offer);
}
