// A client's buckets: their table, and the dialogs that give one of them more room.

import { action, amount, amountField, expiryField, propose } from "./actions.js";
import { post } from "./api.js";
import { lift } from "./bans.js";
import { clientLink } from "./clients.js";
import { h } from "./dom.js";
import { add } from "./entries.js";
import { count, dateAndClock, duration, plural } from "./format.js";
import { input } from "./forms.js";
import { countsSlots, limitTerms } from "./holds.js";
import { badge, row, table, twoLines, usage } from "./parts.js";

/** @import { Ban, Bucket } from "../openapi.js" */

/** @param {Bucket[]} buckets @param {Ban[]} bans the client's */
export function bucketTable(buckets, bans) {
  return table(buckets, { key: (b) => b.ref + b.limit + b.position, empty: "This request meets no limit." }, [
    { head: "Limit", cell: (b) => twoLines(h("strong", {}, b.limit), clientLink(b)) },
    { head: "Rate", cell: (b) => twoLines(b.rate, limitTerms(b)) },
    { head: "State", cell: state },
    { head: "Left", end: true, cell: left },
    { head: "Used", end: true, cell: (b) => b.remaining >= 0 && usage(b.capacity ? 1 + (b.debt - b.remaining) / b.capacity : 1) },
    { head: "", end: true, cell: (b) => cures(b, buckets, bans) },
  ]);
}

/** @param {Bucket} bucket */
function left({ remaining, capacity, debt, in_use: inUse, settled }) {
  if (remaining < 0) return "unknown";
  if (inUse !== undefined) return `${count(inUse)} of ${count(capacity)} in use`;
  const notes = [debt > 0 && `and owes ${count(debt)}`, settled && "estimates included"];
  return twoLines(`${count(remaining)} of ${count(capacity)}`, notes.filter(Boolean).join(", "));
}

/** @param {Bucket} bucket */
function state(bucket) {
  const { exceeded, banned, debt, shadow, degraded, overrides, retry_after_seconds: retry, full_after_seconds: full } = bucket;
  const tone = shadow ? "warn" : "bad";
  const badges = row(
    exceeded || banned ? badge(banned ? "banned" : "exceeded", tone) : badge("has room", "good"),
    bucket.warns && !exceeded && badge("warns", "warn"),
    debt > 0 && badge("in debt", tone),
    shadow && badge("shadow"),
    degraded && badge("read without the store", "warn"),
    overrides.length > 0 && badge("overridden", "accent"),
  );
  if (retry < 0) return twoLines(badges, "Waiting does not help");
  if (bucket.anchored && !banned)
    return twoLines(badges, bucket.renews_at ? `Renews ${dateAndClock(bucket.renews_at)}` : "Renewal unknown");
  if (bucket.in_use !== undefined && !banned) return twoLines(badges, exceeded && "Until a request ends");
  return twoLines(
    badges,
    retry > 0 ? `Retry in ${duration(Math.ceil(retry))}` : full > 0 && `Full in ${duration(Math.ceil(full))}`,
  );
}

/** A grant by such a label would go to the rate. @param {Bucket} bucket @param {Bucket[]} buckets */
function sharesLabelWithRate(bucket, buckets) {
  return countsSlots(bucket) && buckets.some((b) => b.ref === bucket.ref && b.limit === bucket.limit && !countsSlots(b));
}

/**
 * More quota does nothing for a banned bucket, so lifting its ban comes first.
 * @param {Bucket} bucket
 * @param {Bucket[]} buckets all of its table
 * @param {Ban[]} bans
 */
function cures(bucket, buckets, bans) {
  if (!bucket.ref) return null; // the replica has not read the store yet, and can change nothing
  const ban = bans.find(({ ref, limit }) => ref === bucket.ref && limit === bucket.limit);
  return row(
    ban && action("Lift ban", () => lift([ban]), "primary"),
    action("Raise limit", () => raise(bucket), bucket.exceeded && !bucket.shadow && !ban ? "primary" : undefined),
    !bucket.shadow && bucket.capacity > 0 && !sharesLabelWithRate(bucket, buckets) && action("Grant", () => grant(bucket)),
    action("Reset", () => reset(bucket)),
  );
}

/** @param {Bucket} bucket */
function raise(bucket) {
  const { client, ref, limit, rate } = bucket;
  const slots = countsSlots(bucket);
  const heading = {
    title: `Raise ${limit}`,
    about: `For ${client}, who now has ${rate}. ${slots ? "Slots in use stay in use." : "What is spent stays spent. A multiplier applies to that rate."}`,
    verb: "Raise limit",
    fields: [
      amountField("2x", slots ? "A multiplier such as 2x. To add a number of slots, grant them." : undefined),
      expiryField("24h"),
    ],
  };
  add(heading, (form) => [{ kind: "override", ref, limit, raise: true, ttl: form.ttl, ...amount(form.amount) }]);
}

/** @param {Bucket} bucket */
function grant(bucket) {
  const { client, ref, limit, capacity } = bucket;
  const [label, unit, lifetime] = countsSlots(bucket)
    ? ["Slots", "slot", "after 24 hours"]
    : ["Tokens", "token", "with the window or after one period"];
  const heading = {
    title: `Grant extra quota on ${limit}`,
    about: `For ${client}, on top of the limit.`,
    verb: "Grant",
    fields: [
      input(label, "tokens", { type: "number", min: "1", value: `${capacity}`, required: true }),
      bucket.anchored && !bucket.renews_at
        ? input("Expires after", "ttl", { required: true }, "Such as 90m or 7d. The end of the window is unknown.")
        : input("Expires after", "ttl", {}, `Such as 90m or 7d. If empty, ${lifetime}.`),
    ],
  };
  propose(
    heading,
    ({ tokens, ttl }, terms) => post("/clients/grant", { ref, limit, tokens: Number(tokens), ttl, ...terms }),
    (_, { tokens }) => `Granted ${plural(Number(tokens), unit)}.`,
  );
}

/** @param {Bucket} bucket */
function reset(bucket) {
  const { client, ref, limit } = bucket;
  const heading = {
    title: `Reset ${limit}`,
    about: countsSlots(bucket) ? `Frees the slots of ${client}.` : `Forgets what ${client} has spent.`,
    verb: "Reset",
    fields: [],
  };
  propose(
    heading,
    (_, terms) => post("/clients/reset", { ref, limit, ...terms }),
    ({ buckets }) => `Reset ${plural(buckets, "bucket")}.`,
  );
}
