// What is shown is kept after the address's "#", so that a link, a reload and Back all find it again.

/** @typedef {Record<string, string | number | null>} Changes Null or "" removes a key. */

// Browsers ignore or refuse changes to the history that come as fast as a wheel's events.
const WRITE_DELAY_MS = 150;

/**
 * @param {URLSearchParams} parameters
 * @param {Changes} changes
 */
function changed(parameters, changes) {
	const result = new URLSearchParams(parameters);
	for (const [key, value] of Object.entries(changes)) {
		if (value === null || value === "") result.delete(key);
		else result.set(key, `${value}`);
	}
	return result;
}

export class Address {
	#parameters = new URLSearchParams(location.hash.slice(1));
	#timer = 0;

	/** @param {() => void} onNavigation Called after a link, Back or an edit of the address. */
	constructor(onNavigation) {
		addEventListener("click", () => this.#flush(), true);
		addEventListener("hashchange", () => {
			clearTimeout(this.#timer);
			this.#timer = 0;
			this.#parameters = new URLSearchParams(location.hash.slice(1));
			onNavigation();
		});
	}

	/** @param {string} key */
	get(key) {
		return this.#parameters.get(key) ?? "";
	}

	/**
	 * The key's value as an index below `count`, or -1 if it is none.
	 * @param {string} key
	 * @param {number} count
	 */
	index(key, count) {
		const text = this.get(key);
		return /^\d+$/.test(text) && Number(text) < count ? Number(text) : -1;
	}

	/**
	 * Notes what a view now shows. Nothing is drawn anew.
	 * @param {Changes} changes
	 */
	set(changes) {
		this.#parameters = changed(this.#parameters, changes);
		this.#timer ||= window.setTimeout(() => this.#flush(), WRITE_DELAY_MS);
	}

	/**
	 * Likewise, as a step that Back undoes.
	 * @param {Changes} changes
	 */
	push(changes) {
		this.#flush();
		const before = `${this.#parameters}`;
		this.#parameters = changed(this.#parameters, changes);
		if (`${this.#parameters}` !== before) history.pushState(null, "", `#${this.#parameters}`);
	}

	/**
	 * An address with only the given keys of this one, and some changes.
	 * @param {string[]} kept
	 * @param {Changes} changes
	 */
	link(kept, changes) {
		const base = Object.fromEntries(kept.map((key) => [key, this.get(key)]));
		return `#${changed(new URLSearchParams(), { view: null, ...base, ...changes })}`;
	}

	/** @param {string} link As from `link`. */
	go(link) {
		this.#flush();
		location.hash = link;
	}

	#flush() {
		if (!this.#timer) return;
		clearTimeout(this.#timer);
		this.#timer = 0;
		history.replaceState(null, "", `#${this.#parameters}`);
	}
}
