// What making each line or function faster would gain: a curve for each, all on one scale.

import { button, choice, menu } from "./controls.js";
import { card, div, element, fill, note, span } from "./dom.js";
import { formatShare, formatTime, plural, roundStep } from "./format.js";
import { describeEffect } from "./gains.js";
import { nearest, Plot, stepper, ticksOf } from "./plot.js";
import { Surface } from "./surface.js";
import { color } from "./theme.js";

/** @import {Causal, Curve} from "../data.js" */
/** @import {Axis} from "./plot.js" */
/** @import {Context, View} from "./view.js" */

const FIRST_CURVES = 12;
const CHART_HEIGHT = 190;
const MEASURES = { throughput: "throughput", latency: "latency", "end-to-end": "run time" };

/** @type {Record<Curve["verdict"], {text: string, tag: string, color: string}>} */
const VERDICTS = {
	helps: { text: "▲ helps", tag: "tag good", color: "series-3" },
	"no-effect": { text: "– no effect", tag: "tag", color: "series-2" },
	hurts: { text: "▼ hurts", tag: "tag warning", color: "series-1" },
	unclear: { text: "? unclear", tag: "tag", color: "series-5" },
};

/** @param {number} share */
function wholePercent(share) {
	return `${Number((100 * share).toFixed(1))}%`.replace("-", "−");
}

/** @type {Axis} */
const SPEEDUP_AXIS = {
	from: 0,
	to: 1,
	ticks: ticksOf(0, 1, 0.25),
	format: wholePercent,
	title: "cut from its time",
};

/**
 * One wild interval must not flatten all curves, so the values choose the scale.
 * @param {Curve[]} curves
 * @returns {Axis}
 */
function effectAxis(curves) {
	let least = -0.02;
	let most = 0.05;
	for (const { effect } of curves.flatMap(({ steps }) => steps)) {
		least = Math.min(least, effect.value ?? 0);
		most = Math.max(most, effect.value ?? 0);
	}
	const margin = 0.15 * (most - least);
	const [from, to] = [least - margin, most + margin];
	return { from, to, ticks: ticksOf(from, to, roundStep((to - from) / 6)), format: wholePercent };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Plot} plot
 * @param {Curve} curve
 */
function paintCurve(pen, plot, curve) {
	const steps = curve.steps.filter(({ effect }) => effect.value !== null);
	const values = steps.map(({ speedup, effect }) => [speedup, effect.value ?? 0]);
	const lows = steps.map(({ speedup, effect }) => [speedup, effect.low ?? plot.up.from]);
	const highs = steps.map(({ speedup, effect }) => [speedup, effect.high ?? plot.up.to]);
	plot.paintAxes(pen);
	pen.fillStyle = pen.strokeStyle = color(VERDICTS[curve.verdict].color);
	pen.globalAlpha = 0.16;
	plot.trace(pen, [[0, 0], ...highs, ...[...lows].reverse()]);
	pen.fill();
	pen.globalAlpha = 1;
	pen.lineWidth = 2;
	pen.lineJoin = "round";
	plot.trace(pen, [[0, 0], ...values]);
	pen.stroke();
	pen.lineWidth = 1;
	for (const [i, [speedup, value]] of values.entries()) {
		plot.trace(pen, [lows[i], highs[i]]);
		pen.stroke();
		pen.beginPath();
		pen.arc(plot.x(speedup), plot.y(value), 3, 0, 2 * Math.PI);
		pen.fill();
	}
}

/**
 * @param {Curve} curve
 * @param {Axis} axis
 * @param {string} measure
 * @param {AbortSignal} signal
 */
function chartOf(curve, axis, measure, signal) {
	const { steps } = curve;
	const plot = () => new Plot(SPEEDUP_AXIS, axis, surface.width, surface.height);
	/** @param {number} index */
	const tipOf = (index) => {
		if (index < 0) return null;
		const { change, interval } = describeEffect(steps[index].effect, measure);
		/** @type {[string, string][]} */
		const rows = [
			["cut from its time", wholePercent(steps[index].speedup)],
			[measure, change],
			["95% interval", interval],
			["rounds", `${steps[index].rounds}`],
		];
		return { title: curve.name, rows };
	};
	/** @type {Surface} */
	const surface = new Surface({
		label: `Curve of ${curve.name}. The arrow keys go through its points.`,
		signal,
		height: CHART_HEIGHT,
		paint: (pen) => paintCurve(pen, plot(), curve),
		tip: (x) => tipOf(nearest(steps, ({ speedup }) => Math.abs(plot().x(speedup) - x), 40)),
		onKey: stepper(steps.length, (i) =>
			surface.tell(tipOf(i), plot().x(steps[i].speedup), plot().y(steps[i].effect.value ?? 0)),
		),
	});
	return surface.element;
}

/**
 * @param {Curve} curve
 * @param {string} measure
 */
