import * as audit from "./views/audit.js";
import * as bans from "./views/bans.js";
import * as client from "./views/client.js";
import * as fleet from "./views/fleet.js";
import * as lists from "./views/lists.js";
import * as overrides from "./views/overrides.js";
import * as overview from "./views/overview.js";
import * as rules from "./views/rules.js";
import * as traffic from "./views/traffic.js";

/**
 * A view fetches what it shows and returns it, anew for each refresh.
 * @typedef {object} View
 * @property {string} title
 * @property {string} about
 * @property {(query: URLSearchParams) => Promise<import("./dom.js").Child[]>} render
 */

/**
 * The navigation, in order. An icon is an SVG path on a grid of 24.
 * @type {{path: string, view: View, icon: string}[]}
 */
export const pages = [
  { path: "/", view: overview, icon: "M3 13h4l3-8 4 14 3-6h4" },
  { path: "/client", view: client, icon: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5l5 5" },
  { path: "/traffic", view: traffic, icon: "M4 6h16M4 12h11M4 18h6" },
  { path: "/rules", view: rules, icon: "M4 5h12M7 5v14h3M7 12h3M13 12h7M13 19h7" },
  { path: "/overrides", view: overrides, icon: "M4 7h16M4 17h16M9 4v6M15 14v6" },
  { path: "/lists", view: lists, icon: "M4 6h1M9 6h11M4 12h1M9 12h11M4 18h1M9 18h11" },
  { path: "/bans", view: bans, icon: "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M6 6l12 12" },
  { path: "/fleet", view: fleet, icon: "M4 4h16v6H4zM4 14h16v6H4zM7 7h1M7 17h1" },
  { path: "/audit", view: audit, icon: "M6 3h9l4 4v14H6zM10 12h5M10 16h5" },
];
