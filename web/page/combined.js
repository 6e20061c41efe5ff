// Several profiles of one program in one table, by function.

import { searchField } from "./controls.js";
import { card, div, element, note, span } from "./dom.js";
import { formatShare, formatValue, plural } from "./format.js";
import { describeEffect } from "./gains.js";
import { functionLink, matcher } from "./names.js";
import { Table } from "./table.js";

/** @import {Combined, CombinedRow} from "../data.js" */
/** @import {Column} from "./table.js" */
/** @import {Context, View} from "./view.js" */

/** @type {Record<NonNullable<CombinedRow["flag"]>, [string, string]>} Classes and texts. */
const FLAGS = {
	"worth-fixing": ["tag good", "▲ worth fixing"],
	"hot-not-worth-fixing": ["tag warning", "hot, but not worth fixing"],
	hurts: ["tag warning", "▼ would hurt"],
};

/**
 * Leads to the first profile that knows the function's callers.
 * @param {CombinedRow} row
 * @param {Combined} combined
 * @param {Context} context
 */
function nameOf(row, { columns }, context) {
	const profiles = columns.map(({ profile }) => context.data.profiles[profile]);
	const at = row.cells.findIndex(
		(cell, i) => cell && cell.function >= 0 && context.has("calls", profiles[i]),
	);
	const link = functionLink(context, row.cells[at]?.function ?? -1, row.name, profiles[at]);
	return span("", link, row.inlined && " ", row.inlined && span("tag", "inlined"));
}

/**
 * @param {Combined} combined
 * @param {number} index
 * @returns {Column<CombinedRow>}
 */
function shareColumn({ columns, rows }, index) {
	const { role, metric, unit, title } = columns[index];
	const most = rows.reduce((all, { cells }) => Math.max(all, cells[index]?.share ?? 0), 0);
	return {
		title: role === "predicted" && metric === "share" ? "Predicted" : `${metric} (${role})`,
		help: `The function's own share in the ${title}`,
		cell({ cells }) {
			const cell = cells[index];
			if (!cell) return span("muted", "–");
			const part = cell.partial ? ", traced for only a part of the run" : "";
			const text = `${cell.partial ? "? " : ""}${formatShare(cell.share)}`;
			return element("span", { title: formatValue(cell.value, unit) + part }, text);
		},
		key: ({ cells }) => cells[index]?.share ?? null,
		share: ({ cells }) => (cells[index]?.share ?? 0) / most,
	};
}

/** @param {CombinedRow} row */
function gainOf({ gain }) {
	if (!gain) return span("muted", "–");
	const { change, interval } = describeEffect(gain.effect, gain.measure);
	const cut = `${Math.round(100 * gain.speedup)}% from ${gain.line ?? "its time"}`;
	const title = `The change in ${gain.measure} from cutting ${cut}`;
	return element("span", { title }, change, span("muted optional", ` (${interval})`));
}

/** @type {Column<CombinedRow>[]} */
const CAUSAL_COLUMNS = [
	{
		title: "If faster (causal)",
		help: "The change in throughput, latency or run time, with its 95% interval",
		cell: gainOf,
		key: ({ gain }) => gain?.effect.value ?? null,
	},
	{
		title: "Verdict",
		kind: "text",
		cell: ({ flag }) => flag && span(...FLAGS[flag]),
		key: ({ flag }) => flag,
	},
];

/** @param {Combined} combined */
function remarksOn({ columns, rows, causal, left_out }) {
	const remarks = [
		"Shares are of each function's own cost; – means that the profile does not have it.",
		columns.some(({ metric }) => metric === "wall-time") &&
			"A trace's include the callees that were not traced.",
		rows.some((row) => row.inlined) &&
			"Predictions and counts have an inlined function in its callers.",
		rows.some((row) => row.cells.some((cell) => cell?.partial)) &&
			"? was traced for only a part of the run.",
		causal < 0 && "Add a profile of hotseat causal to see which functions are worth fixing.",
		left_out > 0 && `${plural(left_out, "lighter function")} left out.`,
	];
	return note(remarks.filter(Boolean).join(" "));
}

/** @type {View} */
export const combinedView = {
	id: "combined",
	title: "Side by side",
	ofAllProfiles: true,
	available: (_, { combined }) => combined !== null,
	show(root, context) {
		const { address } = context;
		const combined = /** @type {Combined} */ (context.data.combined);
		const matching = () => {
			const matches = matcher(address.get("search") ?? "");
			return combined.rows.filter(({ name, source }) => matches(name) || matches(source));
		};
		const table = new Table({
			label: "Functions in all profiles",
			rows: matching(),
			address,
			empty: "No function matches.",
			columns: [
				{
					title: "Function",
					kind: "name",
					cell: (row) => nameOf(row, combined, context),
					key: (row) => row.name,
				},
				{ title: "Source", kind: "text", optional: true, cell: (row) => row.source },
				...combined.columns.map((_, i) => shareColumn(combined, i)),
				...(combined.causal < 0 ? [] : CAUSAL_COLUMNS),
			],
		});
		const search = searchField("Find a function", address.get("search") ?? "", (query) => {
			address.set({ search: query || null });
			table.setRows(matching());
		});
		root.append(div("toolbar", search), card("By function", table.element, remarksOn(combined)));
	},
};
