// A parallel job: how well it uses its ranks, who waits for whom, and why.

import { balanceCard } from "./balance.js";
import { card, div, element, note, span, tiles } from "./dom.js";
import { formatCount, formatShare, formatTime } from "./format.js";
import { matrixCard } from "./matrix.js";
import { functionLink } from "./names.js";
import { Table } from "./table.js";

/** @import {Job, Rank, Spread} from "../data.js" */
/** @import {Column} from "./table.js" */
/** @import {Context, View} from "./view.js" */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {Partial<Column<Row>>} [more]
 * @returns {Column<Row>}
 */
function timeColumn(title, key, more = {}) {
	return { title, key, cell: (row) => formatTime(key(row)), ...more };
}

/** @param {Job} job */
function allWaiting({ ranks }) {
	return ranks.reduce((sum, rank) => sum + rank.waiting_ns, 0);
}

/** @param {Job} job */
function figures(job) {
	const { parallel, load_balance, communication, sampled } = job.efficiency;
	/** @type {[string, number | null, string][]} */
	const shares = [
		["Parallel efficiency", parallel, "the product of the next two"],
		["Load balance", load_balance, "mean over greatest useful time"],
		["Communication efficiency", communication, "greatest useful time over runtime"],
	];
	const missing = job.size - job.ranks.length;
	return tiles([
		{
			label: "Ranks",
			value: formatCount(job.size),
			detail: missing ? `${missing} without a file` : "",
		},
		...shares.map(([label, share, detail]) => ({
			label,
			value: formatShare(share ?? Number.NaN),
			detail,
		})),
		...(sampled
			? []
			: [
					{ label: "Waiting", value: formatTime(allWaiting(job)), detail: "of all ranks together" },
				]),
	]);
}

/**
 * @param {Context} context
 * @param {Job} job
 */
function causesCard(context, job) {
	const whole = allWaiting(job);
	/** @type {Table<Job["causes"][number]>} */
	const table = new Table({
		label: "Causes of waiting",
		rows: job.causes,
		sort: "Caused",
		columns: [
			{
				title: "Function",
				kind: "name",
				cell: (row) => functionLink(context, row.function, row.name),
			},
			{ title: "Rank", key: (row) => row.rank, cell: (row) => `${row.rank}` },
			timeColumn("Excess", (row) => row.excess_ns, {
				optional: true,
				help: "Its time beyond that on the median rank",
			}),
			timeColumn("Caused", (row) => row.waiting_ns, {
				share: (row) => row.waiting_ns / whole,
				help: "Summed over all who waited",
			}),
		],
	});
	return card("What caused the waiting", table.element);
}

/** @param {Job} job */
function waitsCard(job) {
	const whole = allWaiting(job);
	/** @type {Table<Job["waits"][number]>} */
	const table = new Table({
		label: "Places of waiting",
		rows: job.waits,
		sort: "Waited",
		columns: [
			{
				title: "Call",
				kind: "name",
				cell: ({ call, caller }) =>
					span("function", call ?? "[unknown call]", caller && span("muted", ` in ${caller}`)),
			},
			{
				title: "Kind",
				kind: "text",
				optional: true,
				key: (row) => row.kind,
				cell: (row) => row.kind,
			},
			{
				title: "Times",
				optional: true,
				key: (row) => row.count,
				cell: (row) => formatCount(row.count),
			},
			timeColumn("Waited", (row) => row.waiting_ns, { share: (row) => row.waiting_ns / whole }),
		],
	});
	return card("Where they waited", table.element);
}

/**
 * A bar from the least time to the greatest, with a stroke at the mean.
 * @param {Spread} spread
 * @param {number} whole
 */
function rangeBar({ least_ns, mean_ns, greatest_ns }, whole) {
	const [range, mean] = [span("range-span"), span("range-mean")];
	range.style.left = `${(100 * least_ns) / whole}%`;
	range.style.width = `${(100 * (greatest_ns - least_ns)) / whole}%`;
	mean.style.left = `${(100 * mean_ns) / whole}%`;
	return span("range", range, mean);
}

/**
 * @param {Context} context
 * @param {Spread[]} spreads
 */
function spreadsCard(context, spreads) {
	const whole = spreads.reduce((most, row) => Math.max(most, row.greatest_ns), 1);
	/** @param {Spread} row */
	const name = (row) =>
		span(
			"",
			functionLink(context, row.function, row.name),
			" ",
			row.sampled && span("tag", "by samples"),
		);
	const table = new Table({
		label: "Imbalance by function",
		rows: spreads,
		sort: "Over the mean",
		columns: [
			{ title: "Function", kind: "name", cell: name },
			timeColumn("Least", (row) => row.least_ns, { optional: true }),
			timeColumn("Mean", (row) => row.mean_ns, { optional: true }),
			timeColumn("Greatest", (row) => row.greatest_ns, { optional: true }),
			{ title: "On rank", key: (row) => row.greatest_rank, cell: (row) => `${row.greatest_rank}` },
			timeColumn("Over the mean", (row) => row.greatest_ns - row.mean_ns),
			{
				title: "Least, mean and greatest",
				kind: "text",
				optional: true,
				cell: (row) => rangeBar(row, whole),
			},
		],
	});
	return card("Imbalance by function", note("The self time of one rank."), table.element);
}

/**
 * @param {Context} context
 * @param {Job} job
 */
function ranksCard(context, job) {
	const most = job.ranks.reduce((greatest, rank) => Math.max(greatest, rank.useful_ns), 1);
	/** @param {Rank} row */
	const name = ({ rank }) => {
		const href = context.has("timeline") && context.link("timeline", { rank });
		return element(href ? "a" : "span", { href }, `rank ${rank}`);
	};
	/** @param {Rank} row */
	const host = (row) => span("", row.problem && span("tag warning", row.problem), row.host);
	/** @type {Column<Rank>[]} */
	const waits = [
		timeColumn("Waited", (row) => row.waiting_ns, { optional: true }),
		timeColumn("Made others wait", (row) => row.caused_ns, { optional: true }),
	];
	/** @type {Table<Rank>} */
	const table = new Table({
		label: "Ranks",
		rows: job.ranks,
		sort: "Useful",
		address: context.address,
		columns: [
			{ title: "Rank", kind: "text", key: (row) => row.rank, cell: name },
			{ title: "Host", kind: "name", key: (row) => row.host, cell: host },
			timeColumn("Useful", (row) => row.useful_ns, { share: (row) => row.useful_ns / most }),
			timeColumn("In MPI", (row) => row.mpi_ns, { optional: true }),
			...(job.efficiency.sampled ? [] : waits),
		],
	});
	return card("Every rank", table.element);
}

/** @type {View} */
export const ranksView = {
	id: "ranks",
	title: "Ranks",
	available: ({ job }) => job !== null && job.ranks.length > 0,
	show(root, context) {
		const { job } = context.profile;
		if (!job) return;
		const matrix = job.matrix?.from.length ? matrixCard(context, job.matrix, job.size) : null;
		root.append(figures(job), div("beside", balanceCard(context, job), matrix));
		const waiting = [
			job.causes.length > 0 && causesCard(context, job),
			job.waits.length > 0 && waitsCard(job),
		];
		if (waiting.some(Boolean)) root.append(div("beside", ...waiting));
		if (job.spreads.length > 0) root.append(spreadsCard(context, job.spreads));
		root.append(ranksCard(context, job));
	},
};
