// Numbers and times as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number} n */
export const count = (n) => (Math.abs(n) < 100_000 ? exact : compact).format(n);

/** @param {number} n */
export const short = (n) => compact.format(n);

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${exact.format(share * 100)}%`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${exact.format(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/**
 * What the counts of an answer cover.
 * @param {{window_seconds?: number, partial?: boolean, sampled?: boolean}} answer
 */
export function coverage({ window_seconds = 0, partial, sampled }) {
  return `Last ${duration(window_seconds)}${partial ? ", some replicas only" : ""}${sampled ? ", estimated" : ""}`;
}

/** @param {string} time */
export function relative(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 1) return "now";
  return seconds > 0 ? `in ${duration(seconds)}` : `${duration(-seconds)} ago`;
}

/** @param {string | number} time */
export const clock = (time) => `${new Date(time).toISOString().slice(11, 19)} UTC`;

/** @param {string} time */
export const dateAndClock = (time) => `${new Date(time).toISOString().slice(0, 10)} ${clock(time)}`;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @param {number} n @param {string} one @param {string} many */
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @param {string} hash */
export const shortHash = (hash) => hash.slice(0, 12);

/** @param {string} name such as over_limit */
export const words = (name) => name.replaceAll("_", " ");
