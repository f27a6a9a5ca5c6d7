// What reviews and displays gain from a script: frames that fit, rows to click, and changes that show.

import { inputs } from "./shared.js";

const TALLEST_PX = 640;

/** A frame only grows, so that its content cannot keep the buttons below it moving. @param {HTMLElement} frame @param {number} height */
function fit(frame, height) {
  const wanted = Math.min(Math.max(height, 48), TALLEST_PX);
  if (!(wanted > Number.parseInt(frame.style.height || "0", 10))) return;
  frame.style.height = `${wanted}px`;
}

/** The person sees where a link leads before anything opens. @param {Element} frame @param {string} link */
function offerLink(frame, link) {
  const url = URL.parse(link);
  if (!url || !["https:", "http:"].includes(url.protocol) || url.username) return;
  const anchor = { href: url.href, textContent: url.href, target: "_blank", rel: "noopener noreferrer" };
  frame.nextElementSibling?.replaceChildren(
    "This links to ",
    Object.assign(document.createElement("a"), anchor),
  );
}

addEventListener("message", ({ source, data }) => {
  const frame = [...document.querySelectorAll("iframe")].find((it) => it.contentWindow === source);
  if (frame && typeof data?.height === "number") fit(frame, data.height);
  if (frame && typeof data?.link === "string") offerLink(frame, data.link);
});
// A frame may have measured itself before this script ran.
for (const frame of document.querySelectorAll("iframe")) frame.contentWindow?.postMessage("measure", "*");

/** @param {HTMLInputElement} control */
function isOption(control) {
  return control.type === "radio" || control.type === "checkbox";
}

/** A list of options, a picker or a box of one line cannot hold every value. @param {HTMLInputElement[]} controls @param {string[]} texts */
function canHold(controls, texts) {
  if (isOption(controls[0])) {
    const offered = texts.every((text) => controls.some((control) => control.value === text));
    return offered && (controls[0].type === "checkbox" || texts.length <= 1);
  }
  const trial = /** @type {HTMLInputElement} */ (controls[0].cloneNode());
  trial.value = texts.join("\n");
  return trial.type !== "datetime-local" && trial.value === texts.join("\n");
}

/** @param {HTMLElement} change one field of a proposal */
function followEdits(change) {
  const [include, ...controls] = inputs(change, "[name]");
  /** @type {string[]} */
  const current = JSON.parse(change.dataset.current ?? "[]");
  const edited = () => {
    const held = controls.filter((it) => it.value && (it.checked || !isOption(it))).map((it) => it.value);
    const was = isOption(controls[0]) ? current.toSorted() : current;
    const now = isOption(controls[0]) ? held.toSorted() : held;
    change.classList.toggle("differs", now.join("\n") !== was.join("\n"));
    include.checked = true;
  };
  for (const control of controls) control.addEventListener("input", edited);
  for (const source of change.querySelectorAll(".source")) {
    /** @type {string[]} */
    const posted = JSON.parse(source.getAttribute("data-posted") ?? "[]");
    if (!canHold(controls, posted)) continue;
    const use = Object.assign(document.createElement("button"), { type: "button", textContent: "Use" });
    use.ariaLabel = `Use ${source.textContent}`;
    use.addEventListener("click", () => {
      for (const control of controls) {
        if (isOption(control)) control.checked = posted.includes(control.value);
        else control.value = posted.join("\n");
      }
      edited();
    });
    source.append(use);
  }
}

/** Call it once for each card. @param {Element} card */
export function enhanceReview(card) {
  for (const change of card.querySelectorAll(".change")) followEdits(/** @type {HTMLElement} */ (change));
  card.querySelector(".rows tbody")?.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || target.matches("input") || String(getSelection())) return;
    target.closest("tr")?.querySelector("input")?.click();
  });
}
