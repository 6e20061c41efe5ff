// One function: its figures, who calls it, what it calls, and its hottest lines.

import { formatRatio } from "./change.js";
import { changeColumns, changeMark, nameColumn, valueColumns } from "./columns.js";
import { searchField } from "./controls.js";
import { card, div, element, note, span, tiles } from "./dom.js";
import { formatCount, formatShare, formatValue, plural } from "./format.js";
import { functionsInUse } from "./functions.js";
import { baseName, findFunctions, fullName, originOf, shortName } from "./names.js";
import { lineText } from "./source_file.js";
import { Table } from "./table.js";

/** @import {Edges, Lines, Profile} from "../data.js" */
/** @import {Column} from "./columns.js" */
/** @import {Context, View} from "./view.js" */

const HOTTEST_LINES = 8;

/** @param {Profile} profile */
function knowsCallees({ kind }) {
	return kind !== "causal" && kind !== "predict";
}

/**
 * @param {Context} context
 * @param {number} func
 */
function figures({ profile, metric }, func) {
	const { self, total, calls } = profile.functions;
	const { name, unit, total: whole } = profile.metrics[metric];
	const { diff } = profile;
	/**
	 * @param {string} label
	 * @param {number[][]} values
	 */
	const figure = (label, values) => {
		const now = values[metric][func];
		const value = formatValue(now, unit);
		if (!diff) return { label, value, detail: `${formatShare(now / whole)} of ${name}` };
		const old = values[1][func];
		const doubt = { "~": ", within noise", "?": ", not comparable", "": "" };
		const change = `${formatRatio(old, now)}${doubt[changeMark(diff, func, old, now)]}`;
		return { label, value: `${formatValue(old, unit)} → ${value}`, detail: change };
	};
	const hasTotal = knowsCallees(profile) && total[metric][func] !== 0;
	const count = diff ? null : calls?.[func];
	return tiles([
		figure("Self", self),
		...(hasTotal || diff ? [figure("Total, with what it calls", total)] : []),
		...(count ? [{ label: "Calls", value: formatCount(count) }] : []),
	]);
}

/**
 * @param {Context} context
 * @param {number} func
 */
function heading(context, func) {
	const { profile } = context;
	const [short, full] = [shortName(profile, func), fullName(profile, func)];
	const remark = profile.functions.remarks[func];
	/**
	 * @param {string} text
	 * @param {string} href
	 */
	const link = (text, href) => element("a", { class: "button", href }, text);
	const hasPaths = context.has("flame") && profile.tree?.function.includes(func);
	const links = div(
		"toolbar",
		hasPaths &&
			link(
				"Paths to it",
				context.link("flame", { function: func, only: func, inverted: 1, search: null }),
			),
		hasPaths &&
			link("Paths from it", context.link("flame", { function: func, only: func, search: null })),
		profile.lines?.function.includes(func) &&
			link("Source", context.link("source", { function: func })),
	);
	const names = div(
		"",
		element("h2", { class: "function" }, short),
		full !== short && note(element("code", {}, full)),
		note(originOf(profile, func), " ", remark && span("tag warning", remark)),
	);
	return div("heading", names, links);
}

/**
 * @param {Context} context
 * @param {Edges} edges
 * @param {number} func
 * @param {"caller" | "callee"} side Where the other functions are.
 */
function edgeCard(context, edges, func, side) {
	const { profile, metric } = context;
	const { diff } = profile;
	const { calls, value } = edges;
	const [others, own] =
		side === "caller" ? [edges.caller, edges.callee] : [edges.callee, edges.caller];
	/** @param {number} i */
	const isUsed = (i) => value[metric][i] || calls?.[i] || (diff && value[1][i]);
	const rows = [...own.keys()].filter((i) => own[i] === func && isUsed(i));
	const whole = profile.functions.total[metric][func];
	const help = `The share is of the total of ${shortName(profile, func)}`;
	const values = diff
		? changeColumns(context, value, (i) =>
				changeMark(diff, edges.callee[i], value[1][i], value[0][i]),
			)
		: valueColumns(context, "Total", value[metric], { whole, help });
	/** @type {Column[]} */
	const counts =
		calls && !diff
			? [
					{
						title: "Calls",
						optional: true,
						key: (i) => calls[i],
						cell: (i) => (calls[i] ? formatCount(calls[i]) : "–"),
					},
				]
			: [];
	const title = side === "caller" ? "Callers" : "Callees";
	const table = new Table({
		label: title,
		columns: [nameColumn(context, "Function", (i) => others[i]), ...counts, ...values],
		rows,
		sort: diff ? "Change" : "Total",
	});
	const none = side === "caller" ? "No caller is on record." : "No call from it is on record.";
	const recurs = rows.some((i) => others[i] === func);
	return card(
		title,
		rows.length > 0 ? table.element : note(none),
		recurs && note("It calls itself, so the rows overlap."),
	);
}

