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

/** Mixes one row of pixels at a time, for one range of time. */
export class Mixer {
	#width;
	#from;
	#scale;
	#layer;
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
		this.#hasSought.fill(0);
		for (let depth = layers.length - 1; depth >= 0; depth--) {
			const layer = this.#layer.fill(0);
			let count = 0;
			for (const series of layers[depth]) count += this.#spread(series, colorOf, layer);
			// A layer shows for the time in which no inner one does.
			for (let at = 0; count > 0 && at < layer.length; at += CHANNELS) {
				const cover = layer[at + COVER];
				const shown = (Math.min(1, cover) - mixed[at + COVER]) / cover;
				if (shown > 0) for (let k = at; k < at + CHANNELS; k++) mixed[k] += layer[k] * shown;
			}
		}
		for (let at = 0; at < mixed.length; at += CHANNELS) {
			if (this.#hasSought[at / CHANNELS]) add(mixed, at / CHANNELS, this.#sought, EMPHASIS);
			const cover = mixed[at + COVER];
			if (cover === 0) continue;
			for (let k = at; k < at + COVER; k++) out[k] = mixed[k] / cover;
			out[at + COVER] = 255 * opacityOf(cover);
		}
	}

	/**
	 * The part of each pixel's time that a series covers, added to `sums`.
	 * @param {Series} series
	 * @param {Float32Array} sums
	 */
	addCover(series, sums) {
		const layer = this.#layer.fill(0);
		this.#spread(series, () => 0, layer);
		for (let pixel = 0; pixel < this.#width; pixel++)
			sums[pixel] += layer[pixel * CHANNELS + COVER];
	}

	/**
	 * Returns how many spans were in range.
	 * @param {Series} series
	 * @param {(series: Series, index: number) => number} colorOf
	 * @param {Float32Array} sums
	 */
	#spread(series, colorOf, sums) {
		const { starts, ends, count } = series;
		const [from, scale, width] = [this.#from, this.#scale, this.#width];
		const first = series.firstFrom(from);
		let i = first;
		for (; i < count; i++) {
			const left = Math.max(0, (starts[i] - from) * scale);
			if (left >= width) break;
			// A call can be too short for the clock.
			const right = Math.min(width, Math.max(left + 1e-4, (ends[i] - from) * scale));
			const rgb = colorOf(series, i);
			const busy = Math.max(0.005, series.busy(i));
			if (rgb === this.#sought) this.#hasSought.fill(1, Math.floor(left), Math.ceil(right));
			for (let pixel = Math.floor(left); pixel < right; pixel++)
				add(sums, pixel, rgb, busy * (Math.min(right, pixel + 1) - Math.max(left, pixel)));
		}
		return i - first;
	}
}
