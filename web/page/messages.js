// The arrows of the timeline, each from a send to its receive.

import { formatBytes, formatCount, formatTime } from "./format.js";
import { trackName } from "./lanes.js";
import { color } from "./theme.js";

/** @import {TimelineScene} from "./timeline_painter.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {ZoomArea} from "./zoom_area.js" */

// More arrows would hide the calls behind them.
const PIXELS_PER_ARROW = 7;
const HEAD_LENGTH = 6;
const HEAD_ANGLE = 0.45;
const REACH = 3;

/** @typedef {{message: number, x1: number, y1: number, x2: number, y2: number}} Arrow */

/**
 * A number from 0 to 1 for each message. Those below a bound are drawn: so an arrow stays as one
 * zooms in, and the choice does not fall in step with a program's pattern.
 * @param {number} message
 */
function lot(message) {
	const mixed = Math.imul(message + 1, 0x9e3779b1);
	return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
}

export class MessageArrows {
	#scene;
	#area;
	/** @type {Arrow[]} */
	#arrows = [];
	/** The message under the pointer, or -1. */
	pointed = -1;

	/**
	 * @param {TimelineScene} scene
	 * @param {ZoomArea} area
	 */
	constructor(scene, area) {
		this.#scene = scene;
		this.#area = area;
	}

	/** The messages that cross the window. */
	#inSight() {
		const { from, to, send_ns, length_ns } = this.#scene.timeline.messages;
		const { anchors } = this.#scene.layout;
		const [start, end, top] = [this.#area.from, this.#area.to, this.#area.scroll];
		const bottom = top + this.#area.surface.height;
		const found = [];
		for (let i = 0; i < from.length; i++) {
			const received = send_ns[i] + length_ns[i];
			if (Math.max(send_ns[i], received) < start || Math.min(send_ns[i], received) > end) continue;
			const [y1, y2] = [anchors[from[i]], anchors[to[i]]];
			if (Math.max(y1, y2) >= top && Math.min(y1, y2) <= bottom) found.push(i);
		}
		return found;
	}

	clear() {
		this.#arrows = [];
	}

	/**
	 * Returns how many are drawn, and of how many in sight.
	 * @param {CanvasRenderingContext2D} pen
	 */
	paint(pen) {
		const { from, to, send_ns, length_ns } = this.#scene.timeline.messages;
		const { anchors } = this.#scene.layout;
		const all = this.#inSight();
		const bound = (this.#area.right - this.#area.left) / PIXELS_PER_ARROW / all.length;
		this.#arrows = all
			.filter((i) => lot(i) < bound)
			.map((i) => ({
				message: i,
				x1: this.#area.xOf(send_ns[i]),
				y1: anchors[from[i]],
				x2: this.#area.xOf(send_ns[i] + length_ns[i]),
				y2: anchors[to[i]],
			}));
		pen.strokeStyle = pen.fillStyle = color("text");
		for (const arrow of this.#arrows) {
			const isPointed = arrow.message === this.pointed;
			pen.globalAlpha = isPointed ? 1 : bound < 1 ? 0.3 : 0.6;
			pen.lineWidth = isPointed ? 2 : 1;
			paintArrow(pen, arrow);
		}
		pen.globalAlpha = 1;
		return { drawn: this.#arrows.length, inSight: all.length };
	}

	/**
	 * The message whose arrow passes a point of the content, or -1.
	 * @param {number} x
	 * @param {number} y
	 */
	at(x, y) {
		const near = this.#arrows.find(({ x1, y1, x2, y2 }) => {
			const [dx, dy] = [x2 - x1, y2 - y1];
			const along = Math.max(0, Math.min(1, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy)));
			return Math.hypot(x1 + along * dx - x, y1 + along * dy - y) <= REACH;
		});
		return near?.message ?? -1;
	}

	/**
	 * @param {number} message
	 * @returns {Tip}
	 */
	describe(message) {
		const { tracks, messages } = this.#scene.timeline;
		const [from, to] = [messages.from, messages.to].map(
			(ends) => trackName(tracks[ends[message]])[0],
		);
		return {
			title: `Message from ${from} to ${to}`,
			rows: [
				["Size", formatBytes(messages.bytes[message])],
				["Tag", `${messages.tag[message]}`],
				["Received after", formatTime(messages.length_ns[message])],
			],
		};
	}
}

/**
 * "160 of 5,000 messages drawn", or nothing if all are.
 * @param {{drawn: number, inSight: number}} counts
 */
export function arrowsNote({ drawn, inSight }) {
	if (drawn === inSight) return "";
	return `${formatCount(drawn)} of ${formatCount(inSight)} messages drawn`;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Arrow} arrow
 */
function paintArrow(pen, { x1, y1, x2, y2 }) {
	const angle = Math.atan2(y2 - y1, x2 - x1);
	pen.beginPath();
	pen.moveTo(x1, y1);
	pen.lineTo(x2, y2);
	pen.stroke();
	pen.beginPath();
	pen.moveTo(x2, y2);
	for (const side of [angle - HEAD_ANGLE, angle + HEAD_ANGLE])
		pen.lineTo(x2 - HEAD_LENGTH * Math.cos(side), y2 - HEAD_LENGTH * Math.sin(side));
	pen.fill();
}