/**
 * @param {Context} context
 * @param {Lines} lines
 * @param {number} func
 */
function linesCard(context, lines, func) {
	const { profile, metric } = context;
	const total = lines.total[metric];
	const rows = [...total.keys()].filter((i) => lines.function[i] === func && total[i] !== 0);
	if (rows.length === 0) return null;
	/** @param {number} i */
	const cell = (i) => {
		const [file, line] = [lines.file[i], lines.line[i]];
		const place = `${baseName(profile.files[file].path)}:${line}`;
		const code = element("code", {}, lineText(profile.files[file], line)?.trim());
		return span(
			"line-link",
			element("a", { href: context.link("source", { file, line }) }, place),
			code,
		);
	};
	const whole = profile.functions.total[metric][func];
	const columns = [
		{ title: "Line", kind: /** @type {const} */ ("name"), cell },
		...valueColumns(context, "Total", total, { whole }),
	];
	const table = new Table({
		label: "Hottest lines",
		rows: rows.sort((a, b) => total[b] - total[a]).slice(0, HOTTEST_LINES),
		columns: columns.map((column) => ({ ...column, key: undefined })),
	});
	return card("Hottest lines", table.element);
}

/**
 * @param {HTMLElement} side
 * @param {Context} context
 * @param {number[]} all
 * @param {number} chosen
 */
function showList(side, context, all, chosen) {
	const { profile, metric, address } = context;
	const { self, total } = profile.functions;
	const whole = profile.metrics[metric].total;
	/**
	 * @param {string} title
	 * @param {number[]} values
	 * @returns {Column}
	 */
	const shares = (title, values) => ({
		title,
		key: (i) => values[i],
		cell: (i) => formatShare(values[i] / whole),
	});
	const matching = () => {
		const found = findFunctions(profile, address.get("search"));
		return found ? all.filter((i) => found[i]) : all;
	};
	const table = new Table({
		label: "Functions",
		columns: [
			nameColumn(context, "Function", (i) => i),
			shares("Self", self[metric]),
			...(knowsCallees(profile) ? [shares("Total", total[metric])] : []),
		],
		rows: matching(),
		sort: "Self",
		address,
		rowClass: (i) => (i === chosen ? "chosen" : ""),
		empty: "No function matches.",
	});
	const field = searchField("Filter functions", address.get("search"), (search) => {
		address.set({ search });
		table.setRows(matching());
	});
	side.append(div("toolbar", field), table.element);
	table.leadFrom(field);
	table.reveal(chosen)?.querySelector("a")?.setAttribute("data-main", "");
}

/** @type {View} */
export const callsView = {
	id: "calls",
	title: "Calls",
	fillsWindow: true,
	available: ({ functions, metrics }) => functions.label.length > 0 && metrics.length > 0,
	takesMetric: () => true,
	show(root, context) {
		const { profile, metric, address } = context;
		const { edges, lines, functions } = profile;
		const all = functionsInUse(context);
		const self = functions.self[metric];
		const hottest = all.reduce((best, i) => (self[i] > self[best] ? i : best), all[0] ?? 0);
		const asked = address.index("function", functions.label.length);
		const func = asked < 0 ? hottest : asked;
		const known = profile.metrics[metric].has_paths ? edges : null;
		const details = div(
			"cards",
			heading(context, func),
			figures(context, func),
			known &&
				div(
					"beside",
					edgeCard(context, known, func, "caller"),
					edgeCard(context, known, func, "callee"),
				),
			!known &&
				note(`This profile does not say who calls whom, by ${profile.metrics[metric].name}.`),
			lines && linesCard(context, lines, func),
			!!known?.left_out &&
				note(
					`The page has no room for ${plural(known.left_out, "lighter pair")} of caller and callee.`,
				),
		);
		const side = element("aside");
		root.append(div("split", side, div("details", details)));
		showList(side, context, all, func);
	},
};
