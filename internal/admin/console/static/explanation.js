// The way that a request takes through the rules, step by step.

import { count, words } from "./format.js";
import { code, table } from "./parts.js";

/** @import { ExplainedDescriptor, Explanation } from "../openapi.js" */

/** @param {Explanation} explanation */
export function explanationTable({ descriptors, why }) {
  return table(descriptors.flatMap(steps), { key: ([step]) => step, empty: why ?? "No rule applies.", stacks: true }, [
    { head: "Step", cell: ([step]) => step },
    { head: "Result", cell: ([, result]) => result },
    { head: "Where", cell: ([, , position]) => position && code(position) },
  ]);
}

/** @param {ExplainedDescriptor} descriptor @returns {[step: string, result: string, position?: string][]} */
function steps({ sent, seen, list, tier, nodes, limits, cost, why, nearest, hints, not_in_bucket }) {
  /** @type {ReturnType<typeof steps>} */
  const found = [["Sent", sent]];
  if (list) found.push(["List", list.name, list.position]);
  if (tier) found.push(["Tier", tier.name, tier.position]);
  if (seen && seen !== sent) found.push(["Read as", seen]);
  if (hints) found.push(["Hint", hints.join(". ")]);
  for (const node of nodes) found.push([`Depth ${node.depth}`, `${node.name}: ${node.outcome}`, node.position]);
  for (const limit of limits) found.push(["Limit", `${limit.name}, by ${words(limit.algorithm)}`, limit.position]);
  if (not_in_bucket) found.push(["Names no bucket", not_in_bucket.join(", ")]);
  if (cost > 1) found.push(["Cost", `${count(cost)} times the request's`]);
  if (why) found.push(["No limit", why]);
  if (nearest) found.push(["Nearest rule", nearest.name, nearest.position]);
  return found;
}
