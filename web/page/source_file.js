// The text of source files, and its colouring.

import { span } from "./dom.js";

/** @import {SourceFile} from "../data.js" */

const MAX_COLORED_LENGTH = 1000;
const MAX_COMMENT_LINES = 60;
const C_WORDS =
	"auto bool break case catch char class const constexpr continue default defer delete do double " +
	"else enum extern float fn for func go goto if impl inline int let long loop match mut namespace " +
	"new operator private pub public range register restrict return short signed sizeof static " +
	"struct switch template this throw try type typedef typename union unsigned using var virtual " +
	"void volatile while";
const FORTRAN_WORDS =
	"allocate call case character complex contains cycle deallocate do double else elseif end enddo " +
	"endif exit function if implicit integer intent logical module none parameter precision program " +
	"real return select subroutine then type use where while";

const NUMBER = String.raw`\b\d[\w.]*`;
const STRING = String.raw`"(?:[^"\\]|\\.)*"`;

/**
 * @param {string} comment
 * @param {string} quoted
 * @param {string} words
 * @param {string} flags
 */
function grammar(comment, quoted, words, flags) {
	const keyword = String.raw`^\s*#\s*\w+|\b(?:${words.replaceAll(" ", "|")})\b`;
	return new RegExp(`(${comment})|(${STRING}|${quoted}|${NUMBER})|(${keyword})`, flags);
}

const C_LIKE = grammar(
	String.raw`//.*|/\*.*?(?:\*/|$)`,
	String.raw`'(?:[^'\\]|\\\w*.?)'`,
	C_WORDS,
	"g",
);
const FORTRAN = grammar("!.*", "'[^']*'", FORTRAN_WORDS, "gi");

/**
 * @param {SourceFile} file
 * @param {number} line
 * @returns {string | undefined} Nothing if the page does not have it.
 */
export function lineText({ text }, line) {
	const run = text.find(({ first, lines }) => line >= first && line < first + lines.length);
	return run?.lines[line - run.first];
}

/**
 * Whether a block comment is open where a line starts, as far as the page has the lines before it.
 * @param {SourceFile} file
 * @param {number} line
 */
function startsInComment(file, line) {
	for (let before = line - 1; before >= line - MAX_COMMENT_LINES; before--) {
		const text = lineText(file, before);
		if (text === undefined || text.includes("*/")) return false;
		if (/^\s*\/\*/.test(text)) return true;
	}
	return false;
}

/**
 * A line in pieces, with its comments, literals and keywords marked.
 * @param {SourceFile} file
 * @param {number} line
 */
export function coloredLine(file, line) {
	const whole = lineText(file, line) ?? "";
	const isFortran = /\.f(or|tn|\d\d)?$/i.test(file.path);
	const isCLike = /\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|tcc|inc|go|rs|java|js)$|\/[^./]+$/i.test(
		file.path,
	);
	if (whole.length > MAX_COLORED_LENGTH || !(isFortran || isCLike)) return [whole];
	let done = 0;
	if (isCLike && startsInComment(file, line))
		done = whole.includes("*/") ? whole.indexOf("*/") + 2 : whole.length;
	/** @type {(Node | string)[]} */
	const pieces = done ? [span("comment", whole.slice(0, done))] : [];
	const offset = done;
	for (const match of whole.slice(offset).matchAll(isFortran ? FORTRAN : C_LIKE)) {
		const kind = ["comment", "literal", "keyword"].find((_, i) => match[i + 1]) ?? "";
		pieces.push(whole.slice(done, offset + match.index), span(kind, match[0]));
		done = offset + match.index + match[0].length;
	}
	return [...pieces, whole.slice(done)];
}
