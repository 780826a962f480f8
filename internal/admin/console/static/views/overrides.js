import { action, amount, amountField, domainField, expiryField, lines, linesOfField } from "../actions.js";
import { add, entryListing } from "../entries.js";
import { input, textarea } from "../forms.js";

export const title = "Overrides";
export const about = "Other limits for a client, a tenant, a tier or a named limit, and grants of extra quota.";

export function render() {
  return entryListing("override,grant", "No overrides or grants. Every client has the limits in the rules.", [
    action("Add overrides", addOverrides, "primary"),
  ]);
}

function addOverrides() {
  const heading = {
    title: "Add overrides",
    about: "Give descriptors, a limit's name, or both.",
    verb: "Add",
    fields: [
      domainField(),
      textarea("Descriptors", "descriptors", {}, "One to a line, such as api_key=k1 or tier=pro."),
      input("Only the limit named", "limit"),
      amountField("2x"),
      expiryField("24h"),
    ],
    lineNumbers: linesOfField("descriptors"),
  };
  add(heading, ({ domain, descriptors, limit, ttl, amount: typed }) => {
    const override = { kind: "override", domain, limit, ttl, ...amount(typed) };
    return descriptors.trim() ? lines(descriptors).map(({ text }) => ({ ...override, descriptor: text })) : [override];
  });
}
