#include "capture/gimple_dump.h"

#include <string.h>

#include "base/text.h"

/// The first that matches counts.
static const struct {
	const char *pattern;
	enum gimple_type type;
} type_patterns[] = {
	{"*[*&]*", GIMPLE_POINTER},
	{"@(struct|union) *", GIMPLE_POINTER},
	{"@(logical*|_Bool|bool)", GIMPLE_BOOL},
	{"@(@(real|complex)?kind=4?|?(complex )float)", GIMPLE_FLOAT},
	{"@(@(real|complex)?kind=*|*double|_Float*|__float128)", GIMPLE_DOUBLE},
	{"@(*kind=1?|*char|*int8_t)", GIMPLE_INT8},
	{"@(*kind=2?|short*|*int16_t)", GIMPLE_INT16},
	{"@(*kind=4?|?(unsigned )int|*int32_t)", GIMPLE_INT32},
};

struct parser {
	struct gimple_dump *dump;
	/// NULL between functions.
	struct gimple_function *function;
	const char *previous_line;
	bool in_body;
	bool in_successors;
};

size_t gimple_span_until(const char *text, char stop)
{
	size_t depth = 0;
	bool in_quotes = false;
	const char *at = text;
	for (; *at && (in_quotes || depth > 0 || *at != stop); at++) {
		bool starts_pair =
			in_quotes ? at[0] == '\\' && at[1] : at[0] == '-' && at[1] == '>';
		if (starts_pair)
			at++;
		else if (*at == '"')
			in_quotes = !in_quotes;
		else if (in_quotes)
			continue;
		else if (strchr("([{<", *at))
			depth++;
		else if (strchr(")]}>", *at) && depth > 0)
			depth--;
	}
	return at - text;
}

static const char *keep(struct parser *parser, const char *text, size_t length)
{
	AUTO(memory_release) char *copy = string_copy_prefix(text, length);
	return string_table_keep(&parser->dump->strings, copy);
}

static struct gimple_variable variable_of_type(const char *type)
{
	while (text_skip(&type, "static ") || text_skip(&type, "const ") ||
	       text_skip(&type, "volatile ") || text_skip(&type, "register "))
		continue;
	struct gimple_variable variable = {
		.is_unsigned = strstr(type, "unsigned") || strstr(type, "sizetype") ||
			       strstr(type, "size_t") || strstr(type, "uint")};
	for (size_t i = 0; i < ARRAY_LENGTH(type_patterns); i++) {
		if (text_matches(type_patterns[i].pattern, type)) {
			variable.type = type_patterns[i].type;
			break;
		}
	}
	return variable;
}

/// Reads "TYPE NAME", with any dimensions or initial value after it.
static void declare(struct gimple_function *function, const char *text, size_t length)
{
	AUTO(memory_release) char *type = string_copy_prefix(text, length);
	char *value = strstr(type, " = ");
	if (value)
		*value = '\0';
	char *name = strrchr(type, ' ');
	if (!name)
		return;
	*name++ = '\0';
	name[strcspn(name, "[(")] = '\0';
	if (string_table_intern(&function->variable_names, name) == function->variables.count)
		VEC_PUSH(&function->variables, variable_of_type(type));
}

/// The list is the last thing on the line; the result type may have brackets too.
static void read_parameters(struct gimple_function *function, const char *line)
{
	size_t start = strlen(line);
	for (int depth = 0; start > 0;) {
		char character = line[--start];
		depth += (character == ')') - (character == '(');
		if (depth == 0)
			break;
	}
	if (line[start] != '(')
		return;
	AUTO(memory_release)
	char *list = string_copy_prefix(line + start + 1, strlen(line + start + 1) - 1);
	for (const char *rest = list; *rest; text_skip(&rest, ","), text_skip(&rest, " ")) {
		size_t length = gimple_span_until(rest, ',');
		declare(function, rest, length);
		rest += length;
	}
	function->parameter_count = function->variables.count;
}

