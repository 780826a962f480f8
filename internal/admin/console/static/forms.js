// Forms and their fields.

import { h } from "./dom.js";
import { count } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {Record<string, string>} Values */

/** @param {string} label @param {Element} control @param {string} [hint] */
function labelled(label, control, hint) {
  return h("label", {}, label, control, hint && h("small", {}, hint));
}

/** @param {string} label @param {string} name @param {Attributes} attributes @param {string} [hint] */
export function input(label, name, attributes = {}, hint) {
  return labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }), hint);
}

/** @param {string} label @param {string} name @param {Attributes} attributes @param {string} hint */
export function textarea(label, name, attributes, hint) {
  return labelled(label, h("textarea", { name, rows: "4", spellcheck: "false", ...attributes }), hint);
}

/** @param {string} label @param {string} name @param {string[][]} options each a value, and its text if that differs @param {string} [chosen] */
export function select(label, name, options, chosen) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text ?? value));
  return labelled(label, h("select", { name }, ...items));
}

/** Text of several lines is not trimmed, so that its lines keep their numbers. @param {HTMLFormElement} element @returns {Values} */
export function valuesOf(element) {
  /** @param {string} text */
  const tidy = (text) => (text.includes("\n") ? text : text.trim());
  return Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, tidy(String(value))]));
}

/** The API counts bytes, and maxlength would cut a paste short without a word. @param {number} most */
export function atMostBytes(most) {
  /** @param {Event} event */
  return (event) => {
    const field = /** @type {HTMLInputElement} */ (event.target);
    const { length } = new TextEncoder().encode(field.value.trim());
    field.setCustomValidity(length > most ? `This has ${count(length)} bytes. Shorten it to ${count(most)}.` : "");
  };
}

/** Shows that a button is working until its work is done. @param {Element | null} element @param {() => unknown} work */
async function whileBusy(element, work) {
  element?.setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    element?.removeAttribute("aria-busy");
  }
}

/** A button that ignores clicks while it is working. @param {string} label @param {() => unknown} work @param {Attributes} attributes */
export function button(label, work, attributes = {}) {
  /** @param {Event} event */
  const onclick = (event) => {
    const element = /** @type {Element} */ (event.currentTarget);
    if (!element.ariaBusy) whileBusy(element, work);
  };
  return h("button", { type: "button", "data-key": label, ...attributes, onclick }, label);
}

/** @param {(values: Values) => unknown} submit @param {Attributes} attributes @param {...Child} children */
export function form(submit, attributes, ...children) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const { target, submitter } = /** @type {SubmitEvent} */ (event);
    whileBusy(submitter, () => submit(valuesOf(/** @type {HTMLFormElement} */ (target))));
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

/** Has the shell show the message and refresh the view. @param {string} message */
export function announce(message) {
  dispatchEvent(new CustomEvent("announce", { detail: message }));
}
