// The list of keys.

import { button } from "./controls.js";
import { div, element, note } from "./dom.js";

/** @import {View} from "./view.js" */

/** @type {[string, string][]} */
const PAGE_KEYS = [
	["1 … 9", "Go to a view"],
	["[ ]", "The view before, and the next"],
	["/", "Search"],
	["↑ ↓", "Move in a table"],
	["t", "Light or dark"],
	["?", "This help"],
];

/**
 * @param {string} title
 * @param {[string, string][]} keys
 */
function keyList(title, keys) {
	const rows = keys.flatMap(([names, effect]) => [
		element("dt", {}, ...names.split(" ").map((name) => element("kbd", {}, name))),
		element("dd", {}, effect),
	]);
	return div("", element("h2", {}, title), element("dl", {}, ...rows));
}

/**
 * @param {View} view
 * @param {string} generator
 */
export function showHelp(view, generator) {
	const close = button("Close", () => dialog.close());
	const dialog = element(
		"dialog",
		{ class: "help", "aria-label": "Keys" },
		view.keys && keyList(view.title, view.keys),
		keyList("Everywhere", PAGE_KEYS),
		div("toolbar", note(`Made by ${generator}. The address keeps what you see.`), close),
	);
	dialog.addEventListener("close", () => dialog.remove());
	document.body.append(dialog);
	dialog.showModal();
}
