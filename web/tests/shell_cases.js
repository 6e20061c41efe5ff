// What holds in every view: tabs, keys, the address, themes, narrow windows, and names as text.

import assert from "node:assert/strict";
import {
	addressed,
	arrive,
	browserTest,
	click,
	labelled,
	labels,
	open,
	page,
	press,
	rows,
	text,
	tipAt,
	WIDE,
} from "./browser.js";

/**
 * Goes through the page's views by the keyboard.
 * @param {(id: string) => Promise<void>} check
 */
async function inEveryView(check) {
	const links = await page.$$eval("nav a", (tabs) => tabs.map((tab) => tab.getAttribute("href")));
	for (const link of links) {
		const id = `${new URLSearchParams(link?.slice(1)).get("view")}`;
		await arrive(id);
		await check(id);
		await page.keyboard.press("]");
	}
}

browserTest("it opens on the findings, which lead to the evidence", async () => {
	await open("recording");
	const titles = await page.locator("h2").allInnerTexts();
	assert.deepEqual(titles.slice(0, 3), [
		"Where the time goes",
		"What to fix first",
		"How far to trust it",
	]);
	assert.deepEqual(await page.locator("nav a").allInnerTexts(), [
		"Findings",
		"Flame graph",
		"Functions",
		"Calls",
		"Source",
	]);
	assert.equal((await rows("Hottest functions"))[0], "dot|app.c:1|40.0%");
	await page
		.locator(".finding", { has: page.locator("code", { hasText: "dot" }) })
		.getByText("Callers")
		.click();
	await arrive("calls");
	assert.equal(await text(".heading h2"), "dot");
	await page.goBack();
	await arrive("findings");
});

browserTest("keys change the view and the theme, and the address keeps both", async () => {
	const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
	await open("recording");
	const light = await background();
	await press("t", "3");
	await arrive("functions");
	assert.equal(await addressed("theme"), "dark");
	await page.reload();
	await arrive("functions");
	assert.notEqual(await background(), light);
	await press("/", "2");
	assert.equal(await page.getByRole("searchbox").inputValue(), "2");
	await press("Tab", "?");
	assert.match(await text("dialog"), /Go to a view/);
});

browserTest("text has a contrast of 4.5 in both of the system's themes", async () => {
	await open("recording");
	for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
		await page.emulateMedia({ colorScheme });
		await page.waitForSelector(`html[data-theme=${colorScheme}]`);
		const weak = await page.evaluate(() => {
			const style = getComputedStyle(document.documentElement);
			/** @param {string} name */
			const luminance = (name) => {
				const hex = style.getPropertyValue(`--${name}`).trim();
				const parts = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16) / 255);
				const [red, green, blue] = parts.map((part) => ((part + 0.055) / 1.055) ** 2.4);
				return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
			};
			const inks = ["text", "muted", "accent", "good", "warning", "keyword", "literal"];
			const pairs = ["page", "card", "raised", "accent-soft"].flatMap((ground) =>
				inks.map((ink) => [ink, ground]),
			);
			return pairs.filter(
				([a, b]) => !(Math.abs(Math.log(luminance(a) / luminance(b))) >= Math.log(4.5)),
			);
		});
		assert.deepEqual(weak, []);
	}
});

browserTest("the kinds of code in a flame graph differ in lightness", async () => {
	for (const theme of ["light", "dark"]) {
		await open("recording", `theme=${theme}`);
		const lightness = await page.evaluate(() =>
			["kernel", "program", "library", "inlined"].map((name) => {
				const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
				const [red, green, blue] = [1, 3, 5].map((at) =>
					Number.parseInt(hex.slice(at, at + 2), 16),
				);
				return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
			}),
		);
		for (let i = 1; i < lightness.length; i++) assert.ok(lightness[i] - lightness[i - 1] > 15);
	}
});

browserTest("a trace's details are folded away, and open by the keyboard", async () => {
	await open("trace");
	const detail = page.getByText("asked for");
	assert.equal(await detail.isVisible(), false);
	await page.getByText("How it was measured").press("Enter");
	assert.equal(await detail.isVisible(), true);
});

browserTest("the menus choose the metric and the profile", async () => {
	await open("both", "view=functions&profile=0");
	await page.getByLabel("Metric").selectOption("off-cpu-time");
	assert.match((await rows("Functions"))[0], /^main\|3.00 s\|100%/);
	await page.getByLabel("Profile").selectOption({ label: "trace" });
	await page.waitForSelector("th:has-text('Calls')");
	assert.match((await rows("Functions"))[0], /^dot\|5.00 ms/);
	await open("both", "view=functions&profile=0");
	await click("Timeline");
	await arrive("timeline");
	await labelled("worker");
});

browserTest("a nonsensical address still shows something", async () => {
	const keys = [
		"profile",
		"metric",
		"function",
		"only",
		"path",
		"file",
		"line",
		"sort",
		"range",
		"mode",
		"turned",
		"matrix",
	];
	for (const [view, value] of [
		["flame", "99999"],
		["source", "-1"],
		["timeline", "5_NaN"],
		["calls", "__proto__"],
		["none", "x"],
	]) {
		await open("both", `view=${view}&search=/(/&${keys.map((key) => `${key}=${value}`).join("&")}`);
		assert.equal(await page.locator(".view > :not(.empty)").first().isVisible(), true);
	}
});

browserTest("no view is wider than a phone, and each control has a name", async () => {
	await page.setViewportSize({ width: 360, height: 640 });
	for (const name of ["both", "job"]) {
		await open(name);
		await inEveryView(async (id) => {
			const faults = await page.evaluate(() => {
				const wide = [...document.querySelectorAll("body, main, .details")].filter(
					(part) => part.scrollWidth > part.clientWidth,
				);
				const controls = [...document.querySelectorAll("a, button, input, select, canvas, table")];
				const nameless = controls.filter(
					(part) => !part.ariaLabel && !part.matches(":is(a, button):not(:empty)"),
				);
				return [...wide, ...nameless].map((part) => part.outerHTML.slice(0, 80));
			});
			assert.deepEqual(faults, [], id);
		});
	}
	await page.setViewportSize(WIDE);
});

browserTest("names stay text", async () => {
	const name = "odd</script><img src=x onerror=alert(1)>";
	await open("names");
	await inEveryView(async (id) => {
		if (id === "flame" || id === "timeline") {
			const [label] = (await labels()).filter(({ text }) => text.startsWith("odd"));
			assert.ok((await tipAt(label)).startsWith(`${name}|`));
		} else if (id === "calls") assert.ok((await text(".heading")).includes(name));
		assert.equal(await page.locator("img, b, i, s, u").count(), 0, id);
	});
});
