// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} [attributes] Those that are
 *   false, null or undefined are left out. The page's policy forbids "style": use `element.style`.
 * @param {...Child} children
 */
export function element(tag, attributes = {}, ...children) {
	const made = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) {
		if (value === true) made.setAttribute(name, "");
		else if (value || value === 0) made.setAttribute(name, `${value}`);
	}
	fill(made, ...children);
	return made;
}

/**
 * Replaces what is in an element.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
	parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * @param {string} className
 * @param {...Child} children
 */
export function div(className, ...children) {
	return element("div", { class: className }, ...children);
}

/**
 * @param {string} className
 * @param {...Child} children
 */
export function span(className, ...children) {
	return element("span", { class: className }, ...children);
}

/**
 * A titled part of a view.
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
	return element("section", { class: "card" }, element("h2", {}, title), ...children);
}

/**
 * Small print.
 * @param {...Child} children
 */
export function note(...children) {
	return element("p", { class: "note" }, ...children);
}

/**
 * A row of large figures.
 * @param {{label: string, value: string, detail?: string}[]} figures
 */
export function tiles(figures) {
	const made = figures.map(({ label, value, detail }) =>
		div("tile", div("tile-label", label), div("tile-value", value), detail && note(detail)),
	);
	return div("tiles", ...made);
}

/**
 * @param {number} share From 0 to 1.
 * @param {string} [className]
 */
export function bar(share, className = "") {
	const filled = span(`bar-fill ${className}`);
	filled.style.width = `${100 * Math.min(1, Math.abs(share) || 0)}%`;
	return span("bar", filled);
}

/**
 * @param {string} color The name of a colour of base.css, without its dashes.
 * @param {string} [pattern] A pattern of theme.js.
 */
export function swatch(color, pattern = "") {
	const made = span(`swatch ${pattern}`);
	made.style.backgroundColor = `var(--${color})`;
	return made;
}

/** @param {{color: string, pattern?: string, label: string}[]} entries */
export function legend(entries) {
	const made = entries.map(({ color, pattern, label }) => span("", swatch(color, pattern), label));
	return div("legend", ...made);
}
