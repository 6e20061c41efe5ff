// Numbers as the terminal's reports write them.

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * Three significant digits, and more only before the point.
 * @param {number} value
 */
function significant(value) {
	const size = Math.abs(value);
	if (size >= 99.95) return WHOLE.format(value);
	return value.toFixed(size >= 9.995 ? 1 : 2);
}

/**
 * @param {number} value
 * @param {string[]} units Each a thousand times the one before.
 */
function scaled(value, units) {
	let step = 0;
	while (step + 1 < units.length && Math.abs(value) / 1000 ** step >= 999.5) step++;
	const shown = step === 0 && Number.isInteger(value) ? value : significant(value / 1000 ** step);
	return `${shown} ${units[step]}`;
}

/** @param {number} ns */
export function formatTime(ns) {
	return ns === 0 ? "0" : scaled(ns, TIME_UNITS);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
	return scaled(bytes, BYTE_UNITS);
}

/** @param {number} count */
export function formatCount(count) {
	if (Number.isInteger(count) || Math.abs(count) >= 100) return WHOLE.format(count);
	return `${Number(count.toPrecision(3))}`;
}

/**
 * Neither 0% nor 100% is written for what is only close to it.
 * @param {number} share From 0 to 1.
 */
export function formatShare(share) {
	if (!Number.isFinite(share)) return "–";
	if (share === 0 || share === 1) return `${100 * share}%`;
	if (share > 0 && share < 0.0005) return "<0.1%";
	if (share < 1 && share >= 0.9995) return ">99.9%";
	return `${(100 * share).toFixed(1)}%`;
}

/**
 * @param {number} value
 * @param {string} unit A metric's.
 */
export function formatValue(value, unit) {
	if (unit === "ns") return formatTime(value);
	if (unit === "bytes") return formatBytes(value);
	if (unit === "share") return formatShare(value);
	return unit === "count" || unit === "" ? formatCount(value) : `${formatCount(value)} ${unit}`;
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
export function formatSigned(value, format) {
	if (value === 0) return "0";
	return `${value > 0 ? "+" : "−"}${format(Math.abs(value))}`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [several]
 */
export function plural(count, one, several = `${one}s`) {
	return `${formatCount(count)} ${count === 1 ? one : several}`;
}

/**
 * The least of 1, 2 and 5 times a power of ten that is at least `least`: a step for an axis.
 * @param {number} least
 */
export function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));
	return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * A moment, with the digits that tell it from one `stepNs` later.
 * @param {number} ns
 * @param {number} stepNs
 * @param {number} greatestNs Chooses the unit, so that an axis has only one.
 */
export function formatMoment(ns, stepNs, greatestNs) {
	const thousands = Math.floor(Math.log10(Math.max(1, Math.abs(greatestNs))) / 3);
	const unit = Math.min(thousands, TIME_UNITS.length - 1);
	const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(1, stepNs))));
	return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}
