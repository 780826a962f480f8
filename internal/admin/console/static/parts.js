// The parts that views are made of.

import { h } from "./dom.js";
import { dateAndClock, percent, relative } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @typedef {"good" | "warn" | "bad" | "accent" | ""} Tone */

/** @param {{title: string, hint?: string, tools?: Child[]}} head @param {...Child} body */
export function card({ title, hint, tools = [] }, ...body) {
  const heading = h("div", {}, h("h2", {}, title), hint && h("p", { class: "muted" }, hint));
  return h("section", { class: "card" }, h("header", {}, heading, row(...tools)), ...body);
}

/** @param {...Child} children */
export const row = (...children) => h("div", { class: "row" }, ...children);

/** @param {...Child} cards */
export const columns = (...cards) => h("div", { class: "columns" }, ...cards);

/** @param {...Child} children */
export const figures = (...children) => h("div", { class: "figures" }, ...children);

/** @param {string} name @param {string} value @param {string} detail @param {Tone} tone */
export function figure(name, value, detail, tone = "") {
  return h("div", { class: `card figure ${tone}` }, muted(name), h("strong", {}, value), muted(detail));
}

/** @param {string} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {Tone} tone @param {...Child} children */
export const notice = (tone, ...children) => h("p", { class: `notice ${tone}` }, ...children);

/** What a card says in place of rows. @param {string} text */
export const empty = (text) => h("p", { class: "empty" }, text);

/** @param {Child} main @param {Child} detail */
export const twoLines = (main, detail) => h("div", {}, main, h("small", {}, detail));

/** @param {string | undefined} time @param {string} otherwise */
export function when(time, otherwise = "never") {
  return time ? h("time", { datetime: time, title: dateAndClock(time) }, relative(time)) : muted(otherwise);
}

/** @param {number} share from 0 to 1 @param {Tone} tone */
export function bar(share, tone) {
  const filled = h("span");
  filled.style.width = percent(Math.min(1, Math.max(0, share)));
  return h("span", { class: `meter ${tone}`, "aria-hidden": "true" }, filled);
}

/** How much of a limit is used. @param {number} share from 0 to 1 */
export function usage(share) {
  const tone = share >= 0.95 ? "bad" : share >= 0.75 ? "warn" : "accent";
  return row(`${Math.round(share * 100)}%`, bar(share, tone));
}

/**
 * @template Row
 * @typedef {{head: string, cell: (row: Row) => Child, end?: boolean}} Column
 */

/**
 * @template Row
 * @param {Row[] | null | undefined} rows
 * @param {object} options
 * @param {(row: Row) => string} options.key names a row across refreshes
 * @param {string} options.empty
 * @param {boolean} [options.stacks] where room is short, each row becomes a block; by default if there are over three columns
 * @param {Column<Row>[]} layout
 */
export function table(rows, { key, empty: whenEmpty, stacks }, layout) {
  if (!rows?.length) return empty(whenEmpty);
  const heads = layout.map(({ head, end }) =>
    h("th", { scope: "col", class: end && "end" }, head || h("span", { class: "unseen" }, "Actions")),
  );
  const body = rows.map((item) => {
    const cells = layout.map(({ head, cell, end }) => h("td", { class: end && "end", "data-head": head }, cell(item)));
    const dead = hasNoEffect(item);
    if (dead) cells[0].prepend(badge("No effect", "warn"), " ");
    return h("tr", { "data-key": key(item), class: dead && "dead" }, ...cells);
  });
  const style = (stacks ?? layout.length > 3) && "stacks";
  return h(
    "div",
    { class: "scroll" },
    h("table", { class: style }, h("thead", {}, h("tr", {}, ...heads)), h("tbody", {}, ...body)),
  );
}

/** The API gives a `problem` to what is stored but does nothing. No table may show that as active. @param {unknown} item */
const hasNoEffect = (item) => item instanceof Object && "problem" in item && Boolean(item.problem);
