#include "profile/profile.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/causal_facts.h"
#include "profile/facts.h"
#include "profile/imported.h"

bool module_is_program(const struct module *module)
{
	const char *name = path_base_name(module->path);
	return *name != '[' && !text_ends_with(name, ".so") && !strstr(name, ".so.");
}

void profile_release(struct profile *profile)
{
	string_list_release(&profile->command);
	vec_release(&profile->metrics);
	vec_release(&profile->modules);
	vec_release(&profile->functions);
	vec_release(&profile->frames);
	vec_release(&profile->stacks);
	vec_release(&profile->sites);
	vec_release(&profile->threads);
	vec_release(&profile->communicators);
	vec_release(&profile->facts);
	experiments_release(&profile->experiments);
	string_table_release(&profile->strings);
	string_table_release(&profile->module_keys);
	string_table_release(&profile->function_keys);
	string_table_release(&profile->communicator_keys);
	index_map_release(&profile->fact_by_key);
	VEC_FOREACH(frames, &profile->function_frames)
		index_map_release(&frames->others);
	vec_release(&profile->function_frames);
	index_map_release(&profile->stack_by_key);
	*profile = (struct profile){0};
}

/// Replaces *text with the profile's own copy, and returns the copy's index. NULL counts as "".
static uint32_t keep(struct profile *profile, const char **text)
{
	uint32_t index = string_table_intern(&profile->strings, *text ? *text : "");
	*text = profile->strings.strings.items[index];
	return index;
}

void profile_describe_run(struct profile *profile, const char *kind, char *const *command)
{
	profile->kind = string_table_keep(&profile->strings, kind);
	string_list_add_all(&profile->command, command);

	struct utsname system;
	if (uname(&system) == 0) {
		profile_set_fact(profile,
				 (struct fact){.name = FACT_HOST, .text = system.nodename});
		profile_set_fact(profile,
				 (struct fact){.name = FACT_KERNEL, .text = system.release});
	}
	double cpu_count = (double)sysconf(_SC_NPROCESSORS_ONLN);
	profile_set_fact(profile, (struct fact){.name = FACT_CPU_COUNT, .number = cpu_count});

	time_t now = time(NULL);
	struct tm utc;
	char date[sizeof("2000-01-01T00:00:00Z")];
	if (gmtime_r(&now, &utc) && strftime(date, sizeof(date), "%FT%TZ", &utc))
		profile_set_fact(profile, (struct fact){.name = FACT_DATE, .text = date});
}

bool profile_has_same_arguments(const struct profile *one, const struct profile *other)
{
	bool are_same = one->command.count == other->command.count;
	for (size_t i = 1; are_same && i < one->command.count; i++)
		are_same = strcmp(one->command.items[i], other->command.items[i]) == 0;
	return are_same;
}

void profile_forget_run(struct profile *profile)
{
	string_list_release(&profile->command);
	profile->command = (string_list){0};
	profile->facts.count = 0;
	index_map_release(&profile->fact_by_key);
	profile->fact_by_key = (struct index_map){0};
}

struct metric_id profile_add_metric(struct profile *profile, struct metric metric)
{
	keep(profile, &metric.name);
	keep(profile, &metric.unit);
	VEC_PUSH(&profile->metrics, metric);
	return (struct metric_id){profile->metrics.count - 1};
}

struct metric_id profile_find_metric(const struct profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->metrics.count; i++)
		if (strcmp(profile->metrics.items[i].name, name) == 0)
			return (struct metric_id){i};
	return (struct metric_id){NO_INDEX};
}

struct module_id profile_intern_module(struct profile *profile, struct module module)
{
	uint32_t path = keep(profile, &module.path);
	uint32_t build_id = keep(profile, &module.build_id);
	AUTO(memory_release) char *key = string_format("%x %x", path, build_id);
	uint32_t index = string_table_intern(&profile->module_keys, key);
	if (index == profile->modules.count)
		VEC_PUSH(&profile->modules, module);
	return (struct module_id){index};
}

