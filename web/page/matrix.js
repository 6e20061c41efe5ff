// Who sends how much to whom: a cell for each pair of ranks.

import { choice } from "./controls.js";
import { card, div, note } from "./dom.js";
import { formatBytes, formatCount, formatTime, roundStep } from "./format.js";
import { Surface } from "./surface.js";
import { color, font, inkOn } from "./theme.js";

/** @import {Matrix} from "../data.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {Context} from "./view.js" */

const HEIGHT = 380;
const LEFT = 52;
const TOP = 38;
const SCALE_ROOM = 84;
const SCALE_WIDTH = 10;
// The palest cell is still told from an empty one.
const LEAST_STRENGTH = 0.14;

const MEASURES = /** @type {const} */ ({
	bytes: { title: "Bytes", column: "bytes", format: formatBytes },
	messages: { title: "Messages", column: "messages", format: formatCount },
	late: { title: "Waiting", column: "late_sender_ns", format: formatTime },
});

/** @typedef {[number, number]} Cell Its row and column. */

class MatrixChart {
	#matrix;
	#ranks;
	#side;
	/** @type {Map<number, number>} From a cell's number to its index in the matrix. */
	#indices;
	/** @type {Cell | null} */
	#cursor = null;
	/** @type {(typeof MEASURES)[keyof typeof MEASURES]} */
	measure = MEASURES.bytes;

