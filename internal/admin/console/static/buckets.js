// A client's buckets: their table, and the dialogs that give one of them more room.

import { action, amount, amountField, expiryField, propose } from "./actions.js";
import { post } from "./api.js";
import { lift } from "./bans.js";
import { clientLink } from "./clients.js";
import { h } from "./dom.js";
import { add } from "./entries.js";
import { count, duration, plural, words } from "./format.js";
import { input } from "./forms.js";
import { badge, row, table, twoLines, usage } from "./parts.js";

/** @import { Ban, Bucket } from "../openapi.js" */

/** @param {Bucket[]} buckets @param {Ban[]} bans the client's */
export function bucketTable(buckets, bans) {
  return table(buckets, { key: (b) => b.ref + b.limit + b.position, empty: "This request meets no limit." }, [
    { head: "Limit", cell: (b) => twoLines(h("strong", {}, b.limit), clientLink(b)) },
    { head: "Rate", cell: (b) => twoLines(b.rate, words(b.algorithm)) },
    { head: "State", cell: state },
    { head: "Left", end: true, cell: left },
    { head: "Used", end: true, cell: (b) => b.remaining >= 0 && usage(b.capacity ? 1 + (b.debt - b.remaining) / b.capacity : 1) },
    { head: "", end: true, cell: (b) => cures(b, bans) },
  ]);
}

/** @param {Bucket} bucket */
function left({ remaining, capacity, debt }) {
  if (remaining < 0) return "unknown";
  return twoLines(`${count(remaining)} of ${count(capacity)}`, debt > 0 && `and owes ${count(debt)}`);
}

/** @param {Bucket} bucket */
function state({ exceeded, banned, debt, shadow, degraded, overrides, retry_after_seconds: retry, full_after_seconds: full }) {
  const tone = shadow ? "warn" : "bad";
  const badges = row(
    exceeded || banned ? badge(banned ? "banned" : "exceeded", tone) : badge("has room", "good"),
    debt > 0 && badge("in debt", tone),
    shadow && badge("shadow"),
    degraded && badge("read without the store", "warn"),
    overrides.length > 0 && badge("overridden", "accent"),
  );
  if (retry < 0) return twoLines(badges, "Waiting does not help");
  return twoLines(
    badges,
    retry > 0 ? `Retry in ${duration(Math.ceil(retry))}` : full > 0 && `Full in ${duration(Math.ceil(full))}`,
  );
}

/** More quota does nothing for a banned bucket, so lifting its ban comes first. @param {Bucket} bucket @param {Ban[]} bans */
function cures(bucket, bans) {
  if (!bucket.ref) return null; // the replica has not read the store yet, and can change nothing
  const ban = bans.find(({ ref, limit }) => ref === bucket.ref && limit === bucket.limit);
  return row(
    ban && action("Lift ban", () => lift([ban]), "primary"),
    action("Raise limit", () => raise(bucket), bucket.exceeded && !bucket.shadow && !ban ? "primary" : undefined),
    !bucket.shadow && bucket.capacity > 0 && action("Grant", () => grant(bucket)),
    action("Reset", () => reset(bucket)),
  );
}

/** @param {Bucket} bucket */
function raise({ client, ref, limit, rate }) {
  const heading = {
    title: `Raise ${limit}`,
    about: `For ${client}, who now has ${rate}. What is spent stays spent. A multiplier applies to that rate.`,
    verb: "Raise limit",
    fields: [amountField("2x"), expiryField("24h")],
  };
  add(heading, (form) => [{ kind: "override", ref, limit, raise: true, ttl: form.ttl, ...amount(form.amount) }]);
}

/** @param {Bucket} bucket */
function grant({ client, ref, limit, capacity }) {
  const heading = {
    title: `Grant extra quota on ${limit}`,
    about: `For ${client}, on top of the limit.`,
    verb: "Grant",
    fields: [
      input("Tokens", "tokens", { type: "number", min: "1", value: `${capacity}`, required: true }),
      input("Expires after", "ttl", {}, "Such as 90m or 7d. If empty, with the window or after one period."),
    ],
  };
  propose(
    heading,
    ({ tokens, ttl }, terms) => post("/clients/grant", { ref, limit, tokens: Number(tokens), ttl, ...terms }),
    (_, { tokens }) => `Granted ${plural(Number(tokens), "token")}.`,
  );
}

/** @param {Bucket} bucket */
function reset({ client, ref, limit }) {
  const heading = {
    title: `Reset ${limit}`,
    about: `Forgets what ${client} has spent.`,
    verb: "Reset",
    fields: [],
  };
  propose(
    heading,
    (_, terms) => post("/clients/reset", { ref, limit, ...terms }),
    ({ buckets }) => `Reset ${plural(buckets, "bucket")}.`,
  );
}
