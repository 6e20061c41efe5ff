/// Chooses the functions of a module to trace from the start.
#pragma once

#include "base/pattern.h"
#include "trace/catalog.h"
#include "trace/recording.h"

struct trace_choice {
	/// Functions to trace besides those that the advice selects, and functions never to trace.
	struct pattern_set wanted;
	struct pattern_set excluded;
	/// If not 0, the advice selects no function that is predicted to have more calls.
	double most_predicted_calls;
	/// Also choose functions that are predicted to be called only a few times. Should one be
	/// hot, a late patch would come after its last call; and if not, it costs next to nothing.
	bool has_standbys;

	/// Appends what is predicted of a module, hottest first. The strings must outlive the
	/// trace.
	/// `pid` is the process that has loaded it, or 0.
	struct error *(*advise)(void *context, const struct elf_file *module, pid_t pid,
				advice_list *out);
	void *context;
};

/// Indices in a module's function table.
typedef VEC(uint32_t) chosen_list;

/// Defines the chosen functions in the profile. Guard the result with vec_release().
chosen_list choice_make(struct trace_choice *choice, struct catalog *catalog,
			struct catalog_module *module, pid_t pid, struct recording *recording);
bool choice_excludes(struct trace_choice *choice, const struct catalog_module *module,
		     const char *symbol, const char *name);

/// Warns of each pattern that never matched.
void choice_warn_of_unmatched(const struct trace_choice *choice, struct recording *recording);
