// How the results of experiments are written, in their curves and beside other profiles.

import { formatSigned } from "./format.js";

/** @import {Estimate} from "../data.js" */

/** @param {number} share */
function formatChange(share) {
	const percent = Math.round(1000 * share) / 10;
	return percent === 0 ? "0%" : formatSigned(percent, (size) => `${size.toFixed(1)}%`);
}

/**
 * The change in throughput, latency or run time that an effect is, with its interval.
 * @param {Estimate} effect
 * @param {string} measure
 */
export function describeEffect({ value, low, high }, measure) {
	const sign = measure === "throughput" ? 1 : -1;
	const ends = low === null || high === null ? [] : [sign * low, sign * high].sort((a, b) => a - b);
	return {
		change: value === null ? "unknown" : formatChange(sign * value),
		interval: ends.map(formatChange).join(" to ") || "unknown",
	};
}
