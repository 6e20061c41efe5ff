#include "formats/import/callgrind_reader.h"

#include <ctype.h>

#include "base/text.h"
#include "formats/import/callgrind_costs.h"
#include "formats/import/callgrind_header.h"
#include "formats/import/recognise.h"

#define SIGNATURE "# callgrind format"
/// Xdebug puts this between runs that it appends.
#define RUN_SEPARATOR "===="
#define BLANKS " \t"

/// The length of the word before the colon or the equals sign that follows it, or 0.
static size_t key_length(const uint8_t *line, size_t size)
{
	size_t length = 0;
	while (length < size && isalpha(line[length]))
		length++;
	return length < size && (line[length] == ':' || line[length] == '=') ? length : 0;
}

/// The signature is optional. The line of events is not, and only other headers come before it.
static bool recognise(struct cursor head)
{
	bool has_creator = false;
	for (struct cursor line; head_next_line(&head, &line);) {
		if (head_starts_with(line, SIGNATURE))
			return true;
		// A folded stack may begin with events::poll, or with a thread called "events:1".
		if (head_starts_with(line, "events:"))
			return !head_starts_with(line, "events::") &&
			       !memchr(line.bytes, ';', line.size);
		has_creator |= head_starts_with(line, "creator:") || head_starts_with(line, "cmd:");
		// A command may go on for several lines.
		if (line.bytes[0] != '#' && !head_starts_with(line, RUN_SEPARATOR) &&
		    key_length(line.bytes, line.size) == 0 && !has_creator)
			return false;
	}
	return false;
}

/// Each has ids of its own.
enum name_kind {
	NAMES_OF_OBJECTS,
	NAMES_OF_FILES,
	NAMES_OF_FUNCTIONS,
	NAME_KIND_COUNT,
};

/// What the next line of costs is.
enum next_line {
	NEXT_IS_OWN,
	NEXT_IS_CALL,
	/// It belongs, or may belong, to a call that could not be read.
	NEXT_IS_LOST,
};

struct callgrind_reader {
	struct import *import;
	struct callgrind_header header;
	struct callgrind_costs costs;
	struct index_map name_by_id[NAME_KIND_COUNT];

	/// As "ob=", "fl=" and "fn=" last gave them, and its routine, or NO_INDEX until that is
	/// needed.
	struct routine_key function;
	uint32_t routine;
	/// The file of the lines, which inlining can make another than the function's.
	uint32_t file;
	/// NO_INDEX for what was not given since the last call.
	struct routine_key callee;
	uint64_t positions[MAX_POSITIONS];

	enum next_line next;
	uint32_t called_place;
	uint64_t call_count;
};

static void callgrind_reader_release(struct callgrind_reader *reader)
{
	callgrind_header_release(&reader->header);
	callgrind_costs_release(&reader->costs);
	for (size_t i = 0; i < NAME_KIND_COUNT; i++)
		index_map_release(&reader->name_by_id[i]);
}

/// "(7) name" defines an id, "(7)" uses it, and "(below main)" is a name like any other.
static uint32_t read_name(struct callgrind_reader *reader, enum name_kind kind, const char *text)
{
	struct string_table *names = &reader->costs.names;
	size_t digits = *text == '(' ? strspn(text + 1, "0123456789") : 0;
	if (digits == 0 || text[1 + digits] != ')')
		return string_table_intern(names, text);
	uint64_t id = strtoull(text + 1, NULL, 10);
	const char *name = text + digits + strlen("()");
	name += strspn(name, BLANKS);
	uint32_t index = *name ? NO_INDEX : index_map_get(&reader->name_by_id[kind], id);
	if (index != NO_INDEX)
		return index;
	// A function whose name was lost stays apart from others. pprof defines empty paths so.
	index = string_table_intern(names, *name || kind != NAMES_OF_FUNCTIONS ? name : text);
	index_map_put(&reader->name_by_id[kind], id, index);
	return index;
}

/// Replaces each of `positions`, which a sign or a star refers to.
static bool read_positions(const struct callgrind_reader *reader, char **text, uint64_t *positions)
{
	for (size_t i = 0; i < reader->header.position_count; i++) {
		char sign = **text;
		uint64_t value;
		if (sign == '*') {
			*text += 1 + strspn(*text + 1, BLANKS);
			continue;
		}
		*text += sign == '+' || sign == '-';
		if (!callgrind_number(text, &value))
			return false;
		positions[i] = sign == '+'   ? positions[i] + value
			       : sign == '-' ? positions[i] - value
					     : value;
	}
	return true;
}

