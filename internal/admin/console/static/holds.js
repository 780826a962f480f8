// How limits that hold are shown: concurrent ones, which count slots, and settled ones, which count estimates.

import { count, duration, words } from "./format.js";
import { badge, muted, notice, row, twoLines } from "./parts.js";

/** @import { Bucket, Limit } from "../openapi.js" */

/** @param {Bucket | Limit} limit */
export const countsSlots = (limit) => limit.algorithm === "concurrent";

/** What goes beside a limit's rate. @param {Bucket | Limit} limit */
export function limitTerms({ algorithm, settled, max_hold_seconds: maxHold, anchored, warn_at: warnAt, unadvertised }) {
  const holds = [settled && "settled", maxHold && `max hold ${duration(maxHold)}`];
  const plans = [anchored && "from the anchor", warnAt && `warns at ${warnAt}%`, unadvertised && "not advertised"];
  return [words(algorithm), ...holds, ...plans].filter(Boolean).join(", ");
}

/** @param {Limit} limit */
export function holdCounts({ holds }) {
  if (!holds) return null;
  const tone = holds.often_overdue ? "bad" : "warn";
  const troubles = row(
    holds.lapsed > 0 && badge(`${count(holds.lapsed)} lapsed`, tone),
    holds.late > 0 && badge(`${count(holds.late)} late`, tone),
    holds.unheld > 0 && badge(`${count(holds.unheld)} unheld`),
  );
  return twoLines(muted(`${count(holds.taken)} taken, ${count(holds.ended)} ended`), troubles);
}

/** @param {{hold_problems?: string[]}} fleet */
export const holdNotices = ({ hold_problems = [] }) => hold_problems.map((problem) => notice("warn", `The ${problem}.`));
