// Search and paging, which work alike for every list.

import { h } from "./dom.js";
import { count } from "./format.js";
import { atMostBytes, button, form } from "./forms.js";
import { muted, row } from "./parts.js";
import { currentVisit, go, redraw } from "./visit.js";

/** @import { Child } from "./dom.js" */
/** @import { Visit } from "./visit.js" */

const pageSize = 25;
const longestSearch = 4096; // bytes

/**
 * @template Answer
 * @typedef {object} Listing
 * @property {Answer} answer
 * @property {boolean} isSearched
 * @property {(text: string) => string} whenEmpty gives the text, unless it is the search that left no rows
 * @property {(...cards: Child[]) => Child[]} around puts the search field and the pager around the rows' cards
 */

/**
 * Fetches the page of a list that the operator has searched for and turned to.
 * @template {{total: number}} Answer
 * @param {(window: {limit: string, offset: string}, search: string) => Promise<Answer>} fetchRows
 * @returns {Promise<Listing<Answer>>}
 */
export async function listing(fetchRows) {
  const visit = currentVisit();
  const { search, offset } = visit;
  const answer = await fetchRows({ limit: `${pageSize}`, offset: `${offset}` }, search);
  if (offset > lastOffset(answer.total)) {
    // The page's rows have been removed, or have expired.
    visit.offset = Math.min(visit.offset, lastOffset(answer.total));
    return listing(fetchRows);
  }
  return {
    answer,
    isSearched: Boolean(search),
    whenEmpty: (text) => (search ? "Nothing matches. A masked value is found only whole, or by its fingerprint." : text),
    around: (...cards) => [
      h("div", { class: "toolbar" }, searchForm(visit), pager(visit, answer.total)),
      ...cards,
      answer.total > pageSize && h("div", { class: "toolbar", "data-key": "below" }, pager(visit, answer.total)),
    ],
  };
}

/** A link to a list that is already searched. @param {string} label @param {string} href @param {string} search */
export function searchLink(label, href, search) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    go(href, { search });
  };
  return h("a", { href, onclick }, label);
}

/** @param {number} total */
const lastOffset = (total) => Math.max(0, Math.ceil(total / pageSize) - 1) * pageSize;

/** @param {Visit} visit */
function searchForm(visit) {
  /** @param {string} search */
  const find = (search) => {
    Object.assign(visit, { search, offset: 0 });
    return redraw();
  };
  const field = h("input", {
    type: "search",
    name: "search",
    value: visit.search,
    placeholder: "Key, #fingerprint or text",
    autocomplete: "off",
    spellcheck: "false",
    oninput: atMostBytes(longestSearch),
  });
  field.addEventListener("input", () => !field.value && visit.search && find(""));
  return form(
    ({ search }) => find(search),
    { role: "search", "data-key": visit.id },
    h("label", {}, h("span", { class: "unseen" }, "Search"), field),
    h("button", {}, "Search"),
  );
}

/** @param {Visit} visit @param {number} total */
function pager(visit, total) {
  const { offset, search } = visit;
  const last = lastOffset(total);
  /** @param {string} label @param {number} to */
  const turn = (label, to) => {
    const onclick = async () => {
      visit.offset = to;
      await redraw();
      scrollTo({ top: 0 });
    };
    return button(label, onclick, { disabled: to === offset });
  };
  const shown = last > 0 ? `${count(offset + 1)}–${count(Math.min(offset + pageSize, total))} of ` : "";
  const position = (last > 0 || search) && `${shown}${count(total)}${search ? " found" : ""}`;
  return h(
    "div",
    { class: "row pager" },
    h("span", { "aria-live": "polite" }, position && muted(position)),
    last > 0 &&
      row(
        turn("First", 0),
        turn("Previous", Math.max(0, offset - pageSize)),
        turn("Next", Math.min(last, offset + pageSize)),
        turn("Last", last),
      ),
  );
}
