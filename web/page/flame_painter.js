// Draws the boxes of a flame graph that are in sight.

import { formatRatio, withinNoise } from "./change.js";
import { ALL, OMITTED } from "./flame_tree.js";
import { formatShare } from "./format.js";
import { kindOf, shortName } from "./names.js";
import { fitName } from "./surface.js";
import { color, font, inkOn } from "./theme.js";

/** @import {Profile} from "../data.js" */
/** @import {Box, FlameTree} from "./flame_tree.js" */
/** @import {ZoomArea} from "./zoom_area.js" */

export const ROW_HEIGHT = 22;
export const LEAST_WIDTH = 1.5;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const LEAST_ROUNDED_WIDTH = 12;
const LABEL_INSET = 5;

/**
 * @typedef {object} FlameScene
 * @property {Profile} profile
 * @property {number} total What shares are of.
 * @property {FlameTree} tree
 * @property {Box} focus
 * @property {Box | null} cursor Where the pointer or the keyboard is.
 * @property {number} chosen A function to outline, or -1.
 * @property {boolean[] | null} found By function.
 */

/**
 * @param {Profile} profile
 * @param {Box} box
 */
export function boxName(profile, box) {
	if (box.function === OMITTED) return "[smaller paths]";
	return box.function === ALL ? "all" : shortName(profile, box.function);
}

/**
 * Why a box's change is not to be believed: "~" for noise, "?" if it was not traced throughout.
 * @param {Profile} profile
 * @param {Box} box
 */
export function doubtOf({ diff }, box) {
	if (diff?.comparable[box.function] === false) return "?";
	return diff && withinNoise(diff, box.old, box.value) ? "~" : "";
}

export class FlamePainter {
	#pen;
	#scene;
	#area;
	#characterWidth;
	#left;
	#right;
	#scale;
	/** @type {[Box, number, number, number][]} Those wide enough for a label, with x, y and width. */
	#wide = [];
	/** @type {[Box, number, number, number][]} */
	#outlined = [];

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {FlameScene} scene
	 * @param {ZoomArea} area
	 */
	constructor(pen, scene, area) {
		this.#pen = pen;
		this.#scene = scene;
		this.#area = area;
		this.#left = area.left;
		this.#right = area.right;
		this.#scale = area.scale;
		pen.font = font(12, "mono");
		this.#characterWidth = pen.measureText("0").width;
	}

	/**
	 * Returns how many rows there are at this zoom, with those out of sight.
	 * @param {number} height
	 */
	paint(height) {
		const { tree } = this.#scene;
		const { from, to, scroll } = this.#area;
		const least = LEAST_WIDTH / this.#scale;
		const sliver = (to - from) * 1e-9;
		let rows = 0;
		for (let level = [tree.root]; level.length > 0; rows++) {
			const y = rows * ROW_HEIGHT - scroll;
			const next = [];
			if (y > -ROW_HEIGHT && y < height) this.#paintRow(level, y);
			for (const box of level) {
				if (box.width < least) continue;
				for (const child of tree.children(box)) {
					if (child.start >= to - sliver) break;
					if (child.start + child.width > from + sliver) next.push(child);
				}
			}
			level = next;
		}
		this.#pen.globalAlpha = 1;
		for (const place of this.#wide) this.#label(...place);
		for (const place of this.#outlined) this.#outline(...place);
		return rows;
	}

	/**
	 * Boxes that share a pixel are drawn as the first of them, or as one that was found.
	 * @param {Box[]} boxes From left to right.
	 * @param {number} y
	 */
	#paintRow(boxes, y) {
		const { cursor, chosen, found } = this.#scene;
		const pen = this.#pen;
		const origin = this.#area.from;
		let painted = 0;
		for (const box of boxes) {
			const start = this.#left + (box.start - origin) * this.#scale;
			const x = Math.round(Math.max(this.#left, start));
			const end = Math.round(Math.min(this.#right, start + box.width * this.#scale));
			if (end <= x && (x < painted || !found?.[box.function])) continue;
			const width = Math.max(1, end - x - (end - x > 2 ? 1 : 0));
			painted = x + width;
			const [fill, opacity] = this.#fillOf(box);
			pen.fillStyle = color(fill);
			pen.globalAlpha = opacity;
			if (width < LEAST_ROUNDED_WIDTH) pen.fillRect(x, y, width, BOX_HEIGHT);
			else {
				pen.beginPath();
				pen.roundRect(x, y, width, BOX_HEIGHT, 2.5);
				pen.fill();
				this.#wide.push([box, x, y, width]);
			}
			const isKin = box.function >= 0 && box.function === (cursor?.function ?? chosen);
			if (box === cursor || (isKin && width > 2)) this.#outlined.push([box, x, y, width]);
		}
	}

	/**
	 * @param {Box} box
	 * @returns {[string, number]} A colour's name, and its opacity.
	 */
	#fillOf(box) {
		const { profile, found, focus } = this.#scene;
		const dimming = box.depth < focus.depth ? 0.4 : 1;
		if (found) return found[box.function] ? ["found", dimming] : ["faded", 1];
		// Neighbours of one kind differ a little.
		const shade = 0.84 + 0.04 * ((Math.max(0, box.function) * 3) % 5);
		if (!profile.diff) return [kindOf(profile, box.function), dimming * shade];
		const change = (box.value - box.old) / Math.max(Math.abs(box.value), Math.abs(box.old));
		if (!change || doubtOf(profile, box)) return ["faded", 1];
		const strength = 0.25 + 0.75 * Math.sqrt(Math.min(1, Math.abs(change)));
		return [change > 0 ? "more" : "less", dimming * strength];
	}

	/**
	 * The name at the left, and the share or the change at the right if there is room.
	 * @param {Box} box
	 * @param {number} x
	 * @param {number} y
	 * @param {number} width
	 */
	#label(box, x, y, width) {
		const { profile, total } = this.#scene;
		const pen = this.#pen;
		const middle = y + BOX_HEIGHT / 2 + 1;
		let room = Math.floor((width - 2 * LABEL_INSET + 2) / this.#characterWidth);
		const name = boxName(profile, box);
		const hasChanged = profile.diff && box.value !== box.old;
		const sign = hasChanged ? doubtOf(profile, box) || (box.value > box.old ? "▲" : "▼") : "";
		const figure = profile.diff ? formatRatio(box.old, box.value) : formatShare(box.value / total);
		const tail = name.length + figure.length + 3 <= room ? `${figure} ${sign}`.trim() : sign;
		pen.fillStyle = inkOn(...this.#fillOf(box));
		if (tail) {
			const tailX = x + width - LABEL_INSET - tail.length * this.#characterWidth;
			pen.globalAlpha = 0.8;
			pen.fillText(tail, Math.max(x + 2, tailX), middle);
			pen.globalAlpha = 1;
			room -= tail.length + 1;
		}
		const text = fitName(name, room);
		if (text) pen.fillText(text, x + LABEL_INSET, middle, (room + 0.5) * this.#characterWidth);
	}

	/**
	 * @param {Box} box
	 * @param {number} x
	 * @param {number} y
	 * @param {number} width
	 */
	#outline(box, x, y, width) {
		const thickness = box === this.#scene.cursor ? 2 : 1;
		this.#pen.strokeStyle = color("text");
		this.#pen.lineWidth = thickness;
		this.#pen.beginPath();
		const inset = thickness / 2;
		this.#pen.roundRect(x + inset, y + inset, width - thickness, BOX_HEIGHT - thickness, 2);
		this.#pen.stroke();
	}
}
