// The boxes of a flame graph. A box's children are worked out when they are first wanted, as the
// whole inverse of a large tree has millions of boxes, and few are ever wide enough to see.

/** @import {Profile, Tree} from "../data.js" */

/** In place of a function. */
export const CUT = -1;
export const ALL = -2;
export const OMITTED = -3;

/**
 * @typedef {object} Box
 * @property {number} function
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} start On the axis.
 * @property {number} width Negative values count by their size here.
 * @property {number} value
 * @property {number} old The old run's value, in a comparison.
 * @property {number[]} nodes Those of the tree that it stands for.
 * @property {number[]} origins Going outwards: for each of `nodes`, the one whose weight it carries.
 * @property {Box[] | null} children
 */

/** @typedef {{width: ArrayLike<number>, value: ArrayLike<number>, old: ArrayLike<number>}} Weights */

/**
 * @typedef {object} FlameOptions
 * @property {number} metric
 * @property {boolean} inverted
 * @property {number} only A function whose calls are merged into the first box, or -1.
 * @property {boolean} byName Siblings are in that order, and otherwise the widest first.
 * @property {string} widths In a comparison: "old", "new", or else both together.
 */

/**
 * @param {number[][] | null} columns By metric, then by node.
 * @param {number} count
 * @param {Profile} profile
 * @param {FlameOptions} options
 * @returns {Weights}
 */
function weightsOf(columns, count, { diff }, { metric, widths }) {
	const zeros = new Float64Array(count);
	const value = columns?.[metric] ?? zeros;
	const old = (diff && columns?.[1]) || zeros;
	const newPart = diff && widths === "old" ? 0 : 1;
	const oldPart = widths === "new" ? 0 : 1;
	const width = zeros.map((_, i) => newPart * Math.abs(value[i]) + oldPart * Math.abs(old[i]));
	return { width, value, old };
}

/**
 * @param {number} func
 * @param {Box | null} parent
 * @returns {Box}
 */
function newBox(func, parent) {
	const depth = parent ? parent.depth + 1 : 0;
	return {
		function: func,
		parent,
		depth,
		start: 0,
		width: 0,
		value: 0,
		old: 0,
		nodes: [],
		origins: [],
		children: null,
	};
}

/**
 * @param {Box} box
 * @param {Weights} weights
 * @param {number} node
 */
function addWeight(box, weights, node) {
	box.width += weights.width[node];
	box.value += weights.value[node];
	box.old += weights.old[node];
}

export class FlameTree {
	#profile;
	#options;
	#tree;
	/** Whether boxes lead from a node to its parent, against the tree's own direction. */
	#outwards;
	/** By node: the first one after its descendants. */
	#ends;
	#self;
	#omitted;
	#total;

	/**
	 * @param {Profile} profile
	 * @param {Tree} tree The profile's.
	 * @param {FlameOptions} options
	 */
	constructor(profile, tree, options) {
		const ready = options.inverted && options.only < 0 ? profile.inverted : null;
		this.#profile = profile;
		this.#options = options;
		this.#tree = ready ?? tree;
		this.#outwards = options.inverted && !ready;
		const { parent, self, omitted } = this.#tree;
		this.#self = weightsOf(self, parent.length, profile, options);
		this.#omitted = weightsOf(omitted, parent.length, profile, options);
		this.#ends = Int32Array.from(parent, (_, i) => i + 1);
		for (let i = parent.length - 1; i > 0; i--)
			this.#ends[parent[i]] = Math.max(this.#ends[parent[i]], this.#ends[i]);
		this.#total = { width: this.#sum("width"), value: this.#sum("value"), old: this.#sum("old") };
		this.root = this.#makeRoot();
	}

	/** @param {keyof Weights} key */
	#sum(key) {
		const { parent } = this.#tree;
		const [self, omitted] = [this.#self[key], this.#omitted[key]];
		const total = new Float64Array(parent.length);
		for (let i = parent.length - 1; i >= 0; i--) {
			total[i] += self[i] + omitted[i];
			if (i > 0) total[parent[i]] += total[i];
		}
		return total;
	}

	/**
	 * The nodes of some functions, but not those within another, so that recursion counts once.
	 * @param {(func: number) => boolean} wanted
	 */
	#outermost(wanted) {
		const nodes = [];
		for (let i = 1; i < this.#ends.length; ) {
			const isWanted = wanted(this.#tree.function[i]);
			if (isWanted) nodes.push(i);
			i = isWanted ? this.#ends[i] : i + 1;
		}
		return nodes;
	}

