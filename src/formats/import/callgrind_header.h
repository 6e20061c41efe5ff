/// The "KEY: VALUE" lines of a Callgrind file, which may come again before each of its parts.
#pragma once

#include "formats/import/import.h"
#include "profile/format.h"

enum {
	/// An instruction, a basic block and a line.
	MAX_POSITIONS = 3
};

/// Start with callgrind_header_begin().
struct callgrind_header {
	struct import *import;
	/// The numbers at the start of a line of costs, and which of them is what, or NO_INDEX.
	size_t position_count;
	uint32_t address_column;
	uint32_t line_column;
	/// The numbers after those.
	VEC(struct metric_id) events;
	/// By event: the own costs of this part so far. Whoever reads the costs keeps them.
	uint64_t sums[MAX_METRICS];
	bool has_costs;

	/// The rest belongs to callgrind_header.c.
	struct thread_id thread;
	uint32_t pid;
	uint32_t tid;
	struct index_map threads_by_id;
	/// Pairs of an event and the unit that its long name gives.
	string_list units;
	size_t part_count;
	/// What the writer puts in every part that it has finished, or NULL if that is not known.
	const char *closing_key;
	bool is_closed;
	/// Of the part's first event, and 0 if it has no summary.
	uint64_t summary;
};

struct callgrind_header callgrind_header_begin(struct import *import);
/// Returns false if the value makes no sense. Unknown keys are passed over.
MUST_CHECK bool callgrind_header_read(struct callgrind_header *header, const char *key,
				      char *value);
/// The thread of the costs that follow.
struct thread_id callgrind_header_thread(struct callgrind_header *header);
/// Whether the file would have to go on, were it whole.
bool callgrind_header_expects_more(const struct callgrind_header *header);
/// Checks the last part, which ended at that line.
void callgrind_header_finish(struct callgrind_header *header, uint64_t line_number);
void callgrind_header_release(struct callgrind_header *header);

/// Reads a decimal or hexadecimal number, which a blank or the end must follow, and the blanks
/// after it.
MUST_CHECK static inline bool callgrind_number(char **text, uint64_t *out)
{
	char *next = *text;
	uint64_t value = 0;
	unsigned base = next[0] == '0' && next[1] == 'x' ? 16 : 10;
	const char *first = next += base == 16 ? 2 : 0;
	for (;; next++) {
		unsigned digit = (unsigned char)*next - '0';
		unsigned letter = ((unsigned char)*next | ('a' - 'A')) - 'a';
		if (digit > 9 && (base == 10 || letter > 'f' - 'a'))
			break;
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit > 9 ? 10 + letter : digit, &value))
			return false;
	}
	if (next == first || (*next != ' ' && *next != '\t' && *next))
		return false;
	while (*next == ' ' || *next == '\t')
		next++;
	*text = next;
	*out = value;
	return true;
}
