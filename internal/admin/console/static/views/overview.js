import { get } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { count, coverage, duration, percent, plural, shortHash, sum } from "../format.js";
import { health } from "../health.js";
import { holdNotices } from "../holds.js";
import { card, code, columns, figure, figures, table, twoLines } from "../parts.js";
import { recentLists, shapeTable, timesSeen, unlessPartial } from "../recent.js";
import { address } from "../visit.js";

/** @import { Point, Replica, Traffic } from "../../openapi.js" */

export const title = "Overview";
export const about = "Traffic across all replicas. Choose a client to see why it is limited.";

const refusalAlarm = 0.05;
const mostChartPoints = 100;
const rowsPerCard = 5;

export async function render() {
  const [traffic, fleet, missed, refused, closest, consumers, tenants, shadow, refusals] = await Promise.all([
    get("/traffic"),
    health(),
    get("/unmatched", { limit: "100" }),
    startOf("refused"),
    startOf("closest"),
    startOf("consumers"),
    startOf("tenants"),
    startOf("shadow"),
    startOf("refusals", 2 * rowsPerCard),
  ]);
  const chartHint = `Requests per second. ${coverage(traffic)}`;
  const expected = missed.shapes.filter((shape) => shape.expected).slice(0, rowsPerCard);
  const surprising = missed.shapes.filter((shape) => !shape.expected).slice(0, rowsPerCard);
  const moreShapes = missed.total > expected.length + surprising.length && linkToAll("unmatched", missed.total);
  return [
    ...holdNotices(fleet),
    headline(traffic, fleet),
    columns(
      card({ title: "Allowed", hint: chartHint }, chart("Allowed", "accent", rates(traffic, "allowed"))),
      card({ title: "Refused", hint: chartHint }, chart("Refused", "bad", rates(traffic, "refused"))),
    ),
    columns(refused, closest, consumers),
    columns(
      tenants,
      shadow,
      card(
        { title: recentLists.unmatched.title, hint: "These pass without a limit", tools: [moreShapes] },
        shapeTable(surprising, unlessPartial(missed, recentLists.unmatched.empty)),
      ),
    ),
    missed.non_addresses.length > 0 &&
      card(
        { title: "Values that are not addresses", hint: "Ranges and prefixes miss these" },
        table(missed.non_addresses, { key: (row) => row.domain + row.key, empty: "" }, [
          { head: "Key", cell: (row) => twoLines(code(row.key), row.domain) },
          { head: "To mend it", cell: (row) => row.hint },
          { head: "Seen", end: true, cell: timesSeen },
        ]),
      ),
    refusals,
    expected.length > 0 &&
      card(
        { title: "Unlimited as expected", hint: "The rules know these keys, and do not limit all of their values" },
        shapeTable(expected, ""),
      ),
  ];
}

/** A card with the first rows of one of recentLists. @param {string} name */
async function startOf(name, length = rowsPerCard) {
  const { title, empty, fetch } = recentLists[name];
  const rows = await fetch({ limit: `${length}` });
  const tools = [rows.total > length && linkToAll(name, rows.total)];
  return card({ title, hint: rows.hint, tools }, rows.table(unlessPartial(rows, empty)));
}

/** @param {string} list @param {number} total */
const linkToAll = (list, total) => h("a", { href: address("/traffic", { list }) }, `All ${count(total)}`);

/**
 * Requests per second, averaged over enough steps to read as a line. The groups
 * go by the clock, so that the line keeps its shape as it moves.
 * @param {Traffic} traffic
 * @param {"allowed" | "refused"} verdict
 */
function rates({ points, step_seconds }, verdict) {
  const millis = Math.ceil(points.length / mostChartPoints) * step_seconds * 1000;
  const groups = Map.groupBy(points, (point) => Math.floor(Date.parse(point.time) / millis));
  return [...groups.values()].map((group) => ({
    time: group[0].time,
    value: total(group, verdict) / group.length / step_seconds,
  }));
}

/** @param {Point[]} points @param {"allowed" | "refused"} verdict */
const total = (points, verdict) => sum(points.map((point) => point[verdict]));

/** @param {Traffic} traffic @param {import("../health.js").Health} fleet */
function headline(traffic, fleet) {
  const recent = traffic.points.slice(-Math.ceil(10 / traffic.step_seconds));
  const seconds = recent.length * traffic.step_seconds;
  const [passed, stopped] = [total(recent, "allowed"), total(recent, "refused")];
  const share = stopped / (passed + stopped || 1);
  const lately = coverage({ window_seconds: seconds, partial: traffic.partial });
  /** @param {number} n */
  const rate = (n) => {
    if (!seconds || (traffic.partial && !n)) return "Unknown";
    return `${traffic.partial ? "≥ " : ""}${count(n / seconds)}`;
  };
  /** @param {number} n */
  const detail = (n) => `${lately}\n${count(n)} in the last ${duration(traffic.window_seconds ?? 0)}`;
  return figures(
    figure("Allowed per second", rate(passed), detail(traffic.allowed)),
    figure("Refused per second", rate(stopped), detail(traffic.refused)),
    figure("Share refused", passed + stopped ? percent(share) : "–", lately, share > refusalAlarm ? "bad" : ""),
    replicaFigure(fleet),
  );
}

/** @param {import("../health.js").Health} fleet */
function replicaFigure({ replicas, partial }) {
  if (partial) return figure("Replicas", "Unknown", `At least ${count(replicas.length)}`, "bad");
  const trouble = troubleOf(replicas);
  const detail = trouble || `On rules ${shortHash(replicas[0]?.hash ?? "")}`;
  return figure("Replicas", count(replicas.length), detail, trouble ? "warn" : "");
}

/**
 * The worst that is wrong with the replicas, or "".
 * @param {Replica[]} replicas
 */
function troubleOf(replicas) {
  const unshared = replicas.filter((replica) => replica.redis_problems).length;
  if (unshared) return `${count(unshared)} with a Redis problem`;
  const failed = replicas.filter((replica) => replica.reload_error).length;
  if (failed) return `${plural(failed, "reload")} failed`;
  const silent = replicas.filter((replica) => replica.silent).length;
  if (silent) return `${count(silent)} late in reporting`;
  const observing = replicas.filter((replica) => replica.observe_only).length;
  if (observing) return `${count(observing)} only observing, refusing nothing`;
  if (new Set(replicas.map((replica) => replica.digest || replica.hash)).size <= 1) return "";
  // A replica of an older release has no digest, and its hash also changes with its files' names.
  return replicas.some((replica) => replica.hash && !replica.digest) ? "On different rule files" : "On different rules";
}
