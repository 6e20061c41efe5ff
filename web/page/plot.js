// Axes for the small charts.

import { color, font } from "./theme.js";

const MARGIN = { top: 12, right: 16, bottom: 40, left: 54 };

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} to
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {string} [title]
 * @property {boolean} [logarithmic]
 */

/**
 * The multiples of `step` from `from` to `to`.
 * @param {number} from
 * @param {number} to
 * @param {number} step
 */
export function ticksOf(from, to, step) {
	const first = Math.ceil(from / step - 1e-9);
	const count = Math.floor(to / step + 1e-9) - first + 1;
	return Array.from({ length: Number.isFinite(count) ? count : 0 }, (_, i) => (first + i) * step);
}

/**
 * From 0 at the axis's start to 1 at its end. What lies beyond stays at the edge.
 * @param {Axis} axis
 * @param {number} value
 */
function along({ from, to, logarithmic }, value) {
	const kept = Math.min(to, Math.max(from, value));
	return logarithmic ? Math.log(kept / from) / Math.log(to / from) : (kept - from) / (to - from);
}

/** Where values lie on a canvas of some size. */
export class Plot {
	/**
	 * @param {Axis} across
	 * @param {Axis} up
	 * @param {number} width
	 * @param {number} height
	 */
	constructor(across, up, width, height) {
		this.across = across;
		this.up = up;
		this.left = MARGIN.left + (up.title ? 14 : 0);
		this.right = width - MARGIN.right;
		this.top = MARGIN.top;
		this.bottom = height - MARGIN.bottom + (across.title ? 0 : 16);
	}

	/** @param {number} value */
	x(value) {
		return this.left + (this.right - this.left) * along(this.across, value);
	}

	/** @param {number} value */
	y(value) {
		return this.bottom - (this.bottom - this.top) * along(this.up, value);
	}

	/** @param {CanvasRenderingContext2D} pen */
	paintAxes(pen) {
		const { across, up, left, right, top, bottom } = this;
		pen.font = font(11.5);
		pen.textAlign = "right";
		for (const tick of up.ticks) {
			pen.fillStyle = color(tick === 0 ? "edge" : "line");
			pen.fillRect(left, Math.round(this.y(tick)), right - left, 1);
			pen.fillStyle = color("muted");
			pen.fillText(up.format(tick), left - 8, this.y(tick));
		}
		pen.fillStyle = color("muted");
		pen.textAlign = "center";
		let free = Number.NEGATIVE_INFINITY;
		for (const tick of across.ticks) {
			const text = across.format(tick);
			const half = pen.measureText(text).width / 2;
			const x = Math.min(this.x(tick), right + MARGIN.right - half);
			if (x - half < free) continue;
			pen.fillText(text, x, bottom + 13);
			free = x + half + 8;
		}
		if (across.title) pen.fillText(across.title, (left + right) / 2, bottom + 31);
		if (!up.title) return;
		pen.save();
		pen.rotate(-Math.PI / 2);
		pen.fillText(up.title, -(top + bottom) / 2, 9);
		pen.restore();
	}

	/**
	 * Begins a path through values.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number[][]} points Each is across, then up.
	 */
	trace(pen, points) {
		pen.beginPath();
		for (const [across, up] of points) pen.lineTo(this.x(across), this.y(up));
	}
}

/**
 * A handler for a surface's keys, by which the arrows, Home and End go through a chart's items.
 * @param {number} count
 * @param {(index: number) => void} visit
 */
export function stepper(count, visit) {
	let index = -1;
	return (/** @type {KeyboardEvent} */ { key }) => {
		const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: count - 1 }[key];
		if (next === undefined || count === 0) return false;
		index = Math.min(count - 1, Math.max(0, next));
		visit(index);
		return true;
	};
}

/**
 * The index of the item with the least distance, or -1 if none is within `reach`.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} distance
 * @param {number} reach
 */
export function nearest(items, distance, reach) {
	let best = -1;
	let least = reach;
	for (const [i, item] of items.entries()) {
		if (distance(item) >= least) continue;
		best = i;
		least = distance(item);
	}
	return best;
}
