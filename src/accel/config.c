#include "accel/config.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define TEMPLATE_HINT "`hotseat accel conf --template` prints an example"
#define MISSION "mission"
#define STOP_STRATEGY "stop-strategy"

struct parser {
	const char *folder;
	/// One of the two names above, or NULL before the first section.
	const char *section;
	/// A bit for each of KEYS.
	unsigned seen_keys;
	/// The strategy can also be given as `type` and `condition`, in either order.
	const char *strategy_type;
	const char *strategy_condition;
	struct accel_config config;
};

static char *absolute_path(const struct parser *parser, const char *path)
{
	return path[0] == '/' ? string_copy(path) : string_format("%s/%s", parser->folder, path);
}

static struct error *set_origin(struct parser *parser, const char *value)
{
	parser->config.origin_exe = absolute_path(parser, value);
	return NULL;
}

static struct error *set_snapshot_folder(struct parser *parser, const char *value)
{
	parser->config.snapshot_folder = absolute_path(parser, value);
	return NULL;
}

static struct error *set_progress(struct parser *parser, const char *value)
{
	parser->config.progress = string_copy(value);
	return NULL;
}

static struct error *set_log_type(struct parser *parser, const char *value)
{
	(void)parser;
	if (strcasecmp(value, "instrument") == 0)
		return NULL;
	return error_hint(error_new("log-type '%s' is not supported", value),
			  "write log-type=instrument");
}

static struct error *set_hotpatch_type(struct parser *parser, const char *value)
{
	(void)parser;
	if (strcasecmp(value, "mode1") == 0)
		return NULL;
	return error_hint(error_new("hotpatch-type '%s' is not supported", value),
			  "write hotpatch-type=mode1");
}

static struct error *check_no_strategy(const struct parser *parser)
{
	if (!parser->config.runs_once && parser->config.period_s == 0)
		return NULL;
	return error_hint(error_new("there are two stop strategies"),
			  "keep either run-times or period");
}

static struct error *set_run_times(struct parser *parser, const char *value)
{
	if (strcmp(value, "1") != 0)
		return error_hint(error_new("run-times must be 1, not '%s'", value),
				  "run `hotseat accel start` again for another round");
	struct error *err = check_no_strategy(parser);
	parser->config.runs_once = true;
	return err;
}

static struct error *set_period(struct parser *parser, const char *value)
{
	uint64_t seconds;
	if (!text_parse_count(value, ACCEL_LONGEST_PERIOD_S, &seconds) || seconds == 0)
		return error_new("period must be 1 to %d seconds, not '%s'", ACCEL_LONGEST_PERIOD_S,
				 value);
	struct error *err = check_no_strategy(parser);
	parser->config.period_s = (unsigned)seconds;
	return err;
}

static struct error *set_type(struct parser *parser, const char *value)
{
	if (strcasecmp(value, "run-times") != 0 && strcasecmp(value, "period") != 0)
		return error_new("type must be run-times or period, not '%s'", value);
	parser->strategy_type = value;
	return NULL;
}

static struct error *set_condition(struct parser *parser, const char *value)
{
	parser->strategy_condition = value;
	return NULL;
}

static const struct key {
	const char *section;
	const char *name;
	struct error *(*set)(struct parser *parser, const char *value);
} KEYS[] = {
	{MISSION, "origin-exe", set_origin},
	{MISSION, "snapshot-path", set_snapshot_folder},
	{MISSION, "progress", set_progress},
	{MISSION, "log-type", set_log_type},
	{MISSION, "hotpatch-type", set_hotpatch_type},
	{STOP_STRATEGY, "run-times", set_run_times},
	{STOP_STRATEGY, "period", set_period},
	{STOP_STRATEGY, "type", set_type},
	{STOP_STRATEGY, "condition", set_condition},
};

