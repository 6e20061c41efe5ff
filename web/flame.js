// Zooming and searching for the flame graph that src/report/flame_graph.c writes.

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";

// These agree with flame_graph.c.
const SPAN_PERCENT = 98;
const CHARACTER_WIDTH = 6.65;
const LABEL_INSET = 4;
const MIN_LABEL_LENGTH = 3;
const LABEL_BASELINE = 13;
const HEADER_HEIGHT = 92;
const ROW_HEIGHT = 18;
const MARGIN = 12;
const VISIBLE_PART = 1000;

const ROWS_BELOW_FOCUS = 4;
const BAR_TOP = 56;
const BAR_HEIGHT = 30;

/**
 * @typedef {object} Box
 * @property {SVGElement} group
 * @property {Element} rectangle
 * @property {Element} text
 * @property {string} name
 * @property {string} label The name without parameters and template arguments.
 * @property {number} row 0 at the bottom.
 * @property {number} start The value of all that is to its left.
 * @property {number} value
 */

/**
 * @param {SVGElement} group
 * @returns {Box}
 */
function readBox(group) {
	const [tooltip, rectangle, text] = group.children;
	return {
		group,
		rectangle,
		text,
		name: (tooltip.textContent ?? "").split("\n")[0],
		label: group.dataset.label ?? "",
		row: Number(group.dataset.row),
		start: Number(group.dataset.start),
		value: Number(group.dataset.value),
	};
}

/**
 * As much of a label as fits in so many pixels. Its scopes go first.
 * @param {string} label
 * @param {number} width
 */
function fit(label, width) {
	const room = Math.floor((width - 2 * LABEL_INSET) / CHARACTER_WIDTH);
	const scopes = label.split("::");
	while (scopes.length > 1 && [...scopes.join("::")].length > room) scopes.shift();
	const characters = [...scopes.join("::")];
	if (characters.length <= room) return characters.join("");
	return room < MIN_LABEL_LENGTH ? "" : `${characters.slice(0, room - 1).join("")}…`;
}

/**
 * @param {Box} box
 * @param {Box} other
 */
function overlap(box, other) {
	return box.start < other.start + other.value && other.start < box.start + box.value;
}

/**
 * Draws `focus` at full width, with its callers below it and its callees above.
 * @param {Box[]} boxes
 * @param {Box} focus
 */
function draw(boxes, focus) {
	const pageWidth = document.documentElement.getBoundingClientRect().width;
	const visible = boxes.filter((box) => {
		const shown = overlap(box, focus) && box.value * VISIBLE_PART >= focus.value;
		box.group.classList.toggle("hidden", !shown);
		return shown;
	});
	const topRow = Math.max(...visible.map((box) => box.row));
	const height = HEADER_HEIGHT + (topRow + 1) * ROW_HEIGHT + MARGIN;
	document.documentElement.setAttribute("height", `${height}`);
	for (const box of visible) {
		const y = HEADER_HEIGHT + (topRow - box.row) * ROW_HEIGHT;
		const outer = box.row < focus.row;
		const start = outer ? 0 : (box.start - focus.start) / focus.value;
		const width = SPAN_PERCENT * (outer ? 1 : box.value / focus.value);
		const x = `${(100 - SPAN_PERCENT) / 2 + SPAN_PERCENT * start}%`;
		box.group.classList.toggle("outer", outer);
		box.rectangle.setAttribute("x", x);
		box.rectangle.setAttribute("width", `${width}%`);
		box.rectangle.setAttribute("y", `${y}`);
		box.text.setAttribute("x", x);
		box.text.setAttribute("y", `${y + LABEL_BASELINE}`);
		box.text.textContent = fit(box.label, (pageWidth * width) / 100);
	}
}

/**
 * A name matches if it has the query in it, as text in any case or as a regular expression.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
	const lowered = query.toLowerCase();
	/** @param {string} name */
	const hasText = (name) => name.toLowerCase().includes(lowered);
	try {
		const expression = new RegExp(query, "i");
		return (name) => hasText(name) || expression.test(name);
	} catch {
		return hasText;
	}
}

/**
 * Marks the boxes that match, and returns their value. A box on top of another counts once.
 * @param {Box[]} boxes Each before its callees, and from left to right.
 * @param {string} query
 */
function search(boxes, query) {
	const matches = matcher(query);
	let value = 0;
	let countedEnd = 0;
	for (const box of boxes) {
		const found = query !== "" && box.row > 0 && matches(box.name);
		box.group.classList.toggle("found", found);
		if (found && box.start >= countedEnd) {
			value += box.value;
			countedEnd = box.start + box.value;
		}
	}
	return value;
}

/** Adds the controls to the page. */
function addBar() {
	const status = document.createElementNS(HTML, "span");
	status.id = "status";
	const reset = document.createElementNS(HTML, "button");
	reset.textContent = "Reset zoom";
	const input = /** @type {HTMLInputElement} */ (document.createElementNS(HTML, "input"));
	input.type = "search";
	input.placeholder = "Search ( / )";
	input.setAttribute("aria-label", "Search functions");
	const bar = document.createElementNS(HTML, "div");
	bar.className = "bar";
	bar.append(status, reset, input);

	const holder = document.createElementNS(SVG, "foreignObject");
	holder.setAttribute("width", "100%");
	holder.setAttribute("height", `${BAR_HEIGHT}`);
	holder.style.pointerEvents = "none";
	holder.append(bar);
	document.documentElement.append(holder);
	const follow = () => holder.setAttribute("y", `${Math.max(BAR_TOP, scrollY + LABEL_INSET)}`);
	addEventListener("scroll", follow);
	follow();
	return { status, reset, input };
}

/** @param {Box[]} boxes The first is the whole. */
function start(boxes) {
	const whole = boxes[0];
	const { status, reset, input } = addBar();
	let focus = whole;

	/** @param {Box} box */
	const zoom = (box) => {
		focus = box;
		reset.hidden = focus === whole;
		draw(boxes, focus);
		// The widest boxes are at the bottom, which a deep graph would leave out of sight.
		const overhang = focus.group.getBoundingClientRect().bottom - innerHeight;
		scrollBy(0, overhang + ROWS_BELOW_FOCUS * ROW_HEIGHT);
	};
	const find = () => {
		const percent = (100 * search(boxes, input.value)) / whole.value;
		status.textContent = input.value ? `${percent.toFixed(1)}% matches` : "Click a box to zoom";
	};

	for (const box of boxes) box.group.addEventListener("click", () => zoom(box));
	reset.addEventListener("click", () => zoom(whole));
	input.addEventListener("input", find);
	addEventListener("resize", () => draw(boxes, focus));
	addEventListener("keydown", (event) => {
		if (event.key === "Escape") {
			input.value = "";
			find();
			zoom(whole);
		} else if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
		}
	});
	document.documentElement.setAttribute("width", "100%");
	zoom(whole);
	find();
}

const groups = /** @type {NodeListOf<SVGElement>} */ (document.querySelectorAll("#boxes > g"));
if (groups.length > 0) start([...groups].map(readBox));
