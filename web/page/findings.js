// The first view: the answer in plain words, beside the figures that it rests on.

import { nameColumn, selfChangeColumns } from "./columns.js";
import { card, div, element, note, span, tiles } from "./dom.js";
import { formatCount, formatShare, formatValue } from "./format.js";
import { functionLink, placeOf } from "./names.js";
import { Table } from "./table.js";

/** @import {Diff, Finding, Profile, ViewId} from "../data.js" */
/** @import {Context, View} from "./view.js" */

const LEADERS = 8;

/** @type {[Finding["section"], string][]} */
const SECTIONS = [
	["time", "Where the time goes"],
	["fix", "What to fix first"],
	["trust", "How far to trust it"],
];

/** @type {Record<Finding["tone"], [string, string]>} A sign, and its meaning. */
const TONES = {
	plain: ["", "Finding"],
	good: ["✓", "Good"],
	note: ["i", "Note"],
	warning: ["!", "Warning"],
};

/** @type {Record<ViewId, string>} */
const INVITATIONS = {
	flame: "Flame graph",
	functions: "All functions",
	calls: "Callers",
	source: "Source",
	timeline: "Timeline",
	ranks: "Ranks",
	causal: "Curves",
	switching: "Switching",
	prediction: "Prediction",
	combined: "Side by side",
};

/**
 * Sets apart what the terminal has between backticks, and keeps a number with its percent sign.
 * @param {string} text
 */
