// Source files, with the cost of each line.

import { button } from "./controls.js";
import { bar, div, element, fill, note, span } from "./dom.js";
import { formatShare, formatValue, plural } from "./format.js";
import { baseName, functionLink } from "./names.js";
import { coloredLine, lineText } from "./source_file.js";
import { Table } from "./table.js";

/** @import {Lines} from "../data.js" */
/** @import {Context, View} from "./view.js" */

const CONTEXT_LINES = 6;
const LEAST_FOLD = 12;
const MAX_UNFOLDED_LINES = 500;
const MAX_FIRST_LINES = 2000;

/**
 * @typedef {object} Cost
 * @property {number} line
 * @property {number} self
 * @property {number} total
 * @property {number} function The one with most of it.
 */

/**
 * The costs of a file's lines, the hottest first. Several functions can share a line, as the
 * instances of a template do.
 * @param {Context} context
 * @param {Lines} lines
 * @param {number} file
 */
function costsOf({ metric }, lines, file) {
	/** @type {Map<number, Cost>} */
	const costs = new Map();
	for (const [i, line] of lines.line.entries()) {
		const [self, total] = [lines.self[metric][i], lines.total[metric][i]];
		if (lines.file[i] !== file || !(self || total)) continue;
		const cost = costs.get(line) ?? { line, self: 0, total: 0, function: lines.function[i] };
		if (total > cost.total) cost.function = lines.function[i];
		cost.self += self;
		cost.total += total;
		costs.set(line, cost);
	}
	return [...costs.values()].sort((a, b) => b.self - a.self || b.total - a.total);
}

/**
 * The file and line that the address names, or else the hottest of its function or of all.
 * @param {Context} context
 * @param {Lines} lines
 */
function chosenPlace({ profile, metric, address }, lines) {
	const file = address.index("file", profile.files.length);
	const line = address.index("line", Number.MAX_SAFE_INTEGER);
	if (file >= 0 && line >= 0) return { file, line };
	const func = address.index("function", profile.functions.label.length);
	const all = [...lines.line.keys()];
	const choices = [
		all.filter((i) => (file >= 0 ? lines.file[i] === file : lines.function[i] === func)),
		all.filter((i) => profile.files[lines.file[i]].text.length > 0),
		all,
	];
	const rows = choices.find((some) => some.length > 0) ?? all;
	const [self, total] = [lines.self[metric], lines.total[metric]];
	const best = rows.reduce((a, b) => ((self[b] - self[a] || total[b] - total[a]) > 0 ? b : a));
	return { file: file >= 0 ? file : lines.file[best], line: lines.line[best] };
}

/** One file. Long stretches without costs are folded. */
class Listing {
	#context;
	#file;
	#ranked;
	#costs;
	#body = element("tbody");
	#line = 0;

