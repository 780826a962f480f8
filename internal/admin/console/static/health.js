// What is wrong with the fleet and its stores, which every page has to say.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { notice } from "./parts.js";

/** @import { Control, Replica, Shard, Store } from "../openapi.js" */
/** @typedef {{replicas: Replica[], partial: boolean, hold_problems?: string[], store: Store}} Health */

/** @type {Promise<Health> | undefined} */
let latest;

/** Asks anew. The shell does so at the start of each refresh. */
export function askHealth() {
  latest = Promise.all([get("/replicas"), get("/store")]).then(([fleet, store]) => ({ ...fleet, store }));
  return latest;
}

/** The answer of this refresh, which the shell and the view share. */
export const health = () => latest ?? askHealth();

/** A breaker opens only when requests fail, so a shard without traffic can be dead behind a closed one. @param {Shard} shard */
export const isFailing = (shard) => shard.breaker !== "closed" || Boolean(shard.error);

/** @param {Store} store */
export const problemsOf = (store) => store.findings?.filter((finding) => finding.level === "problem") ?? [];

/** A Redis that saves nothing loses data only at its next restart, so it casts no doubt on the present. @param {Store} store */
export const storeInTrouble = (store) =>
  store.shards.some(isFailing) || problemsOf(store).some((finding) => finding.cause !== "persistence");

/** A sentence for each reason not to take the pages at their word. @param {Health} state @returns {string[]} */
export function doubts({ replicas, partial, store }) {
  const others = replicas.filter((replica) => !replica.self);
  const silent = others.filter((replica) => replica.silent).length;
  // Another replica's problems are news only if it has more of them than this one.
  const cutOff = others.filter((replica) => (replica.redis_problems?.length ?? 0) > problemsOf(store).length).length;
  return [
    redisDoubt(store) || (cutOff > 0 && `A Redis problem is reported by ${plural(cutOff, "other replica")}.`),
    controlDoubt(store.control),
    partial && "Other replicas cannot be asked, so their number is unknown and counts may be too low.",
    silent > 0 && `${plural(silent, "replica is", "replicas are")} late in reporting, and may have stopped.`,
  ].flatMap((sentence) => sentence || []);
}

/** @param {Store} store */
function redisDoubt(store) {
  const failing = store.shards.filter(isFailing).map((shard) => shard.address);
  if (failing.length === 0) return storeInTrouble(store) && "The checkup of Redis has found a problem.";
  const which = store.shards.length > 1 ? `${count(failing.length)} of ${plural(store.shards.length, "Redis shard")}` : "Redis";
  return `${which} ${failing.length > 1 ? "are" : "is"} failing (${failing.join(", ")}). The limits kept there are not shared between replicas.`;
}

/** @param {Control} control */
function controlDoubt({ unread, error }) {
  if (unread) {
    const names = "Its fingerprints and links are temporary, and other replicas do not know them.";
    return `This replica has not read the run-time entries since it started. It applies none of them, not even blocks. ${names}`;
  }
  return Boolean(error) && "Run-time entries are as last read, and cannot be changed now.";
}

/** @param {string[]} sentences */
export function doubtNotice(sentences) {
  return sentences.length > 0 && notice("bad", `${sentences.join("\n")} `, h("a", { href: "#/fleet" }, "See the details"));
}
