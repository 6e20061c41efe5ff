/// What the samples of a pprof profile refer to. Any of it may come after them, or be missing.
#pragma once

#include "formats/import/import.h"
#include "formats/pprof_fields.h"
#include "formats/protobuf.h"

/// Messages by their id, which is not a position.
struct message_table {
	VEC(struct cursor) messages;
	/// So many at the start have the ids 1, 2, 3 and so on, as nearly all writers give them.
	size_t in_order_count;
	/// The others.
	struct index_map by_id;
};

/// Part of `frames`: those of one location, outermost first.
struct frame_run {
	uint32_t first;
	uint32_t count;
	/// A copy of the first, which is mostly the only one. It saves a miss of the cache.
	struct frame_id outermost;
};

/// Set `import`, and leave the rest zero. It borrows the bytes that it is loaded from.
struct pprof_tables {
	struct import *import;
	/// The fields of the profile up to any damage.
	struct cursor whole;
	/// The profile's fields that are single numbers.
	uint64_t numbers[PROFILE_FIELD_COUNT];
	VEC(struct cursor) types;
	VEC(struct cursor) strings;
	struct message_table mappings;
	struct message_table locations;
	struct message_table functions;

	/// These are made when they are first needed. By string, by location, and by mapping and
	/// function.
	const char **texts;
	struct frame_run *runs;
	struct index_map function_ids;
	VEC(struct frame_id) frames;
	/// References to what the file does not define.
	uint64_t dangling_count;
};

/// Stops the import at a field that is cut or corrupt, and keeps those before it.
void pprof_tables_load(struct pprof_tables *tables, struct cursor bytes);
/// "" for a string that is missing. It belongs to the profile.
const char *pprof_text(struct pprof_tables *tables, uint64_t index);
/// There is always at least one frame.
struct frame_run pprof_frames(struct pprof_tables *tables, uint64_t location_id);
/// Has the processor fetch all at once what pprof_frames() will need for these.
void pprof_expect_locations(const struct pprof_tables *tables, const uint64_t *ids, size_t count);
/// The frame of code about which nothing is known.
struct frame_id pprof_unknown_frame(struct pprof_tables *tables);
void pprof_tables_release(struct pprof_tables *tables);

/// The low fields of a message that are single numbers, by their number.
struct message_numbers {
	uint64_t of[8];
};

struct message_numbers pprof_numbers(struct cursor message);
/// Whether a field of the profile has the type that its number calls for, and is well-formed.
bool pprof_field_is_sound(const struct wire_field *field);
