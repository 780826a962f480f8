// The dialog that every change goes through.

import { h } from "./dom.js";
import { messageOf, Refused } from "./errors.js";
import { announce, button, form, valuesOf } from "./forms.js";
import { notice } from "./parts.js";
import { describe, previewParts } from "./preview.js";

/** @import { Child } from "./dom.js" */
/** @import { Values } from "./forms.js" */
/** @import { Preview } from "./preview.js" */

/** @typedef {{title: string, about: string, content: Child}} Answer */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} about
 * @property {string} verb
 * @property {Child[]} fields
 * @property {(values: Values) => Promise<string | Answer>} submit returns the words that confirm its success, or something to show
 * @property {(values: Values) => Promise<Preview>} [preview] says what submit would do
 * @property {(values: Values) => number[]} [lineNumbers] says on which line each of the change's items was typed
 */

/** The fields that have no bearing on what a change does. */
const asides = ["reason", "force"];

/** @param {Values} values */
const essenceOf = (values) => JSON.stringify(Object.entries(values).filter(([name]) => !asides.includes(name)));

/**
 * Opens a modal form. If submit fails, the form stays open with the error and all that was typed.
 * With a preview, nothing is submitted before the effect of those very values has been shown.
 * @param {Question} question
 */
export function ask({ title, about, verb, fields, submit, preview, lineNumbers = () => [] }) {
  const problem = notice("bad");
  problem.role = "alert";
  const effects = h("div", { class: "preview stack", "aria-live": "polite" });
  let previewed = ""; // the essence of the values whose effects are shown
  let latestPreview = 0; // answers may come out of order, and only the last one asked for counts
  let submitting = false;

  // In a low window the effects lie below the last field, where Enter would confirm them unseen.
  const revealEffects = () => {
    if (document.activeElement?.matches("[name=reason], .primary")) dialog.scrollTop = dialog.scrollHeight;
  };

  /** @param {unknown} error @param {Values} values */
  const showProblem = (error, values) => {
    const lines = error instanceof Refused ? error.objections.map((one) => describe(one, lineNumbers(values))) : [];
    problem.textContent = lines.join("\n") || messageOf(error);
  };

  /** @param {{quietly: boolean}} how quietly keeps an error back, since nothing has been typed yet */
  const showPreview = async ({ quietly }) => {
    const values = valuesOf(body);
    const mine = ++latestPreview;
    previewed = "";
    effects.replaceChildren();
    const isComplete = [...body.querySelectorAll(":invalid")].every((field) => asides.includes(field.getAttribute("name") ?? ""));
    dialog.ariaBusy = `${Boolean(preview) && isComplete}`;
    if (!preview || !isComplete) return;
    try {
      const answer = await preview(values);
      if (mine !== latestPreview) return;
      effects.replaceChildren(...previewParts(answer, lineNumbers(values)));
      previewed = essenceOf(values);
      problem.textContent = "";
    } catch (error) {
      if (mine !== latestPreview) return;
      if (!quietly) showProblem(error, values);
    }
    dialog.ariaBusy = "false";
    revealEffects();
  };

  /** @param {Values} values */
  const send = async (values) => {
    if (submitting) return;
    if (preview && previewed !== essenceOf(values)) return showPreview({ quietly: false });
    submitting = true;
    dialog.ariaBusy = "true";
    try {
      const done = await submit(values);
      const isAwaited = dialog.open;
      dialog.close();
      if (typeof done === "string") announce(done);
      else if (isAwaited) tell(done);
    } catch (error) {
      showProblem(error, values);
      if (error instanceof Refused) previewed = ""; // something has changed since, so the next try previews again
      if (!dialog.open) announce(`Failed: ${messageOf(error)}`);
    }
    submitting = false;
    dialog.ariaBusy = "false";
  };

  /** @param {Event} event */
  const onchange = ({ target }) => {
    if (target instanceof Element && !asides.includes(target.getAttribute("name") ?? "")) showPreview({ quietly: false });
  };

  const body = form(
    send,
    { class: "stack", onchange },
    headingOf(title, about),
    ...fields,
    effects,
    problem,
    h(
      "footer",
      { class: "row" },
      button("Cancel", () => dialog.close()),
      h("button", { class: "primary" }, verb),
    ),
  );
  /** @type {HTMLDialogElement} */
  const dialog = openDialog(title, body);
  body.querySelector("[name=reason]")?.addEventListener("focus", revealEffects);
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
  showPreview({ quietly: Boolean(body.querySelector("textarea")) }); // its lines are still to be typed
}

/** Opens a dialog that only shows something. @param {Answer} answer */
function tell({ title, about, content }) {
  const close = button("Close", () => dialog.close());
  const body = h("div", { class: "stack" }, headingOf(title, about), content, h("footer", { class: "row" }, close));
  const dialog = openDialog(title, body);
}

/** @param {string} title @param {string} about */
const headingOf = (title, about) => h("div", {}, h("h2", {}, title), h("p", { class: "muted" }, about));

/** A dialog leaves the page when it closes, with all that was typed or shown in it. @param {string} title @param {Element} body */
function openDialog(title, body) {
  const dialog = h("dialog", { "aria-label": title }, body);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
