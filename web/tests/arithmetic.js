// The page's sums against slow and plain ones, on seeded random data. These need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Mixer, opacityOf } from "../page/coverage.js";
import { Crowds } from "../page/crowds.js";
import { FlameTree, OMITTED, pathOf } from "../page/flame_tree.js";
import { formatMoment, formatShare, formatTime, formatValue } from "../page/format.js";
import { Series } from "../page/lanes.js";

/** @import {Profile, Tree} from "../data.js" */

const FUNCTIONS = 4;
const ROUNDS = 50;
const PROFILE = /** @type {Profile} */ ({
	functions: { label: ["d", "c", "b", "a"] },
	diff: null,
	inverted: null,
});

let seed = 1;

/** @param {number} limit */
function below(limit) {
	seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
	return Math.floor((seed / 2 ** 32) * limit);
}

/** A tree with recursion and negative values, and the same as a list of stacks. */
function randomTree() {
	/** @type {Tree} */
	const tree = {
		parent: [-1],
		function: [-1],
		self: [[0]],
		omitted: null,
		estimated: false,
		recursion_folded: false,
	};
	/** @type {{path: number[], value: number}[]} */
	const stacks = [];
	/**
	 * @param {number} parent
	 * @param {number[]} above
	 */
	const grow = (parent, above) => {
		for (let func = 0; func < FUNCTIONS; func++) {
			if (below(7) < above.length) continue;
			const stack = { path: [...above, func], value: below(3) ? below(100) - 10 : 0 };
			stacks.push(stack);
			tree.parent.push(parent);
			tree.function.push(func);
			tree.self[0].push(stack.value);
			grow(tree.parent.length - 1, stack.path);
		}
	};
	grow(0, []);
	return { tree, stacks };
}

/**
 * The value of each box by its path. Each must also be found by its path and by its place.
 * @param {FlameTree} flame
 */
function valuesByPath(flame) {
	const values = new Map();
	for (const boxes = [flame.root]; boxes.length > 0; ) {
		const [box] = boxes.splice(-1);
		values.set(pathOf(box), box.value);
		assert.equal(flame.follow(pathOf(box)), box);
		assert.equal(flame.boxAt(box.start + box.width / 2, box.depth), box);
		boxes.push(...flame.children(box));
	}
	return values;
}

test("every direction of the flame graph has the sums of its stacks", () => {
	for (let round = 0; round < ROUNDS; round++) {
		const { tree, stacks } = randomTree();
		const [inverted, only] = [round % 2 === 1, below(FUNCTIONS + 2) - 2];
		const expected = new Map();
		for (const { path, value } of stacks) {
			const at = path.indexOf(only);
			if (value === 0 || (only >= 0 && at < 0)) continue;
			const steps = inverted
				? path.slice(0, only < 0 ? undefined : at).reverse()
				: path.slice(at + 1);
			for (let depth = 0; depth <= steps.length; depth++) {
				const key = steps.slice(0, depth).join(".");
				expected.set(key, (expected.get(key) ?? 0) + value);
			}
		}
		const flame = new FlameTree(PROFILE, tree, {
			metric: 0,
			inverted,
			only,
			byName: round % 3 === 0,
			widths: "",
		});
		assert.deepEqual(valuesByPath(flame), expected);
		const within = stacks.filter(({ path }) => path.includes(1) || path.includes(2));
		assert.equal(
			flame.valueWithin([false, true, true, false]),
			within.reduce((sum, { value }) => sum + value, 0),
		);
	}
});

test("paths that the page left out keep their width", () => {
	/** @type {Tree} */
	const tree = {
		parent: [-1, 0, 1],
		function: [-1, 0, 1],
		self: [[0, 1, 2]],
		omitted: [[0, 30, 0]],
		estimated: false,
		recursion_folded: false,
	};
	const flame = new FlameTree(PROFILE, tree, {
		metric: 0,
		inverted: false,
		only: -1,
		byName: false,
		widths: "",
	});
	assert.deepEqual(Object.fromEntries(valuesByPath(flame)), {
		"": 33,
		0: 33,
		0.1: 2,
		[`0.${OMITTED}`]: 30,
	});
});

