#include "formats/import/callgrind_header.h"

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t"
/// A summary may include what belongs to no line. More than this share is worth a word.
#define SUMMARY_TOLERANCE 0.01

enum {
	/// A file can have any number of parts, each with something wrong.
	MAX_CHECKED_PARTS = 100
};

struct callgrind_header callgrind_header_begin(struct import *import)
{
	return (struct callgrind_header){
		.import = import,
		.position_count = 1,
		.address_column = NO_INDEX,
		.thread = {NO_INDEX},
	};
}

static const char *event_name(const struct callgrind_header *header, size_t event)
{
	return header->import->profile.metrics.items[header->events.items[event].index].name;
}

static void end_part(struct callgrind_header *header)
{
	if (!header->has_costs)
		return;
	double missing = (double)header->summary - (double)(int64_t)header->sums[0];
	if (header->part_count++ < MAX_CHECKED_PARTS && header->summary > 0 &&
	    missing > SUMMARY_TOLERANCE * (double)header->summary)
		import_note(header->import,
			    "a summary line says %s %s, of which the file's lines have only %s",
			    text_count(header->summary).text, event_name(header, 0),
			    text_count(header->sums[0]).text);
	memset(header->sums, 0, sizeof(header->sums));
	header->has_costs = false;
	header->is_closed = false;
	header->summary = 0;
}

/// What is in the last brackets of "Time_(10ns)" or "cpu-time (ns)", or NULL. The caller frees it.
static char *find_unit(const char *name)
{
	const char *open = strrchr(name, '(');
	if (!open || !text_ends_with(open, ")") || strlen(open) == strlen("()") ||
	    strchr(open, ' '))
		return NULL;
	return string_copy_prefix(open + 1, strlen(open) - strlen("()"));
}

/// "NAME : LONG NAME", or "NAME = FORMULA", which is of no use here.
static void read_event(struct callgrind_header *header, char *value)
{
	char *colon = strchr(value, ':');
	char *unit = colon && header->units.count < 2 * MAX_METRICS ? find_unit(colon) : NULL;
	if (!unit)
		return;
	string_list_adopt(&header->units, string_copy_prefix(value, strcspn(value, BLANKS ":=")));
	string_list_adopt(&header->units, unit);
}

static struct metric_id define_event(struct callgrind_header *header, const char *name)
{
	AUTO(memory_release) char *in_name = find_unit(name);
	struct metric metric = {name, in_name ? in_name : UNIT_COUNT, BASIS_EXACT};
	for (size_t i = 0; i < header->units.count; i += 2)
		if (strcmp(header->units.items[i], name) == 0)
			metric.unit = header->units.items[i + 1];
	return import_metric(header->import, metric);
}

static bool read_events(struct callgrind_header *header, char *value)
{
	end_part(header);
	header->events.count = 0;
	for (char *rest, *name = strtok_r(value, BLANKS, &rest); name;
	     name = strtok_r(NULL, BLANKS, &rest)) {
		if (header->events.count == MAX_METRICS) {
			import_refuse(header->import, "it has more than %d metrics", MAX_METRICS);
			break;
		}
		VEC_PUSH(&header->events, define_event(header, name));
	}
	return header->events.count > 0;
}

static void read_positions(struct callgrind_header *header, char *value)
{
	header->position_count = 0;
	header->address_column = NO_INDEX;
	header->line_column = NO_INDEX;
	for (char *rest, *name = strtok_r(value, BLANKS, &rest); name;
	     name = strtok_r(NULL, BLANKS, &rest)) {
		if (header->position_count == MAX_POSITIONS) {
			import_stop(header->import, "a line has more than %d kinds of position",
				    MAX_POSITIONS);
			return;
		}
		if (strcmp(name, "line") == 0)
			header->line_column = header->position_count;
		else if (strcmp(name, "instr") == 0)
			header->address_column = header->position_count;
		header->position_count++;
	}
}

static void read_command(struct callgrind_header *header, char *value)
{
	string_list *command = &header->import->profile.command;
	if (command->count > 0)
		return;
	for (char *rest, *word = strtok_r(value, BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest))
		string_list_add(command, word);
}

