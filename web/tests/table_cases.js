// The function table, callers and callees, and source.

import assert from "node:assert/strict";
import { addressed, arrive, browserTest, click, open, page, press, rows, text } from "./browser.js";

/** @param {string} label */
async function names(label) {
	return (await rows(label)).map((row) => row.split("|")[0]);
}

browserTest("the function table sorts, filters and keeps both in the address", async () => {
	await open("recording", "view=functions");
	assert.equal((await rows("Functions"))[1], "solve|300 ms|30.0%|770 ms|77.0%|app.c:5|app");
	await click("Total");
	assert.deepEqual((await names("Functions")).slice(0, 3), ["main", "solve", "dot"]);
	await page.getByRole("searchbox").fill("m");
	await click("Function");
	await page.locator("th[aria-sort=ascending] button").click();
	await page.waitForURL(/sort=-Function/);
	await page.reload();
	assert.deepEqual(await names("Functions"), ["memcpy", "main"]);
	assert.equal(
		await text("[role=status]"),
		"2 of 6 functions, with 27.0% of cpu-time in their own code",
	);
});

browserTest("a long table has every row in the end", async () => {
	await open("many", "view=functions");
	assert.ok((await rows("Functions")).length < 552);
	await page.waitForFunction(() => {
		document.querySelector(".table")?.scrollBy(0, 1e6);
		return document.querySelectorAll("tbody tr").length === 552;
	});
	assert.equal(new Set(await names("Functions")).size, 552);
});

browserTest("the keyboard goes from the table to callers and callees", async () => {
	await open("recording", "view=functions");
	await press("ArrowDown", "Enter");
	await arrive("calls");
	assert.equal(await text(".heading h2"), "solve");
	assert.equal((await rows("Callers"))[0], "main|770 ms|100%");
	assert.ok((await rows("Callees")).includes("dot|400 ms|51.9%"));
	assert.match((await rows("Hottest lines"))[0], /^app.c:9int line_9; \/\/ text\|600 ms/);
	await press("ArrowDown", "Enter");
	await page.waitForSelector(".heading h2:text-is('memcpy')");
	assert.deepEqual(await rows("Callers"), ["worker|150 ms|68.2%", "solve|70.0 ms|31.8%"]);
});

browserTest("a trace has calls, and their mean length", async () => {
	await open("trace", "view=functions");
	assert.match((await rows("Functions"))[0], /^dot\|5.00 ms\|.*\|2\|2.50 ms\|dot.c:7/);
});

browserTest("source opens at the hottest line, and steps to the next", async () => {
	await open("recording", "view=source");
	const lines = await rows("Lines");
	assert.equal(lines[6], "300 ms|300 ms|30.0%|7|int line_7; // text");
	assert.equal(lines[22], "770 ms|||23|int line_23; // text");
	assert.equal(await text("tr[aria-current] .line-number"), "2");
	await press("n");
	assert.equal(await addressed("line"), "7");
	await click("Show 83 lines");
	assert.equal((await rows("Lines")).length, 120);
});

browserTest("without text, source has the costs and the reason", async () => {
	await open("textless", "view=source");
	assert.equal((await rows("Lines"))[0], "400 ms|400 ms|40.0%|2|dot");
	assert.match(await text(".problem"), /--no-source/);
});

browserTest("a comparison's tables have the changes, with noise marked and last", async () => {
	await open("diff", "view=functions");
	const changes = (await rows("Functions")).map((row) => row.split("|").slice(0, 5).join("|"));
	assert.deepEqual(changes.slice(0, 2), [
		"dot|400 ms|800 ms|+400 ms|+100%",
		"memcpy|220 ms|122 ms|−98.0 ms|−44.5%",
	]);
	await click("memcpy");
	await arrive("calls");
	assert.deepEqual(await rows("Callers"), [
		"worker|150 ms|50.0 ms|−100 ms|−66.7%",
		"solve|70.0 ms|72.0 ms|+2.00 ms|+2.9%~",
	]);
});
