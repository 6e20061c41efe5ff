// time_page.js ROUNDS PAGE VIEW...: opens a page at each view in Chromium, and prints as JSON the
// milliseconds until it is drawn, and those of each frame while the wheel zooms in and out. The
// CPU time of the tab's main thread until it is drawn depends less on what else the machine does.

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** Each way. The wheel then goes from the whole to a sixth of a percent of it. */
const ZOOM_STEPS = 40;

/** Runs in the page before its own script, and notes when the first view is on the screen. */
function watchDrawing() {
	addEventListener("DOMContentLoaded", () =>
		// A canvas paints once it has its size, in the first frame. The second shows that it is done.
		requestAnimationFrame(() => requestAnimationFrame(() => performance.mark("drawn"))),
	);
}

/**
 * Runs in the page. A frame is timed from one callback to the next, so it has all of the browser's
 * work, and cannot be under a sixtieth of a second.
 * @param {number} steps
 */
async function zoom(steps) {
	const canvases = [...document.querySelectorAll("canvas")];
	const canvas = canvases.sort((a, b) => b.height - a.height)[0];
	if (!canvas) return [];
	const { left, top, width } = canvas.getBoundingClientRect();
	const at = { clientX: left + 0.6 * width, clientY: top + 60, ctrlKey: true, cancelable: true };
	const frame = () => new Promise(requestAnimationFrame).then(() => performance.now());
	const times = [];
	const before = canvas.toDataURL();
	for (const deltaY of [-20, 20]) {
		await frame();
		for (let step = 0, last = await frame(); step < steps; step++) {
			canvas.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY }));
			const now = await frame();
			times.push(now - last);
			last = now;
		}
		if (deltaY < 0 && canvas.toDataURL() === before) throw new Error("the wheel did not zoom");
	}
	return times;
}

const [rounds, path, ...views] = process.argv.slice(2);
const browser = await chromium.launch({
	executablePath: process.env.CHROMIUM,
	args: ["--disable-background-networking", "--disable-component-update", "--disable-gpu"],
});
/** @type {Record<string, {draw_ms: number[], cpu_ms: number[], frame_ms: number[]}>} */
const results = {};
for (const view of views) {
	results[view] = { draw_ms: [], cpu_ms: [], frame_ms: [] };
	for (let round = 0; round < Number(rounds); round++) {
		// A new tab has compiled and parsed nothing yet.
		const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
		page.on("pageerror", (error) => {
			throw error;
		});
		const tools = await page.context().newCDPSession(page);
		await tools.send("Performance.enable", { timeDomain: "threadTicks" });
		await page.addInitScript(watchDrawing);
		await page.goto(`${pathToFileURL(path)}#view=${view}`);
		const mark = await page.waitForFunction(
			() => performance.getEntriesByName("drawn")[0]?.startTime,
		);
		await page.waitForSelector(`.view-${view}`);
		results[view].draw_ms.push(await mark.jsonValue());
		const { metrics } = await tools.send("Performance.getMetrics");
		results[view].cpu_ms.push(
			1000 * Number(metrics.find(({ name }) => name === "TaskDuration")?.value),
		);
		if (round === 0) results[view].frame_ms = await page.evaluate(zoom, ZOOM_STEPS);
		await page.close();
	}
}
await browser.close();
console.log(JSON.stringify(results));
