/// Turns what a sample has of its stack into one of the profile: a chain of addresses from the
/// kernel, the processor's own stack of calls, or a copy of the stack to unwind.
#pragma once

#include "formats/perf/history.h"

struct chain_counts {
	/// Samples whose stacks are cut, by cause.
	uint64_t too_long;
	uint64_t short_copies;
	uint64_t no_rules;
	uint64_t other_machine;
	uint64_t no_user_part;
	/// Samples whose callers come from frame pointers, and those that have none recorded.
	uint64_t by_frame_pointers;
	uint64_t without_callers;
};

struct chains;

/// Borrows its arguments.
struct chains *chains_new(const struct perf_header *header, const struct history *history,
			  struct perf_modules *modules);
void chains_free(struct chains *chains);
DEFINE_RELEASE(chains, chains_free)

/// Whether the file has copies of stacks that can be unwound.
bool chains_will_unwind(const struct perf_header *header);
/// Since Linux 6.19, the user's part of a chain may come later, in a record of its own. Give these
/// before any sample. Returns false if the record is not valid.
bool chains_add_deferred(struct chains *chains, struct fields body);

/// `misc` is that of the sample's record.
struct stack_id chains_stack(struct chains *chains, const struct recorded_sample *sample,
			     uint16_t misc, struct moment moment);
const struct chain_counts *chains_counts(const struct chains *chains);
