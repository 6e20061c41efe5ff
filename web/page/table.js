// A sortable table. It makes its rows as they come into sight, so a long one opens at once.

import { bar, div, element, fill, span } from "./dom.js";

/** @import {Address} from "./address.js" */
/** @import {Child} from "./dom.js" */

const BATCH_ROWS = 100;
const PAGE_ROWS = 20;
const MAX_REVEALED_ROW = 500;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title Also its name in the address.
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | string | null} [key] Makes it sortable. Null comes last.
 * @property {"number" | "name" | "text"} [kind] "number" is the default. A "name" takes the spare
 *   width, and is cut short without it.
 * @property {(row: Row) => number} [share] Adds a bar, from 0 to 1.
 * @property {boolean} [optional] It is left out in a narrow window.
 * @property {string} [help]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {string} [sort] A column's title. Numbers fall and texts rise; a "-" before it turns that.
 * @property {Address} [address] Keeps the order under "sort".
 * @property {(row: Row) => string} [rowClass]
 * @property {string} [empty] What to say if there are no rows.
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => number | string | null} key
 * @param {number} direction 1 for rising.
 */
function sorted(rows, key, direction) {
	const keyed = rows.map((row) => ({ row, value: key(row) }));
	keyed.sort(({ value: a }, { value: b }) => {
		if (a === b) return 0;
		if (a === null || b === null) return a === null ? 1 : -1;
		return a < b ? -direction : direction;
	});
	return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 */
function classOf(column) {
	return `${column.kind ?? "number"}${column.optional ? " optional" : ""}`;
}

/** @template Row */
export class Table {
	#options;
	#sort;
	/** @type {Row[]} */
	#rows = [];
	#body = element("tbody");
	#heads;
	#end = div("table-end");
	#observer = new IntersectionObserver((entries) => {
		if (entries.some((entry) => entry.isIntersecting)) this.#grow();
	});

	/** @param {TableOptions<Row>} options */
	constructor(options) {
		this.#options = options;
		const asked = options.address?.get("sort") ?? "";
		this.#sort = this.#columnOf(asked) ? asked : (options.sort ?? "");
		this.#heads = options.columns.map((column) => this.#head(column));
		const head = element("thead", {}, element("tr", {}, ...this.#heads));
		const table = element("table", { "aria-label": options.label }, head, this.#body);
		this.element = div("table", table, this.#end);
		this.element.addEventListener("keydown", (event) => this.#onKey(event));
		this.setRows(options.rows);
	}

	/** @param {Row[]} rows */
	setRows(rows) {
		this.#options.rows = rows;
		const column = this.#columnOf(this.#sort);
		const rises = ((column?.kind ?? "number") !== "number") !== this.#sort.startsWith("-");
		this.#rows = column?.key ? sorted(rows, column.key, rises ? 1 : -1) : rows;
		for (const [i, head] of this.#heads.entries()) {
			if (this.#options.columns[i] !== column) head.removeAttribute("aria-sort");
			else head.setAttribute("aria-sort", rises ? "ascending" : "descending");
		}
		fill(this.#body);
		fill(this.#end, rows.length === 0 && div("empty", this.#options.empty ?? "Nothing to show."));
		this.element.scrollTop = 0;
		this.#grow();
	}

	/**
	 * Scrolls a row to the middle, and returns its element. One far down is left alone.
	 * @param {Row} row
	 */
	reveal(row) {
		const place = this.#rows.indexOf(row);
		if (place < 0 || place > MAX_REVEALED_ROW) return null;
		while (this.#body.rows.length <= place) this.#grow();
		const made = this.#body.rows[place];
		this.element.scrollTop = made.offsetTop - this.element.clientHeight / 2;
		return made;
	}

	/**
	 * Makes Enter and the down arrow go from a field to the first row.
	 * @param {HTMLInputElement} field
	 */
	leadFrom(field) {
		field.addEventListener("keydown", (event) => {
			if (event.key !== "Enter" && event.key !== "ArrowDown") return;
			event.preventDefault();
			this.#body.querySelector("a")?.focus();
		});
	}

	/** @param {string} sort */
	#columnOf(sort) {
		return this.#options.columns.find(({ title, key }) => key && title === sort.replace(/^-/, ""));
	}

	/** @param {Column<Row>} column */
	#head(column) {
		const head = element("th", { scope: "col", class: classOf(column), title: column.help });
		const sorter = element("button", { type: "button" }, column.title);
		sorter.addEventListener("click", () => {
			this.#sort = this.#sort === column.title ? `-${column.title}` : column.title;
			this.#options.address?.set({ sort: this.#sort });
			this.setRows(this.#options.rows);
		});
		head.append(column.key ? sorter : column.title);
		return head;
	}

	#grow() {
		const { columns, rowClass } = this.#options;
		const made = this.#body.rows.length;
		for (const row of this.#rows.slice(made, made + BATCH_ROWS)) {
			const cells = columns.map((column) => {
				const content = column.cell(row);
				const share = column.share?.(row);
				const barred = share !== undefined && span("barred", span("", content), bar(share));
				return element("td", { class: classOf(column) }, barred || content);
			});
			this.#body.append(element("tr", { class: rowClass?.(row) }, ...cells));
		}
		// Observing anew reports an end that is still in sight.
		this.#observer.disconnect();
		if (this.#body.rows.length < this.#rows.length) this.#observer.observe(this.#end);
	}

	/**
	 * The arrows move between the rows' first links.
	 * @param {KeyboardEvent} event
	 */
	#onKey(event) {
		const step = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_ROWS, PageUp: -PAGE_ROWS }[event.key];
		if (!step || !this.#body.querySelector("a, button")) return;
		event.preventDefault();
		const place = [...this.#body.rows].findIndex((row) => row.matches(":focus-within"));
		const wanted = Math.max(0, Math.min(this.#rows.length - 1, place + step));
		if (wanted >= this.#body.rows.length) this.#grow();
		/** @type {HTMLElement | null} */ (this.#body.rows[wanted].querySelector("a, button"))?.focus();
	}
}
