/// Decides which functions to give up so that tracing keeps to its budget. It is arithmetic alone.
#pragma once

#include "analysis/summary.h"

/// One traced function's calls since it was last patched in.
struct spender {
	struct function_id function;
	/// It was patched in late or as a standby, so nobody expects a complete count of it.
	bool is_on_trial;
	/// Its own code has a notable share of the CPU time.
	bool is_hot;
	uint64_t calls;
	/// Estimates of their work, without and with their traced callees.
	double self_ns;
	double inclusive_ns;
	/// How long they lasted, which their work cannot exceed.
	double wall_ns;
	/// Calls a nanosecond of the program's time, of late.
	double rate;
	/// The verdict.
	bool is_dropped;
};

typedef VEC(struct spender) spender_list;

struct budget {
	/// Of the program's time.
	double share;
	/// The estimated cost of a traced call.
	double call_ns;
	/// The CPU time of all its threads, or without samples, the time since its start.
	double program_ns;
	/// What sampling and hotseat's own threads have cost so far.
	double upkeep_ns;
	/// What calls have.
	double spent_ns;
};

enum {
	/// No function is judged by fewer calls.
	BUDGET_LEAST_CALLS = 128
};

/// True if its calls are so long that tracing all such functions fits the budget.
bool budget_is_cheap(const struct budget *budget, const struct spender *spender);
/// Sets the verdicts, and leaves the list in another order.
void budget_judge(struct budget *budget, spender_list *spenders);
