// The rows of the timeline: what is in each, and where it is.

/** @import {Spans, ThreadState, Timeline, Track} from "../data.js" */
/** @import {Pattern} from "./theme.js" */

export const RULER_HEIGHT = 24;
const CALL_HEIGHT = 18;
const STRIP_HEIGHT = 9;
const TRACK_PADDING = 4;
const LEAST_TRACK_HEIGHT = 24;

/** @type {Record<ThreadState | "working", {label: string, pattern: Pattern}>} Each has a colour. */
export const STATES = {
	working: { label: "working", pattern: "" },
	mpi: { label: "in MPI", pattern: "dots" },
	waiting: { label: "waiting for a rank", pattern: "rising" },
	barrier: { label: "at a barrier", pattern: "upright" },
	blocked: { label: "blocked", pattern: "" },
	own: { label: "held by hotseat", pattern: "falling" },
};

/** @typedef {keyof typeof STATES} State */

/** Spans with absolute times. */
export class Series {
	/**
	 * @param {Spans} spans
	 * @param {State | null} state Null for calls.
	 */
	constructor(spans, state) {
		this.spans = spans;
		this.state = state;
		this.count = spans.gap.length;
		this.starts = new Float64Array(this.count);
		this.ends = new Float64Array(this.count);
		let time = 0;
		for (let i = 0; i < this.count; i++) {
			time += spans.gap[i];
			this.starts[i] = time;
			time += spans.length[i];
			this.ends[i] = time;
		}
	}

	/**
	 * The first span that ends at or after a time; `count` if none does.
	 * @param {number} time
	 */
	firstFrom(time) {
		let [low, high] = [0, this.count];
		while (low < high) {
			const middle = (low + high) >>> 1;
			if (this.ends[middle] < time) low = middle + 1;
			else high = middle;
		}
		return low;
	}

	/**
	 * The span nearest to a time, if one is within `reach`; otherwise -1.
	 * @param {number} time
	 * @param {number} reach
	 */
	near(time, reach) {
		const next = this.firstFrom(time);
		const after = next < this.count ? Math.max(0, this.starts[next] - time) : Infinity;
		const before = next > 0 ? time - this.ends[next - 1] : Infinity;
		if (this.count === 0 || Math.min(before, after) > reach) return -1;
		return after <= before ? next : next - 1;
	}

	/**
	 * The part of a span that is really taken: less than 1 where it stands for many short ones.
	 * @param {number} i
	 */
	busy(i) {
		return this.spans.busy ? this.spans.busy[i] / 100 : 1;
	}

	/**
	 * How many calls, or stays in a state, a span stands for.
	 * @param {number} i
	 */
	calls(i) {
		return Math.abs(this.spans.calls?.[i] ?? 1);
	}

	/**
	 * Whether a span stands for calls of several functions.
	 * @param {number} i
	 */
	isMixed(i) {
		return (this.spans.calls?.[i] ?? 1) < 0;
	}
}

/** @typedef {Series[][]} Layers Each lies within the time of the one before, and covers it. */

/**
 * @typedef {object} Lane
 * @property {number} track
 * @property {number} y
 * @property {number} height
 * @property {() => Layers} layers
 */

/** @typedef {{lane: Lane, series: Series, index: number}} Hit */
/** @typedef {"nested" | "innermost" | "states"} Mode */

/** @type {WeakMap<object, Series>} Only what comes into sight is ever unpacked. */
const unpacked = new WeakMap();

/**
 * @param {Spans} spans
 * @param {State | null} state
 * @param {object} [key]
 */
function seriesOf(spans, state, key = spans) {
	const series = unpacked.get(key) ?? new Series(spans, state);
	unpacked.set(key, series);
	return series;
}

/**
 * @param {Track} track
 * @returns {Layers}
 */
export function stateLayers(track) {
	const life = { gap: [track.start_ns], length: [track.end_ns - track.start_ns] };
	/** @param {ThreadState[]} states */
	const layer = (...states) =>
		states.flatMap((state) => (track.states[state] ? [seriesOf(track.states[state], state)] : []));
	const working = seriesOf(life, "working", track);
	return [[working], layer("blocked", "barrier", "mpi"), layer("waiting", "own")];
}

/**
 * The states that some thread has, with "working"; or none at all.
 * @param {Timeline} timeline
 * @returns {State[]}
 */
export function statesOf({ tracks }) {
	const all = /** @type {ThreadState[]} */ (Object.keys(STATES));
	const some = all.filter((state) => tracks.some((track) => track.states[state]?.gap.length));
	return some.length > 0 ? ["working", ...some] : [];
}

/** @param {Track} track */
export function trackName({ rank, name, tid }) {
	const thread = name ? `${name} ${tid}` : `thread ${tid}`;
	return rank === null ? [name || "thread", `${tid}`] : [`rank ${rank}`, thread];
}

/** Where the tracks and their lanes are, from the top of the content. */
export class Layout {
	/** @type {Lane[]} */
	lanes = [];
	/** @type {{track: number, y: number, height: number, isOpen: boolean}[]} */
	bands = [];
	/** @type {number[]} By track: where its messages start and end. Absent if it is not shown. */
	anchors = [];
	height = RULER_HEIGHT;

	/**
	 * @param {Timeline} timeline
	 * @param {Mode} mode
	 * @param {Set<number>} turned The tracks that are opened or closed against the mode.
	 */
	constructor(timeline, mode, turned) {
		const hasStates = statesOf(timeline).length > 0;
		for (const [index, track] of timeline.tracks.entries()) {
			const top = this.height;
			const isOpen = (mode === "nested") !== turned.has(index);
			const onlyStates = mode === "states" && !isOpen;
			const calls = (/** @type {Spans} */ row) => [seriesOf(row, null)];
			this.height += TRACK_PADDING;
			this.anchors[index] =
				this.height + (onlyStates || !hasStates ? CALL_HEIGHT : STRIP_HEIGHT) / 2;
			if (hasStates)
				this.#add(index, onlyStates ? CALL_HEIGHT : STRIP_HEIGHT, () => stateLayers(track));
			if (isOpen) for (const row of track.rows) this.#add(index, CALL_HEIGHT, () => [calls(row)]);
			else if (!onlyStates) this.#add(index, CALL_HEIGHT, () => track.rows.map(calls));
			this.height = Math.max(top + LEAST_TRACK_HEIGHT, this.height + TRACK_PADDING);
			this.bands.push({ track: index, y: top, height: this.height - top, isOpen });
		}
	}

	/**
	 * @param {number} track
	 * @param {number} height
	 * @param {() => Layers} layers
	 */
	#add(track, height, layers) {
		this.lanes.push({ track, y: this.height, height: height - 1, layers });
		this.height += height;
	}
}

/**
 * The innermost span of a lane at a time, or else the nearest within `reach`.
 * @param {Lane} lane
 * @param {number} time
 * @param {number} reach
 * @returns {Hit | null}
 */
export function hitIn(lane, time, reach) {
	const all = lane.layers().flat().reverse();
	for (const distance of [0, reach]) {
		for (const series of all) {
			const index = series.near(time, distance);
			if (index >= 0) return { lane, series, index };
		}
	}
	return null;
}
