// What a form's fields gain from a script: local times, filters, and errors that leave the draft alone.

import { element, inputs } from "./shared.js";

/** The time on the visitor's clock, to the second. @param {Date} at */
function wallClock(at) {
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** RFC 3339, with the offset that the visitor's zone has on that day. @param {Date} at */
function rfc3339(at) {
  const east = -Math.round(at.getTimezoneOffset());
  const [hours, minutes] = [Math.abs(east) / 60, Math.abs(east) % 60].map((n) =>
    `${Math.floor(n)}`.padStart(2, "0"),
  );
  return `${wallClock(at)}${east < 0 ? "-" : "+"}${hours}:${minutes}`;
}

/** @param {HTMLInputElement} input */
function pickLocalTime(input) {
  const at = new Date(input.value);
  const local = Number.isNaN(at.getTime()) ? "" : wallClock(at);
  // In an hour that the clocks repeat, only the original says which of the two is meant.
  input.dataset.moment = local && input.value;
  input.defaultValue = local;
  input.type = "datetime-local";
  if (local && at.getSeconds()) input.step = "1";
  input.value = local;
  input.dataset.shown = input.value;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const about = input.closest(".field")?.querySelector(".about");
  about?.querySelector(".hint")?.remove();
  about?.append(element("p", { className: "hint", textContent: `In your time zone, ${zone}` }));
}

/** @param {HTMLInputElement} input */
function offerToShow(input) {
  input.dataset.secret = "";
  const button = element("button", { type: "button", textContent: "Show" });
  button.addEventListener("click", () => {
    input.type = input.type === "password" ? "text" : "password";
    button.textContent = input.type === "password" ? "Show" : "Hide";
  });
  input.after(button);
}

/** Text without case and accents. @param {string} text */
function folded(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/** @param {Element} row */
function textOf(row) {
  return folded([...row.children].map((cell) => cell.textContent).join(" "));
}

/** What is chosen stays listed whatever the filter says, since it will be sent. @param {Element} list */
function offerFilter(list) {
  const options = inputs(list, "input");
  const total = options.filter((option) => option.value).length;
  const label = list.closest("fieldset")?.querySelector("legend bdi")?.textContent;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${label}` });
  const tally = element("p", { className: "hint", role: "status" });
  const listed = () => options.filter((option) => option.value && !option.closest("[hidden]"));
  const count = () => {
    const chosen = options.filter((option) => option.value && option.checked).length;
    tally.textContent = `${chosen} chosen · ${listed().length} of ${total} listed`;
  };
  filter.addEventListener("input", () => {
    const wanted = folded(filter.value).split(/\s+/);
    for (const option of options) {
      const row = /** @type {HTMLElement | null} */ (option.closest("label, tr"));
      if (row) row.hidden = !option.checked && !wanted.every((word) => textOf(row).includes(word));
    }
    count();
    oneStop();
  });
  /** The list is one stop for Tab, and the arrows move within it, as they do among radio buttons. */
  const oneStop = (/** @type {HTMLInputElement | undefined} */ stop = listed()[0]) => {
    for (const option of options.filter((it) => it.type === "checkbox"))
      option.tabIndex = option === stop ? 0 : -1;
  };
  list.addEventListener("keydown", (event) => {
    const { key, target } = /** @type {KeyboardEvent} */ (event);
    if (!["ArrowDown", "ArrowUp"].includes(key) || !(target instanceof HTMLInputElement)) return;
    if (target.type !== "checkbox") return;
    event.preventDefault();
    const next = listed()[listed().indexOf(target) + (key === "ArrowDown" ? 1 : -1)] ?? target;
    oneStop(next);
    next.focus();
  });
  oneStop();
  list.addEventListener("change", count);
  list.before(filter);
  list.after(tally);
  count();
}

/** Call it once for each card. @param {Element} card */
export function enhance(card) {
  // The server checks, so that every error reads the same and appears in the same place.
  card.querySelector("form")?.setAttribute("novalidate", "");
  inputs(card, "[data-moment]").forEach(pickLocalTime);
  inputs(card, "[type=password]").forEach(offerToShow);
  card.querySelectorAll(".options.long, .searchable").forEach(offerFilter);
  // A line break at the end of a path could not be seen. Shift and Enter still makes one.
  for (const box of inputs(card, "textarea[data-line]")) {
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.shiftKey && !box.value.includes("\n")) event.preventDefault();
    });
  }
}

/** Makes the days of History's search those that its rows show. */
export function searchByLocalDays() {
  for (const day of inputs(document, ".search [type=date]")) {
    const offset = element("input", { type: "hidden", name: `${day.name}_offset` });
    day.after(offset);
    if (day.previousSibling) day.previousSibling.textContent = day.name === "from" ? "From" : "To";
    day.form?.addEventListener("submit", () => {
      const time = day.name === "from" ? "00:00" : "23:59";
      offset.value = day.value && String(-new Date(`${day.value}T${time}`).getTimezoneOffset());
    });
  }
}

/** What the form posts when `button` is pressed. @param {HTMLFormElement} form @param {HTMLElement} button */
export function posted(form, button) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) body.append(name, String(value));
  for (const { name, value, dataset } of inputs(form, "[data-moment]")) {
    if (!value) continue;
    const at = new Date(value);
    // A time that the clocks skip would turn into another, so it goes as typed and is refused.
    const exists = !Number.isNaN(at.getTime()) && wallClock(at).startsWith(value);
    body.set(name, value === dataset.shown ? (dataset.moment ?? "") : exists ? rfc3339(at) : value);
  }
  // A half-typed date or number reads as empty, and must not pass for a field that was left out.
  for (const { name, validity } of inputs(form, "input")) if (validity.badInput) body.set(name, "?");
  return body;
}

/**
 * Copies the errors of a refused form into the one on screen, and moves to the first.
 * @param {HTMLFormElement} form @param {Document} refused @returns {boolean} whether there were any
 */
export function showProblems(form, refused) {
  /** @type {HTMLElement | undefined} */
  let first;
  for (const field of form.querySelectorAll(".field")) {
    const place = /** @type {HTMLElement} */ (field.querySelector(".problem"));
    const problem = refused.getElementById(place.id)?.textContent ?? "";
    place.textContent = problem;
    const controls = inputs(field, "[name]");
    for (const control of controls) control.ariaInvalid = problem ? "true" : null;
    const listed = controls.filter((control) => !control.closest("[hidden]"));
    if (problem)
      first ??= listed.find((control) => control.checked) ?? listed[0] ?? inputs(field, "input")[0];
  }
  first?.closest("details")?.setAttribute("open", "");
  first?.focus({ preventScroll: true });
  first?.closest(".field")?.scrollIntoView({ block: "center" });
  return !!first;
}
