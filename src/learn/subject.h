/// A program that was measured: what a prediction sees of it, beside what happened.
#pragma once

#include "gnn/example.h"
#include "learn/block_counts.h"
#include "learn/labels.h"
#include "predict/program_graph.h"

struct measurement {
	double time;
	/// 0 if the function did not run, or if its calls were not counted.
	double calls;
};

struct subject {
	struct program_graph *program;
	/// One for each of the program's rows.
	struct measurement *measured;
	/// Of all the labels; positive.
	double total_time;
	/// The part of it under names that the program does not have.
	double unmatched_time;
	struct label_caveats caveats;
	/// Zeroed unless the subject is from a manifest that names block labels.
	struct block_counts counts;
};

/// `recording` is anything that recording_read() takes. Fails if it is of another
/// program. The caller frees *out with subject_free().
MUST_CHECK struct error *subject_load(const char *program, const char *recording,
				      struct subject **out);
void subject_free(struct subject *subject);
DEFINE_RELEASE(subject, subject_free)

static inline size_t subject_row_count(const struct subject *subject)
{
	return subject->program->rows->functions.count;
}

/// The example borrows from the subject. Release it with gnn_example_release().
struct gnn_example subject_example(const struct subject *subject);
