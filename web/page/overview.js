// The strip above the timeline: what all threads do over the whole run, and the part in sight.

import { Mixer } from "./coverage.js";
import { formatTime } from "./format.js";
import { stateLayers } from "./lanes.js";
import { Surface } from "./surface.js";
import { color, font } from "./theme.js";

/** @import {Timeline} from "../data.js" */
/** @import {State} from "./lanes.js" */
/** @import {ZoomArea} from "./zoom_area.js" */

const HEIGHT = 38;
const INSET = 3;
const BINS = 400;
const LEAST_DRAG = 4;

/** @type {State[]} From the bottom up. */
const STACKING = ["working", "mpi", "own", "barrier", "waiting", "blocked"];

/**
 * For each state of STACKING, how many threads are in it or in one below, by bin of time.
 * @param {Timeline} timeline
 */
function stackedThreads({ tracks, start_ns, end_ns }) {
	const mixer = new Mixer(BINS, start_ns, end_ns);
	const stacked = STACKING.map(() => new Float32Array(BINS));
	const covers = STACKING.map(() => new Float32Array(BINS));
	const [alive, mpi, , , waiting] = covers;
	for (const track of tracks) {
		for (const cover of covers) cover.fill(0);
		for (const series of stateLayers(track).flat())
			mixer.addCover(series, covers[STACKING.indexOf(series.state ?? "working")]);
		for (let bin = 0; bin < BINS; bin++) {
			// States can overlap, and a thread counts only once.
			let rest = alive[bin];
			mpi[bin] = Math.max(0, mpi[bin] - waiting[bin]);
			for (let level = STACKING.length - 1; level >= 0; level--) {
				stacked[level][bin] += rest;
				rest = Math.max(0, rest - covers[level][bin]);
			}
		}
	}
	return stacked;
}

export class Overview {
	#timeline;
	#area;
	#stacked;
	/** @type {{x: number, goal: [number, number] | null} | null} With a goal, the range is dragged. */
	#press = null;

	/**
	 * @param {Timeline} timeline
	 * @param {ZoomArea} area
	 * @param {AbortSignal} signal
	 */
	constructor(timeline, area, signal) {
		this.#timeline = timeline;
		this.#area = area;
		this.#stacked = stackedThreads(timeline);
		this.surface = new Surface({
			label: "The states of all threads over the whole run",
			signal,
			height: HEIGHT,
			paint: (pen) => this.#paint(pen),
		});
		const { canvas, element } = this.surface;
		element.classList.add("overview");
		canvas.addEventListener("pointerdown", (event) => this.#onPress(event));
		canvas.addEventListener("pointermove", (event) => this.#onDrag(event.offsetX));
		canvas.addEventListener("pointerup", (event) => this.#onRelease(event.offsetX));
		canvas.addEventListener("pointercancel", () => {
			this.#press = null;
		});
	}

	/** @param {number} x */
	#timeAt(x) {
		const { left, right } = this.#area;
		const { start_ns, end_ns } = this.#timeline;
		return start_ns + (end_ns - start_ns) * Math.max(0, Math.min(1, (x - left) / (right - left)));
	}

	/** @param {PointerEvent} event */
	#onPress({ offsetX: x, pointerId }) {
		const { goal } = this.#area;
		const isWhole = goal[1] - goal[0] >= this.#timeline.end_ns - this.#timeline.start_ns;
		const isWithin =
			this.#timeAt(x + LEAST_DRAG) >= goal[0] && this.#timeAt(x - LEAST_DRAG) <= goal[1];
		this.#press = { x, goal: isWithin && !isWhole ? goal : null };
		this.surface.canvas.setPointerCapture(pointerId);
	}

	/** @param {number} x */
	#onDrag(x) {
		if (!this.#press) return;
		const { goal } = this.#press;
		const [first, now] = [this.#timeAt(this.#press.x), this.#timeAt(x)];
		if (goal) this.#area.move(goal[0] + now - first, goal[1] + now - first);
		else if (Math.abs(x - this.#press.x) >= LEAST_DRAG)
			this.#area.move(Math.min(first, now), Math.max(first, now));
	}

	/** @param {number} x */
	#onRelease(x) {
		const half = (this.#area.goal[1] - this.#area.goal[0]) / 2;
		if (this.#press && !this.#press.goal && Math.abs(x - this.#press.x) < LEAST_DRAG)
			this.#area.move(this.#timeAt(x) - half, this.#timeAt(x) + half, true);
		this.#press = null;
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paint(pen) {
		const { left, right, from, to } = this.#area;
		const { start_ns, end_ns } = this.#timeline;
		const [width, height] = [right - left, HEIGHT - 2 * INSET];
		if (width <= 0) return;
		const most = Math.max(1, ...this.#stacked[STACKING.length - 1]);
		for (let level = STACKING.length - 1; level >= 0; level--) {
			pen.beginPath();
			pen.moveTo(left, HEIGHT - INSET);
			for (const [i, count] of this.#stacked[level].entries())
				pen.lineTo(left + (width * i) / (BINS - 1), HEIGHT - INSET - (height * count) / most);
			pen.lineTo(right, HEIGHT - INSET);
			pen.fillStyle = color(STACKING[level]);
			pen.fill();
		}
		const [x1, x2] = [from, to].map(
			(time) => left + (width * (time - start_ns)) / (end_ns - start_ns),
		);
		pen.fillStyle = color("card");
		pen.globalAlpha = 0.65;
		pen.fillRect(left, 0, x1 - left, HEIGHT);
		pen.fillRect(x2, 0, right - x2, HEIGHT);
		pen.globalAlpha = 1;
		pen.strokeStyle = color("text");
		pen.lineWidth = 1.5;
		if (x2 - x1 < width - 0.01) pen.strokeRect(x1, INSET - 1, Math.max(1, x2 - x1), height + 2);
		pen.fillStyle = color("text");
		pen.font = font(12, "sans", 600);
		pen.fillText(formatTime(Math.round(to - from)), 24, 12);
		pen.fillStyle = color("muted");
		pen.font = font(11);
		pen.fillText(`of ${formatTime(end_ns - start_ns)}`, 24, 27);
	}
}
