// A canvas over a long axis. It zooms and pans sideways, and scrolls up and down as a page does.

import { button } from "./controls.js";
import { div } from "./dom.js";
import { Surface } from "./surface.js";
import { color } from "./theme.js";
import { hideTip } from "./tooltip.js";

/** @import {SurfaceOptions} from "./surface.js" */

const GLIDE_MS = 180;
const DRAG_THRESHOLD = 4;
const STEP_ZOOM = 2;
const STEP_PAN = 0.25;
const WHEEL_ZOOM_PER_PIXEL = 0.008;
const MAX_WHEEL_PIXELS = 50;
const WHEEL_LINE_PIXELS = 16;

/** @type {[string, string][]} */
export const ZOOM_KEYS = [
	["w s + -", "Zoom in and out; also Ctrl with the wheel, or a pinch"],
	["a d", "Move sideways; also a drag"],
	["Shift", "With a drag: zoom to that range"],
	["Esc", "Show everything"],
];

/**
 * @typedef {object} ZoomOptions
 * @property {[number, number]} whole The ends of the axis.
 * @property {number} leastSpan
 * @property {(width: number) => [number, number]} margins Pixels before and after the axis.
 * @property {() => void} onMove After a zoom or a pan by the user.
 * @property {(x: number, y: number) => void} onClick
 * @property {(x: number, y: number) => void} [onDoubleClick]
 * @property {() => void} onLeave
 */

export class ZoomArea {
	/** What is in sight at the moment. */
	from;
	to;
	/** @type {[number, number]} What will be, once a glide has ended. */
	goal;
	#options;
	#spacer = div("");
	#glide = 0;
	/** @type {Map<number, {x: number, y: number}>} */
	#pointers = new Map();
	#dragged = false;
	/** @type {[number, number] | null} The pixels of a range that is being marked. */
	#marked = null;

