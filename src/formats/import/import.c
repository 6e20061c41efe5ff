#include "formats/import/import.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/text.h"
#include "profile/format.h"

enum {
	QUOTED_BYTES = 60,
};

#define LIMIT_HINT "docs/import.md lists the limits; split the file, or record less"

struct named_function {
	struct function_id function;
	/// NO_INDEX until it is asked for.
	struct frame_id frame;
	const char *symbol;
	size_t length;
	struct module_id module;
};

typedef VEC(uint32_t) index_list;

struct import_state {
	const struct import_format *format;
	char *path;

	VEC(struct named_function) functions;
	struct index_map function_by_hash;

	weight_list weights;
	/// By metric and stack: the weight of the first thread that had it. Those of other threads
	/// are in the map, which is slower.
	index_list first_weights[MAX_METRICS];
	struct index_map other_weights;
	cost_list costs;
	/// Of each metric's own values.
	uint64_t sums[MAX_METRICS];

	uint64_t unparsed;
	const char *unparsed_noun;
	char *first_unparsed;
	char *damage;
	char *refusal;

	/// The first batch is fetched early, to see that there is one.
	struct event_batch first_batch;
	bool has_given_weights;
	bool has_given_costs;
	bool has_ended;
};

/// Sets *text from the arguments that follow `format`, unless it is set.
#define KEEP_FIRST(text, format)                                     \
	do {                                                         \
		va_list arguments;                                   \
		va_start(arguments, format);                         \
		if (!*(text))                                        \
			*(text) = string_vformat(format, arguments); \
		va_end(arguments);                                   \
	} while (0)

void import_stop(struct import *import, const char *format, ...)
{
	KEEP_FIRST(&import->state->damage, format);
}

void import_refuse(struct import *import, const char *format, ...)
{
	KEEP_FIRST(&import->state->refusal, format);
}

void import_skip_record(struct import *import, const char *format, ...)
{
	KEEP_FIRST(&import->state->first_unparsed, format);
	import->state->unparsed++;
}

void import_skip_line(struct import *import, const struct input_line *line)
{
	import->state->unparsed_noun = "line";
	if (!line->is_ended)
		import_stop(import, "line %s, the last, is incomplete",
			    text_count(line->number).text);
	else if (import->state->first_unparsed)
		import->state->unparsed++;
	else
		import_skip_record(import, "line %s: %.*s%s", text_count(line->number).text,
				   QUOTED_BYTES, line->text,
				   line->length > QUOTED_BYTES ? "..." : "");
}

void import_note(struct import *import, const char *format, ...)
{
	AUTO(memory_release) char *note = NULL;
	KEEP_FIRST(&note, format);
	const char *earlier = profile_text(&import->profile, FACT_OF_RUN, 0, FACT_IMPORT_NOTES);
	if (earlier && strstr(earlier, note))
		return;
	AUTO(memory_release) char *all = string_format("%s%s\n", earlier ? earlier : "", note);
	profile_set_text(&import->profile, FACT_IMPORT_NOTES, all);
}

bool import_goes_on(struct import *import)
{
	const struct profile *profile = &import->profile;
	if (!LIKELY(profile->frames.count < MAX_DEFINITIONS &&
		    profile->functions.count < MAX_DEFINITIONS &&
		    profile->modules.count < MAX_DEFINITIONS &&
		    profile->threads.count < MAX_DEFINITIONS))
		import_refuse(import, "it has more than %s functions, lines, modules or threads",
			      text_count(MAX_DEFINITIONS).text);
	if (!LIKELY(profile->stacks.count < MAX_STACKS && profile->sites.count < MAX_SITES &&
		    import->state->weights.count < MAX_STACKS))
		import_refuse(import, "it has more than %s distinct stacks or instructions",
			      text_count(MAX_STACKS).text);
	return !import->state->damage && !import->state->refusal;
}

bool import_line(struct import *import, struct input_line *out)
{
	if (!import_goes_on(import) || !input_line(import->input, out))
		return false;
	if (LIKELY(out->is_ended) || out->length == 0)
		return true;
	if (out->number == 1 && strchr(out->text, '\r')) {
		import_stop(import,
			    "its lines end in carriage returns alone (tr '\\r' '\\n' mends that)");
		return false;
	}
	if (isdigit((unsigned char)out->text[out->length - 1]))
		import_note(import, "line %s, the last, has no line feed, so its number may be cut",
			    text_count(out->number).text);
	return true;
}

struct module_id import_module(struct import *import, const char *path, const char *build_id)
{
	return profile_intern_module(
		&import->profile,
		(struct module){path && *path ? path : UNKNOWN_MODULE_PATH, build_id});
}

static struct named_function define_function(struct import *import, struct module_id module,
					     const char *symbol, size_t length)
{
	AUTO(memory_release) char *copy = string_copy_prefix(symbol, length);
	AUTO(memory_release) char *name = import_demangle(copy);
	struct function_id id = profile_intern_function(
		&import->profile,
		(struct function){.module = module, .symbol = copy, .name = name});
	const char *kept = import->profile.functions.items[id.index].symbol;
	return (struct named_function){id, {NO_INDEX}, kept, length, module};
}