static struct place_key place_at(const struct callgrind_reader *reader, const uint64_t *positions,
				 uint32_t routine, uint32_t file)
{
	const struct callgrind_header *header = &reader->header;
	uint64_t line = header->line_column == NO_INDEX ? 0 : positions[header->line_column];
	return (struct place_key){
		.address =
			header->address_column == NO_INDEX ? 0 : positions[header->address_column],
		.routine = routine,
		.file = file,
		.line = line <= INT32_MAX ? line : 0,
	};
}

/// "COUNT TARGET". Xdebug gives more of a target than it declares, and some give less.
static bool read_call(struct callgrind_reader *reader, char *text)
{
	struct routine_key callee = reader->callee;
	reader->callee.object = reader->callee.file = NO_INDEX;
	reader->next = NEXT_IS_LOST;
	if (!callgrind_number(&text, &reader->call_count) || reader->call_count > MAX_WEIGHT_SUM ||
	    callee.name == NO_INDEX)
		return false;
	uint64_t target[MAX_POSITIONS];
	memcpy(target, reader->positions, sizeof(target));
	if (!read_positions(reader, &text, target))
		memset(target, 0, sizeof(target));

	callee.object = callee.object == NO_INDEX ? reader->function.object : callee.object;
	callee.file = callee.file == NO_INDEX ? reader->file : callee.file;
	uint32_t routine = callgrind_routine(&reader->costs, callee);
	struct place_key place = place_at(reader, target, routine, callee.file);
	if (reader->costs.routines.items[routine].entry_line == 0)
		reader->costs.routines.items[routine].entry_line = place.line;
	reader->called_place = callgrind_place(&reader->costs, place);
	reader->next = NEXT_IS_CALL;
	return true;
}

/// Returns false for a key that the format does not have.
static bool read_assignment(struct callgrind_reader *reader, const char *key, char *value)
{
	if (strcmp(key, "calls") == 0)
		return read_call(reader, value);
	if (strcmp(key, "cfn") == 0) {
		reader->callee.name = read_name(reader, NAMES_OF_FUNCTIONS, value);
	} else if (strcmp(key, "cfi") == 0 || strcmp(key, "cfl") == 0) {
		reader->callee.file = read_name(reader, NAMES_OF_FILES, value);
	} else if (strcmp(key, "cob") == 0) {
		reader->callee.object = read_name(reader, NAMES_OF_OBJECTS, value);
	} else if (strcmp(key, "fn") == 0) {
		reader->function.name = read_name(reader, NAMES_OF_FUNCTIONS, value);
		reader->file = reader->function.file;
		reader->routine = NO_INDEX;
		if (reader->next == NEXT_IS_LOST)
			reader->next = NEXT_IS_OWN;
	} else if (strcmp(key, "fl") == 0) {
		reader->file = reader->function.file = read_name(reader, NAMES_OF_FILES, value);
	} else if (strcmp(key, "fi") == 0 || strcmp(key, "fe") == 0) {
		reader->file = read_name(reader, NAMES_OF_FILES, value);
	} else if (strcmp(key, "ob") == 0) {
		reader->function.object = read_name(reader, NAMES_OF_OBJECTS, value);
	} else if (strcmp(key, "jfi") == 0 || strcmp(key, "jfn") == 0) {
		// Jumps cost nothing, but their targets may define ids.
		read_name(reader, key[2] == 'i' ? NAMES_OF_FILES : NAMES_OF_FUNCTIONS, value);
	} else {
		return strcmp(key, "jump") == 0 || strcmp(key, "jcnd") == 0 ||
		       strcmp(key, "rec") == 0 || strcmp(key, "frfn") == 0 ||
		       strcmp(key, "bb") == 0 || strcmp(key, "ln") == 0;
	}
	return true;
}

/// Returns how many there are, or -1. Cachegrind once wrote a dot for 0.
static int read_values(const struct callgrind_reader *reader, char *text, int64_t *out)
{
	size_t count = 0;
	for (; *text && count < reader->header.events.count; count++) {
		if (*text == '.')
			*text = '0';
		bool is_negative = *text == '-';
		uint64_t value;
		text += is_negative || *text == '+';
		if (!callgrind_number(&text, &value))
			return -1;
		// Xdebug has printed negative amounts of memory as unsigned.
		out[count] = (int64_t)(is_negative ? -value : value);
	}
	return *text ? -1 : (int)count;
}

