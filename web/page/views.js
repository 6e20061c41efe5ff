// Every view, in the order of the tabs.

import { callsView } from "./calls.js";
import { causalView } from "./causal.js";
import { combinedView } from "./combined.js";
import { findingsView } from "./findings.js";
import { flameView } from "./flame.js";
import { functionsView } from "./functions.js";
import { predictionView } from "./prediction.js";
import { ranksView } from "./ranks.js";
import { sourceView } from "./source.js";
import { switchingView } from "./switching.js";
import { timelineView } from "./timeline.js";

/** @type {import("./view.js").View[]} */
export const VIEWS = [
	findingsView,
	combinedView,
	causalView,
	switchingView,
	flameView,
	functionsView,
	callsView,
	sourceView,
	timelineView,
	ranksView,
	predictionView,
];
