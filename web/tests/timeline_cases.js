// The timeline of known_script in tests/cli/report.bash, and a job in which rank 2 is slow.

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
	rows,
	text,
	tip,
	tipAt,
	WIDE,
} from "./browser.js";

const LEFT = 170;
const WIDTH = WIDE.width - LEFT - 20;

/** The range in the address, in milliseconds to one decimal. */
async function range() {
	return `${await addressed("range")}`.split("_").map((ns) => Math.round(Number(ns) / 1e5) / 10);
}

browserTest("calls are where their times say", async () => {
	await open("trace", "view=timeline");
	const { y } = await labelled("dot");
	/** @param {number} ms */
	const at = (ms) => tipAt({ x: LEFT + (WIDTH * ms) / 10, y });
	assert.match(await at(3.1), /^dot\|.*Starts at\|3.0+ ms\|Lasts\|2.00 ms$/);
	assert.match(await at(4.9), /^dot/);
	assert.equal(await at(2.9), "");
	assert.equal(await at(5.1), "");
	assert.match(
		await tipAt({ x: LEFT + WIDTH * 0.85, y: (await labelled("main")).y - 14 }),
		/^held by hotseat/,
	);
});

browserTest("the wheel zooms about the pointer, and drags pan and mark", async () => {
	await open("trace", "view=timeline");
	const { y } = await labelled("main");
	await page.mouse.move(LEFT + WIDTH * 0.2, y);
	await page.keyboard.down("Control");
	await page.mouse.wheel(0, -50);
	await page.keyboard.up("Control");
	const [from, to] = await range();
	assert.ok(to - from < 8 && Math.abs(from + 0.2 * (to - from) - 2) < 0.1, `${from} to ${to}`);

	/**
	 * @param {number} start
	 * @param {number} end
	 * @param {number} height
	 */
	const drag = async (start, end, height) => {
		const before = page.url();
		await page.mouse.move(LEFT + WIDTH * start, height);
		await page.mouse.down();
		await page.mouse.move(LEFT + WIDTH * end, height);
		await page.mouse.up();
		await page.waitForURL((url) => url.href !== before);
		return range();
	};
	await open("trace", "view=timeline");
	assert.deepEqual(await drag(0.2, 0.6, (await labelled("of 10.0 ms")).y), [2, 6]);
	assert.deepEqual(await drag(0.6, 0.1, y), [4, 8]);
	await page.keyboard.down("Shift");
	assert.deepEqual(await drag(0.75, 0.5, y), [6, 7]);
	await page.keyboard.up("Shift");
	await page.reload();
	await arrive("timeline");
	await labelled("6.2 ms");
});

browserTest("the keyboard reaches a call, zooms to it and closes its thread", async () => {
	await open("trace", "view=timeline");
	await press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown");
	assert.match(await tip(), /^dot\|/);
	await press("Enter");
	assert.deepEqual(await range(), [2.8, 5.2]);
	await press("o");
	const texts = (await labels()).map((label) => label.text);
	assert.ok(texts.includes("dot") && !texts.includes("main"), `${texts}`);
});

browserTest("calls too narrow to see are counted, and messages too many to draw", async () => {
	await open("job", "view=timeline");
	await labelled("800 × cell");
	assert.match(await text(".arrows-note"), /^\d+ of 1,600 messages drawn$/);
	await click("Messages");
	assert.equal(await text(".arrows-note"), "");
});

browserTest("a job's timeline has its waits and messages", async () => {
	await open("job", "view=timeline&mode=states&range=1000000_1700000");
	const { y } = await labelled("rank 1");
	const tips = await page.evaluate(
		([first, last, height]) => {
			const canvas = /** @type {Element} */ (document.querySelector(".zoom-area canvas"));
			const seen = new Set();
			for (let clientX = first; clientX < last; clientX += 4) {
				canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY: height }));
				seen.add(document.querySelector(".tooltip-title")?.textContent);
			}
			return [...seen];
		},
		[LEFT, LEFT + WIDTH, y],
	);
	for (const title of ["working", "waiting for a rank", "Message from rank 1 to rank 2"])
		assert.ok(tips.includes(title), `${title} is not among ${tips}`);
});

browserTest("the ranks' view names the slow rank, and has each pair's messages", async () => {
	await open("job", "view=ranks");
	assert.match((await rows("Causes of waiting"))[0], /^relax\|2\|/);
	assert.match((await rows("Imbalance by function"))[0], /^relax\|.*\|2\|/);
	assert.match((await rows("Ranks"))[0], /^rank 2\|/);
	assert.equal((await labels()).filter((label) => label.text === "819 kB").length, 8 + 1);
	await click("Messages");
	await labelled("200");
	await page.getByLabel("Messages between ranks").focus();
	await press("ArrowDown", "ArrowDown");
	assert.match(
		await tip(),
		/^From rank 1 to rank 0\|Messages\|200\|Bytes\|819 kB\|Mean size\|4.10 kB/,
	);
	await page.getByLabel("The time of each rank").focus();
	await press("ArrowRight", "ArrowRight", "ArrowRight");
	await drawn();
	assert.match(await tip(), /^Rank 2\|/);
});
