// Every view, in the order of the tabs.

import { callsView } from "./calls.js";
import { findingsView } from "./findings.js";
import { flameView } from "./flame.js";
import { functionsView } from "./functions.js";
import { ranksView } from "./ranks.js";
import { sourceView } from "./source.js";
import { timelineView } from "./timeline.js";

/** @type {import("./view.js").View[]} */
export const VIEWS = [
	findingsView,
	flameView,
	functionsView,
	callsView,
	sourceView,
	timelineView,
	ranksView,
];
