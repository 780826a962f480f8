// Versions of the rules: their table, how two of them differ, and the way back to one.

import { action, change } from "./actions.js";
import { get, post } from "./api.js";
import { withClients } from "./clients.js";
import { h } from "./dom.js";
import { plural, shortHash } from "./format.js";
import { listing } from "./listing.js";
import { badge, card, code, muted, row, table, twoLines, when } from "./parts.js";
import { address } from "./visit.js";

/** @import { Version } from "../openapi.js" */

/** @param {Version[]} versions */
export function versionTable(versions) {
  const current = versions.find((version) => version.in_force);
  /** @param {string} label @param {Version | undefined} from @param {Version} to */
  const compare = (label, from, to) =>
    from && from !== to && h("a", { href: address("/rules", { from: from.hash, to: to.hash }) }, label);
  return table(versions, { key: (version) => version.hash, empty: "No version has been stored yet." }, [
    {
      head: "Version",
      cell: (v) => row(code(shortHash(v.hash)), v.in_force && badge("in force", "good"), v.on_disk && badge("on disk")),
    },
    { head: "Loaded", cell: (v) => when(v.loaded) },
    { head: "Changes", cell: (v) => compare("From the one before", versions[versions.indexOf(v) + 1], v) },
    {
      head: "",
      end: true,
      cell: (v) =>
        !v.in_force &&
        row(
          compare("Preview", current, v),
          action("Roll back", () => rollBack(v)),
        ),
    },
  ]);
}

/** @param {Record<string, string>} versions from and to */
export async function diffListing(versions) {
  const { answer, whenEmpty, around } = await listing((window, search) =>
    get("/versions/diff", { ...versions, ...window }, search),
  );
  const { from, to, changes, total } = answer;
  /** @type {Record<string, import("./parts.js").Tone>} */
  const tones = { added: "good", raised: "good", removed: "bad", lowered: "bad", reset: "warn" };
  return around(
    card(
      { title: `From ${shortHash(from)} to ${shortHash(to)}`, hint: plural(total, "change") },
      table(changes, { key: (c) => c.subject, empty: whenEmpty("The two versions have the same effect.") }, [
        { head: "Rule", cell: (c) => twoLines(h("code", {}, ...withClients(c.subject, c.clients)), c.domain) },
        { head: "Change", cell: (c) => badge(c.kind, tones[c.kind]) },
        { head: "Effect", cell: (c) => h("span", {}, ...withClients(c.text, c.clients)) },
        { head: "Where", cell: (c) => muted(`${c.file}:${c.line}`) },
      ]),
    ),
  );
}

/** @param {Version} version */
function rollBack({ hash }) {
  change({
    title: `Roll back to ${shortHash(hash)}`,
    about: "Every replica uses this version until the rule files next change.",
    verb: "Roll back",
    fields: [],
    async submit({ reason }) {
      await post("/versions/rollback", { hash, reason });
      return `Rolled back to ${shortHash(hash)}.`;
    },
  });
}
