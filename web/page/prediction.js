// Predicted against measured: each function's share of the time by both.

import { card, div, note, tiles } from "./dom.js";
import { formatShare, plural } from "./format.js";
import { functionLink } from "./names.js";
import { nearest, Plot, stepper } from "./plot.js";
import { fitText, Surface } from "./surface.js";
import { Table } from "./table.js";
import { color, font } from "./theme.js";

/** @import {Prediction} from "../data.js" */
/** @import {Axis} from "./plot.js" */
/** @import {Context, View} from "./view.js" */
/** @typedef {Prediction["rows"][number]} Row */

const CHART_HEIGHT = 440;
/** Smaller shares lie on the axes. */
const LEAST_SHARE = 1e-4;
/** A prediction within this factor counts as near. */
const NEAR = 3;
const TOP = 10;
const LABELLED = 10;

/**
 * @param {string} title
 * @returns {Axis}
 */
function shareAxis(title) {
	/** @param {number} share */
	const format = (share) =>
		`${share === LEAST_SHARE ? "≤" : ""}${Number((100 * share).toFixed(2))}%`;
	const ticks = [LEAST_SHARE, 1e-3, 1e-2, 0.1, 1];
	return { from: LEAST_SHARE, to: 1, logarithmic: true, ticks, format, title };
}

/**
 * @param {Row[]} rows
 * @param {"predicted" | "measured"} key
 */
function topBy(rows, key) {
	return rows
		.filter((row) => row[key] > 0)
		.sort((a, b) => b[key] - a[key])
		.slice(0, TOP);
}

/** @param {Prediction} prediction */
function figuresOf({ rows, unpredicted, metric }) {
	const predicted = topBy(rows, "predicted");
	const measured = topBy(rows, "measured");
	/** @param {Row[]} some */
	const sum = (some) =>
		formatShare(
			Math.min(
				1,
				some.reduce((all, row) => all + row.measured, 0),
			),
		);
	const shared = measured.filter((row) => predicted.includes(row)).length;
	return [
		{
			label: `the predicted top ${predicted.length} took`,
			value: sum(predicted),
			detail: `of the ${metric}; the measured top ${measured.length} took ${sum(measured)}`,
		},
		{
			label: `found of the measured top ${measured.length}`,
			value: `${shared}`,
			detail: `among the predicted top ${predicted.length}`,
		},
		{ label: "without a prediction", value: formatShare(unpredicted), detail: "such as libraries" },
	];
}

/**
 * Names the heaviest points, where that covers no other name.
 * @param {CanvasRenderingContext2D} pen
 * @param {Plot} plot
 * @param {Row[]} rows
 */
function paintNames(pen, plot, rows) {
	pen.font = font(11, "mono");
	pen.textAlign = "left";
	pen.fillStyle = color("text");
	const taken = rows.map(({ predicted, measured }) => {
		const x = plot.x(predicted);
		return { left: x - 4, right: x + 4, y: plot.y(measured) };
	});
	for (const row of rows.slice(0, LABELLED)) {
		const text = fitText(pen, row.name, 150);
		const { width } = pen.measureText(text);
		const [x, y] = [plot.x(row.predicted), Math.min(plot.y(row.measured), plot.bottom - 8)];
		const left = [x + 8, x - 8 - width].find(
			(start) =>
				start > plot.left &&
				start + width < plot.right &&
				!taken.some(
					(box) => Math.abs(box.y - y) < 10 && box.left < start + width && start < box.right,
				),
		);
		if (left === undefined) continue;
		pen.fillText(text, left, y);
		taken.push({ left, right: left + width, y });
	}
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Plot} plot
 * @param {Row[]} rows
 */
