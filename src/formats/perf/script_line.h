/// Splits the lines of `perf script`. It prints whichever fields it was asked for, with nothing but
/// spaces between them, although names have spaces too. So fields are told by their shapes, their
/// order and, where those leave a doubt, by the widths that perf gives them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// A part of a line.
struct span {
	const char *start;
	const char *end;
};

static inline size_t span_length(struct span span)
{
	return span.end - span.start;
}

bool span_equals(struct span span, const char *text);
bool span_starts_with(struct span span, const char *prefix);
struct span span_trim(struct span span);

/// What comes before a sample's frames. Absent fields are empty or 0.
struct script_heading {
	struct span thread_name;
	uint32_t pid;
	uint32_t tid;
	bool has_tid;
	bool has_time;
	uint64_t time_ns;
	bool has_period;
	uint64_t period;
	/// Without its colon. For a record that is no sample, its type: "PERF_RECORD_MMAP".
	struct span event;
	/// What follows those, with the spaces before it.
	struct span rest;
};

struct script_heading script_heading_parse(struct span line);
/// Finds the frame that a sample without a call chain has on its own line, after other fields.
bool script_heading_find_frame(const struct script_heading *heading, struct span *out);

struct script_frame {
	uint64_t address;
	/// Without its offset. Empty if there is none.
	struct span symbol;
	struct span module;
	bool is_inlined;
};

/// Returns false unless the text starts with an address, and so is like a frame.
bool script_frame_parse(struct span text, struct script_frame *out);

/// The line that the field `srcline` puts below a frame.
struct script_source {
	/// Empty if perf does not know it.
	struct span file;
	uint32_t line;
	bool is_inlined;
};

bool script_source_parse(struct span line, struct script_source *out);
