#include "formats/import/pprof_tables.h"

#include "base/file.h"
#include "base/text.h"
#include "profile/format.h"

struct message_numbers pprof_numbers(struct cursor message)
{
	struct message_numbers numbers = {0};
	for (struct wire_field field; wire_next(&message, &field);)
		if (field.number < ARRAY_LENGTH(numbers.of))
			numbers.of[field.number] = field.value;
	return numbers;
}

bool pprof_field_is_sound(const struct wire_field *field)
{
	if (field->number >= PROFILE_FIELD_COUNT || field->number == PROFILE_COMMENT)
		return true;
	if (field->number > PROFILE_STRING && field->number != PROFILE_PERIOD_TYPE)
		return field->type == WIRE_VARINT;
	if (field->type != WIRE_BYTES || field->number == PROFILE_STRING)
		return field->type == WIRE_BYTES;
	struct cursor message = field->bytes;
	for (struct wire_field inner; wire_next(&message, &inner);)
		continue;
	return cursor_left(&message) == 0;
}

static void add_message(struct message_table *table, struct cursor message)
{
	// Mappings, locations and functions all have their id in the first field.
	uint64_t id = pprof_numbers(message).of[1];
	if (table->in_order_count == table->messages.count && id == table->messages.count + 1)
		table->in_order_count++;
	else
		index_map_put(&table->by_id, id, table->messages.count);
	VEC_PUSH(&table->messages, message);
}

static void add_field(struct pprof_tables *tables, const struct wire_field *field)
{
	if (field->number == PROFILE_SAMPLE_TYPE)
		VEC_PUSH(&tables->types, field->bytes);
	else if (field->number == PROFILE_STRING)
		VEC_PUSH(&tables->strings, field->bytes);
	else if (field->number == PROFILE_MAPPING)
		add_message(&tables->mappings, field->bytes);
	else if (field->number == PROFILE_LOCATION)
		add_message(&tables->locations, field->bytes);
	else if (field->number == PROFILE_FUNCTION)
		add_message(&tables->functions, field->bytes);
	else if (field->number < PROFILE_FIELD_COUNT)
		tables->numbers[field->number] = field->value;
}

static size_t definition_count(const struct pprof_tables *tables)
{
	return tables->types.count + tables->strings.count + tables->mappings.messages.count +
	       tables->locations.messages.count + tables->functions.messages.count;
}

void pprof_tables_load(struct pprof_tables *tables, struct cursor bytes)
{
	size_t sound_bytes = 0;
	for (struct wire_field field; wire_next(&bytes, &field) && pprof_field_is_sound(&field);) {
		sound_bytes = cursor_offset(&bytes);
		if (field.number == PROFILE_SAMPLE)
			continue;
		add_field(tables, &field);
		if (definition_count(tables) > MAX_DEFINITIONS) {
			import_refuse(tables->import, "it has more than %s definitions",
				      text_count(MAX_DEFINITIONS).text);
			break;
		}
	}
	tables->whole = cursor_over(bytes.bytes, sound_bytes);
	tables->texts = memory_new(tables->strings.count, sizeof(*tables->texts));
	tables->runs = memory_new(tables->locations.messages.count + 1, sizeof(*tables->runs));
}

const char *pprof_text(struct pprof_tables *tables, uint64_t index)
{
	if (index >= tables->strings.count) {
		tables->dangling_count += index > 0;
		return "";
	}
	if (!tables->texts[index]) {
		struct cursor bytes = tables->strings.items[index];
		AUTO(memory_release)
		char *text = string_copy_prefix((const char *)bytes.bytes, bytes.size);
		tables->texts[index] = string_table_keep(&tables->import->profile.strings, text);
	}
	return tables->texts[index];
}

/// Returns NO_INDEX if there is none. An id of 0 says so on purpose.
static uint32_t find_message(struct pprof_tables *tables, const struct message_table *table,
			     uint64_t id)
{
	if (id - 1 < table->in_order_count)
		return id - 1;
	uint32_t index = index_map_get(&table->by_id, id);
	tables->dangling_count += index == NO_INDEX && id != 0;
	return index;
}

static struct module_id find_module(struct pprof_tables *tables, uint64_t mapping_id)
{
	uint32_t index = find_message(tables, &tables->mappings, mapping_id);
	if (index == NO_INDEX)
		return import_module(tables->import, NULL, NULL);
	struct message_numbers mapping = pprof_numbers(tables->mappings.messages.items[index]);
	return import_module(tables->import, pprof_text(tables, mapping.of[MAPPING_PATH]),
			     pprof_text(tables, mapping.of[MAPPING_BUILD_ID]));
}

