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

/** The API words its messages for the command line. A name such as api_key keeps its case. @param {string} message */
export const sentence = (message) => ended(message.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase()));

/** Adds a full stop if the text needs one. @param {string} text */
export const ended = (text) => (/[.?!]$/.test(text) ? text : `${text}.`);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