static struct named_function *find_function(struct import *import, struct module_id module,
					    const char *symbol, size_t length)
{
	struct import_state *state = import->state;
	length = strnlen(symbol, length);
	// Symbols whose hashes collide take successive keys.
	for (uint64_t key = XXH3_64bits_withSeed(symbol, length, module.index);; key++) {
		uint32_t index = index_map_get(&state->function_by_hash, key);
		if (index == NO_INDEX) {
			index_map_put(&state->function_by_hash, key, state->functions.count);
			VEC_PUSH(&state->functions,
				 define_function(import, module, symbol, length));
			return &VEC_LAST(&state->functions);
		}
		struct named_function *known = &state->functions.items[index];
		if (known->length == length && known->module.index == module.index &&
		    memcmp(known->symbol, symbol, length) == 0)
			return known;
	}
}

struct function_id import_function(struct import *import, struct module_id module,
				   const char *symbol, size_t length)
{
	return find_function(import, module, symbol, length)->function;
}

struct frame_id import_frame(struct import *import, struct module_id module, const char *symbol,
			     size_t length)
{
	struct named_function *known = find_function(import, module, symbol, length);
	if (known->frame.index == NO_INDEX)
		known->frame = profile_intern_frame(&import->profile,
						    (struct frame){.function = known->function});
	return known->frame;
}

struct thread_id import_only_thread(struct import *import)
{
	if (import->profile.threads.count == 0)
		profile_add_thread(&import->profile, (struct thread){.name = "all"});
	return (struct thread_id){0};
}

struct metric_id import_metric(struct import *import, struct metric metric)
{
	struct metric_id id = profile_find_metric(&import->profile, metric.name);
	if (id.index != NO_INDEX)
		return id;
	if (import->profile.metrics.count < MAX_METRICS)
		return profile_add_metric(&import->profile, metric);
	import_refuse(import, "it has more than %d metrics", MAX_METRICS);
	return (struct metric_id){0};
}

static bool fits_sum(struct import *import, struct metric_id metric, uint64_t value)
{
	uint64_t *sum = &import->state->sums[metric.index];
	if (LIKELY(value <= MAX_WEIGHT_SUM - *sum)) {
		*sum += value;
		return true;
	}
	import_refuse(import, "its values of %s add up to more than 2^62",
		      import->profile.metrics.items[metric.index].name);
	return false;
}

/// The index of the weight to add to, which is the list's length if there is none yet.
static uint32_t find_weight(struct import_state *state, const struct weight *weight)
{
	index_list *firsts = &state->first_weights[weight->metric.index];
	while (firsts->count <= weight->stack.index)
		VEC_PUSH(firsts, NO_INDEX);
	uint32_t *first = &firsts->items[weight->stack.index];
	if (*first == NO_INDEX)
		return *first = state->weights.count;
	if (state->weights.items[*first].thread.index == weight->thread.index)
		return *first;
	uint64_t key = index_pair(*first, weight->thread.index);
	uint32_t index = index_map_get(&state->other_weights, key);
	if (index != NO_INDEX)
		return index;
	index_map_put(&state->other_weights, key, state->weights.count);
	return state->weights.count;
}

void import_add_weight(struct import *import, struct weight weight)
{
	struct import_state *state = import->state;
	if (!fits_sum(import, weight.metric, weight.value))
		return;
	uint32_t index = find_weight(state, &weight);
	if (index == state->weights.count) {
		VEC_PUSH(&state->weights, weight);
		return;
	}
	state->weights.items[index].samples += weight.samples;
	state->weights.items[index].value += weight.value;
}

void import_add_cost(struct import *import, struct cost cost)
{
	if (cost_is_of_call(&cost) || fits_sum(import, cost.metric, cost.value))
		VEC_PUSH(&import->state->costs, cost);
}

weight_list *import_weights(struct import *import)
{
	return &import->state->weights;
}

/// Where the input itself gave out, that is the cause of whatever the reader made of it.
static char *describe_damage(const struct import *import)
{
	const struct import_state *state = import->state;
	const char *problem = input_problem(import->input);
	if (problem && state->damage)
		return string_format("%s, and %s", problem, state->damage);
	if (problem || state->damage)
		return string_copy(problem ? problem : state->damage);
	return state->refusal ? string_copy(state->refusal) : NULL;
}

static void set_closing_facts(struct import *import)
{
	struct import_state *state = import->state;
	state->has_ended = true;
	profile_set_count(&import->profile, FACT_UNPARSED, state->unparsed);
	if (state->unparsed > 0)
		profile_add_warning(&import->profile, "%s %s%s of %s left out as unreadable; %s %s",
				    text_count(state->unparsed).text, state->unparsed_noun,
				    text_plural(state->unparsed), import->path,
				    state->unparsed > 1 ? "the first is" : "it is",
				    state->first_unparsed);
	AUTO(memory_release) char *damage = describe_damage(import);
	if (!damage)
		return;
	AUTO(memory_release) char *text = string_format("%s: %s", import->path, damage);
	profile_set_text(&import->profile, FACT_DAMAGE, text);
}

