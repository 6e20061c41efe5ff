// The frame around the views: tabs, the choice of profile and metric, and the page's own keys.

import { Address } from "./address.js";
import { button, menu } from "./controls.js";
import { div, element, fill, span } from "./dom.js";
import { showHelp } from "./help.js";
import { otherTheme, setTheme } from "./theme.js";
import { hideTip } from "./tooltip.js";

/** @import {PageData, Profile} from "../data.js" */
/** @import {Changes} from "./address.js" */
/** @import {Context, View} from "./view.js" */

export class Shell {
	#data;
	#views;
	#view;
	#address = new Address(() => this.#show());
	#shown = new AbortController();
	#tabs = element("nav", { "aria-label": "Views" });
	#menus = div("menus");
	#main = element("main", { tabindex: -1 });

	/**
	 * @param {PageData} data
	 * @param {View[]} views The first is always available.
	 */
	constructor(data, views) {
		this.#data = data;
		this.#views = views.filter((view) => this.#profilesOf(view).length > 0);
		this.#view = views[0];
	}

	start() {
		const { title, generator } = this.#data;
		const top = div(
			"top",
			span("brand", "hotseat"),
			element("h1", { title }, title),
			this.#menus,
			button("◐", () => this.#changeTheme(), "Light or dark"),
			button("?", () => showHelp(this.#view, generator), "Keys"),
		);
		document.body.append(element("header", {}, top, this.#tabs), this.#main);
		addEventListener("keydown", (event) => this.#onKey(event));
		for (const type of ["keydown", "pointerdown"]) {
			const noteDevice = () => document.body.classList.toggle("uses-keys", type === "keydown");
			addEventListener(type, noteDevice, true);
		}
		this.#show();
	}

	/**
	 * Those that have a view, with plain measurements before experiments and predictions.
	 * @param {View} view
	 */
	#profilesOf(view) {
		/** @param {Profile} profile */
		const place = ({ kind }) => ["causal", "predict"].indexOf(kind);
		const some = this.#data.profiles.filter((profile) => view.available(profile, this.#data));
		return some.sort((a, b) => place(a) - place(b));
	}

	/**
	 * The profile that the address names, or else the first that has the view.
	 * @param {View} view
	 */
	#profileFor(view) {
		const { profiles } = this.#data;
		const asked = profiles[this.#address.index("profile", profiles.length)];
		return asked && view.available(asked, this.#data) ? asked : this.#profilesOf(view)[0];
	}

	/**
	 * @param {View} view
	 * @param {Profile} profile
	 */
	#metricFor(view, profile) {
		const { metrics } = profile;
		const asked = metrics.findIndex(({ name }) => name === this.#address.get("metric"));
		const wishes = profile.diff ? [0] : [asked, profile.metric, ...metrics.keys()];
		return wishes.find((i) => metrics[i] && view.takesMetric?.(metrics[i])) ?? profile.metric;
	}

	/**
	 * @param {View["id"]} id
	 * @param {Changes} [changes]
	 */
	#link(id, changes = {}) {
		const { profiles } = this.#data;
		const now = this.#profileFor(this.#view);
		const view = this.#views.find((other) => other.id === id) ?? this.#view;
		const asked = profiles[Number(changes.profile ?? -1)] ?? now;
		const next = view.available(asked, this.#data) ? asked : this.#profilesOf(view)[0];
		const profile = profiles.length > 1 ? profiles.indexOf(next) : null;
		// A function's index means nothing in another profile.
		const kept = ["theme", "metric", "search", ...(next === now ? ["function"] : [])];
		return this.#address.link(kept, { ...changes, view: id, profile });
	}

	#show() {
		this.#shown.abort();
		this.#shown = new AbortController();
		hideTip();
		setTheme(this.#address.get("theme"));
		const view = this.#views.find(({ id }) => id === this.#address.get("view")) ?? this.#views[0];
		this.#view = view;
		const profile = this.#profileFor(view);
		/** @type {Context} */
		const context = {
			data: this.#data,
			profile,
			metric: this.#metricFor(view, profile),
			address: this.#address,
			link: (id, changes) => this.#link(id, changes),
			has: (id, of = profile) =>
				this.#views.some((other) => other.id === id && other.available(of, this.#data)),
			signal: this.#shown.signal,
		};
		const menuInUse = [...this.#menus.children].findIndex((menu) => menu.matches(":focus"));
		this.#showTabs();
		fill(this.#menus, this.#profileMenu(context), this.#metricMenu(context));
		this.#showView(context);
		const next = this.#menus.children[menuInUse] ?? this.#main.querySelector("[data-main]");
		(next instanceof HTMLElement ? next : this.#main).focus({ preventScroll: true });
	}

	/** @param {Context} context */
	#showView(context) {
		const view = this.#view;
		const root = div(`view ${view.fillsWindow ? "fills-window" : "cards"} view-${view.id}`);
		document.title = `${view.title} · ${this.#data.title}`;
		fill(this.#main, root);
		this.#main.scrollTop = 0;
		try {
			view.show(root, context);
		} catch (error) {
			fill(root, div("empty", `This view failed, which is a fault in hotseat: ${error}`));
			reportError(error);
		}
	}

	#showTabs() {
		const tabs = this.#views.map((view) => {
			const current = view === this.#view && "page";
			const tab = element("a", { href: this.#link(view.id), "aria-current": current }, view.title);
			// The view may have changed the search or the function since.
			tab.addEventListener("click", () => tab.setAttribute("href", this.#link(view.id)));
			return tab;
		});
		fill(this.#tabs, ...tabs);
		tabs[this.#views.indexOf(this.#view)].scrollIntoView({ block: "nearest", inline: "nearest" });
	}

	/** @param {Context} context */
	#profileMenu({ data, profile }) {
		if (data.profiles.length < 2 || this.#view.ofAllProfiles) return null;
		/** @type {[string, string][]} */
		const options = this.#profilesOf(this.#view).map((other) => [
			`${data.profiles.indexOf(other)}`,
			other.label,
		]);
		return menu("Profile", options, `${data.profiles.indexOf(profile)}`, (index) =>
			this.#address.go(this.#link(this.#view.id, { profile: index, metric: null })),
		);
	}

	/** @param {Context} context */
	#metricMenu({ profile, metric }) {
		const metrics = profile.metrics.filter((other) => this.#view.takesMetric?.(other));
		if (profile.diff || profile.metrics.length < 2 || metrics.length === 0) return null;
		/** @type {[string, string][]} */
		const options = metrics.map(({ name, basis }) => [name, `${name} (${basis})`]);
		return menu("Metric", options, profile.metrics[metric].name, (name) => {
			this.#address.push({ metric: name });
			this.#show();
		});
	}

	#changeTheme() {
		const theme = otherTheme();
		this.#address.set({ theme });
		setTheme(theme);
	}

	/** @param {KeyboardEvent} event */
	#onKey(event) {
		const target = /** @type {Element} */ (event.target);
		// AltGr, which some keyboards need for brackets, comes as Ctrl with Alt.
		if (event.metaKey || event.ctrlKey !== event.altKey) return;
		if (target.closest("input, select, dialog")) return;
		const step = { "[": -1, "]": 1 }[event.key];
		const view = step
			? this.#views.at((this.#views.indexOf(this.#view) + step) % this.#views.length)
			: this.#views[Number(event.key) - 1];
		if (view) this.#address.go(this.#link(view.id));
		else if (event.key === "/") this.#main.querySelector("input")?.select();
		else if (event.key === "t") this.#changeTheme();
		else if (event.key === "?") showHelp(this.#view, this.#data.generator);
		else return;
		event.preventDefault();
	}
}
