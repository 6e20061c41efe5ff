// Finds the stretches of a row in which calls are too narrow to be told apart, so that each
// stretch can have one name.

/** @import {Series} from "./lanes.js" */

/**
 * @typedef {object} Crowd
 * @property {number} start
 * @property {number} end
 * @property {number} calls
 * @property {number} function The one with most of its time.
 * @property {boolean} isMixed It has other functions too.
 * @property {number} busy The part of it that the calls take.
 */

export class Crowds {
	/** By function, plus one. All are 0 between uses. */
	#times;

	/** @param {number} functions How many there are. */
	constructor(functions) {
		this.#times = new Float64Array(functions + 1);
	}

	/**
	 * @param {Series} series
	 * @param {number} from
	 * @param {number} to
	 * @param {{narrow: number, least: number}} sizes A crowd's spans and gaps are shorter than
	 *   `narrow`, and it is no shorter than `least`.
	 */
	find(series, from, to, { narrow, least }) {
		const { starts, ends, count } = series;
		const crowds = [];
		let next = series.firstFrom(from);
		while (next < count && starts[next] < to) {
			const first = next++;
			if (ends[first] - starts[first] >= narrow) continue;
			for (; next < count && starts[next] < to; next++)
				if (ends[next] - starts[next] >= narrow || starts[next] - ends[next - 1] >= narrow) break;
			const [start, end] = [Math.max(from, starts[first]), Math.min(to, ends[next - 1])];
			if (end - start >= least) crowds.push({ start, end, ...this.#sum(series, first, next) });
		}
		return crowds;
	}

	/**
	 * @param {Series} series
	 * @param {number} first
	 * @param {number} limit
	 * @returns {Omit<Crowd, "start" | "end">}
	 */
	#sum(series, first, limit) {
		const { function: functions = [], length } = series.spans;
		const times = this.#times;
		const sum = { calls: 0, function: functions[first], isMixed: false, busy: 0 };
		for (let i = first; i < limit; i++) {
			const time = length[i] * series.busy(i);
			times[functions[i] + 1] += time;
			if (times[functions[i] + 1] > times[sum.function + 1]) sum.function = functions[i];
			sum.calls += series.calls(i);
			sum.isMixed ||= functions[i] !== functions[first] || series.isMixed(i);
			sum.busy += time;
		}
		for (let i = first; i < limit; i++) times[functions[i] + 1] = 0;
		return { ...sum, busy: sum.busy / (series.ends[limit - 1] - series.starts[first]) };
	}
}
