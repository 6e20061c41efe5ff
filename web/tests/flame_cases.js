// The flame graph of known_recording in tests/cli/report.bash, and of its comparison.

import assert from "node:assert/strict";
import {
	addressed,
	arrive,
	browserTest,
	click,
	drawn,
	labelled,
	labels,
	open,
	page,
	press,
	text,
	tip,
	tipAt,
	WIDE,
} from "./browser.js";

/** @import {WatchedCanvas} from "./browser.js" */

const MARGIN = 20;
const LABEL_INSET = 5;

/**
 * Where a box starts, in whole percent of the graph's width.
 * @param {string} name
 */
async function startOf(name) {
	const { x } = await labelled(name);
	return Math.round((100 * (x - MARGIN - LABEL_INSET)) / (WIDE.width - 2 * MARGIN));
}

/** The texts of the graph, row by row. */
async function picture() {
	/** @type {Map<number, string[]>} */
	const byRow = new Map();
	for (const { text, y } of (await labels()).sort((a, b) => a.y - b.y || a.x - b.x))
		byRow.set(y, [...(byRow.get(y) ?? []), text]);
	return [...byRow.values()].map((texts) => texts.join(" "));
}

browserTest("boxes are as wide as their share, and tell their figures", async () => {
	await open("recording", "view=flame");
	assert.deepEqual((await picture()).slice(2), [
		"solve 77.0% memcpy 15.0%",
		"solve 60.0% memcpy",
		"dot 40.0% solve 20.0%",
	]);
	assert.equal(await startOf("worker"), 82);
	assert.equal(
		await tipAt(await labelled("solve")),
		"solve(int)|app.c:5 · app · program|Total|770 ms (77.0%)|Self|100 ms (10.0%)",
	);
});

browserTest("a click zooms, a reload keeps that, and Back undoes it", async () => {
	await open("recording", "view=flame");
	const { x, y } = await labelled("worker");
	const zoomed = ["all 100%", "worker 15.0%", "memcpy 15.0%"];
	await page.mouse.click(x, y);
	await drawn();
	assert.deepEqual(await picture(), zoomed);
	await page.reload();
	await arrive("flame");
	assert.deepEqual(await picture(), zoomed);
	await page.goBack();
	await page.waitForSelector(".strip > .note");
	await drawn();
	assert.equal(await startOf("worker"), 82);
});

browserTest("the keyboard walks, zooms and pans", async () => {
	await open("recording", "view=flame");
	await press("ArrowDown", "ArrowRight", "ArrowDown");
	assert.match(await tip(), /^memcpy\|.*Total\|150 ms/);
	assert.match(await text("[aria-live]"), /^memcpy, .*Total 150 ms/);
	await press("Enter");
	assert.equal(await startOf("memcpy"), 0);
	await press("Escape", "w", "d", "d");
	assert.equal(await startOf("worker"), 64);
	assert.equal(await addressed("range"), "0.5_1");
});

browserTest("a glide ends where a jump would", async () => {
	await page.emulateMedia({ reducedMotion: "no-preference" });
	await open("recording", "view=flame");
	await press("ArrowDown", "ArrowRight", "Enter");
	await page.emulateMedia({ reducedMotion: "reduce" });
	await page.waitForFunction(() => {
		const canvas = /** @type {WatchedCanvas} */ (document.querySelector("canvas"));
		return canvas.labels?.length === 6 && canvas.labels.every(({ text }) => text !== "main");
	});
	assert.deepEqual(await picture(), ["all 100%", "worker 15.0%", "memcpy 15.0%"]);
});

browserTest("inverted, the first row has the self values", async () => {
	await open("recording", "view=flame");
	await click("Invert");
	assert.match((await picture())[1], /^dot 40.0% solve 30.0% memcpy 22.0% main/);
	assert.match((await picture())[2], /worker 15.0% solve/);
	await click("By name");
	assert.equal(await startOf("memcpy"), 48);
});

browserTest("a function's calls can be merged, either way", async () => {
	await open("recording", "view=functions");
	await click("memcpy");
	await arrive("calls");
	await click("Paths to it");
	await arrive("flame");
	assert.deepEqual(await picture(), ["memcpy 22.0%", "worker 15.0% solve 7.0%", "main 7.0%"]);
	await click("Only memcpy ✕");
	assert.equal((await picture())[0], "all 100%");
});

browserTest("a search counts each stack once", async () => {
	await open("recording", "view=flame");
	for (const [query, answer] of [
		["SOLVE", "1 function, with 77.0% of cpu-time"],
		["/^(dot|memcpy)$/", "2 functions, with 62.0% of cpu-time"],
		["solve(", "1 function, with 77.0% of cpu-time"],
		["libc.so.6", "2 functions, with 25.0% of cpu-time"],
		["nothing", "No function matches"],
	]) {
		await page.getByRole("searchbox").fill(query);
		assert.equal(await text("[role=status]"), answer);
	}
});

browserTest("a deep graph scrolls to its end", async () => {
	await open("many", "view=flame");
	await page.$eval(".zoom-area", (area) => area.scrollTo(0, area.scrollHeight));
	await drawn();
	await drawn();
	assert.match(await tipAt(await labelled("bottom")), /^bottom\|.*200,000/);
});

browserTest("a comparison marks rises, falls and noise without colour", async () => {
	await open("diff", "view=flame&order=name");
	const graph = (await picture()).join("\n");
	assert.match(graph, /dot \+100% ▲/);
	assert.match(graph, /worker .*▼/);
	assert.match(await tipAt(await labelled("dot")), /Old\|400 ms\|New\|800 ms\|Change\|\+400 ms/);
	await click("Old");
	assert.equal(await startOf("worker"), 85);
	assert.match(await tipAt(await labelled("~")), /^memcpy.*within sampling noise/);
});
