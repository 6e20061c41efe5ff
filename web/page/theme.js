// Light and dark, and the colours of base.css for those who draw on a canvas.

const PATTERN_SIZE = 6;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const values = new Map();
let chosen = "";

/** Sends "change" when the colours have changed. */
export const themeEvents = new EventTarget();

/** @param {string} name "light" or "dark". Anything else follows the system. */
export function setTheme(name) {
	chosen = name === "light" || name === "dark" ? name : "";
	const theme = chosen || (darkSystem.matches ? "dark" : "light");
	if (document.documentElement.dataset.theme === theme) return;
	document.documentElement.dataset.theme = theme;
	values.clear();
	themeEvents.dispatchEvent(new Event("change"));
}

darkSystem.addEventListener("change", () => setTheme(chosen));

/** The name for `setTheme` that changes between light and dark. */
export function otherTheme() {
	const wantsDark = document.documentElement.dataset.theme !== "dark";
	if (wantsDark === darkSystem.matches) return "";
	return wantsDark ? "dark" : "light";
}

/** @param {string} name A variable of base.css, without its dashes. */
export function color(name) {
	let value = values.get(name);
	if (value === undefined) {
		value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
		values.set(name, value);
	}
	return value;
}

/**
 * @param {number} size In pixels.
 * @param {"sans" | "mono"} [family]
 * @param {number} [weight]
 */
export function font(size, family = "sans", weight = 400) {
	return `${weight} ${size}px ${color(family)}`;
}

/** @typedef {"" | "rising" | "falling" | "dots" | "upright"} Pattern */

/**
 * A fill that can be told from others without seeing its colour. `swatch` has the same patterns.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name The colour's.
 * @param {Pattern} pattern
 */
export function patterned(pen, name, pattern) {
	const tile = document.createElement("canvas");
	tile.width = tile.height = PATTERN_SIZE;
	const tilePen = tile.getContext("2d");
	if (!pattern || !tilePen) return color(name);
	tilePen.fillStyle = color(name);
	tilePen.fillRect(0, 0, PATTERN_SIZE, PATTERN_SIZE);
	tilePen.fillStyle = color("hatch");
	for (let y = 0; y < PATTERN_SIZE; y++) {
		const x = { rising: PATTERN_SIZE - 1 - y, falling: y, upright: 2, dots: 2 }[pattern];
		if (pattern !== "dots" || y < 2) tilePen.fillRect(x, y, pattern === "dots" ? 2 : 1, 1);
	}
	return pen.createPattern(tile, "repeat") ?? color(name);
}