/// As in pprof, all of a module's code without names is one function.
static struct function_id nameless_function(struct pprof_tables *tables, struct module_id module)
{
	struct profile *profile = &tables->import->profile;
	const char *base = path_base_name(profile->modules.items[module.index].path);
	AUTO(memory_release)
	char *name = *base == '[' ? string_copy(base) : string_format("[%s]", base);
	struct function_id id = import_function(tables->import, module, name, strlen(name));
	profile_set_function_number(profile, id, FACT_UNRESOLVED, 1);
	if (*base != '[')
		profile_set_fact(
			profile,
			(struct fact){FACT_OF_MODULE, module.index, FACT_SHORTFALL,
				      .text = "the file has only addresses there; `go tool "
					      "pprof -proto PROGRAM FILE` adds names"});
	return id;
}

static uint32_t line_number(uint64_t value)
{
	return value <= INT32_MAX ? (uint32_t)value : 0;
}

static struct function_id define_function(struct pprof_tables *tables, struct module_id module,
					  struct cursor message)
{
	struct message_numbers fields = pprof_numbers(message);
	const char *name = pprof_text(tables, fields.of[FUNCTION_NAME]);
	const char *symbol = pprof_text(tables, fields.of[FUNCTION_SYMBOL]);
	if (!*name && !*symbol)
		return nameless_function(tables, module);
	AUTO(memory_release) char *readable = import_demangle(*name ? name : symbol);
	return profile_intern_function(&tables->import->profile,
				       (struct function){
					       .module = module,
					       .symbol = *symbol ? symbol : name,
					       .name = readable,
					       .file = pprof_text(tables, fields.of[FUNCTION_FILE]),
					       .line = line_number(fields.of[FUNCTION_LINE]),
				       });
}

static struct function_id find_function(struct pprof_tables *tables, struct module_id module,
					uint64_t id)
{
	uint32_t index = find_message(tables, &tables->functions, id);
	if (index == NO_INDEX)
		return nameless_function(tables, module);
	uint64_t key = index_pair(module.index, index);
	struct function_id function = {index_map_get(&tables->function_ids, key)};
	if (function.index == NO_INDEX) {
		function = define_function(tables, module, tables->functions.messages.items[index]);
		index_map_put(&tables->function_ids, key, function.index);
	}
	return function;
}

/// The file has the innermost line first, and the function that has the code last.
static void add_frames(struct pprof_tables *tables, struct cursor location)
{
	struct profile *profile = &tables->import->profile;
	struct module_id module = find_module(tables, pprof_numbers(location).of[LOCATION_MAPPING]);
	AUTO(vec_release) VEC(struct frame) lines = {0};
	for (struct wire_field field;
	     lines.count <= MAX_IMPORTED_DEPTH && wire_next(&location, &field);) {
		if (field.number != LOCATION_LINE)
			continue;
		struct message_numbers line = pprof_numbers(field.bytes);
		struct function_id function = find_function(tables, module, line.of[LINE_FUNCTION]);
		VEC_PUSH(&lines,
			 (struct frame){function, profile->functions.items[function.index].file,
					line_number(line.of[LINE_NUMBER]), true});
	}
	if (lines.count == 0)
		VEC_PUSH(&lines, (struct frame){.function = nameless_function(tables, module)});
	VEC_LAST(&lines).inlined = false;
	for (size_t i = lines.count; i-- > 0;)
		VEC_PUSH(&tables->frames, profile_intern_frame(profile, lines.items[i]));
}

/// The run after those of the locations is that of one that is missing.
static struct frame_run run_at(struct pprof_tables *tables, uint32_t index)
{
	size_t count = tables->locations.messages.count;
	struct frame_run *run = &tables->runs[index < count ? index : count];
	if (!LIKELY(run->count > 0)) {
		run->first = tables->frames.count;
		add_frames(tables, index < count ? tables->locations.messages.items[index]
						 : (struct cursor){0});
		run->count = tables->frames.count - run->first;
		run->outermost = tables->frames.items[run->first];
	}
	return *run;
}

struct frame_run pprof_frames(struct pprof_tables *tables, uint64_t location_id)
{
	return run_at(tables, find_message(tables, &tables->locations, location_id));
}

void pprof_expect_locations(const struct pprof_tables *tables, const uint64_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] - 1 < tables->locations.in_order_count)
			__builtin_prefetch(&tables->runs[ids[i] - 1]);
}

struct frame_id pprof_unknown_frame(struct pprof_tables *tables)
{
	return run_at(tables, NO_INDEX).outermost;
}

static void message_table_release(struct message_table *table)
{
	vec_release(&table->messages);
	index_map_release(&table->by_id);
}

void pprof_tables_release(struct pprof_tables *tables)
{
	vec_release(&tables->types);
	vec_release(&tables->strings);
	message_table_release(&tables->mappings);
	message_table_release(&tables->locations);
	message_table_release(&tables->functions);
	free(tables->texts);
	free(tables->runs);
	index_map_release(&tables->function_ids);
	vec_release(&tables->frames);
}