test("a pixel mixes the innermost calls of its time", () => {
	const [width, perPixel] = [20, 50];
	for (let round = 0; round < ROUNDS; round++) {
		const spans = () => ({
			gap: /** @type {number[]} */ ([]),
			length: /** @type {number[]} */ ([]),
		});
		const [outer, inner] = [spans(), spans()];
		/** @type {number[]} For each nanosecond: 0 outside calls, 1 in the outer, 2 in the inner. */
		const depths = [];
		for (let tail = 0; depths.length < 2 * width * perPixel; ) {
			const [gap, before, within, after] = [below(80), below(30), 1 + below(90), below(30)];
			outer.gap.push(gap);
			outer.length.push(before + within + after);
			inner.gap.push(tail + gap + before);
			inner.length.push(within);
			tail = after;
			for (const [depth, count] of [
				[0, gap],
				[1, before],
				[2, within],
				[1, after],
			])
				depths.push(...Array(count).fill(depth));
		}
		const from = below(width * perPixel);
		const pixels = new Uint8ClampedArray(4 * width);
		const layers = [[new Series(outer, null)], [new Series(inner, null)]];
		new Mixer(width, from, from + width * perPixel).mix(
			layers,
			(series) => (series.spans === outer ? 0xff0000 : 0xff),
			pixels,
		);
		for (let pixel = 0; pixel < width; pixel++) {
			const moments = depths.slice(from + pixel * perPixel, from + (pixel + 1) * perPixel);
			const [red, blue] = [1, 2].map((depth) => moments.filter((other) => other === depth).length);
			if (red + blue === 0) continue;
			const expected = [
				red / (red + blue),
				0,
				blue / (red + blue),
				opacityOf((red + blue) / perPixel),
			];
			for (const [channel, part] of expected.entries())
				assert.ok(
					Math.abs(pixels[4 * pixel + channel] - 255 * part) < 2,
					`round ${round}, pixel ${pixel}`,
				);
		}
	}
});

test("one short call that was searched for stands out in its pixel", () => {
	const series = new Series({ gap: [0, 0], length: [999_999, 1] }, null);
	const pixel = new Uint8ClampedArray(4);
	new Mixer(1, 0, 1e6, 0xff0000).mix([[series]], (_, i) => (i ? 0xff0000 : 0xff), pixel);
	assert.ok(pixel[0] > pixel[2]);
});

test("a crowd ends at a wide call or gap, and is named for most of its time", () => {
	const series = new Series(
		{
			gap: [0, 0, 0, 0, 0, 0, 50, 0],
			length: [1, 1, 4, 100, 3, 3, 1, 1],
			function: [0, 0, 1, 2, 3, 3, 0, 0],
		},
		null,
	);
	assert.deepEqual(new Crowds(FUNCTIONS).find(series, 0, 200, { narrow: 5, least: 6 }), [
		{ start: 0, end: 6, calls: 3, function: 1, isMixed: true, busy: 1 },
		{ start: 106, end: 112, calls: 2, function: 3, isMixed: false, busy: 1 },
	]);
});

test("rounding never makes a figure look exact or lands between units", () => {
	assert.deepEqual([999, 999_499, 999_500, 9_996e6, -1500, 7.2e12].map(formatTime), [
		"999 ns",
		"999 µs",
		"1.00 ms",
		"10.0 s",
		"-1.50 µs",
		"7,200 s",
	]);
	assert.deepEqual([0, 1e-6, 0.99999, 1, 0 / 0].map(formatShare), [
		"0%",
		"<0.1%",
		">99.9%",
		"100%",
		"–",
	]);
	assert.equal(formatValue(0.125, "joules"), "0.125 joules");
	assert.equal(formatMoment(1_000_000_020, 20, 1.1e9), "1.00000002 s");
});
