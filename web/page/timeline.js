// Calls, thread states and messages against time, with a track for each thread.

import { button, choice, searchField, toggle } from "./controls.js";
import { div, element, fill, legend, note, span } from "./dom.js";
import { formatCount, formatMoment, formatShare, formatTime, plural } from "./format.js";
import { hitIn, Layout, RULER_HEIGHT, STATES, statesOf, trackName } from "./lanes.js";
import { arrowsNote, MessageArrows } from "./messages.js";
import { findFunctions, fullName, functionStrip, originOf } from "./names.js";
import { Overview } from "./overview.js";
import { TimelinePainter } from "./timeline_painter.js";
import { parseRange, ZOOM_KEYS, ZoomArea } from "./zoom_area.js";

/** @import {Timeline} from "../data.js" */
/** @import {Hit, Mode} from "./lanes.js" */
/** @import {TimelineScene} from "./timeline_painter.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {Context, View} from "./view.js" */

const LEAST_SPAN_NS = 20;
const REACH_PIXELS = 3;
const ZOOM_MARGIN = 0.1;
// With more rows than this, the tracks start closed.
const MAX_OPEN_ROWS = 80;

/**
 * What the trace lacks, and what the page has merged or left out.
 * @param {Timeline} timeline
 */
function limitsOf(timeline) {
	const { calls, merged_calls, resolution_ns, deep_calls, tracks_left_out, messages } = timeline;
	const merged = `${formatCount(merged_calls)} of ${plural(calls, "call")}`;
	const kept = `${formatCount(messages.from.length)} of ${plural(messages.total, "message")}`;
	return [
		timeline.partly_traced > 0 &&
			`Traced for only a part of the run: ${plural(timeline.partly_traced, "function")}.`,
		merged_calls > 0 &&
			`${merged} are merged into underlined spans of up to ${formatTime(resolution_ns)}.`,
		deep_calls > 0 && `Left out as too deep: ${plural(deep_calls, "call")}.`,
		tracks_left_out > 0 && `Left out: ${plural(tracks_left_out, "thread")}.`,
		messages.from.length < messages.total && `The page has ${kept}, chosen at random.`,
	]
		.filter(Boolean)
		.join(" ");
}

