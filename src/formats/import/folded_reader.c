#include "formats/import/folded_reader.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "formats/import/recognise.h"
#include "formats/import/signed_weights.h"
#include "profile/format.h"
#include "profile/path_tree.h"

#define METRIC_VALUE "value"
/// The first of the two values of a differential file.
#define METRIC_BASELINE "baseline"

enum {
	MAX_NUMBER_BYTES = 64,
	MAX_COLUMNS = 2,
	/// Of a head that is judged, and of a number that fits 64 bits whatever its digits.
	JUDGED_LINES = 1000,
	SAFE_DIGITS = 19,
};

/// Billionths, so that every value of the file is exact until the unit is chosen.
typedef __int128 fine_value;
#define FINE_ONE ((fine_value)1000000000)
#define FINE_LIMIT (FINE_ONE * MAX_WEIGHT_SUM)

struct number {
	fine_value value;
	bool is_rounded;
};

/// One with an exponent, or with more digits than usual.
static bool parse_any_number(const uint8_t *digits, size_t length, struct number *out)
{
	char text[MAX_NUMBER_BYTES];
	if (length >= sizeof(text))
		return false;
	memcpy(text, digits, length);
	text[length] = '\0';
	char *end;
	long double fine = strtold(text, &end) * (long double)FINE_ONE;
	if (strspn(text, "0123456789+-.eE") != length || end != text + length)
		return false;
	// What is too large stays so, and is refused later.
	fine = fmaxl(fminl(fine, 2.0L * FINE_LIMIT), -2.0L * FINE_LIMIT);
	*out = (struct number){(fine_value)roundl(fine), fabsl(fine - roundl(fine)) > 1e-3L};
	return true;
}

static bool parse_number(const uint8_t *text, size_t length, struct number *out)
{
	uint64_t digits = 0;
	size_t point = length;
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '.' && point == length && i > 0)
			point = i;
		else if (isdigit(text[i]) && i < SAFE_DIGITS && i <= point + MAX_DECIMALS)
			digits = 10 * digits + (text[i] - '0');
		else
			return parse_any_number(text, length, out);
	}
	unsigned decimals = point < length ? length - point - 1 : 0;
	*out = (struct number){.value = (fine_value)digits * power_of_ten(MAX_DECIMALS - decimals)};
	return length > 0;
}

static void trim_end(struct cursor *line)
{
	while (line->size > 0 && isblank(line->bytes[line->size - 1]))
		line->size--;
}

/// Takes the number off the end of a line, which must have more before it.
static bool take_value(struct cursor *line, struct number *out)
{
	trim_end(line);
	size_t start = line->size;
	while (start > 0 && !isblank(line->bytes[start - 1]))
		start--;
	if (start == 0 || !parse_number(line->bytes + start, line->size - start, out))
		return false;
	line->size = start;
	trim_end(line);
	return true;
}

/// "#" alone does not make a comment, as names can begin with it.
static bool is_comment(struct cursor line)
{
	struct number ignored;
	return line.bytes[0] == '#' &&
	       (line.size == 1 || isblank(line.bytes[1]) || !take_value(&line, &ignored));
}

/// The first lines of a file, by how many values they end in.
struct census {
	size_t lines[MAX_COLUMNS + 1];
	size_t with_callers;
	/// There is no whole line, as the first is longer than the head.
	bool is_one_long_stack;
};

static struct census take_census(struct cursor head)
{
	struct census census = {0};
	struct cursor line;
	for (size_t seen = 0; seen < JUDGED_LINES && head_next_line(&head, &line);) {
		if (is_comment(line))
			continue;
		bool has_callers = memchr(line.bytes, ';', line.size);
		if (cursor_left(&head) == 0 && head.bytes[head.size - 1] != '\n' &&
		    (seen > 0 || head.size >= HEAD_BYTES)) {
			census.is_one_long_stack = seen == 0 && has_callers;
			// It may be cut, and so may count for the format but not against it.
			struct number ignored;
			struct cursor rest = line;
			if (!take_value(&rest, &ignored) || census.lines[1] + census.lines[2] > 0)
				break;
		}
		size_t columns = 0;
		for (struct number ignored; columns < MAX_COLUMNS && take_value(&line, &ignored);)
			columns += line.size > 0 || columns == 0;
		census.lines[columns]++;
		census.with_callers += columns > 0 && has_callers;
		seen++;
	}
	return census;
}