static uint32_t current_row(struct callgrind_reader *reader, uint32_t callee)
{
	struct callgrind_costs *costs = &reader->costs;
	if (reader->routine == NO_INDEX)
		reader->routine = callgrind_routine(costs, reader->function);
	struct place_key place = place_at(reader, reader->positions, reader->routine, reader->file);
	struct routine *routine = &costs->routines.items[reader->routine];
	routine->is_defined = true;
	if (routine->first_line == 0 && reader->file == reader->function.file)
		routine->first_line = place.line;
	if (costs->rows.count >= MAX_SITES / 2)
		import_refuse(reader->import, "it has more than %s distinct lines and calls",
			      text_count(MAX_SITES / 2).text);
	return callgrind_row(costs, (struct row_key){callgrind_header_thread(&reader->header).index,
						     callgrind_place(costs, place), callee});
}

static bool read_costs(struct callgrind_reader *reader, char *text)
{
	struct callgrind_header *header = &reader->header;
	enum next_line meaning = reader->next;
	reader->next = NEXT_IS_OWN;
	int64_t values[MAX_METRICS];
	int count = read_positions(reader, &text, reader->positions)
			    ? read_values(reader, text, values)
			    : -1;
	if (count < 0 || meaning == NEXT_IS_LOST || header->events.count == 0)
		return false;
	bool is_call = meaning == NEXT_IS_CALL;
	if (count == 0 && !is_call)
		return true;

	header->has_costs = true;
	uint32_t row = current_row(reader, is_call ? reader->called_place : NO_INDEX);
	bool fits = !is_call ||
		    signed_column_add(&reader->costs.calls, row, (int64_t)reader->call_count);
	for (int i = 0; i < count; i++) {
		if (values[i] == 0)
			continue;
		fits &= signed_column_add(&reader->costs.values[header->events.items[i].index], row,
					  values[i]);
		header->sums[i] += is_call ? 0 : (uint64_t)values[i];
	}
	if (!fits)
		import_refuse(reader->import, "its values add up to more than 2^62");
	return true;
}

/// Until a function is named again, costs may be of any, and the next may be that of a call.
static void lose_track(struct callgrind_reader *reader)
{
	reader->function.name = string_table_intern(&reader->costs.names, "");
	reader->routine = NO_INDEX;
	reader->next = NEXT_IS_LOST;
}

static bool read_line(struct callgrind_reader *reader, const struct input_line *line)
{
	if (line->is_corrupt) {
		lose_track(reader);
		return false;
	}
	char *text =
		line->text + (isblank((unsigned char)*line->text) ? strspn(line->text, BLANKS) : 0);
	if (isdigit((unsigned char)*text) || *text == '+' || *text == '-' || *text == '*') {
		// Its last number may have lost digits.
		bool may_be_cut = !line->is_ended && callgrind_header_expects_more(&reader->header);
		return !may_be_cut && read_costs(reader, text);
	}
	if (!*text || *text == '#' || text_starts_with(text, RUN_SEPARATOR))
		return true;
	char *end = line->text + line->length;
	size_t length = key_length((const uint8_t *)text, end - text);
	char key[sizeof("positions")];
	// Costs follow every name, so no file ends within one.
	if (length == 0 || (text[length] == '=' && !line->is_ended))
		return false;
	// No key that matters is longer.
	snprintf(key, sizeof(key), "%.*s", length < sizeof(key) ? (int)length : 0, text);
	while (isblank((unsigned char)end[-1]))
		*--end = '\0';
	char *value = text + length + 1;
	value += strspn(value, BLANKS);
	return text[length] == ':' ? callgrind_header_read(&reader->header, key, value)
				   : read_assignment(reader, key, value);
}

static struct error *read_callgrind(struct import *import)
{
	AUTO(callgrind_reader_release)
	struct callgrind_reader reader = {
		.import = import,
		.header = callgrind_header_begin(import),
		.routine = NO_INDEX,
		.callee = {NO_INDEX, NO_INDEX, NO_INDEX},
	};
	// What has not been named yet has the first name.
	string_table_intern(&reader.costs.names, "");
	struct input_line line = {0};
	while (import_line(import, &line)) {
		if (!read_line(&reader, &line))
			import_skip_line(import, &line);
		if (reader.costs.names.strings.count + reader.costs.routines.count >
		    MAX_DEFINITIONS)
			import_refuse(import, "it has more than %s names and functions",
				      text_count(MAX_DEFINITIONS).text);
	}
	if (reader.next != NEXT_IS_OWN)
		import_stop(import, "it ends at line %s, within a call",
			    text_count(line.number).text);
	callgrind_header_finish(&reader.header, line.number);
	callgrind_costs_finish(&reader.costs, import);
	return NULL;
}

const struct import_format callgrind_format = {
	"callgrind", "Callgrind profile", KIND_COUNT, recognise, read_callgrind,
};
