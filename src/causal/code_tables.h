/// Tells the handlers about code: where each process has which module, the modules' lines, and how
/// to unwind at each address that was asked about.
#pragma once

#include "causal/candidates.h"
#include "sample/modules.h"
#include "wire/causal.h"

/// Set `session`, and zero the rest.
struct code_tables {
	struct causal_session *session;
	/// For each of the session's ranges.
	VEC(struct line_copy) range_lines;
	uint32_t rule_count;
};

void code_tables_release(struct code_tables *tables);

/// Call it again whenever the process's mappings or some module's lines have changed.
void code_tables_set_process(struct code_tables *tables, uint32_t process,
			     const struct address_space *space);
/// Once for each module.
MUST_CHECK struct error *code_tables_set_lines(struct code_tables *tables, uint32_t module,
					       const line_range_list *ranges);
/// Adds the rules that were asked for. Returns false if there were none.
bool code_tables_answer(struct code_tables *tables, const struct module_set *modules);
