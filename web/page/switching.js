// What switching between threads cost, and how the threads competed for the cores.

import { card, div, legend, note, span, tiles } from "./dom.js";
import { formatCount, formatMoment, formatShare, formatTime, plural, roundStep } from "./format.js";
import { functionLink } from "./names.js";
import { nearest, Plot, stepper, ticksOf } from "./plot.js";
import { Surface } from "./surface.js";
import { Table } from "./table.js";
import { color, patterned } from "./theme.js";

/** @import {Estimate, Sched, SchedRow} from "../data.js" */
/** @import {Axis} from "./plot.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {Context, View} from "./view.js" */

const CHART_HEIGHT = 210;

const STATES = /** @type {const} */ ([
	{ key: "running_ns", label: "running", color: "working", pattern: "" },
	{ key: "waiting_ns", label: "waiting for a CPU", color: "waiting", pattern: "rising" },
	{ key: "blocked_ns", label: "blocked", color: "blocked", pattern: "dots" },
	{ key: "unknown_ns", label: "unknown", color: "own", pattern: "upright" },
]);

/**
 * @param {string} label
 * @param {Estimate} estimate
 * @param {boolean} isLowerBound
 */
function costTile(label, { value, low, high }, isLowerBound) {
	if (value === null) return { label, value: "unknown", detail: "for want of samples" };
	const most = high === null ? "any more" : formatTime(high);
	if (isLowerBound) return { label, value: `≥ ${formatTime(value)}`, detail: `up to ${most}` };
	return { label, value: formatTime(value), detail: `${formatTime(low ?? 0)} to ${most}` };
}

/** @param {Sched} sched */
function figuresOf({ cost, cpu_ns, voluntary, involuntary, migrations }) {
	const switches = {
		label: "switches",
		value: formatCount(voluntary + involuntary),
		detail: `${formatCount(involuntary)} involuntary, ${plural(migrations, "migration")}`,
	};
	if (!cost) return [{ label: "cost", value: "unknown", detail: "not calibrated" }, switches];
	const share = formatShare(Math.min(1, (cost.total_ns.value ?? 0) / cpu_ns));
	return [
		{
			label: "share of the CPU time",
			value: cost.lower_bound ? `≥ ${share}` : share,
			detail: `of ${formatTime(cpu_ns)}`,
		},
		costTile("cost of switching", cost.total_ns, cost.lower_bound),
		costTile("direct: the switches", cost.direct_ns, false),
		costTile("indirect: cold caches", cost.indirect_ns, cost.lower_bound),
		switches,
	];
}

/**
 * @param {number} most
 * @param {string} title
 * @returns {Axis}
 */
function countAxis(most, title) {
	const to = 1.08 * Math.max(most, 1);
	const ticks = ticksOf(0, to, Math.max(1, roundStep(to / 5)));
	const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
	return { from: 0, to, ticks, title, format: (count) => compact.format(count) };
}

/**
 * A chart of columns, which the pointer and the arrow keys can ask about.
 * @template {{middle: number}} Column
 * @param {{label: string, signal: AbortSignal, across: Axis, up: Axis, columns: Column[],
 *   paint: (pen: CanvasRenderingContext2D, plot: Plot) => void, tip: (column: Column) => Tip}} chart
 */
function columnChart({ label, signal, across, up, columns, paint, tip }) {
	const plot = () => new Plot(across, up, surface.width, surface.height);
	/** @type {Surface} */
	const surface = new Surface({
		label,
		signal,
		height: CHART_HEIGHT,
		paint(pen) {
			plot().paintAxes(pen);
			paint(pen, plot());
		},
		tip(x) {
			const found = nearest(columns, ({ middle }) => Math.abs(plot().x(middle) - x), 40);
			return found < 0 ? null : tip(columns[found]);
		},
		onKey: stepper(columns.length, (i) =>
			surface.tell(tip(columns[i]), plot().x(columns[i].middle), plot().top),
		),
	});
	return surface.element;
}

/**
 * @param {Sched} sched
 * @param {AbortSignal} signal
 */
function demandCard({ periods }, signal) {
	let end = 0;
	const columns = periods.map((period) => {
		end += period.length_ns;
		return { ...period, start: end - period.length_ns, middle: end - period.length_ns / 2, end };
	});
	/** @param {"running" | "runnable" | "cores"} key */
	const outline = (key) =>
		columns.flatMap((column) => [
			[column.start, column[key]],
			[column.end, column[key]],
		]);
	const step = roundStep(end / 8);
	const chart = columnChart({
		label: "Threads that run or wait for a CPU, over time",
		signal,
		columns,
		across: {
			from: 0,
			to: end,
			ticks: ticksOf(0, end, step),
			format: (ns) => formatMoment(ns, step, end),
		},
		up: countAxis(Math.max(...columns.map((one) => Math.max(one.runnable, one.cores))), "threads"),
		paint(pen, plot) {
			for (const [key, state] of /** @type {const} */ ([
				["runnable", 1],
				["running", 0],
			])) {
				pen.fillStyle = patterned(pen, STATES[state].color, STATES[state].pattern);
				plot.trace(pen, [[0, 0], ...outline(key), [end, 0]]);
				pen.fill();
			}
			pen.strokeStyle = color("text");
			pen.lineWidth = 1.5;
			pen.setLineDash([5, 4]);
			plot.trace(pen, outline("cores"));
			pen.stroke();
		},
		tip: (column) => ({
			title: `${formatTime(column.start)} to ${formatTime(column.end)}`,
			rows: [
				["running", column.running.toFixed(2)],
				["waiting for a CPU", (column.runnable - column.running).toFixed(2)],
				["usable cores", formatCount(column.cores)],
				["switches", formatCount(column.switches)],
			],
		}),
	});
	const key = div("toolbar", legend(STATES.slice(0, 2)), note("╌╌ usable cores"));
	return card("Threads against cores", chart, key);
}