/// The line is ";; Function NAME (SYMBOL, funcdef_no=...".
static void begin_function(struct parser *parser, const char *line)
{
	const char *end = strstr(line, ", funcdef_no=");
	const char *start = end ? memrchr(line, '(', end - line) : NULL;
	parser->function = NULL;
	parser->in_body = false;
	if (!start)
		return;
	start += strspn(start, "(*");
	VEC_PUSH(&parser->dump->functions,
		 (struct gimple_function){.symbol = keep(parser, start, end - start)});
	parser->function = &VEC_LAST(&parser->dump->functions);
}

/// `text` is what follows "gimple_".
static void read_statement(struct parser *parser, struct gimple_block *block, const char *text)
{
	struct gimple_statement statement = {.code = keep(parser, text, strcspn(text, " "))};
	text += strlen(statement.code);
	if (!text_skip(&text, " <"))
		return;
	AUTO(memory_release) char *list = string_copy_prefix(text, gimple_span_until(text, '>'));
	for (const char *rest = list; *rest; text_skip(&rest, ",")) {
		rest += strspn(rest, " ");
		size_t length = gimple_span_until(rest, ',');
		VEC_PUSH(&statement.operands, keep(parser, rest, length));
		rest += length;
	}
	VEC_PUSH(&block->statements, statement);
}

static uint32_t number_at(const char *text)
{
	return (uint32_t)strtoul(text, NULL, 10);
}

static void read_block_line(struct parser *parser, struct gimple_block *block, const char *line)
{
	if (text_skip(&line, ";;")) {
		line += strspn(line, " ");
		parser->in_successors |= text_skip(&line, "succ:");
		// Real blocks are numbered from 2, so "EXIT" and nothing read as none.
		if (parser->in_successors && number_at(line) > 0)
			VEC_PUSH(&block->successors, number_at(line));
	} else if (text_skip(&line, "goto <bb ")) {
		VEC_PUSH(&block->targets, number_at(line));
	} else if (text_skip(&line, "gimple_") || text_skip(&line, "# gimple_")) {
		read_statement(parser, block, line);
	}
}

static void read_line(struct parser *parser, const char *line)
{
	struct gimple_function *function = parser->function;
	if (text_starts_with(line, ";; Function ")) {
		begin_function(parser, line);
	} else if (!function) {
		return;
	} else if (!parser->in_body) {
		parser->in_body = strcmp(line, "{") == 0;
		if (parser->in_body)
			read_parameters(function, parser->previous_line);
	} else if (strcmp(line, "}") == 0) {
		parser->function = NULL;
	} else if (text_skip(&line, ";;   basic block ")) {
		VEC_PUSH(&function->blocks, (struct gimple_block){.number = number_at(line)});
		parser->in_successors = false;
	} else if (function->blocks.count > 0) {
		read_block_line(parser, &VEC_LAST(&function->blocks), line + strspn(line, " "));
	} else if (text_skip(&line, "  ") && text_ends_with(line, ";")) {
		declare(function, line, strlen(line) - 1);
	}
}

void gimple_dump_parse(const char *text, struct gimple_dump *out)
{
	struct parser parser = {.dump = out, .previous_line = ""};
	AUTO(memory_release) char *lines = string_copy(text);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n")); parser.previous_line = line)
		read_line(&parser, line);
}

static void block_release(struct gimple_block *block)
{
	VEC_FOREACH(statement, &block->statements)
		vec_release(&statement->operands);
	vec_release(&block->statements);
	vec_release(&block->targets);
	vec_release(&block->successors);
}

static void function_release(struct gimple_function *function)
{
	VEC_FOREACH(block, &function->blocks)
		block_release(block);
	vec_release(&function->blocks);
	vec_release(&function->variables);
	string_table_release(&function->variable_names);
}

void gimple_dump_keep(struct gimple_dump *dump, const char *pattern)
{
	size_t kept_count = 0;
	VEC_FOREACH(function, &dump->functions) {
		if (text_matches(pattern, function->symbol))
			dump->functions.items[kept_count++] = *function;
		else
			function_release(function);
	}
	dump->functions.count = kept_count;
}

void gimple_dump_release(struct gimple_dump *dump)
{
	VEC_FOREACH(function, &dump->functions)
		function_release(function);
	vec_release(&dump->functions);
	string_table_release(&dump->strings);
}
