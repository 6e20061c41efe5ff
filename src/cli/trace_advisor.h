/// Hands predictions to the tracer, module by module, as the program loads them.
#pragma once

#include "predict/predict.h"
#include "trace/choice.h"

/// Set the first three members, and zero the rest.
struct trace_advisor {
	/// NULL for the built-in model.
	const char *model_path;
	struct selection_rule rule;
	/// If false, predictions describe functions but select none.
	bool selects;

	VEC(struct prediction *) predictions;
	/// The program is traced all the same, by what the samples show.
	bool program_lacks_ir;
};

/// Predicts programs and libraries as one whole, with the libraries that they link. `paths` is
/// NULL-terminated.
MUST_CHECK struct error *trace_advisor_predict(struct trace_advisor *advisor, char *const *paths);
/// Serves as trace_choice's `advise`, with the advisor as its context.
MUST_CHECK struct error *trace_advisor_advise(void *context, const struct elf_file *module,
					      pid_t pid, advice_list *out);
void trace_advisor_release(struct trace_advisor *advisor);
