import { sentence } from "../errors.js";
import { bytes, count, duration, plural, shortHash } from "../format.js";
import { health, isFailing, problemsOf } from "../health.js";
import { badge, card, code, figure, figures, muted, notice, row, table, twoLines, when } from "../parts.js";

/** @import { Control, Finding, Gossip, Region, Replica, Shard } from "../../openapi.js" */

export const title = "Fleet and store";
export const about = "Each replica's rules, and the stores as the answering replica sees them.";

export async function render() {
  const { replicas, partial, store } = await health();
  const { kind, buckets, evictions, shards, control, gossip, regions, findings } = store;
  const versions = new Set(replicas.map((replica) => replica.digest || replica.hash)).size;
  const failing = shards.filter(isFailing).length;
  const reach = shards.length ? `${plural(shards.length, "shard")}, ${count(failing)} failing` : "Limits hold per process";
  return [
    control.error && notice("bad", `Changes cannot be stored. ${sentence(control.error)}`),
    findings && card({ title: "Checkup of Redis" }, findingTable(findings)),
    figures(
      partial
        ? figure("Replicas", "Unknown", `At least ${count(replicas.length)}`, "bad")
        : figure(
            "Replicas",
            count(replicas.length),
            `On ${plural(versions, "version")} of the rules`,
            versions > 1 ? "warn" : "",
          ),
      figure("Bucket store", kind, reach, failing || problemsOf(store).length ? "bad" : ""),
      figure("Control store", control.kind, entryCount(control), control.error || control.unread ? "bad" : ""),
      figure("Buckets in this replica's memory", count(buckets), `${count(evictions)} evicted`),
    ),
    card({ title: "Replicas", hint: partial ? "There may be others, which cannot be asked." : "" }, replicaTable(replicas)),
    shards.length > 0 && card({ title: "Redis shards" }, shardTable(shards)),
    gossip && gossipCard(gossip),
    regions && card({ title: "Other regions" }, regionTable(regions)),
  ];
}

/** @param {Control} control */
function entryCount({ entries, unread, error, misfits }) {
  if (unread) return "Entries unknown";
  return (
    plural(entries, "entry", "entries") + (error ? " when last read" : "") + (misfits ? `, ${count(misfits)} without effect` : "")
  );
}

/** @param {number} seconds */
const milliseconds = (seconds) => (seconds < 10 ? `${Math.round(seconds * 1000)} ms` : duration(seconds));

/** @param {Finding[]} findings */
function findingTable(findings) {
  /** @param {Finding} f */
  const tone = (f) => (f.level === "problem" ? "bad" : f.level === "warning" ? "warn" : "");
  return table(findings, { key: (f) => `${f.shard} ${f.text}`, empty: "" }, [
    { head: "Level", cell: (f) => badge(f.level, tone(f)) },
    { head: "Address", cell: (f) => code(f.shard) },
    { head: "Finding", cell: (f) => twoLines(sentence(f.text), f.cure && sentence(f.cure)) },
  ]);
}

/** @param {Gossip} gossip */
function gossipCard({ peers, lag_seconds, dropped }) {
  const state = `${plural(peers.length + 1, "member")}, ${milliseconds(lag_seconds)} of lag, ${plural(dropped, "message")} dropped`;
  const rows = table(peers, { key: (peer) => peer, empty: "No other replica has joined." }, [
    { head: "Peer", cell: (peer) => code(peer) },
  ]);
  return card({ title: `Gossip: ${state}` }, rows);
}

/** @param {Region[]} regions */
function regionTable(regions) {
  return table(regions, { key: (r) => r.name, empty: "" }, [
    { head: "Region", cell: (r) => r.name },
    { head: "Last report", cell: lastReport },
    { head: "Buckets waiting", end: true, cell: (r) => count(r.backlog) },
    { head: "Lag", end: true, cell: (r) => milliseconds(r.lag_seconds) },
  ]);
}

/** @param {Region} region */
function lastReport({ error, refusal }) {
  if (error) return twoLines(badge("unreachable", "bad"), sentence(error));
  return twoLines(refusal ? badge("some dropped", "bad") : badge("good", "good"), refusal);
}

/** @param {Replica[]} replicas */
function replicaTable(replicas) {
  return table(replicas, { key: (r) => r.name, empty: "No replica has reported yet." }, [
    { head: "Name", cell: (r) => row(r.name, r.self && badge("answering"), r.silent && badge("late", "warn")) },
    { head: "Rules", cell: (r) => code(shortHash(r.hash)) },
    { head: "Digest", cell: (r) => (r.digest ? code(shortHash(r.digest)) : muted("unknown")) },
    {
      head: "Last reload",
      cell: (r) => twoLines(r.reload_error ? badge("failed", "bad") : badge("good", "good"), r.reload_error),
    },
    {
      head: "Redis",
      cell: (r) =>
        r.redis_problems ? twoLines(badge("problem", "bad"), r.redis_problems.map(sentence).join(" ")) : muted("none reported"),
    },
    { head: "Started", cell: (r) => when(r.started) },
    { head: "Reported", end: true, cell: (r) => when(r.seen) },
  ]);
}

/** @param {Shard[]} shards */
function shardTable(shards) {
  /** @param {(shard: Shard) => string} text @returns {(shard: Shard) => import("../dom.js").Child} */
  const measured = (text) => (shard) => (shard.memory_bytes ? text(shard) : muted("unknown"));
  /** @param {Shard} s */
  const memory = (s) => bytes(s.memory_bytes) + (s.max_memory_bytes ? ` of ${bytes(s.max_memory_bytes)}` : "");
  /** @param {Shard} s */
  const lag = (s) => (s.replicas ? `${bytes(s.replication_lag_bytes)}, ${duration(s.replication_lag_seconds)}` : "no replica");
  return table(shards, { key: (s) => s.address, empty: "" }, [
    { head: "Address", cell: (s) => code(s.address) },
    {
      head: "State",
      cell: (s) => twoLines(isFailing(s) ? badge("failing", "bad") : badge("up", "good"), s.error && sentence(s.error)),
    },
    { head: "Breaker", cell: (s) => badge(s.breaker, s.breaker === "closed" ? "" : "bad") },
    { head: "Keys", end: true, cell: measured((s) => count(s.keys)) },
    { head: "Memory", end: true, cell: measured(memory) },
    { head: "Evicted", end: true, cell: measured((s) => count(s.evicted_keys)) },
    { head: "Replication lag", end: true, cell: measured(lag) },
  ]);
}
