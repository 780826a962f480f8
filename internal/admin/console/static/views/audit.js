import { get } from "../api.js";
import { clientLink } from "../clients.js";
import { h } from "../dom.js";
import { count, dateAndClock, plural } from "../format.js";
import { listing, searchLink } from "../listing.js";
import { badge, card, notice, row, table, twoLines, when } from "../parts.js";
import { address, currentVisit } from "../visit.js";

/** @import { Audit, AuditItem, AuditRecord } from "../../openapi.js" */
/** @import { Visit } from "../visit.js" */

export const title = "Audit log";
export const about = "Who changed what, and why.";

const itemsPerRow = 3;

/** Each visit's last search, with what was asked and the log's newest record then. @type {WeakMap<Visit, {asked: string, answer: Audit}>} */
const lastSearch = new WeakMap();

/** @param {URLSearchParams} query record names one change, whose items are then shown */
export function render(query) {
  const record = query.get("record");
  return record ? itemsOfChange(record) : changes();
}

/**
 * A search reads the whole log, so a refresh repeats it only if the log has grown.
 * @param {Record<string, string>} window
 * @param {string} search
 */
async function fetchRecords(window, search) {
  if (!search) return get("/audit", window);
  const visit = currentVisit();
  const { records: newest } = await get("/audit", { limit: "1" });
  const asked = JSON.stringify([window, search, newest[0]?.id]);
  const last = lastSearch.get(visit);
  const answer = last?.asked === asked ? last.answer : await get("/audit", window, search);
  lastSearch.set(visit, { asked, answer });
  return answer;
}

async function changes() {
  const { answer, whenEmpty, around } = await listing(fetchRecords);
  const { records, total, unnamed } = answer;
  return around(
    unnamed ? notice("warn", `The search could not look at ${plural(unnamed, "item")} that the log does not name.`) : null,
    card(
      { title: plural(total, "change") },
      table(records, { key: (record) => record.id, empty: whenEmpty("Nothing has been changed at run time.") }, [
        { head: "When", cell: (record) => twoLines(when(record.time), dateAndClock(record.time)) },
        { head: "Who", cell: (record) => record.author },
        { head: "Action", cell: (record) => badge(record.action, "accent") },
        { head: "What", cell: firstItems },
        { head: "Why", cell: (record) => record.reason },
      ]),
    ),
  );
}

/** @param {AuditItem} item */
const itemLine = (item) => h("div", {}, item.client && clientLink(item), ` ${item.what}`);

/** @param {AuditRecord} record */
function firstItems({ id, what, items, found, count: touched }) {
  const shown = items.slice(0, itemsPerRow);
  const href = address("/audit", { record: id });
  return h(
    "div",
    {},
    ...(shown.length > 0 ? shown.map(itemLine) : [what]),
    row(
      found && found > shown.length ? searchLink(`All ${count(found)} found`, href, currentVisit().search) : null,
      touched > shown.length && h("a", { href }, `All ${plural(touched, "item")}`),
    ),
  );
}

/** @param {string} record */
async function itemsOfChange(record) {
  const { answer, whenEmpty, around } = await listing((window, search) => get("/audit/items", { record, ...window }, search));
  const { items, total, unnamed } = answer;
  const hint = unnamed ? `It touched ${count(unnamed)} more, which the log does not name.` : "";
  return [
    row(h("a", { href: "#/audit" }, "Back to the log")),
    ...around(
      card(
        { title: `${plural(total, "item")} of the change ${record}`, hint },
        table(items, { key: (item) => item.ref + item.what, empty: whenEmpty("The log names none.") }, [
          { head: "Client", cell: (item) => item.client && clientLink(item) },
          { head: "What", cell: (item) => item.what },
        ]),
      ),
    ),
  ];
}
