// The flame graph, with the outermost function at the top.

import { formatRatio } from "./change.js";
import { button, choice, searchField, toggle } from "./controls.js";
import { div, element, fill, legend, note, span } from "./dom.js";
import { boxName, doubtOf, FlamePainter, LEAST_WIDTH, ROW_HEIGHT } from "./flame_painter.js";
import { ALL, CUT, FlameTree, OMITTED, pathOf } from "./flame_tree.js";
import { formatShare, formatSigned, formatValue, plural } from "./format.js";
import {
	findFunctions,
	fullName,
	functionStrip,
	kindLegend,
	originOf,
	shortName,
} from "./names.js";
import { parseRange, ZOOM_KEYS, ZoomArea } from "./zoom_area.js";

/** @import {Tree} from "../data.js" */
/** @import {Changes} from "./address.js" */
/** @import {FlameScene} from "./flame_painter.js" */
/** @import {Box} from "./flame_tree.js" */
/** @import {Tip} from "./tooltip.js" */
/** @import {Context, View} from "./view.js" */

const GREATEST_ZOOM = 1e9;
const ROWS_BELOW_FOCUS = 8;

/** @type {Record<string, string>} By a box's doubt, or what it has in place of a function. */
const EXPLANATIONS = {
	"~": "The change is within sampling noise.",
	"?": "It was not traced for the whole of both runs.",
	[CUT]: "The outer frames of these stacks are not known.",
	[OMITTED]: "Each of these is too small to be in the page.",
};

const DIFF_LEGEND = [
	{ color: "more", label: "▲ more" },
	{ color: "less", label: "▼ less" },
	{ color: "faded", label: "the same, ~ within noise, ? not comparable" },
];

/** One graph. Another direction or order makes a new one. */
class FlameGraph {
	#context;
	/** @type {FlameScene} */
	#scene;
	#isInverted;
	#onFocus;

	/**
	 * @param {Context} context
	 * @param {Tree} paths
	 * @param {(func: number) => void} onFocus
	 */
	constructor(context, paths, onFocus) {
		const { profile, metric, address, signal } = context;
		const count = profile.functions.label.length;
		this.#context = context;
		this.#onFocus = onFocus;
		this.#isInverted = address.get("inverted") === "1";
		this.tree = new FlameTree(profile, paths, {
			metric,
			inverted: this.#isInverted,
			only: address.index("only", count),
			byName: address.get("order") === "name",
			widths: address.get("widths"),
		});
		this.#scene = {
			profile,
			total: profile.metrics[metric].total,
			tree: this.tree,
			focus: this.tree.follow(address.get("path")),
			cursor: null,
			chosen: address.index("function", count),
			found: null,
		};
		/** @type {ZoomArea} */
		this.area = new ZoomArea({
			label: "Flame graph. The arrows move between boxes, and Enter zooms.",
			signal,
			whole: [0, this.tree.root.width || 1],
			leastSpan: this.tree.root.width / GREATEST_ZOOM,
			margins: (width) => (width > 720 ? [20, 19] : [12, 11]),
			paint: (pen, _, height) => this.#paint(pen, height),
			tip: (x, y) => this.#point(this.#boxAt(x, y)),
			onLeave: () => this.#point(null),
			onClick: (x, y) => this.zoom(this.#boxAt(x, y)),
			onKey: (event) => this.#onKey(event),
			onMove: () => this.#noteRange(),
		});
	}

	/** Goes to where the address says. The graph must be in the document. */
	restore() {
		const { start, width } = this.#scene.focus;
		const [from, to] = parseRange(this.#context.address.get("range")) ?? [0, 1];
		this.area.show(start + from * width, start + to * width);
		this.#reveal(this.#scene.focus, ROWS_BELOW_FOCUS);
		this.#onFocus(this.#scene.chosen);
	}

	/** @param {boolean[] | null} found */
	mark(found) {
		this.#scene.found = found;
		this.area.surface.redraw();
	}

	/** @param {Box | null} box */
	zoom(box) {
		if (!box) return;
		const chosen = Math.max(-1, box.function);
		Object.assign(this.#scene, { focus: box, chosen });
		this.area.show(box.start, box.start + box.width, true);
		this.#reveal(box, ROWS_BELOW_FOCUS);
		const changes = { path: pathOf(box), range: null, function: chosen < 0 ? null : chosen };
		this.#context.address.push(changes);
		this.#onFocus(chosen);
	}

	/** The range is kept in parts of the box in focus, which keeps its meaning in another metric. */
	#noteRange() {
		const { start, width } = this.#scene.focus;
		const ends = this.area.goal.map((end) => Number(((end - start) / width).toFixed(10)));
		this.#context.address.set({ range: ends[0] === 0 && ends[1] === 1 ? null : ends.join("_") });
	}

	/**
	 * @param {Box} box
	 * @param {number} rowsBelow
	 */
	#reveal({ depth }, rowsBelow) {
		this.area.reveal(Math.max(0, depth - 1) * ROW_HEIGHT, (depth + 1 + rowsBelow) * ROW_HEIGHT);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} height
	 */
	#paint(pen, height) {
		const rows = new FlamePainter(pen, this.#scene, this.area).paint(height);
		this.area.setContentHeight((rows + 1) * ROW_HEIGHT);
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 */
	#boxAt(x, y) {
		if (x < this.area.left || x >= this.area.right) return null;
		const box = this.tree.boxAt(
			this.area.valueAt(x),
			Math.floor((y + this.area.scroll) / ROW_HEIGHT),
		);
		return box && (box.parent ?? box).width * this.area.scale >= LEAST_WIDTH ? box : null;
	}

