import { h } from "../dom.js";
import { listing, searchLink } from "../listing.js";
import { card } from "../parts.js";
import { recentLists, unlessPartial } from "../recent.js";
import { address, currentVisit } from "../visit.js";

export const title = "Traffic";
export const about = "The overview's lists in full.";

/** @param {URLSearchParams} query list names one of recentLists */
export async function render(query) {
  const lists = Object.entries(recentLists);
  const [, chosen] = lists.find(([name]) => name === query.get("list")) ?? lists[0];
  const { answer: rows, whenEmpty, around } = await listing(chosen.fetch);
  const tabs = lists.map(([name, list]) => {
    const link = searchLink(list.title, address("/traffic", { list: name }), currentVisit().search);
    if (list === chosen) link.ariaCurrent = "page";
    return link;
  });
  const hint = rows.hint + (rows.truncated ? ". Only the highest are kept, so a missing client may still have traffic" : "");
  return [
    h("nav", { class: "tabs", "aria-label": "Lists" }, ...tabs),
    ...around(card({ title: chosen.title, hint }, rows.table(unlessPartial(rows, whenEmpty(chosen.empty))))),
  ];
}
