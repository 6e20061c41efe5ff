// A canvas that follows the size of its box, the screen's density and the theme.

import { element } from "./dom.js";
import { themeEvents } from "./theme.js";
import { hideTip, showTip, tipText } from "./tooltip.js";

/** @import {Tip} from "./tooltip.js" */

/**
 * @typedef {object} SurfaceOptions
 * @property {string} label What it shows, for those who cannot see it.
 * @property {AbortSignal} signal The view's.
 * @property {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint Draws all
 *   of it on a clear canvas, in CSS pixels.
 * @property {number} [height] Without it, CSS sizes the element.
 * @property {(x: number, y: number) => Tip | null} [tip] What is at a point.
 * @property {(event: KeyboardEvent) => boolean} [onKey] Returns whether it used the key. With it,
 *   the canvas takes the focus.
 */

export class Surface {
	width = 0;
	height = 0;
	#frame = 0;
	#options;
	#spoken = element("div", { class: "unseen", "aria-live": "polite" });

	/** @param {SurfaceOptions} options */
	constructor(options) {
		const { label, signal, height, tip, onKey } = options;
		this.#options = options;
		this.canvas = element("canvas", {
			role: onKey ? "application" : "img",
			"aria-label": label,
			tabindex: onKey && 0,
		});
		this.element = element("div", { class: "surface" }, this.canvas, this.#spoken);
		if (height) this.element.style.height = `${height}px`;

		const observer = new ResizeObserver(() => this.paintNow());
		observer.observe(this.element);
		signal.addEventListener("abort", () => observer.disconnect());
		themeEvents.addEventListener("change", () => this.redraw(), { signal });
		addEventListener("beforeprint", () => this.paintNow(), { signal });

		this.canvas.addEventListener("pointerleave", hideTip);
		this.canvas.addEventListener("blur", hideTip);
		this.canvas.addEventListener("pointermove", (event) => {
			if (tip) showTip(event.buttons ? null : tip(event.offsetX, event.offsetY), event);
		});
		this.canvas.addEventListener("keydown", (event) => {
			if (event.ctrlKey || event.metaKey || event.altKey || !onKey?.(event)) return;
			event.preventDefault();
			event.stopPropagation();
		});
	}

	/** Paints before the next frame, once however often it is asked. */
	redraw() {
		// Until it has a size, the observer is about to paint.
		if (this.width) this.#frame ||= requestAnimationFrame(() => this.paintNow());
	}

	/**
	 * Shows and speaks a tip for what the keyboard has reached.
	 * @param {Tip | null} tip
	 * @param {number} x
	 * @param {number} y
	 */
	tell(tip, x, y) {
		const { left, top } = this.canvas.getBoundingClientRect();
		showTip(tip, { clientX: left + x, clientY: top + y });
		this.#spoken.textContent = tip ? tipText(tip) : "";
	}

	paintNow() {
		cancelAnimationFrame(this.#frame);
		this.#frame = 0;
		this.width = this.element.clientWidth;
		this.height = this.element.clientHeight;
		const pen = this.canvas.getContext("2d");
		if (!pen || !this.width || !this.height || this.#options.signal.aborted) return;
		const columns = Math.round(this.width * devicePixelRatio);
		const rows = Math.round(this.height * devicePixelRatio);
		if (this.canvas.width !== columns) this.canvas.width = columns;
		if (this.canvas.height !== rows) this.canvas.height = rows;
		pen.save();
		pen.scale(columns / this.width, rows / this.height);
		pen.clearRect(0, 0, this.width, this.height);
		pen.textBaseline = "middle";
		this.#options.paint(pen, this.width, this.height);
		pen.restore();
	}
}

/**
 * As much of a name as fits in so many characters. Its scopes go first.
 * @param {string} name
 * @param {number} room
 */
export function fitName(name, room) {
	if (room < 3) return "";
	let rest = name;
	while (rest.length > room) {
		const scopeEnd = rest.indexOf("::");
		if (scopeEnd < 0) return `${rest.slice(0, room - 1).replace(/[\ud800-\udbff]$/, "")}…`;
		rest = rest.slice(scopeEnd + 2);
	}
	return rest;
}

/**
 * As much of a text as fits in so many pixels, in the pen's font.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
export function fitText(pen, text, width) {
	let room = text.length;
	let shown = text;
	for (;;) {
		const needed = pen.measureText(shown).width;
		if (needed <= width || !shown) return shown;
		room = Math.min(room - 1, Math.floor((room * width) / needed));
		shown = fitName(text, room);
	}
}
