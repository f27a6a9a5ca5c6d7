// Sending a decision, and saying what has come of it.

import { retire } from "./cards.js";
import { forget } from "./drafts.js";
import { posted, showProblems } from "./fields.js";
import { announce, connection, element, fetchPage, list, parse, toast } from "./shared.js";

const LINK_TOAST_MS = 30_000;
/** Carries a link that was just opened over to the next page. */
const OPENED = "opened";
/** @type {Record<string, string>} */
const RECORDED = { approve: "Approved.", decline: "Declined.", cancel: "Cancelled." };

/** Without an opener there is no telling whether the browser blocked a tab. @param {string} said @param {string} url */
function offerAgain(said, url) {
  announce(said, LINK_TOAST_MS);
  const again = { href: url, target: "_blank", rel: "noopener noreferrer" };
  toast.append(" ", element("a", again, "No new tab? Open it"));
}

/** Repeats that offer, if the page before this one has just opened a link. */
export function offerLastLink() {
  const opened = sessionStorage.getItem(OPENED);
  sessionStorage.removeItem(OPENED);
  if (opened) offerAgain("", opened);
}

/** Only ever after a recorded consent. @param {string} said @param {string} url */
function openLink(said, url) {
  window.open(url, "_blank", "noopener,noreferrer");
  if (list) return offerAgain(said, url);
  // The link's next step appears in the list, so a question's own page goes there.
  sessionStorage.setItem(OPENED, url);
  location.assign(document.querySelector("nav a")?.getAttribute("href") ?? "");
}

/** While the toast is about a call that was approved, it says what the call's card would. */
export async function followToast() {
  const { about, said } = toast.dataset;
  if (!about) return;
  const outcome = (await fetchPage(about)).querySelector(".ending .outcome")?.textContent;
  if (toast.dataset.about === about && outcome) toast.textContent = `${said} ${outcome}`;
}

/** @param {HTMLFormElement} form @param {HTMLButtonElement} button @param {Response} response */
async function conclude(form, button, response) {
  const card = /** @type {HTMLElement | null} */ (form.closest("article.open"));
  if (response.status === 202) {
    announce("Your approval is counted. The call waits for more.");
    document.querySelector("h1")?.focus({ preventScroll: true });
  } else if (response.status === 204) {
    const said = button.dataset.done ?? RECORDED[button.value];
    announce(said);
    if (card?.dataset.kind === "approval" && !["decline", "cancel"].includes(button.value)) {
      Object.assign(toast.dataset, { about: form.action, said });
    }
    if (button.dataset.opens) openLink(said, button.dataset.opens);
    if (card && list) retire(card);
    forget(card?.dataset.id);
    card?.classList.add("decided");
  } else {
    const page = parse(await response.text());
    const problem = page.getElementById("problem")?.textContent;
    if (!problem && response.status === 422 && showProblems(form, page)) {
      announce("Not sent. Correct the marked fields.");
    } else announce(problem ?? `Not recorded (HTTP ${response.status}).`);
  }
}

/** @param {HTMLFormElement} form @param {HTMLButtonElement} button @returns {Promise<boolean>} whether it counted */
export async function send(form, button) {
  if (form.ariaBusy) return false;
  const body = posted(form, button);
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body,
      headers: { "X-Requested-With": "fetch" },
    });
    await conclude(form, button, response);
    return response.ok;
  } catch {
    const isMounted = connection.dataset.source !== "/events" || document.querySelector(".account");
    const advice = isMounted ? "Reload the page" : "Run “mayi inbox open”";
    announce(`mayi did not answer. ${advice} to get back in.`);
    return false;
  } finally {
    form.ariaBusy = null;
  }
}

/** Decides these cards and no others, however the list changes meanwhile. @param {HTMLElement[]} cards @param {string} decision */
export async function sendAll(cards, decision) {
  let count = 0;
  for (const card of cards.filter((it) => it.matches(".open"))) {
    // Some cards can only be dismissed.
    const no = decision === "decline" ? card.querySelector("button[value=cancel]") : null;
    const button = /** @type {HTMLButtonElement | null} */ (
      card.querySelector(`button[value=${decision}]`) ?? no
    );
    if (button?.form && (await send(button.form, button))) count += 1;
  }
  const share = count === cards.length ? `${count}` : `${count} of ${cards.length}`;
  announce(`${decision === "approve" ? "Approved" : "Declined"} ${share}.`);
}
