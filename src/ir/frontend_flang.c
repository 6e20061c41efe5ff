#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "ir/frontend_process.h"
#include "ir/llvm_tool.h"

/// gfortran's options that change what a source means, and flang's for the same.
static const struct {
	const char *pattern;
	const char *replacement;
} dialect_options[] = {
	{"-f@(default-real-8|real-4-real-8)", "-fdefault-real-8"},
	{"-f@(default-integer-8|integer-4-integer-8)", "-fdefault-integer-8"},
	{"-fbackslash", "-fbackslash"},
	{"-fno-automatic", "-fno-automatic"},
	{"-fno-underscoring", "-fno-underscoring"},
	{"-f@(dec|logical-abbreviations)", "-flogical-abbreviations"},
	{"-f@(dec|xor-operator)", "-fxor-operator"},
};

static void add_folder(const struct compiler_call *call, const char *folder, string_list *command)
{
	string_list_add(command, "-I");
	string_list_adopt(command, compiler_call_path(call, folder));
}

static void add_search_options(const struct frontend_job *job, string_list *command)
{
	const struct compiler_call *call = job->call;
	if (job->original_folder)
		add_folder(call, job->original_folder, command);
	add_folder(call, call->folder, command);
	VEC_FOREACH(option, &call->options) {
		if (strcmp(option->name, "-I") == 0 || strcmp(option->name, "-J") == 0 ||
		    strcmp(option->name, "-isystem") == 0 ||
		    strcmp(option->name, "-module-dir") == 0)
			add_folder(call, option->value, command);
		else if (job->source->needs_preprocessing &&
			 (strcmp(option->name, "-D") == 0 || strcmp(option->name, "-U") == 0))
			string_list_adopt(command,
					  string_format("%s%s", option->name, option->value));
	}
	frontend_add_wrapper_folders(call, command);
}

static void add_dialect_options(const struct frontend_job *job, string_list *command)
{
	const struct compiler_call *call = job->call;
	for (size_t i = 0; i < ARRAY_LENGTH(dialect_options); i++)
		if (compiler_call_find(call, dialect_options[i].pattern))
			string_list_add(command, dialect_options[i].replacement);
	if (compiler_call_find(call, "-freal-4-real-8") ||
	    (compiler_call_find(call, "-fdefault-real-8") &&
	     compiler_call_find(call, "-fdefault-double-8")))
		string_list_add(command, "-fdefault-double-8");

	string_list_add(command, job->source->is_fixed_form ? "-ffixed-form" : "-ffree-form");
	string_list_add(command, job->source->needs_preprocessing ? "-cpp" : "-nocpp");
	const struct compiler_option *length = compiler_call_find(call, "-ffixed-line-length[-=]*");
	if (length)
		string_list_adopt(command,
				  string_format("-ffixed-line-length=%s",
						length->name + strlen("-ffixed-line-length=")));
}

/// The header gets a folder of its own. If flang's were on the search path, the modules in it would
/// lose their standing as intrinsic ones, and c_null_funptr its type.
static void add_openmp_header(const char *flang, const struct frontend_job *job,
			      string_list *command)
{
	AUTO(memory_release) char *bin = path_folder(flang);
	AUTO(memory_release) char *header = string_format("%s/../include/flang/omp_lib.h", bin);
	AUTO(memory_release) char *folder = string_format("%s/openmp", job->work_folder);
	AUTO(memory_release) char *link = string_format("%s/omp_lib.h", folder);
	mkdir(folder, S_IRWXU);
	if (symlink(header, link) == 0 || errno == EEXIST)
		add_folder(job->call, folder, command);
}

static struct error *run_attempt(const char *flang, const struct frontend_job *job,
				 bool with_openmp)
{
	// -fc1 is the front end itself; going through the driver would load LLVM twice.
	AUTO(string_list_release) string_list command = {0};
	string_list_add_all(&command, (char *[]){(char *)flang, "-fc1", "-emit-llvm-bc", "-w",
						 "-debug-info-kind=line-tables-only",
						 "-falternative-parameter-statement", "-o",
						 (char *)job->output, NULL});
	add_search_options(job, &command);
	add_openmp_header(flang, job, &command);
	add_dialect_options(job, &command);
	if (with_openmp)
		string_list_add(&command, "-fopenmp");
	string_list_add_all(&command, (char *[]){"-x", "f95-cpp-input", NULL});
	string_list_adopt(&command, compiler_call_path(job->call, job->source->path));

	AUTO(process_output_release) struct process_output output = {0};
	struct error *err = frontend_process_run(&command, job->work_folder, &output);
	if (err)
		return err;
	return output.status == 0 ? NULL : frontend_process_failure("flang", &output);
}

struct error *frontend_run_flang(const struct frontend_job *job, char **out_omissions)
{
	AUTO(memory_release) char *flang = NULL;
	struct error *missing = llvm_tool_find(LLVM_TOOL_FLANG, &flang);
	if (missing)
		return missing;

	bool uses_openmp = frontend_uses_openmp(job->call);
	AUTO(error_release) struct error *err = run_attempt(flang, job, uses_openmp);
	if (!err || !uses_openmp || job->must_be_whole)
		return TAKE(err);
	AUTO(error_release) struct error *again = run_attempt(flang, job, false);
	if (again)
		return TAKE(err);
	*out_omissions = string_format("without OpenMP, after %s", err->message);
	return NULL;
}
