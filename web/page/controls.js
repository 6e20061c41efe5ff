// Buttons, menus and fields.

import { element } from "./dom.js";

/**
 * @param {string} text
 * @param {() => void} onClick
 * @param {string} [label] What it does, where the text is only a sign.
 */
export function button(text, onClick, label) {
	const made = element("button", { type: "button", title: label, "aria-label": label }, text);
	made.addEventListener("click", onClick);
	return made;
}

/**
 * A button that stays pressed.
 * @param {string} text
 * @param {boolean} pressed
 * @param {(pressed: boolean) => void} onChange
 */
export function toggle(text, pressed, onChange) {
	const made = button(text, () => {
		const now = made.getAttribute("aria-pressed") !== "true";
		made.setAttribute("aria-pressed", `${now}`);
		onChange(now);
	});
	made.setAttribute("aria-pressed", `${pressed}`);
	return made;
}

/**
 * A few buttons, of which one is pressed.
 * @param {string} label
 * @param {[string, string][]} options Values and texts.
 * @param {string} chosen
 * @param {(value: string) => void} onChange
 */
export function choice(label, options, chosen, onChange) {
	/** @param {string} value */
	const press = (value) => {
		for (const [i, made] of buttons.entries())
			made.setAttribute("aria-pressed", `${options[i][0] === value}`);
	};
	const buttons = options.map(([value, text]) =>
		button(text, () => {
			press(value);
			onChange(value);
		}),
	);
	press(chosen);
	return element("div", { class: "choice", role: "group", "aria-label": label }, ...buttons);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Values and texts.
 * @param {string} chosen
 * @param {(value: string) => void} onChange
 */
export function menu(label, options, chosen, onChange) {
	const select = element("select", { "aria-label": label, title: label });
	for (const [value, text] of options) select.append(new Option(text, value));
	select.value = chosen;
	select.addEventListener("change", () => onChange(select.value));
	return select;
}

/**
 * The field that the key "/" leads to.
 * @param {string} label
 * @param {string} value
 * @param {(query: string) => void} onInput
 */
export function searchField(label, value, onInput) {
	const input = element("input", {
		type: "search",
		placeholder: `${label}  /`,
		"aria-label": label,
		title: "Text, or a regular expression between slashes",
		spellcheck: "false",
	});
	input.value = value;
	input.addEventListener("input", () => onInput(input.value));
	return input;
}