	/** @param {Box | null} box */
	#point(box) {
		if (box !== this.#scene.cursor) this.area.surface.redraw();
		this.#scene.cursor = box;
		this.area.surface.canvas.style.cursor = box ? "pointer" : "";
		return box && this.#describe(box);
	}

	/**
	 * @param {Box} box
	 * @returns {Tip}
	 */
	#describe(box) {
		const { profile } = this.#context;
		const isFunction = box.function >= 0;
		const hasChanged = box.value !== box.old;
		return {
			title: isFunction ? fullName(profile, box.function) : boxName(profile, box),
			subtitle: isFunction ? originOf(profile, box.function) : "",
			rows: profile.diff ? this.#changeRows(box) : this.#valueRows(box),
			note:
				EXPLANATIONS[(hasChanged && doubtOf(profile, box)) || box.function] ??
				profile.functions.remarks[box.function],
		};
	}

	/**
	 * @param {Box} box
	 * @returns {Tip["rows"]}
	 */
	#valueRows(box) {
		const { unit, total } = this.#context.profile.metrics[this.#context.metric];
		const { focus } = this.#scene;
		/** @param {number} value */
		const both = (value) => `${formatValue(value, unit)} (${formatShare(value / total)})`;
		const isLeaf = this.#isInverted && box.parent?.function === ALL;
		/** @type {Tip["rows"]} */
		const rows = [[isLeaf ? "Self" : "Total", both(box.value)]];
		if (!this.#isInverted && box.function >= 0) rows.push(["Self", both(this.tree.selfOf(box))]);
		const end = focus.start + focus.width;
		if (focus.parent && box.depth > focus.depth && box.start >= focus.start && box.start < end)
			rows.push(["Of the zoomed box", formatShare(box.width / focus.width)]);
		return rows;
	}

	/**
	 * @param {Box} box
	 * @returns {Tip["rows"]}
	 */
	#changeRows({ old, value }) {
		/** @param {number} size */
		const format = (size) => formatValue(size, this.#context.profile.metrics[0].unit);
		return [
			["Old", format(old)],
			["New", format(value)],
			["Change", `${formatSigned(value - old, format)} (${formatRatio(old, value)})`],
		];
	}

	/**
	 * @param {Box} box
	 * @param {string} key
	 */
	#neighbour(box, key) {
		const siblings = box.parent ? this.tree.children(box.parent) : [box];
		if (key === "ArrowUp") return box.parent;
		if (key !== "ArrowDown")
			return siblings[siblings.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
		const children = this.tree.children(box);
		return children.reduce(
			(widest, next) => (next.width > widest.width ? next : widest),
			children[0],
		);
	}

	/** @param {KeyboardEvent} event */
	#onKey({ key }) {
		const { cursor, focus } = this.#scene;
		if (key === "Enter" || key === " ") this.zoom(cursor);
		else if (key === "Escape") this.zoom(this.tree.root);
		else if (key === "Backspace") this.zoom(focus.parent);
		else if (key.startsWith("Arrow"))
			this.#visit(this.#neighbour(cursor ?? focus, key) ?? cursor ?? focus);
		else return false;
		return true;
	}

	/** @param {Box} box */
	#visit(box) {
		const { area } = this;
		const middle = box.start + box.width / 2;
		const isOutside = box.start + box.width <= area.goal[0] || box.start >= area.goal[1];
		if (isOutside) this.zoom(box.parent);
		this.#reveal(box, 1);
		const x = Math.max(area.left, Math.min(area.right, area.xOf(middle)));
		area.surface.tell(this.#point(box), x, (box.depth + 0.6) * ROW_HEIGHT - area.scroll);
	}
}