struct function_id profile_intern_function(struct profile *profile, struct function function)
{
	uint32_t symbol = keep(profile, &function.symbol);
	uint32_t name = keep(profile, &function.name);
	uint32_t file = keep(profile, &function.file);
	AUTO(memory_release)
	char *key = string_format("%x %x %x %x %x %x", function.module.index, symbol, name, file,
				  function.line, function.ordinal);
	uint32_t index = string_table_intern(&profile->function_keys, key);
	if (index == profile->functions.count)
		VEC_PUSH(&profile->functions, function);
	return (struct function_id){index};
}

struct thread_id profile_add_thread(struct profile *profile, struct thread thread)
{
	keep(profile, &thread.name);
	keep(profile, &thread.program);
	VEC_PUSH(&profile->threads, thread);
	return (struct thread_id){profile->threads.count - 1};
}

static uint64_t fact_key(enum fact_subject subject, uint32_t index, uint32_t name_index)
{
	return index_pair(name_index * FACT_SUBJECT_COUNT + subject, index);
}

void profile_set_fact(struct profile *profile, struct fact fact)
{
	uint64_t key = fact_key(fact.subject, fact.index, keep(profile, &fact.name));
	if (fact.text)
		keep(profile, &fact.text);

	uint32_t position = index_map_get(&profile->fact_by_key, key);
	if (position == NO_INDEX) {
		fact.revision = ++profile->fact_revision;
		index_map_put(&profile->fact_by_key, key, profile->facts.count);
		VEC_PUSH(&profile->facts, fact);
		return;
	}
	struct fact *old = &profile->facts.items[position];
	if (old->number != fact.number || old->text != fact.text) {
		fact.revision = ++profile->fact_revision;
		*old = fact;
	}
}

void profile_set_count(struct profile *profile, const char *name, uint64_t count)
{
	if (count != 0)
		profile_set_fact(profile, (struct fact){.name = name, .number = (double)count});
}

void profile_set_function_number(struct profile *profile, struct function_id function,
				 const char *name, double number)
{
	profile_set_fact(profile,
			 (struct fact){FACT_OF_FUNCTION, function.index, name, .number = number});
}

bool function_is_partly_traced(const struct profile *profile, struct function_id function)
{
	return profile_count(profile, FACT_OF_FUNCTION, function.index, FACT_TRACED_FROM_NS) ||
	       profile_count(profile, FACT_OF_FUNCTION, function.index, FACT_TIMES_DROPPED);
}

bool function_is_muted(const struct profile *profile, struct function_id function)
{
	return profile_count(profile, FACT_OF_FUNCTION, function.index, FACT_REGION_MUTED) > 0;
}

/// One rank's file alone is no job, and lacks none.
static bool lacks_ranks(const struct profile *profile)
{
	uint64_t read = profile_count(profile, FACT_OF_RUN, 0, FACT_RANKS_READ);
	return read > 0 && read < profile_count(profile, FACT_OF_RUN, 0, FACT_RANK_COUNT);
}

bool profile_has_all_calls(const struct profile *profile)
{
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(profile);
	return !lacks_ranks(profile) && !cut_short &&
	       profile_count(profile, FACT_OF_RUN, 0, FACT_CALLS_MISSING) == 0 &&
	       profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS) == 0 &&
	       profile_count(profile, FACT_OF_RUN, 0, FACT_UNTRACED_EXECS) == 0;
}

void profile_set_text(struct profile *profile, const char *name, const char *text)
{
	if (text)
		profile_set_fact(profile, (struct fact){.name = name, .text = text});
}

const struct fact *profile_find_fact(const struct profile *profile, enum fact_subject subject,
				     uint32_t index, const char *name)
{
	uint32_t name_index = string_table_find(&profile->strings, name);
	if (name_index == NO_INDEX)
		return NULL;
	uint32_t position =
		index_map_get(&profile->fact_by_key, fact_key(subject, index, name_index));
	return position == NO_INDEX ? NULL : &profile->facts.items[position];
}