/// Much text has lines that end in a number. Without semicolons, all of them must.
static bool recognise(struct cursor head)
{
	const size_t binary_within_bytes = 512;
	if (memchr(head.bytes, '\0', MIN(head.size, binary_within_bytes)))
		return false;
	struct census census = take_census(head);
	size_t fitting = census.lines[1] + census.lines[2];
	if (census.with_callers > 0)
		return 2 * fitting >= census.lines[0];
	return census.is_one_long_stack || (fitting > 0 && census.lines[0] == 0);
}

bool folded_is_certain(struct cursor head)
{
	struct census census = take_census(head);
	return census.with_callers > 0 && census.lines[0] == 0 && recognise(head);
}

/// A frame of the last line. Lines are mostly sorted, so the next begins with the same ones.
struct step {
	/// Where its name ends in the line.
	size_t end;
	struct stack_id stack;
};

struct folded_reader {
	struct import *import;
	struct module_id module;
	size_t column_count;
	/// By stack.
	VEC(fine_value) values[MAX_COLUMNS];
	fine_value magnitude;
	uint64_t rounded_count;
	struct buffer last_line;
	VEC(struct step) steps;
};

static void folded_reader_release(struct folded_reader *reader)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		vec_release(&reader->values[i]);
	buffer_release(&reader->last_line);
	vec_release(&reader->steps);
}

static size_t common_length(const uint8_t *a, const uint8_t *b, size_t limit)
{
	size_t length = 0;
	while (length + sizeof(uint64_t) <= limit &&
	       memcmp(a + length, b + length, sizeof(uint64_t)) == 0)
		length += sizeof(uint64_t);
	while (length < limit && a[length] == b[length])
		length++;
	return length;
}

static struct stack_id push_frame(struct folded_reader *reader, struct stack_id parent,
				  const char *name, size_t length)
{
	struct import *import = reader->import;
	if (length == 0) {
		name = "[unknown]";
		length = strlen(name);
	}
	struct frame_id frame = import_frame(import, reader->module, name, length);
	// flamegraph.pl's mark of an inlined function.
	if (length > strlen("_[i]") && memcmp(name + length - 4, "_[i]", 4) == 0) {
		struct frame inlined = import->profile.frames.items[frame.index];
		inlined.inlined = !stack_is_base(parent);
		frame = profile_intern_frame(&import->profile, inlined);
	}
	return profile_intern_stack(&import->profile, parent, frame);
}

static struct stack_id intern_line(struct folded_reader *reader, struct cursor line)
{
	size_t common = common_length(line.bytes, reader->last_line.bytes,
				      MIN(line.size, reader->last_line.size));
	while (reader->steps.count > 0 && VEC_LAST(&reader->steps).end >= common)
		reader->steps.count--;
	reader->last_line.size = 0;
	buffer_append(&reader->last_line, line.bytes, line.size);

	const char *text = (const char *)line.bytes;
	struct stack_id stack = reader->steps.count ? VEC_LAST(&reader->steps).stack : STACK_ROOT;
	size_t start = reader->steps.count ? VEC_LAST(&reader->steps).end + 1 : 0;
	if (start == 0 && head_starts_with(line, CUT_NAME ";")) {
		stack = STACK_CUT;
		start = strlen(CUT_NAME ";");
	}
	while (start <= line.size && reader->steps.count <= MAX_IMPORTED_DEPTH) {
		const char *separator = memchr(text + start, ';', line.size - start);
		size_t end = separator ? (size_t)(separator - text) : line.size;
		// Some tools end every frame with a semicolon, the last one too.
		if (start < line.size || stack_is_base(stack))
			stack = push_frame(reader, stack, text + start, end - start);
		VEC_PUSH(&reader->steps, (struct step){end, stack});
		start = end + 1;
	}
	if (reader->steps.count > MAX_IMPORTED_DEPTH)
		import_refuse(reader->import, "a stack has more than %s frames",
			      text_count(MAX_IMPORTED_DEPTH).text);
	return stack;
}

