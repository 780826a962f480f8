import { action } from "../actions.js";
import { get } from "../api.js";
import { withClients } from "../clients.js";
import { h } from "../dom.js";
import { remove } from "../entries.js";
import { count, coverage } from "../format.js";
import { health } from "../health.js";
import { holdCounts, holdNotices, limitTerms } from "../holds.js";
import { listing } from "../listing.js";
import { badge, bar, card, empty, muted, notice, row, table } from "../parts.js";
import { diffListing, versionTable } from "../versions.js";

/** @import { Domain, Limit, Node as Rule, Rules } from "../../openapi.js" */
/** @import { Column } from "../parts.js" */
/** @typedef {{node: Rule, depth: number, limit?: Limit}} Line */

export const title = "Rules";
export const about = "The rules in force with their hits, and earlier versions.";

/** @param {URLSearchParams} query from and to name two versions to compare */
export async function render(query) {
  if (query.has("to")) {
    return [row(h("a", { href: "#/rules" }, "Back to the rules")), ...(await diffListing(Object.fromEntries(query)))];
  }
  const [{ answer: rules, isSearched, whenEmpty, around }, { versions, rollback, partial }, fleet] = await Promise.all([
    listing((window, search) => get("/rules", window, search)),
    get("/versions"),
    health(),
  ]);
  // A domain without descriptors is on no page, so it is shown on all.
  const domains = rules.domains.filter(({ nodes, omitted }) => nodes.length > 0 || (omitted === 0 && !isSearched));
  return [
    ...(rules.reload_errors ?? []).map((text) =>
      notice("bad", `The latest rules were rejected, and earlier ones stay in force, on ${text}`),
    ),
    ...holdNotices(fleet),
    rollback &&
      notice(
        "warn",
        `${rollback.author} rolled the rules back (${rollback.reason}). This holds until the files next change. `,
        action("Return to the files", () => remove([rollback])),
      ),
    ...around(
      ...domains.map((domain) => domainCard(domain, rules)),
      domains.length === 0 && card({ title: "Rules" }, empty(whenEmpty("The rules have no domain."))),
    ),
    card(
      { title: "Versions", hint: partial ? "The store does not answer, so these are only this replica's." : "" },
      versionTable(versions),
    ),
  ];
}

/** @param {Rule[]} nodes @param {number} depth @returns {Line[]} a line for each limit, or for a node without one */
function flatten(nodes, depth) {
  return nodes.flatMap((node) => [
    ...(node.limits.length ? node.limits.map((limit) => ({ node, depth, limit })) : [{ node, depth }]),
    ...flatten(node.children, depth + 1),
  ]);
}

/** @param {Domain} domain @param {Rules} rules */
function domainCard({ name, matching, tiers, tiers_from, whitelist, blacklist, not_in_bucket = [], nodes }, rules) {
  const lines = flatten(nodes, 0);
  const most = lines.reduce((peak, { limit }) => Math.max(peak, limit?.allowed ?? 0), 1);
  const tools = [
    badge(`${matching} matching`),
    ...not_in_bucket.map((key) => badge(`${key} names no bucket`)),
    badge(`${count(whitelist)} whitelisted in the files`),
    badge(`${count(blacklist)} blacklisted in the files`),
  ];
  /** @type {Column<Line>} */
  const holds = { head: "Holds", cell: ({ limit }) => limit && holdCounts(limit) };
  return card(
    {
      title: `Domain ${name}`,
      hint: `Hits: ${coverage(rules).toLowerCase()}${tiers_from && `. Tiers by ${tiers_from}: ${tiers.join(", ")}`}`,
      tools,
    },
    table(lines, { key: ({ node }) => node.position, empty: "This domain has no descriptors." }, [
      { head: "Descriptor", cell: branch },
      {
        head: "Limit",
        cell: ({ node, limit }) => row(node.unlimited ? "unlimited" : limit?.limit, limit?.shadow && badge("shadow")),
      },
      { head: "Rate", cell: ({ limit }) => limit && row(limit.rate, muted(limitTerms(limit))) },
      {
        head: "Allowed",
        end: true,
        cell: ({ limit }) => limit && row(hitCount(limit.allowed, limit, rules), bar(limit.allowed / most, "accent")),
      },
      {
        head: "Refused",
        end: true,
        cell: ({ limit }) =>
          limit && (limit.refused ? badge(hitCount(limit.refused, limit, rules), "bad") : muted(hitCount(0, limit, rules))),
      },
      ...(lines.some(({ limit }) => limit?.holds) ? [holds] : []),
      { head: "Where", cell: ({ node }) => muted(node.position) },
    ]),
  );
}

/**
 * Marks a count that is only a lower bound or an estimate. A sample may miss a rarely met limit altogether.
 * @param {number} n
 * @param {Limit} limit
 * @param {Rules} rules
 */
function hitCount(n, { incomplete }, { sampled }) {
  if (incomplete) return n ? `≥ ${count(n)}` : "unknown";
  return sampled ? `≈ ${count(n)}` : count(n);
}

/** @param {Line} line */
function branch({ node, depth }) {
  const guides = Array.from({ length: depth }, () => h("span", { class: "branch" }));
  const level = h("span", { class: "unseen" }, `Depth ${depth + 1}: `);
  const name = h("code", {}, ...withClients(node.name, node.clients));
  return h("span", {}, level, ...guides, name, (node.cost ?? 1) > 1 && muted(` costs ${node.cost}`));
}
