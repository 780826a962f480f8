// Bans: their table, and the dialog that lifts them.

import { action, propose } from "./actions.js";
import { post } from "./api.js";
import { clientLink } from "./clients.js";
import { plural } from "./format.js";
import { code, table, when } from "./parts.js";

/** @import { Ban } from "../openapi.js" */

/** @param {Ban[]} bans */
export function lift(bans) {
  const about = bans.length === 1 ? `${bans[0].client} on ${bans[0].limit}` : "Each is listed below.";
  propose(
    { title: `Lift ${plural(bans.length, "ban")}`, about, verb: "Lift", fields: [] },
    (_, terms) => post("/bans/lift", { ids: bans.map((ban) => ban.id), ...terms }),
    ({ removed }) => `Lifted ${plural(removed, "ban")}.`,
  );
}

/** @param {Ban[]} bans @param {string} empty */
export function banTable(bans, empty) {
  return table(bans, { key: (ban) => ban.id, empty }, [
    { head: "Client", cell: clientLink },
    { head: "Limit", cell: (ban) => code(ban.limit) },
    { head: "Offence", cell: (ban) => `No. ${ban.level}` },
    { head: "Ends", cell: (ban) => when(ban.until) },
    { head: "", end: true, cell: (ban) => action("Lift ban", () => lift([ban])) },
  ]);
}
