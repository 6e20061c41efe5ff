// Light and dark, and the colours of base.css for those who draw on a canvas.

const PATTERN_SIZE = 6;
const DARK_INK = "#15171b";
const LIGHT_INK = "#f6f5f2";
// Where both inks have the same contrast.
const MIDDLE_LUMINANCE = 0.18;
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

/** @param {string} name A colour that base.css has as #rrggbb. */
export function rgbOf(name) {
	return Number.parseInt(color(name).slice(1), 16);
}

/**
 * The colour for text on a fill that lies on a card.
 * @param {string} name The fill's.
 * @param {number} [opacity]
 */
export function inkOn(name, opacity = 1) {
	const [fill, card] = [rgbOf(name), rgbOf("card")];
	/** @param {number} shift */
	const light = (shift) => {
		const mixed = opacity * ((fill >> shift) & 255) + (1 - opacity) * ((card >> shift) & 255);
		return (mixed / 255) ** 2.2;
	};
	const luminance = 0.2126 * light(16) + 0.7152 * light(8) + 0.0722 * light(0);
	return luminance > MIDDLE_LUMINANCE ? DARK_INK : LIGHT_INK;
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