/// A comment starts the text or follows a blank, so that a path may hold its mark.
static char *without_comment(char *text)
{
	for (char *at = text; *at; at++) {
		if ((*at == '#' || *at == ';') && (at == text || isspace((unsigned char)at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return text_trim(text);
}

/// NULL if a quotation is not closed, or if more than a comment follows it.
static const char *parse_value(char *text)
{
	text = text_trim(text);
	if (*text != '"' && *text != '\'')
		return without_comment(text);
	for (char *end = strchr(text + 1, *text); end; end = strchr(end + 1, *text)) {
		char next = end[1 + strspn(end + 1, " \t")];
		if (next == '\0' || next == '#' || next == ';') {
			*end = '\0';
			return text + 1;
		}
	}
	return NULL;
}

static struct error *parse_setting(struct parser *parser, const char *name, const char *value)
{
	for (size_t i = 0; i < ARRAY_LENGTH(KEYS); i++) {
		const struct key *key = &KEYS[i];
		if (strcasecmp(key->name, name) != 0)
			continue;
		if (!parser->section || strcmp(parser->section, key->section) != 0)
			return error_new("%s belongs under [%s]", key->name, key->section);
		if (!value)
			return error_new("the quotes of %s do not enclose its value", key->name);
		if (!*value)
			return NULL;
		if (parser->seen_keys & 1U << i)
			return error_new("%s is set twice", key->name);
		parser->seen_keys |= 1U << i;
		return key->set(parser, value);
	}
	return error_new("unknown key '%s'", name);
}

static struct error *parse_line(struct parser *parser, char *line)
{
	line = text_trim(line);
	if (*line == '\0' || *line == '#' || *line == ';')
		return NULL;
	if (*line == '[') {
		line = without_comment(line);
		if (strcasecmp(line, "[" MISSION "]") == 0)
			parser->section = MISSION;
		else if (strcasecmp(line, "[" STOP_STRATEGY "]") == 0)
			parser->section = STOP_STRATEGY;
		else
			return error_new("unknown section %s", line);
		return NULL;
	}
	char *equals = strchr(line, '=');
	if (!equals)
		return error_new("expected KEY=VALUE or [SECTION]");
	*equals = '\0';
	return parse_setting(parser, text_trim(line), parse_value(equals + 1));
}

/// Applies `type` and `condition` once both are there.
static struct error *join_strategy(struct parser *parser)
{
	if (!parser->strategy_type || !parser->strategy_condition)
		return NULL;
	const char *condition = TAKE(parser->strategy_condition);
	return strcasecmp(TAKE(parser->strategy_type), "period") == 0
		       ? set_period(parser, condition)
		       : set_run_times(parser, condition);
}

static struct error *parse_lines(struct parser *parser, char *text)
{
	size_t number = 0;
	while (*text) {
		char *line = text;
		char *end = line + strcspn(line, "\r\n");
		text = end + (*end == '\r');
		text += *text == '\n';
		*end = '\0';
		number++;
		struct error *err = parse_line(parser, line) ?: join_strategy(parser);
		if (err)
			return error_wrap(err, "%zu", number);
	}
	if (parser->strategy_type || parser->strategy_condition)
		return error_new("%zu: the stop strategy needs both type and condition", number);
	return NULL;
}

struct error *accel_config_parse(const char *text, const char *folder, struct accel_config *out)
{
	text_skip(&text, UTF8_BYTE_ORDER_MARK);
	AUTO(memory_release) char *copy = string_copy(text);
	struct parser parser = {.folder = folder};
	struct error *err = parse_lines(&parser, copy);
	if (err) {
		accel_config_release(&parser.config);
		return err->hint ? err : error_hint(err, TEMPLATE_HINT);
	}
	*out = parser.config;
	return NULL;
}

struct error *accel_config_read(const char *path, struct accel_config *out)
{
	struct stat info = {0};
	if (stat(path, &info) == 0 && !S_ISDIR(info.st_mode) &&
	    (S_ISCHR(info.st_mode) || info.st_size > ACCEL_CONFIG_MOST_BYTES))
		return error_hint(
			error_new("%s is not a configuration file of at most 64 kB", path),
			TEMPLATE_HINT);
	AUTO(buffer_release) struct buffer contents = {0};
	struct error *err = file_read(path, &contents);
	if (err)
		return err;
	if (strlen(buffer_text(&contents)) != contents.size)
		return error_hint(error_new("%s is not plain text", path), "save it as UTF-8");

	// The folder of a pipe would mean nothing.
	AUTO(memory_release) char *named = S_ISREG(info.st_mode) ? path_folder(path) : NULL;
	AUTO(memory_release) char *folder = realpath(named ?: ".", NULL);
	if (!folder)
		return error_errno("cannot find the folder of %s", path);
	err = accel_config_parse(buffer_text(&contents), folder, out);
	if (err) {
		char *placed = string_format("%s:%s", path, err->message);
		free(err->message);
		err->message = placed;
	}
	return err;
}

static void format_text(struct buffer *out, const char *key, const char *value)
{
	if (!value)
		return;
	char quote = strchr(value, '"') ? '\'' : '"';
	buffer_printf(out, "%s=%c%s%c\n", key, quote, value, quote);
}

void accel_config_format(const struct accel_config *config, struct buffer *out)
{
	buffer_puts(out, "[" MISSION "]\n");
	format_text(out, "origin-exe", config->origin_exe);
	format_text(out, "snapshot-path", config->snapshot_folder);
	format_text(out, "progress", config->progress);
	buffer_puts(out, "[" STOP_STRATEGY "]\n");
	if (config->period_s)
		buffer_printf(out, "period=%u\n", config->period_s);
	if (config->runs_once)
		buffer_puts(out, "run-times=1\n");
}

struct error *accel_config_load(const struct accel_state *state, struct accel_config *out)
{
	AUTO(memory_release) char *path = accel_state_path(state, STATE_CONFIG_FILE);
	return access(path, F_OK) == 0 ? accel_config_read(path, out) : NULL;
}

struct error *accel_config_store(const struct accel_config *config, const struct accel_state *state)
{
	AUTO(buffer_release) struct buffer text = {0};
	accel_config_format(config, &text);
	// The name of the file's folder, which is in its paths by now, can be anything.
	AUTO(accel_config_release) struct accel_config again = {0};
	AUTO(error_release)
	struct error *unreadable = accel_config_parse(buffer_text(&text), "/", &again);
	if (unreadable)
		return error_hint(error_new("a path has a line break, or quotes of both kinds"),
				  "give it through a symbolic link with a plain name");
	AUTO(memory_release) char *path = accel_state_path(state, STATE_CONFIG_FILE);
	return file_replace(path, text.bytes, text.size);
}

void accel_config_release(struct accel_config *config)
{
	free(config->origin_exe);
	free(config->snapshot_folder);
	free(config->progress);
	*config = (struct accel_config){0};
}
