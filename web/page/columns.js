// The columns that tables of functions, calls and lines have in common.

import { formatRatio, withinNoise } from "./change.js";
import { bar, element, span } from "./dom.js";
import { formatShare, formatSigned, formatValue } from "./format.js";
import { functionLink, shortName } from "./names.js";

/** @import {Diff} from "../data.js" */
/** @import {Context} from "./view.js" */
/** @typedef {import("./table.js").Column<number>} Column Its rows are indices. */

/**
 * @param {Context} context
 * @param {string} title
 * @param {(row: number) => number} functionOf
 * @returns {Column}
 */
export function nameColumn(context, title, functionOf) {
	const { profile } = context;
	/** @param {number} index */
	const cell = (index) => {
		const remark = profile.functions.remarks[index];
		const mark = remark && element("abbr", { class: "remark", title: remark }, "*");
		return span("", functionLink(context, index), mark);
	};
	return {
		title,
		kind: "name",
		key: (row) => shortName(profile, functionOf(row)).toLowerCase(),
		cell: (row) => cell(functionOf(row)),
	};
}

/**
 * A value, and its share with a bar.
 * @param {Context} context
 * @param {string} title
 * @param {number[]} values By row.
 * @param {{whole: number, help?: string, optional?: boolean}} options
 * @returns {Column[]}
 */
export function valueColumns({ profile, metric }, title, values, { whole, help, optional }) {
	const { unit } = profile.metrics[metric];
	/** @param {number} row */
	const key = (row) => values[row];
	/** @param {number} row */
	const share = (row) => values[row] / whole;
	const isShare = unit === "share";
	/** @type {Column} */
	const shares = {
		title: isShare ? title : `${title} %`,
		key,
		help,
		optional,
		share,
		cell: (row) => formatShare(share(row)),
	};
	if (isShare) return [shares];
	return [
		{ title, key, help, optional: true, cell: (row) => formatValue(values[row], unit) },
		shares,
	];
}

/**
 * "?" if a function was not traced for the whole of both runs, and "~" for a change within noise.
 * @param {Diff} diff
 * @param {number} func
 * @param {number} old
 * @param {number} now
 */
export function changeMark(diff, func, old, now) {
	if (diff.comparable[func] === false) return "?";
	return old !== now && withinNoise(diff, old, now) ? "~" : "";
}

/**
 * The old value, the new one and the change. Changes with a mark are sorted after the others.
 * @param {Context} context
 * @param {number[][]} values The new run's and the old run's, by row.
 * @param {(row: number) => string} markOf
 * @returns {Column[]}
 */
export function changeColumns({ profile }, [now, old], markOf) {
	/** @param {number} value */
	const format = (value) => formatValue(value, profile.metrics[0].unit);
	/** @param {number} row */
	const change = (row) => now[row] - old[row];
	const greatest = now.reduce((most, _, row) => Math.max(most, Math.abs(change(row))), 0);
	/** @param {number} row */
	const changeCell = (row) => {
		const tone = markOf(row) ? "quiet" : change(row) < 0 && "less";
		const text = span("", formatSigned(change(row), format));
		return span("barred", text, bar(change(row) / greatest, tone || ""));
	};
	return [
		{ title: "Old", optional: true, key: (row) => old[row], cell: (row) => format(old[row]) },
		{ title: "New", optional: true, key: (row) => now[row], cell: (row) => format(now[row]) },
		{
			title: "Change",
			help: "Sorted by size, with the doubtful ones last",
			key: (row) => (change(row) ? Math.abs(change(row)) - (markOf(row) ? greatest : 0) : null),
			cell: changeCell,
		},
		{
			title: "By",
			key: (row) => change(row) / Math.abs(old[row]) || 0,
			cell: (row) => span("", formatRatio(old[row], now[row]), span("mark", markOf(row))),
		},
	];
}

/**
 * The columns for the change of each function's self value.
 * @param {Context} context
 * @param {Diff} diff
 */
export function selfChangeColumns(context, diff) {
	const { self } = context.profile.functions;
	return changeColumns(context, self, (i) => {
		if (!diff.comparable[i]) return "?";
		return diff.within_noise[i] && self[0][i] !== self[1][i] ? "~" : "";
	});
}
