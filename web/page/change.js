// How a change between two runs is judged and written.

import { formatCount, formatShare, formatSigned } from "./format.js";

/** @import {Diff} from "../data.js" */

const NORMAL_95 = 1.96;
const LEAST_FACTOR = 10;

/**
 * Whether sampling alone can explain a change, by the rule of `hotseat diff`.
 * @param {Diff} diff
 * @param {number} old
 * @param {number} now
 */
export function withinNoise({ old_step, new_step }, old, now) {
	const step = Math.max(old_step, new_step);
	const spread = Math.sqrt(Math.abs(old) * old_step + Math.abs(now) * new_step);
	return step > 0 && Math.abs(now - old) <= NORMAL_95 * spread + step;
}

/**
 * "+12.5%", "×40", "new" or "gone".
 * @param {number} old
 * @param {number} now
 */
export function formatRatio(old, now) {
	if (old === now) return "0%";
	if (old === 0 || now === 0) return old === 0 ? "new" : "gone";
	if (now / old >= LEAST_FACTOR) return `×${formatCount(now / old)}`;
	return formatSigned((now - old) / Math.abs(old), formatShare);
}
