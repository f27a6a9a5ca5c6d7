// What a form's fields gain from a script: local times, filters, and errors that leave the draft alone.

/** @param {ParentNode} within @param {string} selector */
export function inputs(within, selector) {
  return /** @type {HTMLInputElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** @template {"p" | "button" | "input"} T @param {T} tag @param {Record<string, string>} properties */
function element(tag, properties) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  return made;
}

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
  const button = element("button", { type: "button", textContent: "Show" });
  button.addEventListener("click", () => {
    input.type = input.type === "password" ? "text" : "password";
    button.textContent = input.type === "password" ? "Show" : "Hide";
  });
  input.after(button);
}

/** What is chosen stays listed whatever the filter says, since it will be sent. @param {Element} list */
function offerFilter(list) {
  const options = inputs(list, "input");
  const total = options.filter((option) => option.value).length;
  const label = list.closest("fieldset")?.querySelector("legend bdi")?.textContent;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${label}` });
  const tally = element("p", { className: "hint", role: "status" });
  const count = () => {
    const real = options.filter((option) => option.value);
    const listed = real.filter((option) => !option.closest("[hidden]")).length;
    tally.textContent = `${real.filter((option) => option.checked).length} chosen · ${listed} of ${total} listed`;
  };
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const option of options) {
      const row = /** @type {HTMLElement | null} */ (option.closest("label, tr"));
      if (row) row.hidden = !option.checked && !row.textContent?.toLowerCase().includes(wanted);
    }
    count();
  });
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