function paintScatter(pen, plot, rows) {
	const least = LEAST_SHARE;
	pen.fillStyle = color("raised");
	plot.trace(pen, [
		[least, least],
		[least, NEAR * least],
		[1 / NEAR, 1],
		[1, 1],
		[1, 1 / NEAR],
		[NEAR * least, least],
	]);
	pen.fill();
	plot.paintAxes(pen);
	pen.strokeStyle = color("edge");
	plot.trace(pen, [
		[least, least],
		[1, 1],
	]);
	pen.stroke();
	pen.fillStyle = color("series-1");
	pen.strokeStyle = color("card");
	for (const { predicted, measured } of [...rows].reverse()) {
		pen.beginPath();
		pen.arc(plot.x(predicted), plot.y(measured), 4.5, 0, 2 * Math.PI);
		pen.fill();
		pen.stroke();
	}
	paintNames(pen, plot, rows);
}

/**
 * @param {Prediction} prediction
 * @param {AbortSignal} signal
 */
function scatterCard({ rows: all, metric }, signal) {
	/** @param {Row} row */
	const weight = (row) => Math.max(row.predicted, row.measured);
	const rows = all.filter((row) => weight(row) > LEAST_SHARE).sort((a, b) => weight(b) - weight(a));
	const axes = [shareAxis("predicted share"), shareAxis(`measured share of ${metric}`)];
	const plot = () => new Plot(axes[0], axes[1], surface.width, surface.height);
	/**
	 * @param {Row | undefined} row
	 * @returns {import("./tooltip.js").Tip | null}
	 */
	const tipOf = (row) =>
		row
			? {
					title: row.name,
					rows: [
						["predicted", formatShare(row.predicted)],
						["measured", formatShare(row.measured)],
					],
				}
			: null;
	/** @type {Surface} */
	const surface = new Surface({
		label: "Predicted against measured shares. The arrow keys go through the functions.",
		signal,
		height: CHART_HEIGHT,
		paint: (pen) => paintScatter(pen, plot(), rows),
		tip(x, y) {
			const now = plot();
			/** @param {Row} row */
			const distance = (row) => Math.hypot(now.x(row.predicted) - x, now.y(row.measured) - y);
			return tipOf(rows[nearest(rows, distance, 14)]);
		},
		onKey: stepper(rows.length, (i) =>
			surface.tell(tipOf(rows[i]), plot().x(rows[i].predicted), plot().y(rows[i].measured)),
		),
	});
	const help = `In the band, a prediction is within a factor of ${NEAR}. Above it, the function took more.`;
	return card("Predicted against measured", surface.element, note(help));
}

/**
 * @param {Prediction} prediction
 * @param {Context} context
 */
function tableCard({ rows, left_out }, context) {
	const most = rows.reduce((all, row) => Math.max(all, row.predicted, row.measured), 0);
	/**
	 * @param {string} title
	 * @param {"predicted" | "measured"} key
	 * @returns {import("./table.js").Column<Row>}
	 */
	const column = (title, key) => ({
		title,
		cell: (row) => formatShare(row[key]),
		key: (row) => row[key],
		share: (row) => row[key] / most,
	});
	const table = new Table({
		label: "Predicted and measured shares",
		rows,
		sort: "Measured",
		address: context.address,
		columns: [
			{
				title: "Function",
				kind: "name",
				cell: (row) => functionLink(context, context.has("calls") ? row.function : -1, row.name),
				key: (row) => row.name,
			},
			column("Predicted", "predicted"),
			column("Measured", "measured"),
		],
	});
	const rest = left_out > 0 && note(`${plural(left_out, "lighter function")} left out.`);
	return card("By function, with what is inlined into it", table.element, rest);
}

/** @type {View} */
export const predictionView = {
	id: "prediction",
	title: "Prediction",
	available: ({ prediction }) => prediction !== null,
	keys: [["← →", "Go through the chart's functions"]],
	show(root, context) {
		const prediction = /** @type {Prediction} */ (context.profile.prediction);
		root.append(
			tiles(figuresOf(prediction)),
			div("beside", scatterCard(prediction, context.signal), tableCard(prediction, context)),
		);
	},
};