double profile_number(const struct profile *profile, enum fact_subject subject, uint32_t index,
		      const char *name)
{
	const struct fact *fact = profile_find_fact(profile, subject, index, name);
	return fact ? fact->number : 0;
}

uint64_t profile_count(const struct profile *profile, enum fact_subject subject, uint32_t index,
		       const char *name)
{
	double number = profile_number(profile, subject, index, name);
	return number > 0 && number < (double)INT64_MAX ? (uint64_t)number : 0;
}

const char *profile_text(const struct profile *profile, enum fact_subject subject, uint32_t index,
			 const char *name)
{
	const struct fact *fact = profile_find_fact(profile, subject, index, name);
	return fact ? fact->text : NULL;
}

const char *fact_condition_label(const struct fact *fact)
{
	bool is_condition = fact->subject == FACT_OF_RUN && fact->text &&
			    text_starts_with(fact->name, FACT_CONDITION);
	return is_condition ? fact->name + strlen(FACT_CONDITION) : NULL;
}

const char *profile_thread_name(const struct profile *profile, struct thread_id thread)
{
	const char *later = profile_text(profile, FACT_OF_THREAD, thread.index, FACT_THREAD_NAME);
	return later ? later : profile->threads.items[thread.index].name;
}

string_list profile_warnings(const struct profile *profile)
{
	string_list lines = {0};
	const char *text = profile_text(profile, FACT_OF_RUN, 0, FACT_WARNINGS);
	while (text && *(text += strspn(text, "\n"))) {
		size_t length = strcspn(text, "\n");
		string_list_adopt(&lines, string_copy_prefix(text, length));
		text += length;
	}
	return lines;
}

void profile_add_warning(struct profile *profile, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *warning = string_vformat(format, arguments);
	va_end(arguments);
	AUTO(string_list_release) string_list lines = profile_warnings(profile);
	if (string_list_contains(&lines, warning))
		return;
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(line, &lines)
		buffer_printf(&text, "%s\n", *line);
	buffer_printf(&text, "%s\n", warning);
	profile_set_text(profile, FACT_WARNINGS, buffer_text(&text));
}

const char *profile_noun(const struct profile *profile)
{
	if (!profile->kind)
		return "profile";
	const char *of_format = profile_text(profile, FACT_OF_RUN, 0, FACT_FORMAT_NOUN);
	if (of_format)
		return of_format;
	if (strcmp(profile->kind, KIND_CAUSAL) == 0)
		return "causal profile";
	if (strcmp(profile->kind, KIND_SCHED) == 0)
		return "scheduling profile";
	return strcmp(profile->kind, KIND_RECORD) == 0 ? "recording" : profile->kind;
}

static void add_reason(struct buffer *reasons, const char *reason)
{
	if (reason)
		buffer_printf(reasons, "%s%s", reasons->size ? "; " : "", reason);
}

bool profile_is_merged(const struct profile *profile)
{
	return profile_count(profile, FACT_OF_RUN, 0, FACT_FILE_COUNT) > 1;
}

char *profile_cut_short_reason(const struct profile *profile)
{
	AUTO(buffer_release) struct buffer reasons = {0};
	int signal_number = (int)profile_count(profile, FACT_OF_RUN, 0, FACT_SIGNAL);
	if (signal_number)
		buffer_printf(&reasons, "the program was ended by signal %d (%s)", signal_number,
			      strsignal(signal_number));
	add_reason(&reasons, profile_text(profile, FACT_OF_RUN, 0, FACT_STOPPED_EARLY));
	add_reason(&reasons, profile_text(profile, FACT_OF_RUN, 0, FACT_DAMAGE));
	return reasons.size ? string_copy(buffer_text(&reasons)) : NULL;
}
