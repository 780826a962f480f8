// The lists of recent traffic. The overview shows the start of each, and Traffic the whole.

import { get } from "./api.js";
import { clientLink } from "./clients.js";
import { h } from "./dom.js";
import { clock, count, coverage, words } from "./format.js";
import { badge, code, table, twoLines, usage, when } from "./parts.js";

/** @import { Ranking, Shape, Usage } from "../openapi.js" */
/** @import { Column } from "./parts.js" */

/**
 * @typedef {object} Rows
 * @property {number} total
 * @property {string} hint says what the rows cover
 * @property {boolean} [partial] some replicas could not be asked
 * @property {boolean} [truncated] only the highest rows are kept
 * @property {(empty: string) => HTMLElement} table
 *
 * @typedef {object} RecentList
 * @property {string} title
 * @property {string} empty
 * @property {(window: Record<string, string>, search?: string) => Promise<Rows>} fetch
 */

/** @type {Record<string, Column<Usage>>} */
const column = {
  bucket: { head: "Client", cell: (row) => twoLines(clientLink(row), row.limit) },
  // Beside a count of all of a client's requests, the name of one limit would mislead.
  client: { head: "Client", cell: clientLink },
  allowed: { head: "Allowed", end: true, cell: (row) => count(row.allowed) },
  refused: { head: "Refused", end: true, cell: (row) => count(row.refused) },
  used: { head: "Used", end: true, cell: (row) => usage(row.utilization) },
};

/** @param {Ranking} answer @param {...Column<Usage>} columns @returns {Rows} */
function ranking(answer, ...columns) {
  return {
    ...answer,
    hint: coverage(answer),
    table: (empty) => table(answer.rows, { key: (row) => row.ref + row.limit, empty }, columns),
  };
}

/** @type {RecentList["fetch"]} */
async function fetchRefusals(window, search) {
  const answer = await get("/refusals", window, search);
  return {
    ...answer,
    hint: answer.partial ? "A sample, from some replicas only" : "A sample",
    table: (empty) =>
      table(answer.refusals, { key: (row) => row.ref, empty }, [
        { head: "Client", cell: clientLink },
        { head: "Time", cell: (row) => clock(row.time) },
        { head: "Reason", cell: (row) => badge(words(row.reason), "bad") },
        { head: "Limit", cell: (row) => row.limit },
        { head: "Replica", cell: (row) => row.replica },
      ]),
  };
}

/** @type {RecentList["fetch"]} */
async function fetchShadow(window, search) {
  const answer = await get("/shadow", window, search);
  /** @param {Usage[]} clients */
  const mostRefused = (clients) => h("div", {}, ...clients.map((client) => h("div", {}, clientLink(client))));
  return {
    ...answer,
    hint: `Never enforced. ${coverage(answer)}`,
    table: (empty) =>
      table(answer.limits, { key: (row) => row.domain + row.limit, empty }, [
        { head: "Limit", cell: (row) => twoLines(row.limit, mostRefused(row.clients)) },
        { head: "Would refuse", end: true, cell: (row) => `${count(row.would_refuse)} of ${count(row.checked)}` },
      ]),
  };
}

/** @type {RecentList["fetch"]} */
async function fetchUnmatched(window, search) {
  const answer = await get("/unmatched", window, search);
  return { ...answer, hint: "These pass without a limit", table: (empty) => shapeTable(answer.shapes, empty) };
}

/** @param {Shape[]} shapes @param {string} empty */
export function shapeTable(shapes, empty) {
  /** @param {Shape} row */
  const detail = (row) => row.domain + (row.unknown_domain ? ", an unknown domain" : "") + (row.expected ? ", as expected" : "");
  return table(shapes, { key: (row) => row.domain + row.shape, empty }, [
    { head: "Shape", cell: (row) => twoLines(code(row.shape), detail(row)) },
    { head: "Seen", end: true, cell: timesSeen },
  ]);
}

/** @param {{count: number, since?: string}} row */
export const timesSeen = (row) => twoLines(count(row.count), h("span", {}, "first ", when(row.since, "unknown")));

/** An empty list proves nothing while some replicas are left out of it. @param {{partial?: boolean}} rows @param {string} text */
export const unlessPartial = ({ partial }, text) => (partial ? "None here. Unknown on other replicas." : text);

/** By the name that an address gives them. @type {Record<string, RecentList>} */
export const recentLists = {
  refused: {
    title: "Most refused",
    empty: "Nobody has been refused.",
    fetch: async (window, search) =>
      ranking(await get("/top", { by: "refused", ...window }, search), column.bucket, column.refused),
  },
  closest: {
    title: "Closest to their limit",
    empty: "No bucket is in use.",
    fetch: async (window, search) => ranking(await get("/top", { by: "closest", ...window }, search), column.bucket, column.used),
  },
  consumers: {
    title: "Top consumers",
    empty: "No request has met a limit.",
    fetch: async (window, search) =>
      ranking(await get("/top", { by: "consumed", ...window }, search), column.client, column.allowed),
  },
  tenants: {
    title: "Tenants",
    empty: "No tenant has sent a request.",
    fetch: async (window, search) =>
      ranking(await get("/tenants", window, search), column.client, column.allowed, column.refused),
  },
  refusals: { title: "Recent refusals", empty: "Nobody has been refused.", fetch: fetchRefusals },
  shadow: { title: "Shadow limits", empty: "No request has met a shadow limit.", fetch: fetchShadow },
  unmatched: { title: "Unmatched descriptors", empty: "Every descriptor had keys that the rules know.", fetch: fetchUnmatched },
};