	#makeRoot() {
		const { only } = this.#options;
		const root = newBox(only < 0 ? ALL : only, null);
		root.nodes = only < 0 ? [0] : this.#outermost((func) => func === only);
		root.origins = root.nodes;
		for (const node of root.nodes) addWeight(root, this.#total, node);
		return root;
	}

	/** @param {Box} box */
	children(box) {
		if (box.children) return box.children;
		/** @type {Map<number, Box>} */
		const boxes = new Map();
		/** @param {number} func */
		const childOf = (func) => {
			const child = boxes.get(func) ?? newBox(func, box);
			if (child.width === 0) boxes.set(func, child);
			return child;
		};
		if (this.#outwards) this.#gatherCallers(box, childOf);
		else this.#gatherCallees(box, childOf);
		box.children = [...boxes.values()].sort((a, b) => this.#compare(a, b));
		let start = box.start;
		for (const child of box.children) {
			child.start = start;
			start += child.width;
		}
		return box.children;
	}

	/**
	 * @param {Box} box
	 * @param {(func: number) => Box} childOf
	 */
	#gatherCallees(box, childOf) {
		for (const node of box.nodes) {
			for (let next = node + 1; next < this.#ends[node]; next = this.#ends[next]) {
				if (this.#total.width[next] === 0) continue;
				const child = childOf(this.#tree.function[next]);
				child.nodes.push(next);
				addWeight(child, this.#total, next);
			}
			if (this.#omitted.width[node] > 0) addWeight(childOf(OMITTED), this.#omitted, node);
		}
	}

	/**
	 * @param {Box} box
	 * @param {(func: number) => Box} childOf
	 */
	#gatherCallers(box, childOf) {
		const { parent } = this.#tree;
		const weights = this.#options.only < 0 ? this.#self : this.#total;
		/**
		 * @param {number} node
		 * @param {number} origin
		 */
		const add = (node, origin) => {
			if (node <= 0 || weights.width[origin] === 0) return;
			const child = childOf(this.#tree.function[node]);
			child.nodes.push(node);
			child.origins.push(origin);
			addWeight(child, weights, origin);
		};
		if (box.function === ALL) for (let i = 1; i < parent.length; i++) add(i, i);
		else for (let i = 0; i < box.nodes.length; i++) add(parent[box.nodes[i]], box.origins[i]);
	}

	/**
	 * @param {Box} a
	 * @param {Box} b
	 */
	#compare(a, b) {
		if (a.function === OMITTED || b.function === OMITTED) return a.function === OMITTED ? 1 : -1;
		if (!this.#options.byName && a.width !== b.width) return b.width - a.width;
		const { label } = this.#profile.functions;
		const [first, second] = [label[a.function] ?? "", label[b.function] ?? ""];
		if (first === second) return a.function - b.function;
		return first < second ? -1 : 1;
	}

	/**
	 * What is in a box and in none of its children.
	 * @param {Box} box
	 */
	selfOf(box) {
		return box.nodes.reduce((sum, node) => sum + this.#self.value[node], 0);
	}

	/**
	 * The value of all the profile's paths that have a marked function in them.
	 * @param {boolean[]} marked
	 */
	valueWithin(marked) {
		const nodes = this.#outermost((func) => marked[func]);
		return nodes.reduce((sum, node) => sum + this.#total.value[node], 0);
	}

	/**
	 * @param {number} position On the axis.
	 * @param {number} depth
	 */
	boxAt(position, depth) {
		/** @param {Box} box */
		const covers = (box) => box.start <= position && position < box.start + box.width;
		/** @type {Box | undefined} */
		let box = depth >= 0 && covers(this.root) ? this.root : undefined;
		while (box && box.depth < depth) box = this.children(box).find(covers);
		return box ?? null;
	}

	/**
	 * The last box that a path from `pathOf` still leads to.
	 * @param {string} path
	 */
	follow(path) {
		let box = this.root;
		for (const step of path.split(".")) {
			const next = this.children(box).find((child) => `${child.function}` === step);
			if (!next) break;
			box = next;
		}
		return box;
	}
}

/** @param {Box} box */
export function pathOf(box) {
	const steps = [];
	for (let at = box; at.parent; at = at.parent) steps.push(at.function);
	return steps.reverse().join(".");
}
