#include "ir/frontend_process.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "ir/command_words.h"

#define MEMORY_LIMIT_BYTES ((size_t)8 << 30)

enum {
	CPU_LIMIT_S = 300,
	MAX_COMPLAINT_BYTES = 300,
	SIGNAL_STATUS_BASE = 128,
};

struct error *frontend_process_run(const string_list *command, const char *folder,
				   struct process_output *out)
{
	// Naming the frames of a crash takes seconds, and nobody reads them.
	char *settings[] = {"LLVM_DISABLE_SYMBOLIZATION=1", NULL};
	return process_capture(&(struct process_options){.argv = command->items,
							 .settings = settings,
							 .folder = folder,
							 .cpu_limit_s = CPU_LIMIT_S,
							 .memory_limit_bytes = MEMORY_LIMIT_BYTES},
			       out);
}

/// flang heads its errors with one that only says that there are some.
static bool is_complaint(const char *line)
{
	return (strstr(line, "error: ") || strstr(line, "LLVM ERROR") ||
		strstr(line, "internal error")) &&
	       !text_starts_with(line, "error: Semantic errors in") &&
	       !text_starts_with(line, "error: Could not ");
}

struct error *frontend_process_failure(const char *name, struct process_output *output)
{
	AUTO(memory_release) char *lines = string_copy(buffer_text(&output->standard_error));
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		if (is_complaint(line))
			return error_new("%s: %.*s", name, MAX_COMPLAINT_BYTES, line);
	if (output->status == SIGNAL_STATUS_BASE + SIGKILL)
		return error_new("%s was killed, or took over %d s", name, CPU_LIMIT_S);
	if (output->status == SIGNAL_STATUS_BASE + SIGXFSZ) {
		errno = EFBIG;
		return error_errno("%s cannot write its output", name);
	}
	if (output->status > SIGNAL_STATUS_BASE)
		return error_new("%s crashed (signal %d)", name,
				 output->status - SIGNAL_STATUS_BASE);
	return error_new("%s failed with status %d", name, output->status);
}

bool frontend_uses_openmp(const struct compiler_call *call)
{
	return compiler_call_enables(call, "-fopenmp?(=*)", "-fno-openmp");
}

void frontend_add_wrapper_folders(const struct compiler_call *call, string_list *command)
{
	if (!text_starts_with(path_base_name(call->compiler), "mpi"))
		return;
	// Both Open MPI and MPICH answer -show with the command that they would run.
	char *argv[] = {(char *)call->compiler, "-show", NULL};
	AUTO(process_output_release) struct process_output output = {0};
	AUTO(error_release)
	struct error *err = process_capture(&(struct process_options){.argv = argv}, &output);
	AUTO(string_list_release) string_list words = {0};
	command_split(buffer_text(&output.standard_output), &words);
	VEC_FOREACH(word, &words)
		if (text_starts_with(*word, "-I"))
			string_list_add(command, *word);
}

struct error *frontend_run(const struct frontend_job *job, char **out_omissions)
{
	*out_omissions = NULL;
	switch (job->source->language) {
	case LANGUAGE_C:
	case LANGUAGE_CXX:
		return frontend_run_clang(job, out_omissions);
	case LANGUAGE_FORTRAN:
		return frontend_run_flang(job, out_omissions);
	case LANGUAGE_ASSEMBLY:
		return error_new("assembly has no IR");
	default:
		return error_new("not C, C++ or Fortran");
	}
}