static bool next_records(void *context, struct profile_records *out)
{
	struct import *import = context;
	struct import_state *state = import->state;
	if (!state->has_given_weights && state->weights.count > 0) {
		state->has_given_weights = true;
		out->weights = &state->weights;
	} else if (!state->has_given_costs && state->costs.count > 0) {
		state->has_given_costs = true;
		out->costs = &state->costs;
	} else if (state->first_batch.count > 0) {
		out->events = state->first_batch;
		state->first_batch.count = 0;
	} else if (state->has_ended) {
		return false;
	} else if (!import->events.next(import->events.context, &out->events)) {
		set_closing_facts(import);
		return false;
	}
	return true;
}

static uint64_t read_bytes(const void *context)
{
	const struct import *import = context;
	return input_read_bytes(import->input);
}

static void import_free(void *context)
{
	struct import *import = context;
	struct import_state *state = import->state;
	if (import->events.release)
		import->events.release(import->events.context);
	free(state->path);
	vec_release(&state->functions);
	index_map_release(&state->function_by_hash);
	vec_release(&state->weights);
	for (size_t i = 0; i < MAX_METRICS; i++)
		vec_release(&state->first_weights[i]);
	index_map_release(&state->other_weights);
	vec_release(&state->costs);
	free(state->first_unparsed);
	free(state->damage);
	free(state->refusal);
	free(state);
	profile_release(&import->profile);
	input_close(import->input);
	free(import);
}

DEFINE_RELEASE(import, import_free)

static struct import *import_new(const struct import_format *format, struct input *input,
				 const char *path)
{
	struct import *import = memory_new(1, sizeof(*import));
	import->state = memory_new(1, sizeof(*import->state));
	import->state->format = format;
	import->state->unparsed_noun = "record";
	import->path = import->state->path = string_copy(path);
	import->input = input;
	import->profile.kind = string_table_keep(&import->profile.strings, format->kind);
	profile_set_text(&import->profile, FACT_FORMAT, format->name);
	profile_set_text(&import->profile, FACT_FORMAT_NOUN, format->noun);
	profile_set_text(&import->profile, FACT_IMPORTED_FROM, path);
	return import;
}

static struct error *explain_emptiness(const struct import *import)
{
	const struct import_state *state = import->state;
	AUTO(memory_release) char *damage = describe_damage(import);
	if (damage)
		return error_hint(error_new("%s, before any data", damage),
				  "copy the file again, or repeat the run");
	if (state->unparsed > 0)
		return error_hint(error_new("it looks like a %s, but nothing in it makes sense, "
					    "from %s",
					    state->format->noun, state->first_unparsed),
				  "copy the file again, or repeat the run");
	bool is_of_contention =
		profile_find_metric(&import->profile, "contentions").index != NO_INDEX;
	struct error *err = error_new("it is a %s with no measurements in it", state->format->noun);
	err->system_code = ENODATA;
	return error_hint(
		err, "%s",
		is_of_contention
			? "Go records none until the program calls runtime.SetMutexProfileFraction "
			  "or SetBlockProfileRate"
			: "the program may have ended too soon: repeat the run with more work");
}

/// A limit that was passed is the cause of any other failure.
static struct error *check_result(struct import *import, struct error *failure)
{
	struct import_state *state = import->state;
	if (input_is_over_limit(import->input))
		import_refuse(import, "%s", input_problem(import->input));
	if (!import_goes_on(import) && state->refusal) {
		error_free(failure);
		return error_hint(error_new("%s", state->refusal), LIMIT_HINT);
	}
	if (failure)
		return input_problem(import->input)
			       ? error_wrap(failure, "%s", input_problem(import->input))
			       : failure;
	bool has_data = state->weights.count > 0 || state->costs.count > 0 ||
			state->first_batch.count > 0 ||
			import->profile.experiments.windows.count > 0;
	return has_data ? NULL : explain_emptiness(import);
}

struct error *import_run(const struct import_format *format, struct input *input, const char *path,
			 struct profile_reader **out)
{
	AUTO(import_release) struct import *import = import_new(format, input, path);
	struct import_state *state = import->state;
	struct error *err = format->read(import);
	if (!err && import->events.next &&
	    !import->events.next(import->events.context, &state->first_batch))
		state->first_batch.count = 0;
	input_watch(input, (struct input_watcher){0});
	err = check_result(import, err);
	if (err)
		return error_wrap(err, "cannot read %s", path);
	if (state->first_batch.count == 0)
		set_closing_facts(import);
	struct record_source source = {import, &import->profile, next_records, read_bytes,
				       import_free};
	*out = profile_reader_over(source);
	import = NULL;
	return NULL;
}