static void add_value(struct folded_reader *reader, size_t column, struct stack_id stack,
		      struct number number)
{
	while (reader->values[column].count <= stack.index)
		VEC_PUSH(&reader->values[column], 0);
	reader->values[column].items[stack.index] += number.value;
	reader->magnitude += number.value < 0 ? -number.value : number.value;
	reader->rounded_count += number.is_rounded;
	if (reader->magnitude > FINE_LIMIT)
		import_refuse(reader->import, "its values add up to more than 2^62");
}

static void read_line(struct folded_reader *reader, const struct input_line *text)
{
	size_t indent = strspn(text->text, " \t");
	struct cursor line = cursor_over(text->text, text->length);
	if (text->is_corrupt) {
		import_skip_line(reader->import, text);
		return;
	}
	if (indent == text->length || is_comment(line))
		return;
	struct number numbers[MAX_COLUMNS];
	for (size_t i = 0; i < reader->column_count; i++) {
		if (!take_value(&line, &numbers[i])) {
			import_skip_line(reader->import, text);
			return;
		}
	}
	if (line.size > 0)
		line = cursor_over(line.bytes + indent, line.size - indent);
	struct stack_id stack = intern_line(reader, line);
	for (size_t i = 0; i < reader->column_count; i++)
		add_value(reader, i, stack, numbers[i]);
}

/// The fewest that keep every sum exact, as far as the total then fits.
static unsigned choose_decimals(const struct folded_reader *reader)
{
	unsigned decimals = 0;
	uint64_t step = power_of_ten(MAX_DECIMALS);
	for (size_t i = 0; i < reader->column_count; i++) {
		VEC_FOREACH(value, &reader->values[i]) {
			while (*value != 0 && *value % step != 0 &&
			       reader->magnitude / (step / 10) < MAX_WEIGHT_SUM / 2) {
				step /= 10;
				decimals++;
			}
		}
	}
	return decimals;
}

static void add_weights(struct folded_reader *reader)
{
	static const char *const names[MAX_COLUMNS] = {METRIC_VALUE, METRIC_BASELINE};
	struct import *import = reader->import;
	unsigned decimals = choose_decimals(reader);
	uint64_t step = power_of_ten(MAX_DECIMALS - decimals);
	AUTO(signed_weights_release) struct signed_weights weights = {0};
	for (size_t i = 0; i < reader->column_count; i++) {
		struct weight weight = {.thread = import_only_thread(import)};
		weight.metric =
			import_metric(import, (struct metric){names[i], unit_of_decimals(decimals),
							      BASIS_SAMPLED});
		for (; weight.stack.index < reader->values[i].count; weight.stack.index++) {
			fine_value value = reader->values[i].items[weight.stack.index];
			if (value == 0)
				continue;
			fine_value magnitude = value < 0 ? -value : value;
			reader->rounded_count += magnitude % step != 0;
			weight.value = (uint64_t)((magnitude + step / 2) / step);
			weight.samples = decimals == 0 ? weight.value : 0;
			signed_weights_add(&weights, import, weight, value < 0);
		}
	}
	if (decimals == 0 && weights.negative.count == 0)
		import_note(import, "folded stacks have no unit; the values are taken for numbers "
				    "of samples where noise is judged");
	signed_weights_finish(&weights, import);
	if (reader->rounded_count > 0)
		import_note(import, "%s value%s rounded to %u decimals",
			    text_count(reader->rounded_count).text,
			    text_plural(reader->rounded_count), decimals);
}

static struct error *read_folded(struct import *import)
{
	struct census census = take_census(input_peek(import->input, HEAD_BYTES));
	bool is_differential = census.lines[2] > 0 && census.lines[1] == 0;
	AUTO(folded_reader_release)
	struct folded_reader reader = {.import = import,
				       .module = import_module(import, NULL, NULL),
				       .column_count = is_differential ? 2 : 1};
	for (struct input_line line; import_line(import, &line);)
		read_line(&reader, &line);
	if (reader.magnitude > FINE_LIMIT)
		return NULL;
	if (is_differential)
		import_note(import, "each line ends in two numbers, which are read as "
				    "'" METRIC_BASELINE "' and '" METRIC_VALUE "'");
	add_weights(&reader);
	return NULL;
}

const struct import_format folded_format = {
	"folded", "folded profile", KIND_RECORD, recognise, read_folded,
};
