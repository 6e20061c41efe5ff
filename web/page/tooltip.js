// The one box that tells what is under the pointer.

import { div, element, fill } from "./dom.js";

const DISTANCE = 14;
const MARGIN = 8;
const MAX_TITLE_LENGTH = 400;

/**
 * @typedef {object} Tip
 * @property {string} title
 * @property {string} [subtitle]
 * @property {[string, string][]} rows Labels and values.
 * @property {string} [note]
 */

const box = element("div", { class: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {Tip | null} tip Null hides it.
 * @param {{clientX: number, clientY: number}} at
 */
export function showTip(tip, at) {
	if (!tip) return hideTip();
	const isLong = tip.title.length > MAX_TITLE_LENGTH;
	const rows = tip.rows.flatMap(([label, value]) => [
		element("dt", {}, label),
		element("dd", {}, value),
	]);
	fill(
		box,
		div("tooltip-title", isLong ? `${tip.title.slice(0, MAX_TITLE_LENGTH)}…` : tip.title),
		tip.subtitle && div("note", tip.subtitle),
		element("dl", {}, ...rows),
		tip.note && div("note", tip.note),
	);
	if (!box.isConnected) document.body.append(box);
	box.hidden = false;
	const { width, height } = box.getBoundingClientRect();
	const x = Math.min(at.clientX + DISTANCE, innerWidth - width - MARGIN);
	const fitsBelow = at.clientY + DISTANCE + height + MARGIN <= innerHeight;
	const y = fitsBelow ? at.clientY + DISTANCE : at.clientY - DISTANCE - height;
	box.style.translate = `${Math.round(Math.max(MARGIN, x))}px ${Math.round(Math.max(MARGIN, y))}px`;
}

export function hideTip() {
	box.hidden = true;
}

/**
 * The same in one line, for a screen reader.
 * @param {Tip} tip
 */
export function tipText(tip) {
	const rows = tip.rows.map(([label, value]) => `${label} ${value}`);
	return [tip.title, tip.subtitle, ...rows, tip.note].filter(Boolean).join(", ");
}