static void read_creator(struct callgrind_header *header, const char *value)
{
	profile_set_text(&header->import->profile, FACT_CREATOR, value);
	if (text_starts_with(value, "callgrind-") || strcmp(value, "hotseat") == 0)
		header->closing_key = "totals";
	else
		header->closing_key = text_starts_with(value, "xdebug") ? "summary" : NULL;
}

static void read_description(struct callgrind_header *header, const char *value)
{
	// Cachegrind names no creator.
	if (text_starts_with(value, "I1 cache:") &&
	    !profile_text(&header->import->profile, FACT_OF_RUN, 0, FACT_CREATOR))
		header->closing_key = "summary";
	const char *prefix = "cut short: ";
	if (text_starts_with(value, prefix))
		profile_set_text(&header->import->profile, FACT_STOPPED_EARLY,
				 value + strlen(prefix));
}

static void check_totals(struct callgrind_header *header, char *value)
{
	uint64_t total;
	for (size_t i = 0; i < header->events.count && callgrind_number(&value, &total); i++) {
		if (total == header->sums[i] || header->part_count >= MAX_CHECKED_PARTS)
			continue;
		profile_add_warning(&header->import->profile,
				    "a totals line of %s says %s %s, but its lines add up to %s",
				    header->import->path, text_count(total).text,
				    event_name(header, i), text_count(header->sums[i]).text);
		return;
	}
}

static bool read_id(struct callgrind_header *header, char *value, uint32_t *out)
{
	uint64_t id;
	if (!callgrind_number(&value, &id))
		return false;
	*out = (uint32_t)id;
	header->thread.index = NO_INDEX;
	return true;
}

bool callgrind_header_read(struct callgrind_header *header, const char *key, char *value)
{
	if (strcmp(key, "events") == 0)
		return read_events(header, value);
	if (strcmp(key, "pid") == 0)
		return read_id(header, value, &header->pid);
	if (strcmp(key, "thread") == 0)
		return read_id(header, value, &header->tid);
	if (header->closing_key && strcmp(key, header->closing_key) == 0)
		header->is_closed = true;

	if (strcmp(key, "summary") == 0 && !callgrind_number(&value, &header->summary))
		header->summary = 0;
	else if (strcmp(key, "totals") == 0 && header->has_costs)
		check_totals(header, value);
	else if (strcmp(key, "part") == 0)
		end_part(header);
	else if (strcmp(key, "event") == 0)
		read_event(header, value);
	else if (strcmp(key, "positions") == 0)
		read_positions(header, value);
	else if (strcmp(key, "cmd") == 0)
		read_command(header, value);
	else if (strcmp(key, "creator") == 0)
		read_creator(header, value);
	else if (strcmp(key, "desc") == 0)
		read_description(header, value);
	return true;
}

struct thread_id callgrind_header_thread(struct callgrind_header *header)
{
	if (LIKELY(header->thread.index != NO_INDEX))
		return header->thread;
	struct profile *profile = &header->import->profile;
	uint64_t key = index_pair(header->pid, header->tid);
	header->thread.index = index_map_get(&header->threads_by_id, key);
	if (header->thread.index == NO_INDEX) {
		const char *program = profile->command.count ? profile->command.items[0] : "";
		header->thread =
			profile_add_thread(profile, (struct thread){header->pid, header->tid, "",
								    path_base_name(program)});
		index_map_put(&header->threads_by_id, key, header->thread.index);
	}
	return header->thread;
}

bool callgrind_header_expects_more(const struct callgrind_header *header)
{
	return header->closing_key && !header->is_closed;
}

void callgrind_header_finish(struct callgrind_header *header, uint64_t line_number)
{
	if (callgrind_header_expects_more(header))
		import_stop(header->import, "it ends at line %s, without its '%s:' line",
			    text_count(line_number).text, header->closing_key);
	end_part(header);
	if (header->part_count > 1)
		import_note(header->import, "the file has %s parts, which are added together",
			    text_count(header->part_count).text);
}

void callgrind_header_release(struct callgrind_header *header)
{
	vec_release(&header->events);
	index_map_release(&header->threads_by_id);
	string_list_release(&header->units);
}