	/**
	 * @param {Context} context
	 * @param {Lines} lines
	 * @param {{file: number, line: number}} place
	 */
	constructor(context, lines, { file, line }) {
		this.#context = context;
		this.#file = file;
		this.#ranked = costsOf(context, lines, file);
		this.#costs = new Map(this.#ranked.map((cost) => [cost.line, cost]));
		const heads = ["Total", "Self", "Self %", "Line"].map((title) =>
			element("th", { scope: "col" }, title),
		);
		heads[0].className = heads[1].className = "optional";
		const head = element(
			"tr",
			{},
			...heads,
			element("th", { scope: "col" }, span("unseen", "Code")),
		);
		const table = element(
			"table",
			{ "aria-label": "Lines" },
			element("thead", {}, head),
			this.#body,
		);
		this.element = element("div", { class: "listing", tabindex: 0, "data-main": true }, table);
		this.#body.addEventListener("click", (event) => {
			const clicked = /** @type {Element} */ (event.target).closest("tr")?.dataset.line;
			if (clicked) this.#choose(Number(clicked));
		});
		this.#addRows(line);
		this.#mark(line);
	}

	get #source() {
		return this.#context.profile.files[this.#file];
	}

	/** @param {number} wanted A line to show even if it has no cost. */
	#addRows(wanted) {
		const shown = new Set();
		for (const line of [wanted, ...this.#costs.keys()]) {
			if (shown.size >= MAX_FIRST_LINES) break;
			for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) shown.add(near);
		}
		const known = new Set(this.#costs.keys());
		for (const { first, lines } of this.#source.text)
			for (const i of lines.keys()) known.add(first + i);
		/** @type {number[]} */
		let folded = [];
		for (const line of [...known].sort((a, b) => a - b)) {
			if (!shown.has(line)) {
				folded.push(line);
				continue;
			}
			this.#body.append(...this.#fold(folded, LEAST_FOLD), this.#row(line));
			folded = [];
		}
		this.#body.append(...this.#fold(folded, LEAST_FOLD));
	}

	/**
	 * The rows of some lines, or one that opens them.
	 * @param {number[]} lines
	 * @param {number} least Fewer are not worth folding.
	 * @returns {HTMLElement[]}
	 */
	#fold(lines, least) {
		if (lines.length < least) return lines.map((line) => this.#row(line));
		const open = () => {
			const rows = lines.slice(0, MAX_UNFOLDED_LINES).map((line) => this.#row(line));
			row.replaceWith(...rows, ...this.#fold(lines.slice(MAX_UNFOLDED_LINES), least));
			this.element.focus({ preventScroll: true });
		};
		const costly = lines.filter((line) => this.#costs.has(line)).length;
		const text = `Show ${plural(lines.length, "line")}${costly ? `, ${costly} with costs` : ""}`;
		const row = element("tr", { class: "fold" }, element("td", { colspan: 5 }, button(text, open)));
		return [row];
	}

	/** @param {Cost} cost */
	#figures({ self, total }) {
		const { profile, metric } = this.#context;
		const { unit, total: whole } = profile.metrics[metric];
		/** @param {number} value */
		const format = (value) => (value ? formatValue(value, unit) : "");
		const share = span(
			"barred",
			span("", formatShare(self / whole)),
			bar(self / this.#ranked[0].self),
		);
		return [format(total), format(self), self !== 0 && share];
	}

	/** @param {number} line */
	#row(line) {
		const cost = this.#costs.get(line);
		const figures = cost ? this.#figures(cost) : ["", "", ""];
		const hasText = lineText(this.#source, line) !== undefined;
		const code = hasText
			? coloredLine(this.#source, line)
			: [cost && functionLink(this.#context, cost.function)];
		const followsGap = line > 1 && hasText && lineText(this.#source, line - 1) === undefined;
		const row = element(
			"tr",
			{ "data-line": line, class: followsGap && "after-gap" },
			...figures.map((figure, i) => element("td", { class: i < 2 && "optional" }, figure)),
			element("td", { class: "line-number" }, line ? `${line}` : "?"),
			element("td", { class: "code" }, ...code),
		);
		if (cost?.self)
			row.style.setProperty("--heat", `${Math.abs(cost.self / this.#ranked[0].self) ** 0.7}`);
		return row;
	}

	/** @param {number} line */
	#mark(line) {
		this.#line = line;
		this.#body.querySelector("[aria-current]")?.removeAttribute("aria-current");
		this.#body.querySelector(`[data-line="${line}"]`)?.setAttribute("aria-current", "true");
	}

	/** @param {number} line */
	#choose(line) {
		this.#mark(line);
		const func = this.#costs.get(line)?.function ?? null;
		this.#context.address.set({ file: this.#file, line, function: func });
	}

	scrollToChosen() {
		const row = /** @type {HTMLElement | null} */ (this.#body.querySelector("[aria-current]"));
		this.element.scrollTop = (row?.offsetTop ?? 0) - this.element.clientHeight * 0.4;
	}

	/** @param {number} step 1 for the next hottest line, and -1 for the one before. */
	visit(step) {
		const next = this.#ranked[this.#ranked.findIndex(({ line }) => line === this.#line) + step];
		if (!next) return;
		if (!this.#body.querySelector(`[data-line="${next.line}"]`)) {
			fill(this.#body);
			this.#addRows(next.line);
		}
		this.#choose(next.line);
		this.scrollToChosen();
	}
}

/**
 * @param {Context} context
 * @param {Lines} lines
 * @param {number} chosen
 */
function fileTable(context, lines, chosen) {
	const { files, metrics } = context.profile;
	const selves = files.map(() => 0);
	for (const [i, file] of lines.file.entries()) selves[file] += lines.self[context.metric][i];
	/** @param {number} file */
	const cell = (file) => {
		const { path, text } = files[file];
		const href = context.link("source", { file, function: null });
		const title = text.length > 0 ? path : `${path}, without its text`;
		return element(
			"a",
			{ class: `function${text.length > 0 ? "" : " textless"}`, href, title },
			baseName(path),
		);
	};
	/** @param {number} file */
	const share = (file) => selves[file] / metrics[context.metric].total;
	return new Table({
		label: "Files",
		rows: [...new Set(lines.file)],
		columns: [
			{ title: "File", kind: "name", key: (file) => baseName(files[file].path), cell },
			{ title: "Self", key: share, share, cell: (file) => formatShare(share(file)) },
		],
		sort: "Self",
		rowClass: (file) => (file === chosen ? "chosen" : ""),
	});
}

/** @type {View} */
export const sourceView = {
	id: "source",
	title: "Source",
	fillsWindow: true,
	available: ({ lines }) => lines !== null && lines.line.length > 0,
	takesMetric: (metric) => metric.has_lines,
	keys: [["n p", "The file's next hottest line, and the one before"]],
	show(root, context) {
		const { lines, files } = context.profile;
		if (!lines) return;
		const place = chosenPlace(context, lines);
		const { path, problem } = files[place.file];
		const listing = new Listing(context, lines, place);
		const toolbar = div(
			"toolbar",
			element(
				"h2",
				{ class: "path", title: path },
				span("muted", path.slice(0, -baseName(path).length)),
				baseName(path),
			),
			div(
				"choice",
				button("Hotter", () => listing.visit(-1)),
				button("Next hottest", () => listing.visit(1)),
			),
		);
		const leftOut =
			lines.left_out > 0 && `The page has no room for ${plural(lines.left_out, "lighter line")}.`;
		const details = div(
			"details source",
			toolbar,
			problem && div("problem", problem),
			listing.element,
			leftOut && div("footer", note(leftOut)),
		);
		const table = fileTable(context, lines, place.file);
		root.append(div("split", element("aside", {}, table.element), details));
		root.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
			if (!ctrlKey && !metaKey && (key === "n" || key === "p")) listing.visit(key === "n" ? 1 : -1);
		});
		table.reveal(place.file);
		listing.scrollToChosen();
	},
};
