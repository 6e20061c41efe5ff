// Draws the part of the timeline that is in sight.

import { Mixer, opacityOf } from "./coverage.js";
import { Crowds } from "./crowds.js";
import { formatCount, formatMoment, roundStep } from "./format.js";
import { RULER_HEIGHT, STATES, trackName } from "./lanes.js";
import { shortName } from "./names.js";
import { fitName, fitText } from "./surface.js";
import { color, font, inkOn, patterned, rgbOf } from "./theme.js";

/** @import {Profile, Timeline} from "../data.js" */
/** @import {Crowd} from "./crowds.js" */
/** @import {Hit, Lane, Layout, Series, State} from "./lanes.js" */
/** @import {ZoomArea} from "./zoom_area.js" */

const CALL_COLORS = 7;
const TICK_DISTANCE = 110;
const LEAST_EDGED_WIDTH = 5;
const LEAST_LABELLED_WIDTH = 26;
const LABEL_INSET = 4;
const LEAST_CROWD_WIDTH = 110;
const GUTTER_INSET = 12;

/**
 * @typedef {object} TimelineScene
 * @property {Profile} profile
 * @property {Timeline} timeline
 * @property {Layout} layout
 * @property {boolean[] | null} found By function.
 * @property {Hit | null} chosen
 */

/**
 * The name of a colour for each function. Those that take most room get different ones.
 * @param {TimelineScene} scene
 */
function callColors({ profile, timeline }) {
	const room = new Float64Array(profile.functions.label.length);
	for (const { function: functions = [], length } of timeline.tracks.flatMap(({ rows }) => rows))
		for (let i = 0; i < functions.length; i++)
			if (functions[i] >= 0) room[functions[i]] += length[i];
	/** @type {string[]} */
	const names = [...profile.functions.kind];
	const plain = [...room.keys()].filter((func) => room[func] > 0 && names[func] !== "mpi");
	for (const [place, func] of plain.sort((a, b) => room[b] - room[a]).entries())
		names[func] = `call-${place % CALL_COLORS}`;
	return names;
}

export class TimelinePainter {
	#scene;
	#area;
	#rows = document.createElement("canvas");
	#characterWidth = 1;
	#colorNames;
	#crowds;
	/** What the colours below were worked out for. */
	#colored = /** @type {unknown[]} */ ([]);
	/** By function, plus one. */
	#callColors = new Int32Array(0);
	/** @type {Record<string, {rgb: number, fill: string | CanvasPattern}>} */
	#stateFills = {};

	/**
	 * @param {TimelineScene} scene
	 * @param {ZoomArea} area
	 */
	constructor(scene, area) {
		this.#scene = scene;
		this.#area = area;
		this.#colorNames = callColors(scene);
		this.#crowds = new Crowds(scene.profile.functions.label.length);
	}

