// The table of all functions.

import { nameColumn, selfChangeColumns, valueColumns } from "./columns.js";
import { searchField } from "./controls.js";
import { div, element, fill, note } from "./dom.js";
import { formatCount, formatShare, formatValue, plural } from "./format.js";
import { findFunctions, kindLegend, moduleOf, placeOf } from "./names.js";
import { Table } from "./table.js";

/** @import {Column} from "./columns.js" */
/** @import {Context, View} from "./view.js" */

/**
 * @param {Context} context
 * @returns {Column[]}
 */
function originColumns(context) {
	const { profile } = context;
	const withLines = new Set(profile.lines?.function);
	/** @param {number} i */
	const place = (i) => {
		const text = placeOf(profile, i);
		if (!withLines.has(i)) return text;
		return element("a", { class: "muted", href: context.link("source", { function: i }) }, text);
	};
	/** @type {Column[]} */
	const columns = [];
	const common = /** @type {const} */ ({ kind: "text", optional: true });
	if (profile.files.length > 0)
		columns.push({
			...common,
			title: "Source",
			key: (i) => placeOf(profile, i) || null,
			cell: place,
		});
	if (profile.modules.length > 1) {
		const cell = (/** @type {number} */ i) => moduleOf(profile, i);
		columns.push({ ...common, title: "Module", key: (i) => cell(i) || null, cell });
	}
	return columns;
}

/**
 * @param {Context} context
 * @returns {Column[]}
 */
function callColumns({ profile, metric }) {
	const { calls, total } = profile.functions;
	const { unit, basis } = profile.metrics[metric];
	if (!calls) return [];
	/** @param {number} i */
	const mean = (i) => (calls[i] ? total[metric][i] / calls[i] : null);
	/** @type {Column} */
	const counts = {
		title: "Calls",
		optional: true,
		key: (i) => calls[i],
		cell: (i) => (calls[i] === null ? "–" : formatCount(calls[i])),
	};
	// Samples are also of the calls that were not counted.
	if (basis !== "exact") return [counts];
	/** @type {Column} */
	const means = {
		title: "Per call",
		help: "The total over the number of calls",
		optional: true,
		key: mean,
		cell: (i) => (calls[i] ? formatValue(mean(i) ?? 0, unit) : "–"),
	};
	return [counts, means];
}

/**
 * @param {Context} context
 * @returns {Column[]}
 */
function figureColumns(context) {
	const { profile, metric } = context;
	if (profile.diff) return selfChangeColumns(context, profile.diff);
	const { self, total } = profile.functions;
	const whole = profile.metrics[metric].total;
	const selves = valueColumns(context, "Self", self[metric], { whole, help: "In its own code" });
	const hasTotals = total[metric].some((value, i) => value !== 0 && value !== self[metric][i]);
	const options = { whole, help: "With what it calls; recursion counts once", optional: true };
	const totals = hasTotals ? valueColumns(context, "Total", total[metric], options) : [];
	return [...selves, ...totals, ...callColumns(context)];
}

/**
 * The functions that have any of the metric, or were called.
 * @param {Context} context
 */
export function functionsInUse({ profile, metric }) {
	const { label, self, total, calls } = profile.functions;
	const columns = profile.diff ? [...self, ...total] : [self[metric], total[metric], calls ?? []];
	return [...label.keys()].filter((i) => columns.some((values) => values[i]));
}

/** @param {Context} context */
function footnotes({ profile }) {
	const { left_out, remarks } = profile.functions;
	const notes = [
		profile.diff &&
			"Self values. ~ within sampling noise, ? not traced for the whole of both runs.",
		Object.keys(remarks).length > 0 && "* Has a remark: point at it, or open the function.",
		left_out > 0 && `The page has no room for ${plural(left_out, "lighter function")}.`,
	];
	return notes.filter(Boolean).join(" ");
}

/** @type {View} */
export const functionsView = {
	id: "functions",
	title: "Functions",
	fillsWindow: true,
	available: ({ functions, metrics }) => functions.label.length > 0 && metrics.length > 0,
	takesMetric: () => true,
	show(root, context) {
		const { profile, metric, address } = context;
		const all = functionsInUse(context);
		const chosen = address.index("function", profile.functions.label.length);
		const table = new Table({
			label: "Functions",
			columns: [
				nameColumn(context, "Function", (i) => i),
				...figureColumns(context),
				...originColumns(context),
			],
			rows: [],
			sort: profile.diff ? "Change" : "Self",
			address,
			rowClass: (i) => (i === chosen ? "chosen" : ""),
			empty: "No function matches.",
		});
		const status = element("span", { class: "note", role: "status" });
		const filter = () => {
			const found = findFunctions(profile, address.get("search"));
			const rows = found ? all.filter((i) => found[i]) : all;
			const { name, total } = profile.metrics[metric];
			const self = rows.reduce((sum, i) => sum + profile.functions.self[metric][i], 0);
			const part = `${formatCount(rows.length)} of ${plural(all.length, "function")}, with ${formatShare(self / total)} of ${name} in their own code`;
			fill(status, found ? part : plural(all.length, "function"));
			table.setRows(rows);
		};
		const field = searchField("Filter functions", address.get("search"), (search) => {
			address.set({ search });
			filter();
		});
		const footer = div("footer", note(footnotes(context)), kindLegend(profile, all));
		root.append(div("toolbar", field, status), table.element, footer);
		filter();
		const start = (table.reveal(chosen) ?? table.element).querySelector("a");
		start?.setAttribute("data-main", "");
		table.leadFrom(field);
	},
};
