// Every view, in the order of the tabs.

import { findingsView } from "./findings.js";

/** @type {import("./view.js").View[]} */
export const VIEWS = [findingsView];
