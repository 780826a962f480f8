// The head of a look-up: how the client stands, and what can be done about the client as a whole.

import { action, change, expiryField } from "./actions.js";
import { post } from "./api.js";
import { lift } from "./bans.js";
import { clientName } from "./clients.js";
import { h } from "./dom.js";
import { add, remove } from "./entries.js";
import { plural, words } from "./format.js";
import { select } from "./forms.js";
import { badge, notice, row } from "./parts.js";

/** @import { Lookup, Part, Subject } from "../openapi.js" */

/** @param {Lookup} lookup */
export function verdictCard(lookup) {
  const { allowed, reason, summary, descriptors, parts, bans, entries, unseen } = lookup;
  const [subject] = descriptors;
  const [word, tone] = verdictOf(lookup);
  const blocks = entries.filter(({ kind, problem }) => kind === "blacklist" && !problem);
  const text = h(
    "div",
    {},
    row(h("h2", { "aria-live": "polite" }, word), (!allowed || word.startsWith("Allowed")) && badge(words(reason))),
    h("p", {}, clientName(subject.client)),
    h("p", {}, summary),
    ...(lookup.doubts ?? []).map((doubt) => notice("warn", doubt)),
    ...unseen.map((caveat) => h("p", { class: "muted" }, caveat)),
  );
  const actions = row(
    bans.length > 0 && action(bans.length > 1 ? `Lift ${plural(bans.length, "ban")}` : "Lift ban", () => lift(bans), "primary"),
    reason === "blacklisted" && blocks.length > 0 && action("Unblock", () => remove(blocks), "primary"),
    parts.some((part) => part.masked) && action("Reveal", () => reveal(subject)),
    reason !== "blacklisted" && action("Block", () => block(subject, parts), "danger"),
  );
  return h("section", { class: `card verdict ${tone}` }, text, subject.ref && actions);
}

/** Green is kept for a client that a limit was read for, and that nothing refuses. @param {Lookup} lookup */
function verdictOf({ allowed, reason, refused_elsewhere: refusedElsewhere, buckets, other_buckets: others, unread, doubts }) {
  if (!allowed) return ["Refused", "bad"];
  if (refusedElsewhere) return ["Partly refused", "bad"];
  if (unread) return ["Unknown", "warn"];
  if (doubts) return ["In doubt", "warn"];
  if ([...buckets, ...others].some((bucket) => bucket.degraded)) return ["Allowed without the store", "warn"];
  return ["Allowed", reason === "no_limit" ? "warn" : "good"];
}

/** The values are in the page only while their dialog is open. @param {Subject} subject */
function reveal({ client, ref }) {
  change({
    title: "Reveal",
    about: `Shows ${client} whole. The audit log records that you saw it.`,
    verb: "Reveal",
    fields: [],
    async submit({ reason }) {
      const { descriptor } = await post("/clients/reveal", { ref, reason });
      return { title: "Revealed", about: `${client} is:`, content: h("code", { class: "revealed" }, descriptor) };
    },
  });
}

/** @param {Subject} subject @param {Part[]} parts */
function block({ ref }, parts) {
  const entries = parts.map(({ key, client }) => [key, client]);
  // A tier comes first in a descriptor, but blocking a whole one is seldom meant.
  const likely = parts.find(({ key }) => key !== "tier")?.key;
  const heading = {
    title: "Block",
    about: "Adds an entry to the blacklist, which refuses every request that carries it.",
    verb: "Block",
    fields: [select("Entry", "key", entries, likely), expiryField("24h")],
  };
  add(heading, ({ key, ttl }) => [{ kind: "blacklist", ref, key, ttl }]);
}
