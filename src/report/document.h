/// A JSON report in the making, and the parts that every kind of profile has.
#pragma once

#include "analysis/summary.h"
#include "base/json_writer.h"

struct stack_set;

struct document {
	struct json_writer json;
	const struct profile *profile;
	/// NULL unless it is of a trace.
	const struct summary *summary;
	/// NULL unless the profile is of a job.
	const struct parallel_summary *parallel;
};

/// Opens the document with its version and its kind.
void document_open(struct document *doc, const char *kind);
/// The same with the profile's kind, and its run.
void document_begin(struct document *doc);
void document_end(struct document *doc);

void document_count(struct document *doc, const char *key, uint64_t count);
/// Null if the profile does not know calls.
void document_calls(struct document *doc, uint64_t calls);
/// A value of a metric, which may have a fraction.
void document_value(struct document *doc, const char *key, const struct metric *metric,
		    uint64_t value);
/// The same for one less another.
void document_difference(struct document *doc, const char *key, const struct metric *metric,
			 uint64_t value, uint64_t less);
void document_strings(struct document *doc, const char *key, const string_list *strings);
/// Writes a count of the run under the fact's own name. One that is absent is 0.
void document_run_count(struct document *doc, const char *name);
/// Writes a fact of the run under its own name. One that is absent is null.
void document_run_fact(struct document *doc, const char *name);

/// "exact", "sampled", "estimated" or "predicted".
const char *metric_basis_name(enum metric_basis basis);

// The rest add members to the open object.

/// The command line, the machine and how the run ended.
void document_run(struct document *doc);
/// Whether the profile is cut short or damaged, and its warnings.
void document_run_quality(struct document *doc);
/// `quality`, for several settled profiles together.
void document_summed_quality(struct document *doc, const struct stack_set *const *profiles,
			     size_t count, const string_list *warnings);
/// `threads` and `ranks`, for a kind of profile whose figures are kept by neither.
void document_no_threads(struct document *doc);
/// An object with a number for each metric. `stride` is the bytes from one to the next.
void document_by_metric(struct document *doc, const char *key, const uint64_t *first,
			size_t stride);
/// The same for numbers of samples, which have neither fractions nor a sign.
void document_samples_by_metric(struct document *doc, const char *key, const uint64_t *first,
				size_t stride);
/// Adds an object to the open array, for the net metric of an increase and its decrease.
void document_net_metric(struct document *doc, struct metric_id id, uint64_t increase,
			 uint64_t decrease);
/// A metric's name, unit and basis.
void document_metric(struct document *doc, const struct metric *metric);
/// A function's id and name.
void document_reference(struct document *doc, struct function_id id);
/// The same with its symbol, module and place.
void document_function(struct document *doc, struct function_id id);
void document_place(struct document *doc, const char *file, uint32_t line);
void document_thread(struct document *doc, struct thread_id id);