function withCommands(text) {
	return text
		.split(/`([^`]+)`/)
		.map((part, i) => (i % 2 ? element("code", {}, part) : part.replace(/(\d) %/g, "$1%")));
}

/**
 * A finding's sentences, with its function's name set apart.
 * @param {Finding} finding
 * @param {Profile | undefined} profile
 */
function sentences({ text, function: index }, profile) {
	const name = profile?.functions.label[index] ?? "";
	const isWord = (/** @type {string | undefined} */ character) => /\w/.test(character ?? "");
	for (let at = name ? text.indexOf(name) : -1; at >= 0; at = text.indexOf(name, at + 1)) {
		const end = at + name.length;
		if (!isWord(text[at - 1]) && !isWord(text[end]))
			return [text.slice(0, at), element("code", {}, name), ...withCommands(text.slice(end))];
	}
	return withCommands(text);
}

/**
 * @param {Finding} finding
 * @param {Finding | undefined} before The one above it.
 * @param {Context} context
 */
function findingItem(finding, before, context) {
	const { view, hint, tone } = finding;
	const { profiles } = context.data;
	const profile = profiles[finding.profile];
	const changes = {
		profile: profile ? finding.profile : null,
		function: finding.function < 0 ? null : finding.function,
		metric: profile?.metrics[finding.metric]?.name ?? null,
	};
	const more =
		view &&
		context.has(view, profile) &&
		element("a", { class: "more", href: context.link(view, changes) }, `${INVITATIONS[view]} →`);
	const [sign, meaning] = TONES[tone];
	const isOfAnother = profiles.length > 1 && finding.profile !== before?.profile;
	const origin = isOfAnother && profile && span("tag", profile.label);
	return element(
		"li",
		{ class: `finding tone-${tone}` },
		element("span", { class: "sign", role: "img", "aria-label": meaning }, sign),
		div(
			"",
			element("p", {}, origin, ...sentences(finding, profile), " ", more),
			hint && note(...withCommands(hint)),
		),
	);
}

/**
 * Warnings about the data come before all else that is said of them.
 * @param {Finding["section"]} section
 * @param {Context} context
 */
function findingList(section, context) {
	/** @param {Finding} finding */
	const place = ({ tone }) => (section === "trust" && tone === "warning" ? 0 : 1);
	const items = context.data.findings
		.filter((finding) => finding.section === section)
		.sort((a, b) => place(a) - place(b))
		.map((finding, i, all) => findingItem(finding, all[i - 1], context));
	return items.length > 0 && element("ul", {}, ...items);
}

/**
 * @param {Profile} profile
 * @param {boolean} hasOthers
 */
function figuresOf({ label, metrics, metric, diff, job }, hasOthers) {
	const shown = diff ? [metrics[1], metrics[0]] : [metrics[metric]];
	const figures = shown
		.filter((one) => one && one.unit !== "share" && one.total !== 0)
		.map(({ name, unit, total, basis, samples }, i) => ({
			label: diff
				? `${i ? "new" : "old"} ${diff.metric}`
				: `${hasOthers ? `${label}: ` : ""}${name}`,
			value: formatValue(total, unit),
			detail: samples && samples !== total ? `${formatCount(samples)} samples` : basis,
		}));
	if (job && job.efficiency.parallel !== null) {
		const value = formatShare(job.efficiency.parallel);
		figures.push({ label: "parallel efficiency", value, detail: `${job.size} ranks` });
	}
	return figures;
}

/** @param {Profile} profile */
function breadthOf({ functions }) {
	const value = formatCount(functions.label.length + functions.left_out);
	return { label: "functions", value, detail: "in the profile" };
}

/**
 * @param {Profile} profile
 * @param {Context} context
 */
function leadersCard(profile, context) {
	const metric = profile.metrics[profile.metric];
	const self = profile.functions.self[profile.metric] ?? [];
	const rows = [...self.keys()].filter((i) => self[i] > 0).sort((a, b) => self[b] - self[a]);
	if (rows.length === 0) return null;
	const table = new Table({
		label: "Hottest functions",
		rows: rows.slice(0, LEADERS),
		columns: [
			{
				title: "Function",
				kind: "name",
				cell: (i) => functionLink(context, i, undefined, profile),
			},
			{ title: "Source", kind: "text", optional: true, cell: (i) => placeOf(profile, i) },
			{
				title: "Self",
				cell: (i) => formatShare(self[i] / metric.total),
				share: (i) => self[i] / self[rows[0]],
			},
		],
	});
	table.element.classList.add("leaders");
	return card(`Hottest functions, by ${metric.name}`, table.element);
}

/**
 * @param {Context} context
 * @param {Diff} diff
 */
function changesCard(context, diff) {
	const [now, old] = context.profile.functions.self;
	const [, , change, ratio] = selfChangeColumns(context, diff);
	const rows = [...now.keys()].filter((i) => now[i] !== old[i]);
	rows.sort((a, b) => Number(change.key?.(b)) - Number(change.key?.(a)));
	const columns = [nameColumn(context, "Function", (i) => i), change, ratio];
	const table = new Table({
		label: "Largest changes",
		rows: rows.slice(0, LEADERS),
		columns: columns.map((column) => ({ ...column, key: undefined })),
		empty: "No function changed.",
	});
	return card(`Largest changes in self ${diff.metric}`, table.element);
}

/** @param {Profile} profile */
function aboutCard({ title, about }) {
	const rows = about.flatMap(([label, text]) => [
		element("dt", {}, label),
		element("dd", {}, text),
	]);
	return card(title, element("dl", { class: "about" }, ...rows));
}

/** @type {View} */
export const findingsView = {
	id: "findings",
	title: "Findings",
	ofAllProfiles: true,
	available: () => true,
	show(root, context) {
		const { profiles } = context.data;
		const details = findingList("method", context);
		const method =
			details && element("details", {}, element("summary", {}, "How it was measured"), details);
		const sections = SECTIONS.map(([section, title]) => {
			const list = findingList(section, context);
			return list && card(title, list, section === "trust" && method);
		});
		const figures = profiles.flatMap((profile) => figuresOf(profile, profiles.length > 1));
		if (figures.length === 1 && profiles.length === 1) figures.push(breadthOf(profiles[0]));
		const { diff } = context.profile;
		const leaders = diff ? changesCard(context, diff) : leadersCard(context.profile, context);
		root.append(
			div("stack", ...sections),
			div("stack", figures.length > 0 && tiles(figures), leaders, ...profiles.map(aboutCard)),
		);
	},
};
