import { action } from "../actions.js";
import { get } from "../api.js";
import { banTable, lift } from "../bans.js";
import { plural } from "../format.js";
import { listing } from "../listing.js";
import { card, empty } from "../parts.js";

export const title = "Bans";
export const about = "Buckets that a penalty has closed. Each repeat doubles the ban.";

export async function render() {
  const { answer, whenEmpty, around } = await listing((window, search) => get("/bans", window, search));
  const { bans, total, partial } = answer;
  if (partial && total === 0)
    return around(card({ title: "Bans" }, empty("None that this replica knows of. Others' bans are unknown while Redis fails.")));
  const tools = [bans.length > 1 && action("Lift all shown", () => lift(bans))];
  const rows = banTable(bans, whenEmpty("Nobody is banned. A limit's penalty bans those who keep exceeding it."));
  return around(card({ title: `${partial ? "At least " : ""}${plural(total, "ban")}`, tools }, rows));
}
