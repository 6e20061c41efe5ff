/// The instructions of a count's functions, with what each cost.
#pragma once

#include "report/page.h"

/// Appends a table for each function of the views' disassembly. Shares are of `whole`.
void page_disassembly(const struct page *page, const struct views *views, uint64_t whole);

struct listed_instruction {
	struct site_id id;
	const struct code_site *site;
	const struct frame *frame;
	/// By metric.
	const struct usage *usages;
	/// The function that it called most often, or NO_INDEX; and whether there were others.
	struct function_id callee;
	uint64_t callee_calls;
	bool has_other_callees;
};

typedef VEC(struct listed_instruction) instruction_list;

/// By function and address. Guard the result with vec_release().
instruction_list disassembly_instructions(const struct views *views);
/// In AT&T syntax, or NULL if the profile lacks the bytes. The caller frees it.
char *disassembly_text(const struct code_site *site);
