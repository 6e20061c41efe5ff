/// What a perf.data file says about itself. A plain file has this before and after its records,
/// and one that perf wrote to a pipe has it among them.
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "formats/perf/events.h"
#include "formats/perf/records.h"

/// A zeroed header is empty. Its strings are NULL where the file does not say.
struct perf_header {
	bool is_swapped;
	uint64_t file_bytes;
	/// Where the records are.
	uint64_t data_offset;
	uint64_t data_bytes;
	/// Why the file cannot be whole.
	const char *damage;
	/// More records are in the files data.0, data.1 and so on, beside this one.
	bool has_parts;

	struct recorded_events events;
	const char *host;
	const char *kernel_release;
	const char *architecture;
	uint32_t cpu_count;
	/// perf's own.
	string_list command;

	struct string_table strings;
	/// From a path's index in the strings to that of its build id.
	struct index_map build_ids;
};

bool perf_header_has_magic(const uint8_t *bytes, size_t size);
/// Release *out even if this fails.
MUST_CHECK struct error *perf_header_read(struct cursor file, struct perf_header *out);
/// Takes in a record if it is part of the header. Returns false if it is one, and is not valid.
bool perf_header_add_record(struct perf_header *header, struct perf_record record);
/// In hexadecimal, or "".
const char *perf_header_build_id(const struct perf_header *header, const char *path);
void perf_header_release(struct perf_header *header);

enum {
	MAX_BUILD_ID_BYTES = 20
};

struct build_id_text {
	char text[2 * MAX_BUILD_ID_BYTES + 1];
};

/// Takes as many bytes as a build id can have.
struct build_id_text build_id_format(struct fields bytes);
/// Older versions of perf pad a short id with zeros.
bool build_id_matches(const char *recorded, const char *actual);