class TimelinePanel {
	#context;
	/** @type {TimelineScene} */
	#scene;
	#area;
	#painter;
	#arrows;
	#overview;
	/** @type {[Mode, string][]} */
	#modes = [
		["nested", "Nested calls"],
		["innermost", "Innermost"],
	];
	#strip = div("strip");
	#status = element("span", { class: "note", role: "status" });
	#arrowsNote = span("note arrows-note");

	/**
	 * @param {HTMLElement} root
	 * @param {Context} context
	 * @param {Timeline} timeline
	 */
	constructor(root, context, timeline) {
		const { profile, address, signal } = context;
		const { start_ns, end_ns } = timeline;
		const states = statesOf(timeline);
		if (states.length > 0) this.#modes.push(["states", "States"]);
		this.#context = context;
		const layout = new Layout(timeline, this.#mode(timeline), this.#turned());
		this.#scene = { profile, timeline, layout, found: null, chosen: null };
		this.#area = this.#makeArea();
		this.#painter = new TimelinePainter(this.#scene, this.#area);
		this.#arrows = new MessageArrows(this.#scene, this.#area);
		this.#overview = new Overview(timeline, this.#area, signal);

		const colors = legend(states.map((state) => ({ color: state, ...STATES[state] })));
		const limits = limitsOf(timeline);
		const footer = div("footer", this.#strip, colors, limits && div("note limits", limits));
		root.append(
			this.#toolbar(),
			this.#overview.surface.element,
			div("holder", this.#area.element),
			footer,
		);
		const [from, to] = parseRange(address.get("range")) ?? [0, end_ns - start_ns];
		this.#area.show(start_ns + from, start_ns + to);
		this.#choose(null);
		this.#search();
		const band = layout.bands.find(
			({ track }) => `${timeline.tracks[track].rank}` === address.get("rank"),
		);
		if (band) this.#area.reveal(band.y - RULER_HEIGHT, layout.height);
	}

	#makeArea() {
		const { start_ns, end_ns } = this.#scene.timeline;
		return new ZoomArea({
			label: "Timeline. The arrows move between calls, and Enter zooms.",
			signal: this.#context.signal,
			whole: [start_ns, end_ns],
			leastSpan: LEAST_SPAN_NS,
			margins: (width) => (width > 720 ? [170, 20] : [92, 8]),
			paint: (pen, _, height) => this.#paint(pen, height),
			tip: (x, y) => this.#tipAt(x, y),
			onLeave: () => this.#pointAt(-1),
			onClick: (x, y) => this.#onClick(x, y),
			onDoubleClick: (x, y) => this.#zoomTo(this.#hitAt(x, y)),
			onKey: (event) => this.#onKey(event),
			onMove: () => {
				const ends = this.#area.goal.map((time) => Math.round(time - start_ns));
				const isWhole = ends[1] - ends[0] >= end_ns - start_ns;
				this.#context.address.set({ range: isWhole ? null : ends.join("_") });
			},
		});
	}

	/** @param {Timeline} timeline */
	#mode({ tracks }) {
		const asked = this.#modes.find(([mode]) => mode === this.#context.address.get("mode"));
		const rows = tracks.reduce((sum, track) => sum + track.rows.length, 0);
		return asked?.[0] ?? (rows > MAX_OPEN_ROWS && tracks.length > 4 ? "innermost" : "nested");
	}

	#turned() {
		return new Set(this.#context.address.get("turned").split(".").filter(Boolean).map(Number));
	}

	#toolbar() {
		const { address } = this.#context;
		const { timeline } = this.#scene;
		const field = searchField("Search functions", address.get("search"), (search) => {
			address.set({ search });
			this.#search();
		});
		field.addEventListener("keydown", ({ key }) => {
			if (key === "Enter") this.#area.surface.canvas.focus();
		});
		const messages = toggle("Messages", address.get("messages") !== "0", (pressed) => {
			address.set({ messages: pressed ? null : "0" });
			this.#area.surface.redraw();
		});
		const modes = choice("Rows", this.#modes, this.#mode(timeline), (mode) => {
			address.set({ mode, turned: null });
			this.#arrange();
		});
		return div(
			"toolbar",
			field,
			this.#status,
			this.#arrowsNote,
			timeline.messages.from.length > 0 && messages,
			modes,
			this.#area.buttons(),
			button("Reset", () => this.#reset()),
		);
	}

	#reset() {
		this.#choose(null);
		this.#area.move(this.#scene.timeline.start_ns, this.#scene.timeline.end_ns, true);
	}

	#arrange() {
		const { timeline } = this.#scene;
		this.#scene.layout = new Layout(timeline, this.#mode(timeline), this.#turned());
		this.#choose(null);
	}

	/**
	 * Opens a closed track, or closes an open one.
	 * @param {number} track
	 */
	#turn(track) {
		const turned = this.#turned();
		if (!turned.delete(track)) turned.add(track);
		this.#context.address.set({ turned: [...turned].join(".") });
		this.#arrange();
	}

	#search() {
		const found = findFunctions(this.#scene.profile, this.#context.address.get("search"));
		this.#scene.found = found;
		fill(this.#status, found && plural(found.filter(Boolean).length, "function"));
		this.#area.surface.redraw();
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} height
	 */
	#paint(pen, height) {
		let text = "";
		this.#painter.paint(pen, height, () => {
			if (this.#context.address.get("messages") === "0") this.#arrows.clear();
			else text = arrowsNote(this.#arrows.paint(pen));
		});
		if (this.#arrowsNote.textContent !== text) this.#arrowsNote.textContent = text;
		this.#area.setContentHeight(this.#scene.layout.height);
		this.#overview.surface.paintNow();
	}

	/**
	 * The band or the lane at a height of the canvas.
	 * @template {{y: number, height: number}} Part
	 * @param {Part[]} parts
	 * @param {number} y
	 */
	#partAt(parts, y) {
		const at = y + this.#area.scroll;
		if (y < RULER_HEIGHT) return undefined;
		return parts.find((part) => at >= part.y && at <= part.y + part.height);
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 */
	#hitAt(x, y) {
		const lane = x >= this.#area.left && this.#partAt(this.#scene.layout.lanes, y);
		return lane ? hitIn(lane, this.#area.valueAt(x), REACH_PIXELS / this.#area.scale) : null;
	}

	/** @param {number} message */
	#pointAt(message) {
		if (message !== this.#arrows.pointed) this.#area.surface.redraw();
		this.#arrows.pointed = message;
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 * @returns {Tip | null}
	 */
	#tipAt(x, y) {
		const band = x < this.#area.left && this.#partAt(this.#scene.layout.bands, y);
		const isOnLanes = x >= this.#area.left && y >= RULER_HEIGHT;
		this.#pointAt(isOnLanes ? this.#arrows.at(x, y + this.#area.scroll) : -1);
		this.#area.surface.canvas.style.cursor = band ? "pointer" : "";
		if (this.#arrows.pointed >= 0) return this.#arrows.describe(this.#arrows.pointed);
		if (!band) return this.#describe(this.#hitAt(x, y));
		const track = this.#scene.timeline.tracks[band.track];
		return {
			title: trackName(track).join(", "),
			rows: [
				["Process", `${track.pid}`],
				["Seen for", formatTime(track.end_ns - track.start_ns)],
			],
			note: `Click to ${band.isOpen ? "close" : "open"} its calls.`,
		};
	}

	/**
	 * @param {Hit | null} hit
	 * @returns {Tip | null}
	 */
	#describe(hit) {
		if (!hit) return null;
		const { profile, timeline } = this.#scene;
		const { series, index, lane } = hit;
		const start = series.starts[index] - timeline.start_ns;
		const length = series.spans.length[index];
		const func = series.spans.function?.[index] ?? -1;
		/** @type {Tip["rows"]} */
		const rows = [
			["Thread", trackName(timeline.tracks[lane.track]).join(", ")],
			["Starts at", formatMoment(start, length / 10, start)],
			["Lasts", formatTime(length)],
		];
		if (series.calls(index) > 1) {
			const count = plural(series.calls(index), series.state ? "stay" : "call");
			rows.push(["Merges", `${count}, for ${formatShare(series.busy(index))} of that`]);
		}
		if (series.state)
			return {
				title: STATES[series.state].label,
				rows: series.state === "working" ? rows.slice(0, 1) : rows,
			};
		if (func < 0) return { title: "[other functions]", rows };
		const title = `${fullName(profile, func)}${series.isMixed(index) ? ", and others" : ""}`;
		return { title, subtitle: originOf(profile, func), rows };
	}

	/** @param {Hit | null} hit */
	#choose(hit) {
		const func = hit?.series.spans.function?.[hit.index] ?? -1;
		this.#scene.chosen = hit;
		if (func < 0)
			fill(this.#strip, note("Ctrl and the wheel zoom; a drag moves. Press ? for the keys."));
		else {
			this.#context.address.set({ function: func });
			fill(this.#strip, ...functionStrip(this.#context, func));
		}
		this.#area.surface.redraw();
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 */
	#onClick(x, y) {
		const band = x < this.#area.left && this.#partAt(this.#scene.layout.bands, y);
		if (band) this.#turn(band.track);
		else this.#choose(this.#hitAt(x, y));
	}

	/** @param {Hit | null} hit */
	#zoomTo(hit) {
		if (!hit) return;
		const [start, end] = [hit.series.starts[hit.index], hit.series.ends[hit.index]];
		this.#area.move(start - ZOOM_MARGIN * (end - start), end + ZOOM_MARGIN * (end - start), true);
	}

	/**
	 * The span that an arrow key leads to.
	 * @param {string} key
	 * @returns {Hit | null}
	 */
	#neighbour(key) {
		const { chosen, layout } = this.#scene;
		const [from, to] = this.#area.goal;
		const step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
		if (chosen && (key === "ArrowLeft" || key === "ArrowRight")) {
			const index = Math.max(0, Math.min(chosen.series.count - 1, chosen.index + step));
			return { ...chosen, index };
		}
		const start = Math.max(from, chosen?.series.starts[chosen.index] ?? from);
		const end = Math.min(to, chosen?.series.ends[chosen.index] ?? to);
		const top = this.#area.scroll + RULER_HEIGHT;
		const first = chosen
			? layout.lanes.indexOf(chosen.lane) + step
			: layout.lanes.findIndex(({ y }) => y >= top);
		for (let i = first; layout.lanes[i]; i += step) {
			const hit = hitIn(layout.lanes[i], (start + end) / 2, (to - from) / 2);
			if (hit) return hit;
		}
		return chosen;
	}

	/** @param {Hit | null} hit */
	#visit(hit) {
		if (!hit) return;
		const area = this.#area;
		const { lane, series, index } = hit;
		const [from, to] = area.goal;
		const [start, end] = [series.starts[index], series.ends[index]];
		if (end < from || start > to) area.move(start - (to - from) / 2, start + (to - from) / 2);
		area.reveal(lane.y - RULER_HEIGHT - 8, lane.y + lane.height + 4);
		this.#choose(hit);
		const x = Math.max(area.left, area.xOf(start));
		area.surface.tell(this.#describe(hit), x, lane.y + lane.height - area.scroll);
	}

	/** @param {KeyboardEvent} event */
	#onKey({ key }) {
		const { chosen } = this.#scene;
		if (key.startsWith("Arrow")) this.#visit(this.#neighbour(key));
		else if (key === "Enter") this.#zoomTo(chosen);
		else if (key === "Escape") this.#reset();
		else if (key === "o" && chosen) this.#turn(chosen.lane.track);
		else return false;
		return true;
	}
}

/** @type {View} */
export const timelineView = {
	id: "timeline",
	title: "Timeline",
	fillsWindow: true,
	available: ({ timeline }) => !!timeline?.tracks.length && timeline.end_ns > timeline.start_ns,
	keys: [
		["← ↑ ↓ →", "Move between calls"],
		["Enter", "Zoom to the call; also a double click"],
		["o", "Open or close its thread; also a click on the name"],
		...ZOOM_KEYS,
	],
	show(root, context) {
		if (context.profile.timeline) new TimelinePanel(root, context, context.profile.timeline);
	},
};