function headlineOf(curve, measure) {
	const step = curve.steps[curve.headline];
	if (!step) return note(`Withheld: ${curve.withheld ?? "there are too few experiments"}.`);
	const { change, interval } = describeEffect(step.effect, measure);
	const cut = step.speedup === 0.5 ? "Halving it" : `Cutting ${wholePercent(step.speedup)}`;
	const figure = element("strong", {}, `${change} ${measure}`);
	return element("p", {}, `${cut}: `, figure, span("muted", ` (${interval})`));
}

/**
 * @param {Curve} curve
 * @param {Axis} axis
 * @param {string} measure
 * @param {Context} context
 */
function curveCard(curve, axis, measure, context) {
	const { text, tag } = VERDICTS[curve.verdict];
	const hasSource = curve.function >= 0 && curve.line > 0 && context.has("source");
	const href = hasSource && context.link("source", { function: curve.function });
	const name = element(href ? "a" : "span", { class: "function", href }, curve.name);
	const owner = context.profile.functions.label[curve.function];
	const within = owner && owner !== curve.name ? ` · in ${owner}` : "";
	return element(
		"section",
		{ class: "card curve" },
		div("curve-head", element("h2", {}, name), span(tag, curve.withheld ? "withheld" : text)),
		note(`${formatShare(curve.cpu_share)} of the CPU time${within}`),
		headlineOf(curve, measure),
		curve.steps.length > 0 && chartOf(curve, axis, measure, context.signal),
	);
}

/** @param {Causal["points"][number]} point */
function paceOf({ kind, visits, cost_ns }) {
	const verb = { throughput: "one every", latency: "a latency of", "end-to-end": "each taking" };
	const count = plural(visits, kind === "end-to-end" ? "run" : "visit");
	return cost_ns === null ? count : `${count}, ${verb[kind]} ${formatTime(cost_ns)}`;
}

/**
 * @param {HTMLElement} area
 * @param {Causal} causal
 * @param {Context} context
 * @param {{point: number, ofFunctions: boolean, byShare: boolean, limit: number}} wanted
 */
function showCurves(area, causal, context, wanted) {
	const point = causal.points[wanted.point];
	const measure = MEASURES[point.kind];
	const curves = causal.curves.filter(
		(curve) => curve.point === wanted.point && curve.of_function === wanted.ofFunctions,
	);
	if (wanted.byShare) curves.sort((a, b) => b.cpu_share - a.cpu_share);
	const axis = effectAxis(curves);
	const cards = curves.slice(0, wanted.limit).map((one) => curveCard(one, axis, measure, context));
	const rest = curves.length - cards.length;
	const more = () => showCurves(area, causal, context, { ...wanted, limit: 4 * wanted.limit });
	const up = measure === "throughput" ? "the growth of throughput" : `the cut in ${measure}`;
	fill(
		area,
		note(`${point.name}: ${paceOf(point)}. Upwards is ${up}, with its 95% interval.`),
		cards.length > 0 ? div("curves", ...cards) : div("empty", "There are no such experiments."),
		rest > 0 && div("toolbar", button(`Show more of ${plural(rest, "other curve")}`, more)),
	);
}

/** @type {View} */
export const causalView = {
	id: "causal",
	title: "Causal curves",
	available: ({ causal }) => causal !== null,
	keys: [["← →", "Go through a curve's points"]],
	show(root, context) {
		const { address } = context;
		const causal = /** @type {Causal} */ (context.profile.causal);
		if (causal.curves.length === 0) {
			const reason = causal.empty_reason ?? "no experiment was finished";
			root.append(card("There are no gains to show", element("p", {}, `The cause: ${reason}.`)));
			return;
		}
		const area = div("stack");
		const pointOf = () => {
			const asked = causal.points.findIndex(({ name }) => name === address.get("point"));
			return asked < 0 ? causal.curves[0].point : asked;
		};
		/** @param {Record<string, string | null>} changes */
		const update = (changes) => {
			address.set(changes);
			showCurves(area, causal, context, {
				point: pointOf(),
				ofFunctions: address.get("of") === "functions",
				byShare: address.get("sort") === "cpu",
				limit: FIRST_CURVES,
			});
		};
		/**
		 * @param {string} label
		 * @param {string} key
		 * @param {[string, string][]} options
		 */
		const chooser = (label, key, options) =>
			choice(label, options, address.get(key) ?? "", (value) => update({ [key]: value || null }));
		const points = menu(
			"Progress point",
			causal.points.map(({ name, kind }) => [name, `${name} (${MEASURES[kind]})`]),
			causal.points[pointOf()].name,
			(point) => update({ point }),
		);
		const toolbar = div(
			"toolbar",
			causal.points.length > 1 && points,
			causal.curves.some((curve) => curve.of_function) &&
				chooser("Curves of", "of", [
					["", "Lines"],
					["functions", "Functions"],
				]),
			chooser("Order", "sort", [
				["", "By gain"],
				["cpu", "By CPU time"],
			]),
		);
		root.append(toolbar, area);
		update({});
	},
};