	/**
	 * @param {Matrix} matrix
	 * @param {number} ranks
	 * @param {AbortSignal} signal
	 */
	constructor(matrix, ranks, signal) {
		const { from, to, step } = matrix;
		this.#matrix = matrix;
		this.#ranks = ranks;
		this.#side = Math.ceil(ranks / step);
		this.#indices = new Map(from.map((rank, i) => [(rank * this.#side + to[i]) / step, i]));
		/** @type {Surface} */
		this.surface = new Surface({
			label: "Messages between ranks: a row for each sender. The arrows move between cells.",
			signal,
			height: HEIGHT,
			paint: (pen) => this.#paint(pen),
			tip: (x, y) =>
				this.#point([
					Math.floor((y - TOP) / this.#size),
					Math.floor((x - this.#left) / this.#size),
				]),
			onKey: (event) => this.#onKey(event),
		});
		this.surface.canvas.addEventListener("pointerleave", () => this.#point([-1, -1]));
	}

	/** Of a cell. */
	get #size() {
		return Math.min(this.surface.width - LEFT - SCALE_ROOM, HEIGHT - TOP - 2) / this.#side;
	}

	get #left() {
		return (
			LEFT + Math.floor((this.surface.width - LEFT - SCALE_ROOM - this.#size * this.#side) / 2)
		);
	}

	/** @param {number} place A row or a column. */
	#ranksAt(place) {
		const first = place * this.#matrix.step;
		const last = Math.min(this.#ranks, first + this.#matrix.step) - 1;
		return last > first ? `ranks ${first}–${last}` : `rank ${first}`;
	}

	/**
	 * @param {Cell} cell
	 * @returns {Tip | null}
	 */
	#point(cell) {
		this.#cursor = cell.every((place) => place >= 0 && place < this.#side) ? cell : null;
		this.surface.redraw();
		if (!this.#cursor) return null;
		const title = `From ${this.#ranksAt(cell[0])} to ${this.#ranksAt(cell[1])}`;
		const i = this.#indices.get(cell[0] * this.#side + cell[1]);
		if (i === undefined) return { title, rows: [], note: "No messages" };
		const { messages, bytes, late_sender_ns } = this.#matrix;
		return {
			title,
			rows: [
				["Messages", formatCount(messages[i])],
				["Bytes", formatBytes(bytes[i])],
				["Mean size", formatBytes(Math.round(bytes[i] / messages[i]))],
				["Receiver waited", formatTime(late_sender_ns[i])],
			],
		};
	}

	/** @param {KeyboardEvent} event */
	#onKey({ key }) {
		const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
			key
		];
		if (!step) return false;
		const [row, column] = this.#cursor?.map((at, i) =>
			Math.max(0, Math.min(this.#side - 1, at + step[i])),
		) ?? [0, 0];
		const size = this.#size;
		this.surface.tell(
			this.#point([row, column]),
			this.#left + (column + 0.8) * size,
			TOP + (row + 0.8) * size,
		);
		return true;
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paint(pen) {
		const values = this.#matrix[this.measure.column];
		const greatest = values.reduce((most, value) => Math.max(most, value), 0);
		const [left, size] = [this.#left, this.#size];
		pen.fillStyle = color("page");
		pen.fillRect(left, TOP, size * this.#side, size * this.#side);
		pen.textAlign = "center";
		pen.font = font(11);
		for (const [number, i] of this.#indices)
			if (values[i] > 0)
				this.#paintCell(
					pen,
					[Math.floor(number / this.#side), number % this.#side],
					values[i],
					greatest,
				);
		pen.fillStyle = color("card");
		for (let i = 1; size >= 8 && i < this.#side; i++) {
			pen.fillRect(left + Math.round(i * size), TOP, 1, size * this.#side);
			pen.fillRect(left, TOP + Math.round(i * size), size * this.#side, 1);
		}
		this.#paintAxes(pen);
		this.#paintScale(pen, greatest);
		pen.strokeStyle = color("text");
		pen.lineWidth = 2;
		if (this.#cursor)
			pen.strokeRect(left + this.#cursor[1] * size, TOP + this.#cursor[0] * size, size, size);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Cell} cell
	 * @param {number} value
	 * @param {number} greatest
	 */
	#paintCell(pen, [row, column], value, greatest) {
		const size = this.#size;
		const [x, y] = [this.#left + Math.round(column * size), TOP + Math.round(row * size)];
		const extent = (/** @type {number} */ at) =>
			Math.max(1, Math.round((at + 1) * size) - Math.round(at * size));
		const strength = LEAST_STRENGTH + ((1 - LEAST_STRENGTH) * value) / greatest;
		pen.globalAlpha = strength;
		pen.fillStyle = color("ramp");
		pen.fillRect(x, y, extent(column), extent(row));
		pen.globalAlpha = 1;
		if (size < 30) return;
		const text = this.measure.format(value);
		pen.fillStyle = inkOn("ramp", strength);
		if (pen.measureText(text).width < size - 4) pen.fillText(text, x + size / 2, y + size / 2 + 1);
	}

	/** @param {CanvasRenderingContext2D} pen */
	#paintAxes(pen) {
		const [left, size] = [this.#left, this.#size];
		const middle = (size * this.#side) / 2;
		const stride = Math.max(1, roundStep((this.#ranks > 100 ? 34 : 20) / size));
		pen.fillStyle = color("muted");
		for (let i = 0; i < this.#side; i += stride) {
			const text = `${i * this.#matrix.step}`;
			pen.textAlign = "center";
			pen.fillText(text, left + (i + 0.5) * size, TOP - 9);
			pen.textAlign = "right";
			pen.fillText(text, left - 7, TOP + (i + 0.5) * size);
		}
		pen.textAlign = "center";
		pen.fillText("to rank", left + middle, 9);
		pen.save();
		pen.translate(left - LEFT + 9, TOP + middle);
		pen.rotate(-Math.PI / 2);
		pen.fillText("from rank", 0, 0);
		pen.restore();
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} greatest
	 */
	#paintScale(pen, greatest) {
		const height = this.#size * this.#side;
		const x = this.#left + height + 14;
		const ramp = pen.createLinearGradient(0, TOP, 0, TOP + height);
		ramp.addColorStop(0, color("ramp"));
		ramp.addColorStop(1, `${color("ramp")}${Math.round(255 * LEAST_STRENGTH).toString(16)}`);
		pen.fillStyle = ramp;
		pen.fillRect(x, TOP, SCALE_WIDTH, height);
		pen.fillStyle = color("muted");
		pen.textAlign = "left";
		pen.fillText(this.measure.format(greatest), x + SCALE_WIDTH + 5, TOP + 6, SCALE_ROOM - 30);
		pen.fillText("0", x + SCALE_WIDTH + 5, TOP + height - 6);
	}
}

/**
 * @param {Context} context
 * @param {Matrix} matrix
 * @param {number} ranks
 */
export function matrixCard({ address, signal }, matrix, ranks) {
	const chart = new MatrixChart(matrix, ranks, signal);
	const measures = new Map(Object.entries(MEASURES));
	/** @param {string} name */
	const show = (name) => {
		chart.measure = measures.get(name) ?? MEASURES.bytes;
		chart.surface.redraw();
	};
	const first = measures.has(address.get("matrix")) ? address.get("matrix") : "bytes";
	show(first);
	const chooser = choice(
		"Shade by",
		[...measures].map(([name, { title }]) => [name, title]),
		first,
		(name) => {
			address.set({ matrix: name });
			show(name);
		},
	);
	const grouping = matrix.step > 1 ? ` A cell has ${matrix.step} ranks each way.` : "";
	return card(
		"Who sends to whom",
		div("toolbar", note(`Point-to-point messages.${grouping}`), chooser),
		chart.surface.element,
	);
}
