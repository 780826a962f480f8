// The shell: navigation, the session, and the loop that keeps the view fresh.

import { session, signOut, whoAmI } from "./api.js";
import { h, svg, update } from "./dom.js";
import { messageOf, Unauthorized } from "./errors.js";
import { plural } from "./format.js";
import { button } from "./forms.js";
import { askHealth, doubtNotice, doubts } from "./health.js";
import { pages } from "./pages.js";
import { badge, card, empty, muted, notice, row } from "./parts.js";
import * as signInView from "./views/signin.js";
import { drawWith } from "./visit.js";

const refreshMillis = 2000;
const toastMillis = 6000;
const pagesOfEntries = ["/overrides", "/lists"];

const nav = h("nav", { "aria-label": "Pages" });
const account = h("div", { class: "session" });
const heading = h("h1", { tabindex: "-1" });
const about = h("p", { class: "muted" });
const status = h("div", { class: "row" });
const problem = notice("bad");
const trouble = h("div", { class: "trouble" });
const content = h("div", { class: "stack" });
const toast = h("p", { class: "toast", role: "status" });
problem.role = "alert";

let paused = false;
let latest = 0; // numbers the refreshes, so that a slow answer cannot replace a newer one
let refreshTimer = 0;
let toastTimer = 0;

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  return { page: pages.find((page) => page.path === path) ?? pages[0], query: new URLSearchParams(query) };
}

function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
}

function togglePause() {
  paused = !paused;
  return refresh();
}

function stateBadge() {
  if (problem.textContent) return badge("Not current", "bad");
  if (paused) return badge("Paused", "warn");
  if (trouble.textContent) return badge("Degraded", "bad");
  return content.hasChildNodes() ? badge("Live", "good") : badge("Loading");
}

/** @param {import("./pages.js").View} view */
function drawShell(view) {
  document.title = `${view.title} · Weir`;
  update(heading, [view.title]);
  update(about, [view.about]);
  const links = pages.map((page) =>
    h(
      "a",
      { href: `#${page.path}`, "aria-current": page.view === view && "page" },
      svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: page.icon })),
      page.view.title,
    ),
  );
  update(nav, links);
  update(account, [
    row(muted(session.name), session.name && !session.canWrite && badge("Read-only", "warn")),
    row(button("Theme", toggleTheme), session.token && button("Sign out", signOut)),
  ]);
  update(
    status,
    view === signInView ? [] : [stateBadge(), button(paused ? "Resume" : "Pause", togglePause, { "data-key": "pause" })],
  );
}

/**
 * Keeps a page of entries from passing for the whole truth.
 * @param {import("../openapi.js").Control} control
 * @param {import("./dom.js").Child[]} children
 */
function qualifyEntries({ unread, misfits, nearly_full }, children) {
  if (unread) return [card({ title: "Entries" }, empty("Unknown until this replica has read the store."))];
  const lead = nearly_full ? [notice("warn", nearly_full)] : [];
  if (!misfits) return [...lead, ...children];
  const text = `${plural(misfits, "run-time entry has", "run-time entries have")} no effect under the rules in force.`;
  return [...lead, notice("warn", text), ...children];
}

/**
 * @param {number} turn the number of the refresh
 * @returns {Promise<{view: import("./pages.js").View, children?: import("./dom.js").Child[], error?: string}>}
 */
async function load(turn) {
  const { page, query } = route();
  try {
    await whoAmI(); // each time, because a reload may change the domains
    const asked = askHealth();
    // The trouble is shown as soon as it is known, because it may be what makes the view slow, or fail.
    const shown = asked.then((state) => turn === latest && update(trouble, [doubtNotice(doubts(state))]));
    const [{ store }, children] = await Promise.all([asked, page.view.render(query), shown]);
    return { view: page.view, children: pagesOfEntries.includes(page.path) ? qualifyEntries(store.control, children) : children };
  } catch (error) {
    if (error instanceof Unauthorized) return { view: signInView, children: await signInView.render() };
    return { view: page.view, error: messageOf(error) };
  }
}

async function refresh() {
  clearTimeout(refreshTimer);
  const turn = ++latest;
  const { view, children, error } = await load(turn);
  if (turn !== latest) return;
  update(problem, [error]);
  if (view === signInView) update(trouble, []);
  content.classList.toggle("stale", Boolean(error));
  if (children) {
    const before = content.querySelector("[autofocus]");
    update(content, children); // after an error the last good view stays
    const field = content.querySelector("[autofocus]");
    if (field !== before && field instanceof HTMLElement) field.focus();
  }
  drawShell(view);
  if (!paused && !document.hidden && view !== signInView) refreshTimer = setTimeout(refresh, refreshMillis);
}

function navigate() {
  content.replaceChildren();
  problem.replaceChildren();
  drawShell(route().page.view);
  heading.focus();
  refresh();
}

/** @param {Event} event */
function showAnnouncement(event) {
  toast.textContent = /** @type {CustomEvent<string>} */ (event).detail;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), toastMillis);
  refresh();
}

const theme = localStorage.getItem("theme");
if (theme) document.documentElement.dataset.theme = theme;

const brand = h("div", { class: "brand" }, h("img", { src: "logo.svg", alt: "", width: "28", height: "28" }), "Weir");
document.body.append(
  h(
    "div",
    { class: "shell" },
    h("aside", { class: "side" }, h("div", {}, brand, nav, account)),
    h("main", {}, h("header", {}, h("div", {}, heading, about), status), problem, trouble, content),
  ),
  toast,
);
drawWith(refresh);
addEventListener("popstate", navigate); // which a link to a fragment causes too
addEventListener("announce", showAnnouncement);
document.addEventListener("visibilitychange", () => paused || refresh());
navigate();
