#include "report/short_name.h"

#include <string.h>

#include "base/go_name.h"
#include "base/text.h"

#define OPERATOR "operator"

/// The length of what starts `text` and must stay in one piece: an operator's name, whose brackets
/// are not brackets, or else one byte.
static size_t token_length(const char *text)
{
	static const char *const operators[] = {"()", "<=>", "<<=", ">>=", "->*", "<<",
						">>", "<=",  ">=",  "->",  "<",	  ">"};
	if (text_starts_with(text, OPERATOR))
		for (size_t i = 0; i < ARRAY_LENGTH(operators); i++)
			if (text_starts_with(text + strlen(OPERATOR), operators[i]))
				return strlen(OPERATOR) + strlen(operators[i]);
	return 1;
}

/// `text` starts with an opening bracket. Returns what follows its partner, or NULL.
static const char *skip_group(const char *text, char closer)
{
	char opener = *text;
	for (size_t depth = 0; *text; text += token_length(text)) {
		depth += *text == opener;
		if (*text == closer && --depth == 0)
			return text + 1;
	}
	return NULL;
}

static const char *skip_qualifiers(const char *text)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
	for (size_t i = 0; i < ARRAY_LENGTH(qualifiers); i++)
		if (text_starts_with(text, qualifiers[i]))
			text += strlen(qualifiers[i]);
	return text;
}

static const char *copy_token(const char *text, struct buffer *out)
{
	size_t length = token_length(text);
	buffer_append(out, text, length);
	return text + length;
}

/// The length of the scope or tag at the start of `text` that nobody writes in the source, or 0.
static size_t unwritten_length(const char *text)
{
	static const char *const parts[] = {
		"(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]"};
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		if (text_starts_with(text, parts[i]))
			return strlen(parts[i]);
	return 0;
}

char *name_without_parameters(const char *name)
{
	AUTO(buffer_release) struct buffer out = {0};
	int template_depth = 0;
	for (const char *text = name; *text;) {
		char before = text > name ? text[-1] : ' ';
		size_t unwritten = *text == '_' && before != ':' ? 0 : unwritten_length(text);
		if (unwritten > 0) {
			text += unwritten;
		} else if (*text != '(' || before == '.') {
			// After a dot, brackets hold the receiver of a Go method.
			template_depth += (*text == '<') - (*text == '>');
			text = copy_token(text, &out);
		} else {
			// A function's type, as in std::function<void (int)>, is more than its
			// result.
			if (template_depth > 0 && before == ' ' && text[-2] != ',')
				buffer_puts(&out, "(...)");
			text = skip_group(text, ')');
			if (!text)
				return string_copy(name);
			text = skip_qualifiers(text);
		}
	}
	return string_copy(buffer_text(&out));
}

char *name_without_templates(const char *name)
{
	AUTO(buffer_release) struct buffer out = {0};
	// Only a template's name has a return type, which ends at the last space before any
	// operator.
	size_t name_start = 0;
	bool is_template = false;
	bool in_operator = false;
	int bracket_depth = 0;
	for (const char *text = name; *text;) {
		if (*text == '<') {
			text = skip_group(text, '>');
			if (!text)
				return string_copy(name);
			buffer_puts(&out, "<...>");
			is_template = true;
			continue;
		}
		in_operator |= text_starts_with(text, OPERATOR);
		bracket_depth += (*text == '{' || *text == '[') - (*text == '}' || *text == ']');
		if (*text == ' ' && !in_operator && bracket_depth == 0 && text[1] != '[')
			name_start = out.size + 1;
		text = copy_token(text, &out);
	}
	return string_copy(buffer_text(&out) + (is_template ? name_start : 0));
}

char *name_as_label(const char *name)
{
	if (name_is_of_go(name)) {
		AUTO(memory_release)
		char *general = go_name_without_type_arguments(go_name_skip_long_path(name));
		return name_without_parameters(general);
	}
	AUTO(memory_release) char *bare = name_without_parameters(name);
	// Rust's "<T as Trait>::f" has no template, and a span's "Step (3)" no parameters.
	if (!*bare || text_ends_with(bare, " "))
		return string_copy(name);
	return *bare == '<' ? TAKE(bare) : name_without_templates(bare);
}
