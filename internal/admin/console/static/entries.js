// Run-time entries: their table, and the dialogs that add and remove them.

import { action, propose } from "./actions.js";
import { get, post } from "./api.js";
import { clientLink } from "./clients.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { listing } from "./listing.js";
import { badge, card, table, twoLines, when } from "./parts.js";

/** @import { Entry, NewEntry } from "../openapi.js" */
/** @import { Heading } from "./actions.js" */
/** @import { Child } from "./dom.js" */
/** @import { Values } from "./forms.js" */

const mostInOneChange = 1000;

/** @param {Heading} heading @param {(values: Values) => NewEntry[]} entriesOf */
export function add(heading, entriesOf) {
  propose(
    heading,
    (values, terms) => post("/entries", { entries: checkCount(entriesOf(values)), ...terms }),
    ({ total }) => `Added ${plural(total, "entry", "entries")}.`,
  );
}

/** The API would refuse these too, but in words about its JSON. @param {NewEntry[]} entries */
function checkCount(entries) {
  if (entries.length === 0) throw new Error("Every line is empty or starts with #, so there is nothing to add.");
  if (entries.length <= mostInOneChange) return entries;
  const cure = "Add them in parts, or with the weir command's --file.";
  throw new Error(`These are ${count(entries.length)} lines, and one change takes ${count(mostInOneChange)}. ${cure}`);
}

/** @param {Entry[]} entries */
export function remove(entries) {
  const about = entries.length === 1 ? `${entries[0].client} ${entries[0].summary}` : "Each is listed below.";
  propose(
    { title: `Remove ${plural(entries.length, "entry", "entries")}`, about, verb: "Remove", fields: [] },
    (_, terms) => post("/entries/remove", { ids: entries.map((entry) => entry.id), ...terms }),
    ({ removed }) => `Removed ${plural(removed, "entry", "entries")}.`,
  );
}

/** An override's id is shown because the rows of those that it outranks name it. @param {Entry} entry */
function effectOf({ id, kind, summary, outranked_by: outranked }) {
  const detail = kind === "override" ? `${kind} ${id}` : kind;
  return twoLines(h("span", {}, outranked && badge("outranked", "warn"), ` ${summary}`), detail);
}

/** @param {Entry[]} entries @param {string} empty */
export function entryTable(entries, empty) {
  return table(entries, { key: (entry) => entry.id, empty }, [
    { head: "For", cell: clientLink },
    { head: "Effect", cell: effectOf },
    { head: "Reason", cell: (entry) => twoLines(entry.reason, h("span", {}, `${entry.author}, `, when(entry.created))) },
    { head: "Expires", cell: (entry) => when(entry.expires) },
    { head: "", end: true, cell: (entry) => action("Remove", () => remove([entry])) },
  ]);
}

/**
 * A whole page of entries.
 * @param {string} kind several have commas between them
 * @param {string} empty
 * @param {Child[]} tools
 */
export async function entryListing(kind, empty, tools) {
  const { answer, whenEmpty, around } = await listing((window, search) => get("/entries", { kind, ...window }, search));
  const { entries, total } = answer;
  const removeAll = entries.length > 1 && action("Remove all shown", () => remove(entries), "danger");
  return around(
    card({ title: plural(total, "entry", "entries"), tools: [removeAll, ...tools] }, entryTable(entries, whenEmpty(empty))),
  );
}
