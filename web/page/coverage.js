// Turns spans into pixels. Each pixel mixes the colours of all that happened in its time, by their
// share of it, so that a million short calls show neither false stripes nor false gaps.

/** @import {Layers, Series} from "./lanes.js" */

const CHANNELS = 4;
const COVER = 3;
// Whatever happened is visible, however short it was.
const LEAST_OPACITY = 0.3;
// How many pixels' worth of a sought colour are added to one that has any of it.
const EMPHASIS = 2;

/** @param {number} cover The part of a pixel's time that is taken. */
export function opacityOf(cover) {
	return LEAST_OPACITY + (1 - LEAST_OPACITY) * Math.min(1, cover);
}

/**
 * Adds a colour to a pixel's sums.
 * @param {Float32Array} sums
 * @param {number} pixel
 * @param {number} rgb
 * @param {number} part
 */
function add(sums, pixel, rgb, part) {
	const at = pixel * CHANNELS;
	sums[at] += (rgb >> 16) * part;
	sums[at + 1] += ((rgb >> 8) & 255) * part;
	sums[at + 2] += (rgb & 255) * part;
	sums[at + COVER] += part;
}

const noColor = () => 0;

/** Mixes one row of pixels at a time, for one range of time. */
export class Mixer {
	#width;
	#from;
	#scale;
	#layer;
	/** The layer is all 0 outside these pixels. */
	#left = 0;
	#right = 0;
	#mixed;
	#sought;
	/** By pixel: whether it has any of that colour. */
	#hasSought;

	/**
	 * @param {number} width In pixels.
	 * @param {number} from
	 * @param {number} to
	 * @param {number} [sought] A colour that stands out in each pixel that has any of it.
	 */
	constructor(width, from, to, sought = -1) {
		this.#sought = sought;
		this.#hasSought = new Uint8Array(width);
		this.#width = width;
		this.#from = from;
		this.#scale = width / (to - from);
		this.#layer = new Float32Array(width * CHANNELS);
		this.#mixed = new Float32Array(width * CHANNELS);
	}

	/**
	 * @param {Layers} layers
	 * @param {(series: Series, index: number) => number} colorOf As 0xRRGGBB.
	 * @param {Uint8ClampedArray} out Gets RGBA.
	 */
	mix(layers, colorOf, out) {
		const mixed = this.#mixed.fill(0);
		const layer = this.#layer;
		this.#hasSought.fill(0);
		for (let depth = layers.length - 1; depth >= 0; depth--) {
			for (const series of layers[depth]) this.#spread(series, colorOf);
			// A layer shows for the time in which no inner one does.
			for (let at = this.#left * CHANNELS; at < this.#right * CHANNELS; at += CHANNELS) {
				const cover = layer[at + COVER];
				const free = Math.min(1, cover) - mixed[at + COVER];
				if (free <= 0) continue;
				const shown = free / cover;
				mixed[at] += layer[at] * shown;
				mixed[at + 1] += layer[at + 1] * shown;
				mixed[at + 2] += layer[at + 2] * shown;
				mixed[at + COVER] += free;
			}
			this.#clearLayer();
		}
		for (let at = 0; at < mixed.length; at += CHANNELS) {
			if (this.#hasSought[at / CHANNELS]) add(mixed, at / CHANNELS, this.#sought, EMPHASIS);
			const cover = mixed[at + COVER];
			if (cover === 0) continue;
			out[at] = mixed[at] / cover;
			out[at + 1] = mixed[at + 1] / cover;
			out[at + 2] = mixed[at + 2] / cover;
			out[at + COVER] = 255 * opacityOf(cover);
		}
	}

	/**
	 * The part of each pixel's time that a series covers, added to `sums`.
	 * @param {Series} series
	 * @param {Float32Array} sums
	 */
	addCover(series, sums) {
		this.#spread(series, noColor);
		for (let pixel = this.#left; pixel < this.#right; pixel++)
			sums[pixel] += this.#layer[pixel * CHANNELS + COVER];
		this.#clearLayer();
	}

	#clearLayer() {
		this.#layer.fill(0, this.#left * CHANNELS, this.#right * CHANNELS);
		this.#left = this.#width;
		this.#right = 0;
	}

	/**
	 * Adds the spans that are in range to the layer.
	 * @param {Series} series
	 * @param {(series: Series, index: number) => number} colorOf
	 */
	#spread(series, colorOf) {
		const sums = this.#layer;
		const { starts, ends, count } = series;
		const [from, scale, width] = [this.#from, this.#scale, this.#width];
		for (let i = series.firstFrom(from); i < count; i++) {
			const left = Math.max(0, (starts[i] - from) * scale);
			if (left >= width) break;
			// A call can be too short for the clock.
			const right = Math.min(width, Math.max(left + 1e-4, (ends[i] - from) * scale));
			this.#left = Math.min(this.#left, Math.floor(left));
			this.#right = Math.max(this.#right, Math.ceil(right));
			const rgb = colorOf(series, i);
			const busy = Math.max(0.005, series.busy(i));
			if (rgb === this.#sought) this.#hasSought.fill(1, Math.floor(left), Math.ceil(right));
			for (let pixel = Math.floor(left); pixel < right; pixel++)
				add(sums, pixel, rgb, busy * (Math.min(right, pixel + 1) - Math.max(left, pixel)));
		}
	}
}
