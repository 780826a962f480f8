// The part of a dialog that shows what a change would do, and what speaks against it.

import { clientName } from "./clients.js";
import { h } from "./dom.js";
import { ended, sentence } from "./errors.js";
import { plural } from "./format.js";
import { muted, notice, table, twoLines } from "./parts.js";

/** @import { Effect, Objection } from "../openapi.js" */
/** @typedef {{effects?: Effect[], omitted_items?: number, doubts?: Objection[]}} Preview */

/** @param {Objection} objection @param {number[]} lineNumbers of the request's items, if they were typed on lines */
export function describe({ items, message }, lineNumbers) {
  const mostNamed = 5;
  if (lineNumbers.length === 0) return sentence(message);
  const named = items.slice(0, mostNamed).map((item) => lineNumbers[item - 1]);
  const more = items.length > mostNamed ? ` and ${items.length - mostNamed} more` : "";
  return `${items.length === 1 ? "Line" : "Lines"} ${named.join(", ")}${more}: ${ended(message)}`;
}

/** @param {Preview} preview @param {number[]} lineNumbers */
export function previewParts({ effects, omitted_items: omitted, doubts = [] }, lineNumbers) {
  const force = h("input", { type: "checkbox", name: "force", required: true });
  return [
    table(effects, { key: (effect) => effect.client + effect.limit, empty: "No effect.", stacks: true }, [
      { head: "For", cell: (effect) => twoLines(effect.client ? clientName(effect.client) : "everyone", effect.limit) },
      { head: "Before", cell: (effect) => effect.before },
      { head: "After", cell: (effect) => twoLines(h("strong", {}, effect.after), effect.note) },
    ]),
    ...(omitted ? [muted(`And ${plural(omitted, "more entry", "more entries")}.`)] : []),
    ...doubts.map((doubt) => notice("warn", describe(doubt, lineNumbers))),
    ...(doubts.length > 0 ? [h("label", { class: "choice" }, force, "I mean it: make the change anyway")] : []),
  ];
}
