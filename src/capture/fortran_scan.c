#include "capture/fortran_scan.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_$"

enum {
	MAX_INCLUDE_DEPTH = 16,
	FIXED_FORM_CONTINUATION_COLUMN = 5,
	FIXED_FORM_LAST_COLUMN = 72,
};

struct scan {
	bool is_fixed_form;
	const string_list *folders;
	string_list included;
	struct module_mentions *mentions;
};

char *fortran_find_file(const string_list *folders, const char *name)
{
	if (name[0] == '/')
		return string_copy(name);
	VEC_FOREACH(folder, folders) {
		AUTO(memory_release) char *path = string_format("%s/%s", *folder, name);
		if (access(path, R_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

static char *take_name(const char **text)
{
	size_t length = strspn(*text, NAME_CHARACTERS);
	*text += length;
	return string_copy_prefix(*text - length, length);
}

static void add_once(string_list *list, const char *name)
{
	if (*name && !string_list_contains(list, name))
		string_list_add(list, name);
}

/// `text` is what follows "submodule(".
static void scan_submodule(const char *text, struct module_mentions *mentions)
{
	AUTO(memory_release) char *ancestor = take_name(&text);
	add_once(&mentions->used, ancestor);
	if (text_skip(&text, ":")) {
		AUTO(memory_release) char *parent = take_name(&text);
		AUTO(memory_release) char *full_name = string_format("%s-%s", ancestor, parent);
		add_once(&mentions->used, full_name);
	}
	if (text_skip(&text, ")")) {
		AUTO(memory_release) char *full_name = string_format("%s-%s", ancestor, text);
		add_once(&mentions->defined, full_name);
	}
}

static void scan_file(struct scan *scan, const char *path, unsigned depth);

static void scan_include(struct scan *scan, const char *quoted, unsigned depth)
{
	AUTO(memory_release)
	char *name = string_copy_prefix(quoted + 1, strcspn(quoted + 1, "'\""));
	AUTO(memory_release) char *path = fortran_find_file(scan->folders, name);
	if (!path || depth == MAX_INCLUDE_DEPTH || string_list_contains(&scan->included, path))
		return;
	string_list_add(&scan->included, path);
	scan_file(scan, path, depth + 1);
}

/// `text` has no blanks, and is in lower case outside quotes.
static void scan_statement(struct scan *scan, const char *text, unsigned depth)
{
	if (text_skip(&text, "use")) {
		if (!text_skip(&text, ",non_intrinsic::"))
			text_skip(&text, "::");
		AUTO(memory_release) char *name = take_name(&text);
		if (!*text || *text == ',')
			add_once(&scan->mentions->used, name);
	} else if (text_skip(&text, "module")) {
		AUTO(memory_release) char *name = take_name(&text);
		if (!*text)
			add_once(&scan->mentions->defined, name);
	} else if (text_skip(&text, "submodule(")) {
		scan_submodule(text, scan->mentions);
	} else if (text_skip(&text, "include") && (*text == '\'' || *text == '"')) {
		scan_include(scan, text, depth);
	}
}

/// Appends a line's code to the statements so far, which end in ';' each.
static void append_code(struct buffer *statements, const char *code, size_t length)
{
	char quote = 0;
	for (size_t i = 0; i < length && (quote || code[i] != '!'); i++) {
		if (code[i] == '\'' || code[i] == '"')
			quote = !quote ? code[i] : quote == code[i] ? 0 : quote;
		if (quote)
			buffer_u8(statements, code[i]);
		else if (!isspace((unsigned char)code[i]))
			buffer_u8(statements, tolower((unsigned char)code[i]));
	}
}

static void append_free_line(struct buffer *statements, const char *line)
{
	line += strspn(line, " \t");
	text_skip(&line, "!$ ");
	line += strspn(line, " \t");
	if (*line == '#' || *line == '!' || *line == '\0')
		return;
	if (statements->size > 0 && statements->bytes[statements->size - 1] == '&')
		statements->size--;
	else
		buffer_u8(statements, ';');
	text_skip(&line, "&");
	append_code(statements, line, strlen(line));
}

static void append_fixed_line(struct buffer *statements, const char *line)
{
	size_t length = strnlen(line, FIXED_FORM_LAST_COLUMN);
	bool is_conditional = length > 2 && line[1] == '$' && line[2] == ' ';
	if (length == 0 || (strchr("cC*!#", line[0]) && !is_conditional))
		return;
	size_t start = is_conditional ? 2 : 0;
	size_t blanks = start + strspn(line + start, " ");
	if (blanks == FIXED_FORM_CONTINUATION_COLUMN && !strchr("0\t", line[blanks]))
		start = blanks + 1;
	else
		buffer_u8(statements, ';');
	append_code(statements, line + start, length - start);
}

static void scan_file(struct scan *scan, const char *path, unsigned depth)
{
	AUTO(string_list_release) string_list lines = {0};
	error_free(file_read_lines(path, &lines));
	AUTO(buffer_release) struct buffer statements = {0};
	VEC_FOREACH(line, &lines) {
		if (scan->is_fixed_form)
			append_fixed_line(&statements, *line);
		else
			append_free_line(&statements, *line);
	}
	AUTO(memory_release) char *text = string_copy(buffer_text(&statements));
	for (char *rest = text, *statement; (statement = strsep(&rest, ";"));)
		scan_statement(scan, statement, depth);
}

void fortran_scan(const char *path, bool is_fixed_form, const string_list *folders,
		  struct module_mentions *out)
{
	struct scan scan = {.is_fixed_form = is_fixed_form, .folders = folders, .mentions = out};
	scan_file(&scan, path, 0);
	string_list_release(&scan.included);
}

void module_mentions_release(struct module_mentions *mentions)
{
	string_list_release(&mentions->used);
	string_list_release(&mentions->defined);
}
