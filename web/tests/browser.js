// One tab for all tests, and ways to read what it shows. Any error or request fails the test.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const WIDE = { width: 1040, height: 640 };

const browser = await chromium.launch({
	executablePath: process.env.CHROMIUM,
	args: ["--disable-background-networking", "--disable-component-update", "--disable-gpu"],
});
after(() => browser.close());
export const page = await browser.newPage({ viewport: WIDE, reducedMotion: "reduce" });

/** @type {string[]} */
const problems = [];
page.on("pageerror", (error) => problems.push(`${error.stack}`));
page.on("console", (message) => problems.push(message.text()));
page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => {
	if (!request.isNavigationRequest()) problems.push(`request: ${request.url()}`);
});

/** @typedef {{text: string, x: number, y: number}} Label Where it is in the window. */
/** @typedef {HTMLCanvasElement & {labels?: Label[]}} WatchedCanvas */

// Each canvas keeps the texts that are on it.
await page.addInitScript(() => {
	const pens = CanvasRenderingContext2D.prototype;
	const { clearRect, fillText } = pens;
	pens.clearRect = function (...area) {
		/** @type {WatchedCanvas} */ (this.canvas).labels = [];
		clearRect.apply(this, area);
	};
	pens.fillText = function (text, x, y, width) {
		const at = this.getTransform().transformPoint({ x, y });
		/** @type {WatchedCanvas} */ (this.canvas).labels?.push({ text, x: at.x, y: at.y });
		fillText.call(this, text, x, y, width);
	};
});

/** Waits until what was done so far is drawn. */
export function drawn() {
	return page.evaluate(async () => {
		await new Promise((resolve) => setTimeout(resolve));
		await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
	});
}

let openings = 0;

/**
 * @param {string} name A page's, without ".html".
 * @param {string} [address] What follows the "#".
 */
export async function open(name, address = "") {
	// The query makes it a new document.
	await page.goto(`${pathToFileURL(`${name}.html`)}?${openings++}#${address}`);
	await drawn();
}

/**
 * @param {string} title
 * @param {() => Promise<void>} body
 */
export function browserTest(title, body) {
	test(title, async () => {
		await body();
		assert.deepEqual(problems.splice(0), []);
	});
}

/** @param {...string} keys */
export async function press(...keys) {
	for (const key of keys) await page.keyboard.press(key);
	await drawn();
}

/** @param {string} name A button's or a link's. */
export async function click(name) {
	const exactly = { name, exact: true };
	const found = page.getByRole("button", exactly).or(page.getByRole("link", exactly));
	await found.first().click({ force: true });
	await drawn();
}

/**
 * Waits for a view, as a link leads to it a moment after the click.
 * @param {string} id
 */
export async function arrive(id) {
	await page.waitForSelector(`.view-${id}`);
	await drawn();
}

/**
 * Waits until the address has a key, and returns its value.
 * @param {string} key
 */
export async function addressed(key) {
	const read = (/** @type {string} */ name) =>
		new URLSearchParams(location.hash.slice(1)).get(name);
	return (await page.waitForFunction(read, key)).jsonValue();
}

/**
 * The texts on the canvases.
 * @param {string} [selector]
 * @returns {Promise<Label[]>}
 */
export function labels(selector = "canvas") {
	return page.$$eval(selector, (/** @type {WatchedCanvas[]} */ canvases) =>
		canvases.flatMap((canvas) => {
			const { left, top } = canvas.getBoundingClientRect();
			return (canvas.labels ?? []).map(({ text, x, y }) => ({ text, x: left + x, y: top + y }));
		}),
	);
}

/**
 * Where a text is first drawn.
 * @param {string} text
 */
export async function labelled(text) {
	const all = await labels();
	const found = all.find((label) => label.text === text);
	assert.ok(found, `${text} is not among ${all.map((label) => label.text)}`);
	return found;
}

/** The tooltip's parts between bars, or "" if it is hidden. */
export function tip() {
	return page.$$eval(".tooltip:not([hidden]) :is(div, dt, dd)", (parts) =>
		parts.map((part) => part.textContent).join("|"),
	);
}

/** @param {{x: number, y: number}} point */
export async function tipAt({ x, y }) {
	await page.mouse.move(x, y);
	return tip();
}

/**
 * A table's rows, each with bars between its cells.
 * @param {string} label
 */
export function rows(label) {
	return page.$$eval(`table[aria-label="${label}"] tbody tr`, (all) =>
		all.map((row) => [...row.children].map((cell) => cell.textContent?.trim()).join("|")),
	);
}

/** @param {string} selector */
export function text(selector) {
	return page.locator(selector).first().innerText();
}
