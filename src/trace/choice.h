/// Chooses the functions of a module to trace, and defines them in the profile.
#pragma once

#include "base/pattern.h"
#include "symbols/function_table.h"
#include "trace/recording.h"

/// What was predicted of one function.
struct function_advice {
	/// Index in the functions of the module's function_table.
	uint32_t table_index;
	bool selected;
	double share;
	const char *name;
	/// NULL and 0 if unknown.
	const char *file;
	uint32_t line;
};

typedef VEC(struct function_advice) advice_list;

struct trace_choice {
	/// Functions to trace besides those that the advice selects, and functions never to trace.
	struct pattern_set wanted;
	struct pattern_set excluded;

	/// Appends what is predicted of a module, hottest first. The strings must outlive the
	/// trace.
	/// `pid` is the process that has loaded it, or 0.
	struct error *(*advise)(void *context, const struct elf_file *module, pid_t pid,
				advice_list *out);
	void *context;
};

struct chosen_function {
	uint32_t table_index;
	struct function_id id;
};

struct module_choice {
	/// NULL if nothing could be chosen.
	struct function_table *table;
	VEC(struct chosen_function) functions;
};

/// The result borrows `file`.
struct module_choice choice_make(struct trace_choice *choice, const struct elf_file *file,
				 pid_t pid, struct recording *recording);
void module_choice_release(struct module_choice *chosen);

/// Warns of each pattern that never matched.
void choice_warn_of_unmatched(const struct trace_choice *choice, struct recording *recording);
