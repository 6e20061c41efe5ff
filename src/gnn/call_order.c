#include "gnn/call_order.h"

#include "base/index_map.h"

enum visit_state {
	UNVISITED,
	ON_PATH,
	FINISHED,
};

struct visit {
	enum visit_state state;
	bool is_called;
	/// The function's calls are a chain through `next_call`.
	uint32_t first_call;
	uint32_t pending_call;
};

/// A depth-first search with its own stack, as call chains may be of any length.
struct search {
	const struct gnn_graph *graph;
	struct visit *visits;
	uint32_t *next_call;
	VEC(uint32_t) path;
	/// The calls that were kept, the last of the order first.
	call_list *reversed;
};

static void enter(struct search *search, uint32_t function)
{
	struct visit *visit = &search->visits[function];
	if (visit->state != UNVISITED)
		return;
	visit->state = ON_PATH;
	visit->pending_call = visit->first_call;
	VEC_PUSH(&search->path, function);
}

/// By now each callee is finished, or is on the path, in which case the call closes a cycle.
static void leave(struct search *search, struct visit *visit)
{
	for (uint32_t call = visit->first_call; call != NO_INDEX; call = search->next_call[call])
		if (search->visits[search->graph->calls.items[call].to_function].state == FINISHED)
			VEC_PUSH(search->reversed, call);
	visit->state = FINISHED;
	search->path.count--;
}

static void search_from(struct search *search, uint32_t root)
{
	enter(search, root);
	while (search->path.count > 0) {
		struct visit *visit = &search->visits[VEC_LAST(&search->path)];
		uint32_t call = visit->pending_call;
		if (call == NO_INDEX) {
			leave(search, visit);
		} else {
			visit->pending_call = search->next_call[call];
			enter(search, search->graph->calls.items[call].to_function);
		}
	}
}

void call_order_find(const struct gnn_graph *graph, call_list *out)
{
	size_t function_count = graph->functions.count;
	AUTO(memory_release) struct visit *visits = memory_new(function_count, sizeof(*visits));
	AUTO(memory_release) uint32_t *next_call = memory_new(graph->calls.count, sizeof(uint32_t));
	for (size_t function = 0; function < function_count; function++)
		visits[function].first_call = NO_INDEX;
	for (size_t index = graph->calls.count; index-- > 0;) {
		struct gnn_call call = graph->calls.items[index];
		struct visit *caller = &visits[graph->blocks.items[call.from_block].function];
		next_call[index] = caller->first_call;
		caller->first_call = index;
		visits[call.to_function].is_called = true;
	}

	// Starting where nobody calls cuts each cycle at the call back to where it was entered.
	AUTO(vec_release) call_list reversed = {0};
	struct search search = {graph, visits, next_call, .reversed = &reversed};
	for (size_t function = 0; function < function_count; function++)
		if (!visits[function].is_called)
			search_from(&search, function);
	for (size_t function = 0; function < function_count; function++)
		search_from(&search, function);
	vec_release(&search.path);

	for (size_t i = reversed.count; i-- > 0;)
		VEC_PUSH(out, reversed.items[i]);
}