/** The graph with its controls. */
class FlamePanel {
	#context;
	#paths;
	/** @type {FlameGraph | undefined} */
	#graph;
	#made = new AbortController();
	#holder = div("holder");
	#zoomButtons = div("");
	#only = div("");
	#strip = div("strip");
	#status = element("span", { class: "note", role: "status" });

	/**
	 * @param {HTMLElement} root
	 * @param {Context} context
	 * @param {Tree} paths
	 */
	constructor(root, context, paths) {
		this.#context = context;
		this.#paths = paths;
		context.signal.addEventListener("abort", () => this.#made.abort());
		const { profile } = context;
		const colors = profile.diff ? legend(DIFF_LEGEND) : kindLegend(profile, paths.function);
		const caveat = paths.estimated && span("tag warning", "paths estimated from calls");
		const folded = paths.recursion_folded && span("tag", "recursion folded");
		const footer = div("footer", this.#strip, div("toolbar", caveat, folded, colors));
		root.append(this.#toolbar(), this.#holder, footer);
		this.#makeGraph();
	}

	#toolbar() {
		const { address, profile } = this.#context;
		const field = searchField("Search functions", address.get("search"), (search) => {
			address.set({ search });
			this.#search();
		});
		field.addEventListener("keydown", ({ key }) => {
			if (key === "Enter") this.#graph?.area.surface.canvas.focus();
		});
		/** @type {[string, string][]} */
		const widths = [
			["", "Both runs"],
			["old", "Old"],
			["new", "New"],
		];
		return div(
			"toolbar",
			field,
			this.#status,
			span("spacer"),
			this.#only,
			profile.diff &&
				choice("Widths", widths, address.get("widths"), (value) => this.#change({ widths: value })),
			toggle("Invert", address.get("inverted") === "1", (pressed) =>
				this.#change({ inverted: pressed ? 1 : null, path: null }),
			),
			toggle("By name", address.get("order") === "name", (pressed) =>
				this.#change({ order: pressed ? "name" : null }),
			),
			this.#zoomButtons,
			button("Reset", () => this.#graph?.zoom(this.#graph.tree.root)),
		);
	}

	/** @param {Changes} changes */
	#change(changes) {
		this.#context.address.push({ range: null, ...changes });
		this.#makeGraph();
		if (document.activeElement === document.body) this.#graph?.area.surface.canvas.focus();
	}

	#makeGraph() {
		const { profile, metric } = this.#context;
		this.#made.abort();
		this.#made = new AbortController();
		const context = { ...this.#context, signal: this.#made.signal };
		const graph = new FlameGraph(context, this.#paths, (func) => this.#showChosen(func));
		const { root } = graph.tree;
		this.#graph = graph;
		const nothing = `No path in the page has any ${profile.metrics[metric].name} here.`;
		fill(this.#holder, root.width > 0 ? graph.area.element : div("empty", nothing));
		fill(this.#zoomButtons, graph.area.buttons());
		const leave = () => this.#change({ only: null, path: null });
		const only = root.function >= 0 && `Only ${shortName(profile, root.function)} ✕`;
		fill(this.#only, only && toggle(only, true, leave));
		graph.restore();
		this.#search();
	}

	/** @param {number} func */
	#showChosen(func) {
		if (func < 0) return fill(this.#strip, note("Click a box to zoom. Press ? for the keys."));
		const merge = button("Merge its calls", () => this.#change({ only: func, path: null }));
		fill(
			this.#strip,
			...functionStrip(this.#context, func),
			this.#graph?.tree.root.function !== func && merge,
		);
	}

	#search() {
		const { profile, metric, address } = this.#context;
		const found = findFunctions(profile, address.get("search"));
		this.#graph?.mark(found);
		if (!found || !this.#graph) return fill(this.#status);
		const count = found.filter(Boolean).length;
		const { total, name } = profile.metrics[metric];
		const share = formatShare(this.#graph.tree.valueWithin(found) / total);
		const bound = this.#paths.omitted ? "at least " : "";
		const text = `${plural(count, "function")}, with ${bound}${share} of ${name}`;
		fill(this.#status, count > 0 ? text : "No function matches");
	}
}

/** @type {View} */
export const flameView = {
	id: "flame",
	title: "Flame graph",
	fillsWindow: true,
	available: ({ tree }) => tree !== null && tree.parent.length > 1,
	takesMetric: (metric) => metric.has_paths,
	keys: [
		["← ↑ ↓ →", "Move between boxes"],
		["Enter", "Zoom to the box; also a click"],
		["Backspace", "Zoom out by one level"],
		...ZOOM_KEYS,
	],
	show(root, context) {
		if (context.profile.tree) new FlamePanel(root, context, context.profile.tree);
	},
};
