// Calls the admin API, and knows who is signed in.

import { Refused, sentence, Unauthorized } from "./errors.js";
import { forgetVisits } from "./visit.js";

/** @import { Failure, Get, Post } from "../openapi.js" */

const timeoutMillis = 15_000;

export const session = {
  token: sessionStorage.getItem("token") ?? "",
  name: "", // empty until the API has accepted the session
  canWrite: false,
  domains: /** @type {string[]} */ ([]),
};

/** @param {string} path @param {{body?: unknown, search?: string}} what a body makes it a POST */
async function call(path, { body, search }) {
  const headers = new Headers();
  if (session.token) headers.set("Authorization", `Bearer ${session.token}`);
  if (body) headers.set("Content-Type", "application/json");
  if (search) headers.set("Weir-Search", encodeURIComponent(search.toWellFormed()));
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/v1${path}`, { ...request, signal: AbortSignal.timeout(timeoutMillis) }).catch(() => {
    throw new Error("Weir did not answer. Check that it runs, and that this browser can reach it.");
  });
  if (response.ok) {
    return response.json().catch(() => {
      throw new Error("The answer broke off, or was not Weir's. Check any proxy between this browser and Weir.");
    });
  }
  if (response.status === 401) {
    if (session.name) endSession(); // the token was withdrawn while in use
    throw new Unauthorized("Weir does not accept this token. Sign in again.");
  }
  /** @type {Partial<Failure>} */
  const failure = await response.json().catch(() => ({}));
  if (!failure.error) throw new Error(`The answer was HTTP ${response.status}, and not Weir's. Check any proxy in front of it.`);
  const { message, objections } = failure.error;
  throw objections ? new Refused(sentence(message), objections) : new Error(sentence(message));
}

/**
 * @template {keyof Get} Path
 * @param {Path} path
 * @param {Record<string, string>} query
 * @param {string} [search] travels in a header, as it may be a key
 * @returns {Promise<Get[Path]>}
 */
export const get = (path, query = {}, search) => call(`${path}?${new URLSearchParams(query)}`, { search });

/**
 * @template {keyof Post} Path
 * @param {Path} path
 * @param {Post[Path]["request"]} body
 * @returns {Promise<Post[Path]["answer"]>}
 */
export const post = (path, body) => call(path, { body });

export async function whoAmI() {
  const { name, can_write, domains } = await get("/whoami");
  Object.assign(session, { name, canWrite: can_write, domains });
}

/** Whoever uses this tab next must find nothing that was typed in it. */
function endSession() {
  Object.assign(session, { name: "", canWrite: false });
  forgetVisits();
}

/** @param {string} token */
export function signIn(token) {
  sessionStorage.setItem("token", token);
  session.token = token;
  endSession();
}

export const signOut = () => signIn("");
