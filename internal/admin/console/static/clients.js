// The one way in which a client is shown: its masked descriptor, with each fingerprint set off.

import { session } from "./api.js";
import { h } from "./dom.js";
import { muted } from "./parts.js";
import { address } from "./visit.js";

/** @import { Subject } from "../openapi.js" */
/** @import { Child } from "./dom.js" */

export const fingerprint = /(#(?:temp-)?[0-9a-f]{6})\b/;

/** One entry of a descriptor, with the comma after it. A value in quotes may hold commas. */
const entry = /(?:"(?:\\.|[^"\\])*"|[^,])+,?/g;

/** The text is kept to the letter, so that a copy of it can be pasted into any search. @param {string} client */
export function clientName(client) {
  /** @param {string} piece @param {number} index */
  const setOff = (piece, index) => (index % 2 ? h("span", { class: "fingerprint" }, piece) : piece);
  const entries = (client.match(entry) ?? []).map((text) => h("span", {}, ...text.trim().split(fingerprint).map(setOff)));
  return h("code", { class: "client" }, ...entries.flatMap((one, index) => (index ? [" ", one] : [one])));
}

/** @param {string} text @param {string} ref is empty where the values were not kept */
const linked = (text, ref) => (ref ? h("a", { href: address("/client", { ref }) }, clientName(text)) : clientName(text));

/** A client's name, which leads to its look-up. @param {Subject} subject */
export function clientLink({ domain, client, ref }) {
  return h("span", {}, session.domains.length > 1 && muted(`${domain} `), client ? linked(client, ref) : muted("everyone"));
}

/**
 * Makes links of the clients that a text names, with their key or by their value alone.
 * @param {string} text such as a rule's name
 * @param {Subject[]} [clients] in the order of the text
 * @returns {Child[]}
 */
export function withClients(text, clients = []) {
  for (const [index, { client, ref }] of clients.entries()) {
    const value = client.slice(client.indexOf("=") + 1);
    const name = [client, value].find((spelling) => text.includes(spelling));
    if (!name) continue;
    const at = text.indexOf(name);
    return [text.slice(0, at), linked(name, ref), ...withClients(text.slice(at + name.length), clients.toSpliced(index, 1))];
  }
  return [text];
}