/**
 * @param {Sched} sched
 * @param {AbortSignal} signal
 */
function slicesCard({ slices }, signal) {
	const used = [...slices.keys()].filter((i) => slices[i].count > 0);
	if (used.length === 0) return null;
	const [first, last] = [used[0], used[used.length - 1]];
	const columns = slices
		.map((slice, i) => ({ ...slice, i, middle: i + 0.5 }))
		.slice(first, last + 1);
	const chart = columnChart({
		label: "How long threads stayed on a CPU",
		signal,
		columns,
		across: {
			from: first,
			to: last + 1,
			ticks: columns.map(({ i }) => i),
			format: (i) => formatTime(slices[i].from_ns),
		},
		up: countAxis(Math.max(...columns.map(({ count }) => count)), "stays"),
		paint(pen, plot) {
			pen.fillStyle = color("series-2");
			for (const { i, count } of columns) {
				const height = count > 0 ? Math.max(1, plot.bottom - plot.y(count)) : 0;
				pen.fillRect(plot.x(i) + 1, plot.bottom - height, plot.x(i + 1) - plot.x(i) - 2, height);
			}
		},
		tip: ({ i, from_ns, count }) => ({
			title: `${formatTime(from_ns)} ${slices[i + 1] ? `to ${formatTime(slices[i + 1].from_ns)}` : "or more"}`,
			rows: [["stays", formatCount(count)]],
		}),
	});
	return card(
		"How long a thread keeps its CPU",
		chart,
		note("A short stay may end before the caches are warm."),
	);
}

/** @param {SchedRow} row */
function statesBar(row) {
	const parts = STATES.map(({ key, color, pattern }) => {
		const part = span(pattern);
		part.style.flexGrow = `${row[key]}`;
		part.style.backgroundColor = `var(--${color})`;
		return part;
	});
	return span("states-bar", ...parts);
}

/**
 * @param {string} title
 * @param {SchedRow[]} rows
 * @param {number} leftOut
 */
function threadsCard(title, rows, leftOut) {
	/**
	 * @param {string} name
	 * @param {Exclude<keyof SchedRow, "name">} key
	 * @param {(value: number) => string} format
	 * @returns {import("./table.js").Column<SchedRow>}
	 */
	const column = (name, key, format, optional = false) => ({
		title: name,
		optional,
		cell: (row) => format(row[key]),
		key: (row) => row[key],
	});
	const table = new Table({
		label: title,
		rows,
		columns: [
			{ title: "Name", kind: "name", cell: (row) => row.name, key: (row) => row.name },
			...(rows.some((row) => row.threads > 1) ? [column("Threads", "threads", formatCount)] : []),
			{ title: "States", kind: "text", optional: true, cell: statesBar },
			column("Running", "running_ns", formatTime),
			column("Waiting", "waiting_ns", formatTime),
			column("Blocked", "blocked_ns", formatTime, true),
			column("Voluntary", "voluntary", formatCount, true),
			column("Involuntary", "involuntary", formatCount, true),
		],
	});
	const seen = STATES.filter(({ key }) => rows.some((row) => row[key] > 0));
	const rest = leftOut > 0 && note(`${plural(leftOut, "less busy thread")} left out.`);
	return card(title, table.element, legend(seen), rest);
}

/**
 * @param {Sched} sched
 * @param {Context} context
 */
function coldCard({ cold }, context) {
	const table = new Table({
		label: "Functions that pay for cold caches",
		rows: cold,
		columns: [
			{
				title: "Function",
				kind: "name",
				cell: (row) => functionLink(context, row.function, row.name),
			},
			{
				title: "Lost",
				cell: (row) => formatTime(row.lost_ns),
				share: (row) => row.lost_ns / cold[0].lost_ns,
			},
		],
	});
	return card("Who pays for cold caches", table.element);
}

/** @type {View} */
export const switchingView = {
	id: "switching",
	title: "Switching",
	available: ({ sched }) => sched !== null,
	keys: [["← →", "Go through a chart's columns"]],
	show(root, context) {
		const sched = /** @type {Sched} */ (context.profile.sched);
		const parts = [
			tiles(figuresOf(sched)),
			div(
				"beside",
				sched.periods.length > 0 && demandCard(sched, context.signal),
				slicesCard(sched, context.signal),
			),
			sched.cold.length > 0 && coldCard(sched, context),
			sched.pools.length < sched.threads.length && threadsCard("Pools", sched.pools, 0),
			threadsCard("Threads", sched.threads, sched.threads_left_out),
		];
		root.append(div("stack", ...parts));
	},
};
