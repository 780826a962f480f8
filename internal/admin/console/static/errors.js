// What can go wrong with a call, and how that is put to the operator.

/** @import { Objection } from "../openapi.js" */

export class Unauthorized extends Error {}

/** An error from a change whose items Weir objects to. */
export class Refused extends Error {
  /** @param {string} message @param {Objection[]} objections */
  constructor(message, objections) {
    super(message);
    this.objections = objections;
  }
}

/** The start of Go's network errors, such as "read tcp 10.0.0.1:4711->10.0.0.2:6379: ". */
const socketCall = /\b(?:dial|read|write) (?:tcp[46]?|unix)(?: \S+)?: (?:(?:connect|read|write): )?/g;

/** @type {[jargon: RegExp, meaning: string][]} */
const glossary = [
  [/(?:timeout: )?(?:i\/o timeout|context deadline exceeded)|(?:redis: )?connection pool timeout/g, "no answer came in time"],
  [/connection refused/g, "nothing accepts connections at its address"],
  [/connection reset by peer|broken pipe|(?:unexpected )?\bEOF\b/g, "the connection broke"],
  [/lookup (\S+?)(?: on \S+)?: no such host/g, "the name $1 is unknown"],
];

/** The API words its messages for the command line, and passes on those of the network. @param {string} message */
export function sentence(message) {
  let text = message.replace(socketCall, "");
  for (const [jargon, meaning] of glossary) text = text.replace(jargon, meaning);
  return ended(text.replace(/^[a-z](?=[a-z]*[ ,:])/, (letter) => letter.toUpperCase()));
}

/** Adds a full stop if the text needs one. @param {string} text */
export const ended = (text) => (/[.?!]$/.test(text) ? text : `${text}.`);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
