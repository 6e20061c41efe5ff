// A column for each rank: its useful time, its time in MPI, and its waiting.

import { card, div, legend, note } from "./dom.js";
import { formatMoment, formatTime, roundStep } from "./format.js";
import { STATES } from "./lanes.js";
import { Surface } from "./surface.js";
import { color, font, patterned } from "./theme.js";

/** @import {Job, Rank} from "../data.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {Context} from "./view.js" */

const HEIGHT = 380;
const LEFT = 58;
const TOP = 12;
const BOTTOM = HEIGHT - 38;
const MAX_COLUMN_WIDTH = 64;
const GRID_LINES = 6;

const PARTS = /** @type {const} */ (["working", "mpi", "waiting"]);

/**
 * By PARTS. A rank's waiting also counts other threads and MPI_Finalize, so it can exceed its time
 * in MPI: the column has no more than that.
 * @param {Rank} rank
 */
function partsOf({ useful_ns, mpi_ns, waiting_ns }) {
	const waiting = Math.min(waiting_ns, mpi_ns);
	return [useful_ns, mpi_ns - waiting, waiting];
}

class BalanceChart {
	#job;
	#cursor = -1;

	/**
	 * @param {Job} job
	 * @param {AbortSignal} signal
	 */
	constructor(job, signal) {
		this.#job = job;
		/** @type {Surface} */
		this.surface = new Surface({
			label: "The time of each rank. The arrows move between ranks.",
			signal,
			height: HEIGHT,
			paint: (pen, width) => this.#paint(pen, width),
			tip: (x) => this.#point(Math.floor((x - LEFT) / this.#pitch)),
			onKey: (event) => this.#onKey(event),
		});
		this.surface.canvas.addEventListener("pointerleave", () => this.#point(-1));
	}

	get #pitch() {
		return (this.surface.width - LEFT) / this.#job.ranks.length;
	}

	/**
	 * @param {number} place
	 * @returns {Tip | null}
	 */
	#point(place) {
		const rank = this.#job.ranks[place];
		this.#cursor = rank ? place : -1;
		this.surface.redraw();
		if (!rank) return null;
		/** @type {Tip["rows"]} */
		const rows = [
			["Useful", formatTime(rank.useful_ns)],
			["In MPI", formatTime(rank.mpi_ns)],
			["Waited for others", formatTime(rank.waiting_ns)],
			["Made others wait", formatTime(rank.caused_ns)],
		];
		const known = this.#job.efficiency.sampled ? rows.slice(0, 2) : rows;
		return {
			title: `Rank ${rank.rank}`,
			subtitle: rank.host,
			rows: known,
			note: rank.problem ?? "",
		};
	}

	/** @param {KeyboardEvent} event */
	#onKey({ key }) {
		const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
		if (!step) return false;
		const place = Math.max(0, Math.min(this.#job.ranks.length - 1, this.#cursor + step));
		this.surface.tell(this.#point(place), LEFT + (place + 0.5) * this.#pitch, HEIGHT / 2);
		return true;
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} width
	 */
	#paint(pen, width) {
		const { ranks } = this.#job;
		const greatest = ranks.reduce((most, rank) => Math.max(most, rank.useful_ns + rank.mpi_ns), 1);
		const yOf = (/** @type {number} */ ns) => Math.round(BOTTOM - ((BOTTOM - TOP) * ns) / greatest);
		const step = roundStep(greatest / GRID_LINES);
		pen.font = font(11);
		pen.textAlign = "right";
		for (let ns = 0; ns <= greatest; ns += step) {
			pen.fillStyle = color("line");
			pen.fillRect(LEFT, yOf(ns), width - LEFT, 1);
			pen.fillStyle = color("muted");
			pen.fillText(formatMoment(ns, step, greatest), LEFT - 8, yOf(ns));
		}
		this.#paintColumns(pen, yOf);
		this.#paintRankNumbers(pen);
		const mean = ranks.reduce((sum, rank) => sum + rank.useful_ns, 0) / ranks.length;
		pen.fillStyle = color("text");
		for (let x = LEFT; x < width; x += 9) pen.fillRect(x, yOf(mean), 5, 1.5);
		pen.strokeStyle = color("text");
		if (this.#cursor >= 0)
			pen.strokeRect(LEFT + this.#cursor * this.#pitch, TOP - 4, this.#pitch, BOTTOM - TOP + 4);
	}

	/**
	 * Where ranks share a pixel, it shows the one with the most useful time, which the rest wait for.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {(ns: number) => number} yOf
	 */
	#paintColumns(pen, yOf) {
		const pitch = this.#pitch;
		const width =
			pitch < 4 ? Math.ceil(pitch) : Math.round(Math.min(MAX_COLUMN_WIDTH, 0.78 * pitch));
		const fills = PARTS.map((part) => patterned(pen, part, STATES[part].pattern));
		const order = [...this.#job.ranks.entries()].sort(([, a], [, b]) => a.useful_ns - b.useful_ns);
		for (const [place, rank] of order) {
			const x = Math.round(LEFT + (place + 0.5) * pitch - width / 2);
			let below = 0;
			for (const [part, ns] of partsOf(rank).entries()) {
				pen.fillStyle = fills[part];
				pen.fillRect(x, yOf(below + ns), width, yOf(below) - yOf(below + ns));
				below += ns;
			}
		}
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paintRankNumbers(pen) {
		const { ranks, size } = this.#job;
		const stride = Math.max(1, roundStep((size > 100 ? 44 : 24) / this.#pitch));
		pen.fillStyle = color("muted");
		pen.textAlign = "center";
		for (let place = 0; place < ranks.length; place += stride)
			pen.fillText(`${ranks[place].rank}`, LEFT + (place + 0.5) * this.#pitch, BOTTOM + 12);
		pen.fillText("rank", (LEFT + this.surface.width) / 2, BOTTOM + 29);
	}
}

/**
 * @param {Context} context
 * @param {Job} job
 */
export function balanceCard({ signal }, job) {
	const parts = job.efficiency.sampled ? PARTS.slice(0, 2) : PARTS;
	const labels = { working: "useful", mpi: "in MPI", waiting: "waiting there" };
	const colors = legend(
		parts.map((part) => ({ color: part, pattern: STATES[part].pattern, label: labels[part] })),
	);
	const title = job.efficiency.sampled ? "CPU time of each rank, by samples" : "Time of each rank";
	return card(
		title,
		div("toolbar", note("The dashes are the mean useful time."), colors),
		new BalanceChart(job, signal).surface.element,
	);
}
