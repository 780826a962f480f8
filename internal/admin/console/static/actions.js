// What all changes share: their buttons, their dialog and its common fields.

import { session } from "./api.js";
import { ask } from "./dialog.js";
import { atMostBytes, button, input, select } from "./forms.js";

/** @import { Question } from "./dialog.js" */
/** @import { Values } from "./forms.js" */
/** @import { Preview } from "./preview.js" */
/** @typedef {Omit<Question, "submit" | "preview">} Heading */

const longestReason = 1024; // bytes

/** A button that makes a change. @param {string} label @param {() => void} onclick @param {"primary" | "danger"} [style] */
export function action(label, onclick, style) {
  const disabled = !session.canWrite;
  return button(label, onclick, { class: style, disabled, title: disabled && "Your access is read-only" });
}

/** Asks for a change, and for the reason that every change needs. @param {Question} spec */
export function change(spec) {
  ask({ ...spec, fields: [...spec.fields, reasonField()] });
}

function reasonField() {
  return input("Reason", "reason", { required: true, oninput: atMostBytes(longestReason) }, "Goes into the audit log.");
}

/**
 * Asks for a change whose effect is shown before it is confirmed.
 * @template {Preview} Answer
 * @param {Heading} heading
 * @param {(values: Values, terms: {reason: string, dry_run?: boolean, force?: boolean}) => Promise<Answer>} send
 * @param {(answer: Answer, values: Values) => string} confirmation
 */
export function propose(heading, send, confirmation) {
  change({
    ...heading,
    preview: (values) => send(values, { reason: "", dry_run: true }),
    submit: async (values) => confirmation(await send(values, { reason: values.reason, force: Boolean(values.force) }), values),
  });
}

/** @param {string} [chosen] */
export function domainField(chosen) {
  const options = session.domains.map((domain) => [domain]);
  return select("Domain", "domain", options, chosen);
}

/** @param {string} value */
export const expiryField = (value) => input("Expires after", "ttl", { value, required: true }, "Such as 90m or 7d, or never.");

/** @param {string} value @param {string} hint */
export function amountField(value, hint = "A rate such as 500/minute, or a multiplier such as 2x.") {
  return input("New limit", "amount", { value, required: true }, hint);
}

/** Reads the amountField. @param {string} text @returns {{rate?: string, multiplier?: number}} */
export function amount(text) {
  const [, multiplier] = /^(\d*\.?\d+)\s*[x×]$/i.exec(text) ?? [];
  return multiplier ? { multiplier: Number(multiplier) } : { rate: text };
}

/** Returns the lines of a paste that are neither empty nor comments. @param {string} paste */
export function lines(paste) {
  const numbered = paste.split("\n").map((line, index) => ({ text: line.trim(), number: index + 1 }));
  return numbered.filter(({ text }) => text && !text.startsWith("#"));
}

/** For a dialog whose items are the lines of one field. @param {string} name @returns {Question["lineNumbers"]} */
export const linesOfField = (name) => (values) => lines(values[name]).map(({ number }) => number);