	/** @param {number} func */
	#colorName(func) {
		const { found } = this.#scene;
		if (found) return found[func] ? "found" : "faded";
		return this.#colorNames[func] ?? "unresolved";
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} height
	 * @param {() => void} paintOver Draws what lies over the lanes and under the ruler.
	 */
	paint(pen, height, paintOver) {
		const { left, right, scroll } = this.#area;
		const { layout } = this.#scene;
		/** @param {{y: number, height: number}} part */
		const inSight = (part) => part.y + part.height > scroll && part.y < scroll + height;
		const lanes = layout.lanes.filter(inSight);
		this.#updateColors(pen);
		pen.save();
		pen.translate(0, -scroll);
		for (const band of layout.bands.filter(inSight)) this.#paintBand(pen, band);
		pen.beginPath();
		pen.rect(left, scroll, right - left, height);
		pen.clip();
		this.#paintPixels(pen, lanes);
		pen.font = font(11, "mono");
		this.#characterWidth = pen.measureText("0").width;
		for (const lane of lanes) this.#paintWideSpans(pen, lane);
		for (const lane of lanes) this.#nameCrowds(pen, lane);
		paintOver();
		this.#paintChosen(pen);
		pen.restore();
		this.#paintRuler(pen);
	}

	/** @param {CanvasRenderingContext2D} pen */
	#updateColors(pen) {
		const scene = this.#scene;
		if (this.#colored[0] === color("card") && this.#colored[1] === scene.found) return;
		this.#colored = [color("card"), scene.found];
		const length = scene.profile.functions.label.length + 1;
		this.#callColors = Int32Array.from({ length }, (_, i) => rgbOf(this.#colorName(i - 1)));
		for (const [state, { pattern }] of Object.entries(STATES))
			this.#stateFills[state] = { rgb: rgbOf(state), fill: patterned(pen, state, pattern) };
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Layout["bands"][number]} band
	 */
	#paintBand(pen, { track, y, height, isOpen }) {
		const { left, scroll, surface } = this.#area;
		const [title, detail] = trackName(this.#scene.timeline.tracks[track]);
		// The name stays in sight for as long as its track does.
		const top = Math.max(y, Math.min(scroll + RULER_HEIGHT, y + height - 42)) + 13;
		const x = GUTTER_INSET + 12;
		pen.fillStyle = color("line");
		pen.fillRect(0, y + height - 1, surface.width, 1);
		pen.fillStyle = color("text");
		pen.font = font(12, "sans", 600);
		const shown = fitText(pen, title, left - x - 6);
		const after = x + pen.measureText(shown).width + 6;
		pen.fillText(shown, x, top);
		pen.fillStyle = color("muted");
		pen.font = font(11);
		pen.fillText(isOpen ? "▾" : "▸", GUTTER_INSET, top);
		if (height >= 42) pen.fillText(fitText(pen, detail, left - x - 6), x, top + 15);
		else pen.fillText(fitText(pen, detail, left - after - 6), after, top);
	}

	/**
	 * Each lane is one row of an image, stretched to its height.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Lane[]} lanes
	 */
	#paintPixels(pen, lanes) {
		const { left, right, from, to } = this.#area;
		const width = right - left;
		if (lanes.length === 0 || width <= 0) return;
		const image = new ImageData(width, lanes.length);
		const mixer = new Mixer(width, from, to, this.#scene.found ? rgbOf("found") : -1);
		const [calls, states] = [this.#callColors, this.#stateFills];
		/**
		 * @param {Series} series
		 * @param {number} i
		 */
		const colorOf = ({ state, spans }, i) =>
			state ? states[state].rgb : calls[(spans.function?.[i] ?? -1) + 1];
		for (const [row, lane] of lanes.entries())
			mixer.mix(lane.layers(), colorOf, image.data.subarray(4 * width * row));
		this.#rows.width = width;
		this.#rows.height = lanes.length;
		this.#rows.getContext("2d")?.putImageData(image, 0, 0);
		pen.imageSmoothingEnabled = false;
		for (const [row, { y, height }] of lanes.entries())
			pen.drawImage(this.#rows, 0, row, width, 1, left, y, width, height);
	}

	/**
	 * Adds edges, patterns and names where there is room for them.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Lane} lane
	 */
	#paintWideSpans(pen, lane) {
		const { from, to, scale } = this.#area;
		const least = LEAST_EDGED_WIDTH / scale;
		const layers = lane.layers();
		for (const [depth, layer] of layers.entries()) {
			// A call is within its caller, but a state need not be within the one before.
			const inner = layers.slice(depth + 1, layer[0]?.state ? undefined : depth + 2).flat();
			for (const series of layer) {
				const { starts, ends, count } = series;
				for (let i = series.firstFrom(from); i < count && starts[i] < to; i++) {
					if (ends[i] - starts[i] < least || series.state === "working") continue;
					const hit = { lane, series, index: i };
					const range = [Math.max(from, starts[i]), Math.min(to, ends[i])];
					for (const [start, end] of freeParts(range, inner, least)) {
						if (series.state) this.#paintState(pen, hit, start, end);
						else this.#paintCall(pen, hit, start, end);
					}
				}
			}
		}
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Hit} hit
	 * @param {number} start
	 * @param {number} end
	 */
	#paintState(pen, { lane, series, index }, start, end) {
		const state = /** @type {State} */ (series.state);
		if (!STATES[state].pattern || series.calls(index) > 1) return;
		const x = Math.round(this.#area.xOf(start));
		pen.fillStyle = this.#stateFills[state].fill;
		pen.fillRect(x, lane.y, Math.round(this.#area.xOf(end)) - x, lane.height);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Hit} hit
	 * @param {number} start
	 * @param {number} end
	 */
	#paintCall(pen, { lane, series, index }, start, end) {
		const x = Math.floor(this.#area.xOf(start));
		const width = Math.floor(this.#area.xOf(end)) - x;
		const calls = series.calls(index);
		pen.fillStyle = color("card");
		if (start > this.#area.from) pen.fillRect(x, lane.y, 1, lane.height);
		if (calls > 1) {
			pen.fillStyle = color("hatch");
			pen.fillRect(x + 1, lane.y + lane.height - 2, width - 1, 2);
		}
		if (width < LEAST_LABELLED_WIDTH) return;
		const func = series.spans.function?.[index] ?? -1;
		const crowd = { start, end, calls, function: func, isMixed: series.isMixed(index) };
		this.#name(pen, lane, crowd, series.busy(index));
	}

	/**
	 * Says what the stretches are that have only calls too narrow for a name.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Lane} lane
	 */
	#nameCrowds(pen, lane) {
		const { from, to, scale } = this.#area;
		const [series, ...others] = lane.layers().flat();
		if (!series || series.state || others.length > 0) return;
		const sizes = { narrow: LEAST_EDGED_WIDTH / scale, least: LEAST_CROWD_WIDTH / scale };
		for (const crowd of this.#crowds.find(series, from, to, sizes))
			this.#name(pen, lane, crowd, crowd.busy);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Lane} lane
	 * @param {Omit<Crowd, "busy">} crowd Or a single call.
	 * @param {number} busy
	 */
	#name(pen, lane, { start, end, calls, function: func, isMixed }, busy) {
		const width = (end - start) * this.#area.scale - 2 * LABEL_INSET;
		const room = Math.floor(width / this.#characterWidth);
		const name = shortName(this.#scene.profile, func);
		const count = formatCount(calls);
		const long = isMixed ? `${count} calls: ${name} and others` : `${count} × ${name}`;
		const short = isMixed ? `${count} calls` : long;
		const label = calls === 1 ? name : long.length <= room ? long : short;
		const x = Math.floor(this.#area.xOf(start)) + LABEL_INSET + 1;
		pen.fillStyle = inkOn(this.#colorName(func), opacityOf(busy));
		pen.fillText(fitName(label, room), x, lane.y + lane.height / 2 + 1, width + 1);
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paintChosen(pen) {
		if (!this.#scene.chosen) return;
		const { lane, series, index } = this.#scene.chosen;
		const x = Math.max(-LABEL_INSET, this.#area.xOf(series.starts[index]));
		const end = Math.min(
			this.#area.surface.width + LABEL_INSET,
			this.#area.xOf(series.ends[index]),
		);
		pen.strokeStyle = color("text");
		pen.lineWidth = 2;
		if (end >= x) pen.strokeRect(x, lane.y, Math.max(1, end - x), lane.height);
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paintRuler(pen) {
		const { from, to, scale, right, surface } = this.#area;
		const origin = this.#scene.timeline.start_ns;
		const step = Math.max(1, roundStep(TICK_DISTANCE / scale));
		pen.fillStyle = color("card");
		pen.fillRect(0, 0, surface.width, RULER_HEIGHT);
		pen.fillStyle = color("edge");
		pen.fillRect(0, RULER_HEIGHT - 1, surface.width, 1);
		pen.font = font(11);
		for (let tick = Math.ceil((from - origin) / step); tick * step + origin <= to; tick++) {
			const x = Math.round(this.#area.xOf(tick * step + origin));
			const text = formatMoment(tick * step, step, to - origin);
			pen.fillStyle = color("edge");
			pen.fillRect(x, 6, 1, RULER_HEIGHT - 6);
			pen.fillStyle = color("muted");
			if (x + 5 + pen.measureText(text).width < right + GUTTER_INSET) pen.fillText(text, x + 5, 13);
		}
	}
}

/**
 * The parts of a range that no inner span covers, and that are long enough.
 * @param {number[]} range
 * @param {Series[]} inner
 * @param {number} least
 */
function freeParts(range, inner, least) {
	let parts = [range];
	for (const series of inner) {
		const left = [];
		for (const [from, to] of parts) {
			for (let i = series.firstFrom(from), free = from; free < to; i++) {
				const next = i < series.count ? Math.min(to, series.starts[i]) : to;
				if (next - free >= least) left.push([free, next]);
				free = next < to ? series.ends[i] : to;
			}
		}
		parts = left;
	}
	return parts;
}
