import { action, domainField, expiryField, lines, linesOfField } from "../actions.js";
import { get } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { add, entryListing } from "../entries.js";
import { messageOf } from "../errors.js";
import { plural } from "../format.js";
import { announce, button, input, select, textarea } from "../forms.js";
import { notice } from "../parts.js";

export const title = "Lists and tiers";
export const about = "Entries added at run time, beside those in the rule files. Export them to move them into git.";

export function render() {
  return entryListing("whitelist,blacklist,tier", "Nothing has been added at run time.", [
    button("Export YAML", offerExport),
    action("Add to a tier", addToTier),
    action("Add to a list", addToList, "primary"),
  ]);
}

async function offerExport() {
  try {
    const { yaml, exported, left_out: leftOut } = await get("/entries/export");
    ask({
      title: "Export YAML",
      about: `The file holds ${plural(exported, "entry", "entries")}. Keep those that it leaves out when you remove the others.`,
      verb: "Download",
      fields: leftOut.map(({ count, why }) => notice("warn", `${plural(count, "entry", "entries")} left out: ${why}.`)),
      async submit() {
        download(yaml);
        return `Exported ${plural(exported, "entry", "entries")}.`;
      },
    });
  } catch (error) {
    announce(`The export failed. ${messageOf(error)}`);
  }
}

/** @param {string} yaml */
function download(yaml) {
  const href = URL.createObjectURL(new Blob([yaml], { type: "application/yaml" }));
  h("a", { href, download: "weir-entries.yaml" }).click();
  URL.revokeObjectURL(href);
}

function valuesField() {
  return textarea("Values", "values", { required: true }, "One to a line: a value, a * pattern, a CIDR range or sha256:HEX.");
}

function addToList() {
  const lists = [
    ["blacklist", "Blacklist: always refused"],
    ["whitelist", "Whitelist: never limited"],
  ];
  const heading = {
    title: "Add to a list",
    about: "A list decides the whole request. The blacklist wins over the whitelist.",
    verb: "Add",
    fields: [
      select("List", "kind", lists),
      domainField(),
      input("Key", "key", { required: true, placeholder: "api_key" }),
      valuesField(),
      expiryField("never"),
    ],
    lineNumbers: linesOfField("values"),
  };
  add(heading, ({ values, kind, domain, key, ttl }) =>
    lines(values).map(({ text }) => ({ kind, domain, key, value: text, ttl })),
  );
}

function addToTier() {
  const heading = {
    title: "Add to a tier",
    about: "These clients get the tier's limits. What they have spent stays spent.",
    verb: "Add",
    fields: [input("Tier", "tier", { required: true }), domainField(), valuesField(), expiryField("never")],
    lineNumbers: linesOfField("values"),
  };
  add(heading, ({ values, tier, domain, ttl }) =>
    lines(values).map(({ text }) => ({ kind: "tier", domain, tier, value: text, ttl })),
  );
}
