/// The ways of adding up a recording or a count that a report can show.
#pragma once

#include "analysis/stack_set.h"
#include "profile/path_tree.h"

struct view_request {
	bool tree;
	bool lines;
	bool modules;
	bool threads;
	/// Patterns, or NULL.
	const char *callers;
	const char *callees;
	const char *source;
	/// Only for a count.
	const char *disassembly;
};

/// False if the request is for the flat table alone.
static inline bool view_request_is_set(const struct view_request *request)
{
	return request->tree || request->lines || request->modules || request->threads ||
	       request->callers || request->callees || request->source || request->disassembly;
}

/// What surrounds the functions that a pattern matches, taken as one.
struct closeup {
	const char *pattern;
	/// Those with any weight.
	VEC(struct function_id) functions;
	/// Their one row.
	struct usage_table whole;
	struct usage_table rows;
};

/// Keys of callers. A function's key is CALLER_FUNCTION plus its index.
enum {
	CALLER_NONE,
	CALLER_CUT,
	CALLER_FUNCTION,
};

struct thread_view {
	struct thread_id thread;
	/// By metric.
	struct amount *sums;
	/// Filled if threads were asked for.
	struct usage_table functions;
};

/// What was not asked for is empty.
struct views {
	const struct stack_set *stacks;
	/// NULL unless they are of a count.
	const struct cost_set *costs;
	struct view_request request;

	/// Keys are functions. This and the threads are always there.
	struct usage_table functions;
	/// By function: it has frames, and all of them are inlined.
	bool *only_inlined;
	/// By thread.
	VEC(struct thread_view) threads;
	/// Keys are modules.
	struct usage_table modules;
	/// A key is one of the frames that agree in function, file and line.
	struct usage_table lines;
	/// A row's self is that of the matching functions, when that caller called them.
	struct closeup callers;
	/// Keys are functions, and rows have only what they used when a matching function called
	/// them.
	struct closeup callees;
	/// A key is one of the matching functions' frames that agree in file and line.
	struct closeup source;
	/// Keys are the matching functions' sites.
	struct closeup disassembly;
	struct path_tree tree;
};

/// Fails if a pattern matches no function with any weight. Borrows the set, which is settled.
/// Release *out even after a failure.
MUST_CHECK struct error *views_compute(const struct stack_set *stacks,
				       const struct view_request *request, struct views *out);
void views_release(struct views *views);

// For those who compute views.

/// Starts a closeup with those of the views' functions that match. Returns, by function, whether it
/// does, for the caller to free.
bool *views_match(const struct views *views, const char *pattern, struct closeup *closeup);
/// By frame: the first frame with the same function, file and line. With `matches`, takes only
/// those functions, and joins their lines. The caller frees the result.
uint32_t *views_line_keys(const struct profile *profile, const bool *matches);
