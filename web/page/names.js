// How functions are named, coloured, found and linked to in every view.

import { element, legend, span, swatch } from "./dom.js";

/** @import {FunctionKind, Profile} from "../data.js" */
/** @import {Context} from "./view.js" */

/** @type {Record<FunctionKind, string>} Each kind also has a colour of its name. */
const KIND_LABELS = {
	program: "program",
	inlined: "inlined",
	library: "library",
	kernel: "kernel",
	mpi: "MPI",
	openmp: "OpenMP",
	region: "region",
	unresolved: "unknown",
};

/**
 * @param {Profile} profile
 * @param {number} index
 */
export function shortName(profile, index) {
	return profile.functions.label[index] ?? "[cut]";
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
export function fullName(profile, index) {
	return profile.functions.name[index] || shortName(profile, index);
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
export function kindOf(profile, index) {
	return profile.functions.kind[index] ?? "unresolved";
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
export function moduleOf(profile, index) {
	return profile.modules[profile.functions.module[index]] ?? "";
}

/** @param {string} path */
export function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * "solver.c:88", or "" without a file.
 * @param {Profile} profile
 * @param {number} index
 */
export function placeOf(profile, index) {
	const file = profile.files[profile.functions.file[index]];
	const line = profile.functions.line[index];
	return file ? `${baseName(file.path)}${line ? `:${line}` : ""}` : "";
}

/**
 * Its place, module and kind, as far as they are known.
 * @param {Profile} profile
 * @param {number} index
 */
export function originOf(profile, index) {
	const parts = [placeOf(profile, index), moduleOf(profile, index)];
	return [...parts, KIND_LABELS[kindOf(profile, index)]].filter(Boolean).join(" · ");
}

/**
 * A function's name, as a link to its callers and callees.
 * @param {Context} context
 * @param {number} index Without a function at it, there is no link.
 * @param {string} [name] To show in place of its own.
 * @param {Profile} [profile] If it is not the context's.
 */
export function functionLink(context, index, name, profile = context.profile) {
	const text = name ?? shortName(profile, index);
	if (index < 0) return span("function", text);
	const other = profile !== context.profile && {
		profile: context.data.profiles.indexOf(profile),
		metric: null,
	};
	const href = context.link("calls", { ...other, function: index });
	const title = `${fullName(profile, index)}\n${originOf(profile, index)}`;
	return element("a", { class: "function", href, title }, swatch(kindOf(profile, index)), text);
}

/**
 * Text matches in any case, and /text/ as a regular expression.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcher(query) {
	if (/^\/.+\/$/.test(query)) {
		try {
			const expression = new RegExp(query.slice(1, -1), "i");
			return (name) => expression.test(name);
		} catch {
			// It is still being typed, or is meant as text.
		}
	}
	const lowered = query.toLowerCase();
	return (name) => name.toLowerCase().includes(lowered);
}

/**
 * Marks the functions whose name, file or module matches. Null for an empty query.
 * @param {Profile} profile
 * @param {string} query
 */
export function findFunctions(profile, query) {
	if (!query) return null;
	const matches = matcher(query);
	// A part of a program's or a file's name would match too much that does not show why.
	const modules = profile.modules.map((name) => name === query);
	const files = profile.files.map(({ path }) => baseName(path) === query);
	const { label, name, module, file } = profile.functions;
	return label.map(
		(text, i) =>
			matches(text) ||
			(name[i] !== "" && matches(name[i])) ||
			modules[module[i]] === true ||
			files[file[i]] === true,
	);
}

/**
 * A function's name, with links to what else the page knows of it.
 * @param {Context} context
 * @param {number} index
 */
export function functionStrip(context, index) {
	/**
	 * @param {"calls" | "source"} view
	 * @param {string} text
	 */
	const link = (view, text) =>
		element("a", { href: context.link(view, { function: index }) }, text);
	return [
		functionLink(context, index),
		link("calls", "Callers and callees"),
		context.profile.lines?.function.includes(index) && link("source", "Source"),
	];
}

/**
 * The colours of the kinds that some functions are of.
 * @param {Profile} profile
 * @param {number[]} functions
 */
export function kindLegend(profile, functions) {
	const kinds = new Set(functions.map((index) => profile.functions.kind[index]));
	const entries = Object.entries(KIND_LABELS).map(([color, label]) => ({ color, label }));
	return legend(entries.filter(({ color }) => kinds.has(/** @type {FunctionKind} */ (color))));
}
