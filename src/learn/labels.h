/// What was measured of each function of a program, by name.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/string_table.h"

struct label {
	/// The linkage name, without clone suffixes.
	const char *symbol;
	/// The base name of its source, which tells functions of one name apart; or "".
	const char *file;
	/// In the function itself and the library code that it calls. Any unit.
	double time;
	/// 0 if they were not counted. NAN also makes those of its other labels count for nothing.
	double calls;
};

/// Why labels may tell less than the whole story of a run.
struct label_caveats {
	/// Only the traced functions were measured, each with the time of its untraced callees.
	bool from_trace;
	/// The profile is cut short, or has calls or samples that were lost or not timed.
	bool has_gaps;
	/// Some functions were traced for only a part of the run, so their calls are not known.
	bool lacks_calls;
	/// The share of the run that has no label: it is in other programs, or in libraries with
	/// nothing of the program on the stack.
	double outside_share;
	/// The path of a module of the program that is not the build that was measured, or NULL.
	/// Borrowed from the program.
	const char *other_build;
	/// How many samples the times rest on; 0 if that is not known, or they are not sampled.
	uint64_t samples;
};

/// With fewer samples, a share is off by some points, and a function that is just hot has none.
static inline bool labels_are_sparse(struct label_caveats caveats)
{
	const uint64_t enough = 200;
	return caveats.samples > 0 && caveats.samples < enough;
}

/// A zeroed list is empty. Release it even after a failure.
struct labels {
	/// A function that is not here did not run, unless the labels are from a trace.
	VEC(struct label) rows;
	struct label_caveats caveats;
	struct string_table strings;
};

/// Copies the label's strings.
void labels_add(struct labels *labels, struct label label);
/// Parses the text of a label file.
MUST_CHECK struct error *labels_parse(const void *bytes, size_t size, struct labels *out);
void labels_release(struct labels *labels);
