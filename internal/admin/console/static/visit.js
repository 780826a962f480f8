// Where the operator is, and what they have typed there.
//
// A search or a descriptor may be an API key. The browser saves addresses and history on disk,
// so these hold only the id of a visit, and what was typed stays in this module's memory.

/**
 * A Visit is one step of the browser's history.
 * @typedef {object} Visit
 * @property {string} id
 * @property {string} search what the page's list is searched for
 * @property {number} offset how many of its rows come before those shown
 * @property {{domain: string, descriptor: string}} [typed] the client to look up
 */

/** @type {Map<string, Visit>} */
const visits = new Map();

/** @param {Partial<Visit>} start */
function newVisit(start) {
  const visit = { search: "", offset: 0, ...start, id: Math.random().toString(36).slice(2) };
  visits.set(visit.id, visit);
  return visit;
}

/** A link starts a new visit, and Back returns to an earlier one. */
export function currentVisit() {
  const visit = visits.get(history.state) ?? newVisit({});
  if (history.state !== visit.id) history.replaceState(visit.id, "");
  return visit;
}

/** @param {string} path @param {Record<string, string>} [query] */
export const address = (path, query) => [`#${path}`, `${new URLSearchParams(query)}`].filter(Boolean).join("?");

/** Adds a step to the history, without drawing it. @param {string} href @param {Partial<Visit>} start */
export const beginVisit = (href, start) => history.pushState(newVisit(start).id, "", href);

/** Does what a link does, and takes along what may not go into an address. @param {string} href @param {Partial<Visit>} start */
export function go(href, start) {
  beginVisit(href, start);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Drops all that was typed, and has the shell draw the page from nothing. */
export function forgetVisits() {
  visits.clear();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @type {() => Promise<void>} */
let draw;

/** The shell says here how it draws the page. @param {typeof draw} refresh */
export function drawWith(refresh) {
  draw = refresh;
}

/** Fetches and draws the page now, even while it is paused. */
export const redraw = () => draw();