	/** @param {SurfaceOptions & ZoomOptions} options */
	constructor(options) {
		this.#options = options;
		this.goal = options.whole;
		[this.from, this.to] = options.whole;
		this.surface = new Surface({
			...options,
			paint: (pen, width, height) => {
				options.paint(pen, width, height);
				this.#paintMarked(pen, height);
			},
			onKey: (event) => options.onKey?.(event) || this.#onKey(event),
		});
		this.element = div("zoom-area", this.surface.element, this.#spacer);
		this.element.tabIndex = -1;
		this.element.addEventListener("scroll", () => this.surface.redraw());
		const { canvas } = this.surface;
		canvas.dataset.main = "";
		canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
		canvas.addEventListener("pointerdown", (event) => this.#onPress(event));
		canvas.addEventListener("pointermove", (event) => this.#onDrag(event));
		canvas.addEventListener("pointerup", (event) => this.#onRelease(event));
		canvas.addEventListener("pointercancel", (event) => this.#onRelease(event));
		canvas.addEventListener("pointerleave", options.onLeave);
		canvas.addEventListener("click", (event) => {
			if (!this.#dragged) options.onClick(event.offsetX, event.offsetY);
		});
		canvas.addEventListener("dblclick", (event) =>
			options.onDoubleClick?.(event.offsetX, event.offsetY),
		);
	}

	get left() {
		return this.#options.margins(this.surface.width)[0];
	}

	get right() {
		return this.surface.width - this.#options.margins(this.surface.width)[1];
	}

	/** Pixels for one unit of the axis. */
	get scale() {
		return (this.right - this.left) / (this.to - this.from);
	}

	get scroll() {
		return Math.round(this.element.scrollTop);
	}

	/** @param {number} value */
	xOf(value) {
		return this.left + (value - this.from) * this.scale;
	}

	/** @param {number} x */
	valueAt(x) {
		return this.from + (x - this.left) / this.scale;
	}

	/** @param {number} height Of all that there is to draw. */
	setContentHeight(height) {
		this.#spacer.style.height = `${Math.max(0, height - this.element.clientHeight)}px`;
	}

	/**
	 * Scrolls no more than it takes to see a part of the content.
	 * @param {number} top
	 * @param {number} bottom
	 */
	reveal(top, bottom) {
		const least = bottom - this.element.clientHeight;
		if (least > this.#spacer.offsetHeight) this.setContentHeight(bottom);
		this.element.scrollTop = Math.min(top, Math.max(least, this.element.scrollTop));
	}

	/**
	 * Shows a range, as far as it is within the axis.
	 * @param {number} from
	 * @param {number} to
	 * @param {boolean} [glides]
	 */
	show(from, to, glides = false) {
		const { whole, leastSpan } = this.#options;
		const span = Math.min(whole[1] - whole[0], Math.max(leastSpan, to - from));
		const start = Math.max(whole[0], Math.min(whole[1] - span, (from + to - span) / 2));
		if (!Number.isFinite(start + span)) return;
		this.goal = [start, start + span];
		cancelAnimationFrame(this.#glide);
		hideTip();
		if (glides && !matchMedia("(prefers-reduced-motion: reduce)").matches) this.#startGlide();
		else [this.from, this.to] = this.goal;
		this.surface.redraw();
	}

	/**
	 * The same, as the user's doing.
	 * @param {number} from
	 * @param {number} to
	 * @param {boolean} [glides]
	 */
	move(from, to, glides = false) {
		this.show(from, to, glides);
		this.#options.onMove();
	}

	/** Buttons for those who have no wheel. */
	buttons() {
		const out = button("−", () => this.#zoom(1 / STEP_ZOOM, 0.5, true), "Zoom out");
		const closer = button("+", () => this.#zoom(STEP_ZOOM, 0.5, true), "Zoom in");
		return div("choice", out, closer);
	}

	/** The span changes by equal factors, about the one point that stays in place. */
	#startGlide() {
		const [from, span] = [this.from, this.to - this.from];
		const [goalFrom, goalSpan] = [this.goal[0], this.goal[1] - this.goal[0]];
		const started = performance.now();
		const step = () => {
			const part = Math.min(1, (performance.now() - started) / GLIDE_MS);
			const eased = 1 - (1 - part) ** 2;
			const now = span * (goalSpan / span) ** eased;
			const isPan = Math.abs(goalSpan - span) < span / 100;
			const moved = from + (goalFrom - from) * (isPan ? eased : (now - span) / (goalSpan - span));
			[this.from, this.to] = part < 1 ? [moved, moved + now] : this.goal;
			if (part < 1) this.#glide = requestAnimationFrame(step);
			this.surface.redraw();
		};
		this.#glide = requestAnimationFrame(step);
	}

	/**
	 * @param {number} factor
	 * @param {number} place What stays put: 0 is the left edge, and 1 the right.
	 * @param {boolean} glides
	 */
	#zoom(factor, place, glides) {
		const [from, to] = this.goal;
		const span = Math.max(this.#options.leastSpan, (to - from) / factor);
		const start = from + (to - from - span) * place;
		this.move(start, start + span, glides);
	}

	/**
	 * @param {number} pixels
	 * @param {boolean} glides
	 */
	#pan(pixels, glides) {
		const [from, to] = this.goal;
		const shift = ((to - from) * pixels) / (this.right - this.left);
		this.move(from + shift, to + shift, glides);
	}

	/** @param {number} x */
	#placeOf(x) {
		return Math.max(0, Math.min(1, (x - this.left) / (this.right - this.left)));
	}

	/** @param {KeyboardEvent} event */
	#onKey({ key }) {
		const stride = STEP_PAN * (this.right - this.left);
		if (["w", "+", "="].includes(key)) this.#zoom(STEP_ZOOM, 0.5, true);
		else if (["s", "-"].includes(key)) this.#zoom(1 / STEP_ZOOM, 0.5, true);
		else if (key === "a" || key === "d") this.#pan(key === "a" ? -stride : stride, true);
		else return false;
		return true;
	}

	/** @param {WheelEvent} event */
	#onWheel(event) {
		const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
		const [x, y] = [event.deltaX * unit, event.deltaY * unit];
		hideTip();
		if (event.ctrlKey || event.metaKey) {
			const pixels = Math.max(-MAX_WHEEL_PIXELS, Math.min(MAX_WHEEL_PIXELS, y));
			this.#zoom(Math.exp(-pixels * WHEEL_ZOOM_PER_PIXEL), this.#placeOf(event.offsetX), false);
		} else if (event.shiftKey || Math.abs(x) > Math.abs(y)) this.#pan(x || y, false);
		else return;
		event.preventDefault();
	}

	/** @param {PointerEvent} event */
	#onPress(event) {
		if (event.button !== 0) return;
		this.surface.canvas.setPointerCapture(event.pointerId);
		this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
		this.#dragged = this.#pointers.size > 1;
		this.#marked = event.shiftKey ? [event.offsetX, event.offsetX] : null;
	}

	/** @param {PointerEvent} event */
	#onDrag(event) {
		const last = this.#pointers.get(event.pointerId);
		const now = { x: event.offsetX, y: event.offsetY };
		if (!last) return;
		this.#dragged ||= Math.hypot(now.x - last.x, now.y - last.y) > DRAG_THRESHOLD;
		if (!this.#dragged) return;
		const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
		this.#pointers.set(event.pointerId, now);
		if (this.#marked) {
			this.#marked[1] = now.x;
			this.surface.redraw();
		} else if (other) {
			const distance = (/** @type {typeof now} */ at) => Math.hypot(at.x - other.x, at.y - other.y);
			this.#zoom((distance(now) + 1) / (distance(last) + 1), this.#placeOf(other.x), false);
		} else {
			this.#pan(last.x - now.x, false);
			if (event.pointerType === "mouse") this.element.scrollTop += last.y - now.y;
		}
	}

	/** @param {PointerEvent} event */
	#onRelease(event) {
		const ends = this.#marked?.map((x) => this.valueAt(x));
		this.#pointers.delete(event.pointerId);
		this.#marked = null;
		if (ends && this.#dragged) this.move(Math.min(...ends), Math.max(...ends), true);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} height
	 */
	#paintMarked(pen, height) {
		if (!this.#marked) return;
		pen.globalAlpha = 0.2;
		pen.fillStyle = color("focus");
		pen.fillRect(this.#marked[0], 0, this.#marked[1] - this.#marked[0], height);
	}
}

/**
 * Reads "12.5_40" from the address.
 * @param {string} text
 * @returns {[number, number] | null}
 */
export function parseRange(text) {
	const [from, to] = text.split("_").map(Number);
	return Number.isFinite(from + to) && from < to ? [from, to] : null;
}
