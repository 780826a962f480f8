import { domainField } from "../actions.js";
import { post } from "../api.js";
import { banTable } from "../bans.js";
import { bucketTable } from "../buckets.js";
import { clientLink, fingerprint } from "../clients.js";
import { h } from "../dom.js";
import { entryTable } from "../entries.js";
import { messageOf, Unauthorized } from "../errors.js";
import { explanationTable } from "../explanation.js";
import { form, input } from "../forms.js";
import { searchLink } from "../listing.js";
import { card, muted, notice, row } from "../parts.js";
import { verdictCard } from "../verdict.js";
import { address, beginVisit, currentVisit, redraw } from "../visit.js";

/** @import { Lookup, LookupRequest, Subject } from "../../openapi.js" */
/** @import { Visit } from "../visit.js" */

export const title = "Client look-up";
export const about = "What a client's next request would meet. Looking spends nothing.";

/** @param {URLSearchParams} query ref stands for the client, and cost is that of its request */
export async function render(query) {
  const visit = currentVisit();
  const cost = query.get("cost") ?? "1";
  const who = whoIsMeant(visit, query.get("ref"));
  if (!who) return [lookupForm(visit, cost), muted("Type the entries that Envoy sends, a key alone, or a masked name.")];
  try {
    const lookup = await post("/clients/lookup", { ...who, cost: Number(cost) });
    const [subject] = lookup.descriptors;
    // With the ref in the address, a reload keeps the look-up, and it can be pasted into a ticket.
    // A ref raises no doubts, so a value that is in doubt gets none.
    if (subject.ref && !lookup.doubts && !query.has("ref") && visit === currentVisit())
      history.replaceState(visit.id, "", lookupAddress(cost, subject.ref));
    return [lookupForm(visit, cost, subject), ...report(lookup)];
  } catch (error) {
    if (error instanceof Unauthorized) throw error;
    return [lookupForm(visit, cost), notice("bad", messageOf(error))];
  }
}

/**
 * A whole descriptor is asked about as it was typed, since a ref holds only its normalised spelling.
 * A masked name or a lone value is found only while Weir knows the client, so its ref takes over.
 * @param {Visit} visit
 * @param {string | null} ref
 * @returns {LookupRequest | undefined}
 */
function whoIsMeant({ typed }, ref) {
  const isWhole = typed?.descriptor.includes("=") && !fingerprint.test(typed.descriptor);
  if (ref && !isWhole) return { ref };
  return typed && { domain: typed.domain, descriptors: [typed.descriptor] };
}

/** @param {string} cost @param {string} [ref] */
const lookupAddress = (cost, ref) => address("/client", { ...(ref && { ref }), ...(cost !== "1" && { cost }) });

/** @param {Visit} visit @param {string} cost @param {Subject} [subject] fills the form in where nothing was typed */
function lookupForm({ id, typed }, cost, subject) {
  /** @param {import("../forms.js").Values} values */
  const lookUp = ({ domain, descriptor, cost }) => {
    // A masked name left as it was stands for the same client, whom Weir may not find by that name.
    if (subject?.ref && descriptor === subject.client && domain === subject.domain)
      beginVisit(lookupAddress(cost, subject.ref), {});
    else beginVisit(lookupAddress(cost), { typed: { domain, descriptor } });
    return redraw();
  };
  return form(
    lookUp,
    { class: "card search", role: "search", "data-key": id },
    domainField(typed?.domain ?? subject?.domain),
    input("Descriptor", "descriptor", {
      required: true,
      autofocus: !subject,
      placeholder: "api_key=sk_free_demo, endpoint=/export",
      value: typed?.descriptor ?? subject?.client,
    }),
    input("Cost", "cost", { type: "number", min: "1", value: cost, required: true }),
    h("button", { class: "primary" }, "Look up"),
  );
}

/** What refuses the client comes first. @param {Lookup} lookup */
function report(lookup) {
  const { allowed, buckets, other_buckets: others, bans, entries, explanation } = lookup;
  const own = card({ title: "Buckets" }, bucketTable(buckets, bans));
  const other =
    others.length > 0 &&
    card(
      { title: "Other buckets", hint: "The same client meets these in requests with more entries" },
      bucketTable(others, bans),
    );
  return [
    verdictCard(lookup),
    bans.length > 0 && card({ title: "Bans" }, banTable(bans, "")),
    ...(allowed && lookup.refused_elsewhere ? [other, own] : [own, other]),
    entries.length > 0 && card({ title: "Run-time changes that apply" }, entryTable(entries, "")),
    card({ title: "How the rules read it" }, explanationTable(explanation)),
    leads(lookup),
  ];
}

/** Links to what else is known of the client. @param {Lookup} lookup */
function leads({ parts }) {
  const { client } = parts.find((part) => part.masked) ?? parts[0];
  return h(
    "div",
    { class: "leads" },
    parts.length > 1 && row(muted("Look up one entry alone:"), ...parts.map(clientLink)),
    row(
      muted(`Find ${client} in:`),
      searchLink("its rules", "#/rules", client),
      searchLink("its refusals", address("/traffic", { list: "refusals" }), client),
      searchLink("its past changes", "#/audit", client),
    ),
  );
}
