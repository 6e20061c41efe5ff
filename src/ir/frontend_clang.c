/// Only options that change what a source means reach clang. The rest (warnings, optimisation,
/// side files, all that is GCC's alone) are dropped.
#include <glob.h>
#include <string.h>

#include "base/text.h"
#include "ir/frontend_process.h"
#include "ir/llvm_tool.h"

static const char *const kept_patterns[] = {
	"-@(I|D|U|imacros|isystem|iquote|idirafter|iprefix|iwithprefix|iwithprefixbefore)",
	"-@(isysroot|-sysroot|nostdinc|nostdinc++|undef|trigraphs|pthread|ansi)",
	"-@(stdlib=*|-gcc-toolchain=*|-gcc-install-dir=*)",
	"-f?(no-)@(signed-char|unsigned-char|short-enums|short-wchar|wrapv|strict-aliasing)",
	"-f?(no-)@(exceptions|rtti|char8_t|operator-names|access-control|threadsafe-statics)",
	"-f?(no-)@(builtin|builtin-*|asm|gnu-keywords|gnu89-inline|common|ms-extensions|blocks)",
	"-f?(no-)@(fast-math|math-errno|finite-math-only|sized-deallocation|aligned-new)",
	"-f?(no-)@(pic|PIC|pie|PIE|dollars-in-identifiers|openmp-simd)",
	"-f@(freestanding|visibility=*|visibility-inlines-hidden|pack-struct?(=*))",
	"-f@(template-depth[-=]*|constexpr-depth=*|constexpr-steps=*|bracket-depth=*)",
};

/// Instruction sets: headers test for them, and their intrinsics need them.
static const char machine_pattern[] =
	"-m@(arch=*|?(no-)@(sse*([0-9.a])|ssse3|mmx|avx|avx2|avx512*|avxvnni|amx-*|fma*|xop|bmi*|"
	"aes|vaes|sha|pclmul|vpclmulqdq|gfni|popcnt|lzcnt|f16c|adx|rdrnd|rdseed|rtm|cx16|movbe|"
	"crc32|xsave*|prfchw|clflushopt|clwb))";

/// gcc 12 takes code that clang 19 refuses by default, such as calls of undeclared functions and
/// narrowing in braces. -Wno-everything lifts those errors too.
static char *const fixed_options[] = {
	"-c",
	"-emit-llvm",
	"-O2",
	"-Xclang",
	"-disable-llvm-passes",
	"-gline-tables-only",
	"-Wno-everything",
	"-Qunused-arguments",
	"-fheinous-gnu-extensions",
	"-U_FORTIFY_SOURCE",
	"-fno-crash-diagnostics",
	"-fno-caret-diagnostics",
	"-fno-color-diagnostics",
	NULL,
};

/// What to try, in turn, until clang takes the source.
enum attempt {
	AS_GIVEN,
	/// With GCC's own headers in reach, templates checked only when used, and this machine's
	/// instruction sets in place of names that clang may not know.
	LENIENT,
	WITHOUT_OPENMP,
};

static bool is_kept(const char *name, enum attempt attempt)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kept_patterns); i++)
		if (text_matches(kept_patterns[i], name))
			return true;
	return text_matches(machine_pattern, name) &&
	       (attempt == AS_GIVEN || !text_starts_with(name, "-march="));
}

static void add_user_options(const struct frontend_job *job, enum attempt attempt,
			     string_list *command)
{
	bool is_cxx = job->source->language == LANGUAGE_CXX;
	VEC_FOREACH(option, &job->call->options) {
		if (strcmp(option->name, "-include") == 0) {
			// Past the driver, which would pick up a header that GCC precompiled.
			string_list_add_all(command, (char *[]){"-Xclang", "-include", "-Xclang",
								(char *)option->value, NULL});
		} else if (text_matches("?(-)-std=@(c|gnu|iso)?*", option->name)) {
			// GCC only warns of a standard for the other language.
			if (is_cxx == (strstr(option->name, "++") != NULL))
				string_list_add(command, option->name);
		} else if (is_kept(option->name, attempt)) {
			string_list_add(command, option->name);
			if (option->value)
				string_list_add(command, option->value);
		}
	}
	if (attempt != WITHOUT_OPENMP && frontend_uses_openmp(job->call))
		string_list_add(command, "-fopenmp=libomp");
	frontend_add_wrapper_folders(job->call, command);
}

/// Headers such as quadmath.h and ISO_Fortran_binding.h come with GCC alone.
static void add_gcc_headers(string_list *command)
{
	glob_t found;
	if (glob("/usr/lib{,64}/gcc/x86_64-*/*/include", GLOB_BRACE, NULL, &found) == 0)
		string_list_adopt(
			command, string_format("-idirafter%s", found.gl_pathv[found.gl_pathc - 1]));
	globfree(&found);
}

static void add_lenient_options(const struct frontend_job *job, string_list *command)
{
	add_gcc_headers(command);
	if (compiler_call_find(job->call, "-march=*"))
		string_list_add(command, "-march=native");
	if (job->source->language == LANGUAGE_CXX)
		string_list_add(command, "-fdelayed-template-parsing");
	string_list_add_all(
		command, (char *[]){"-fbracket-depth=4096", "-fconstexpr-steps=100000000", NULL});
}

static struct error *run_attempt(const char *clang, const struct frontend_job *job,
				 enum attempt attempt)
{
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, clang);
	if (job->original_folder)
		string_list_adopt(&command, string_format("-iquote%s", job->original_folder));
	add_user_options(job, attempt, &command);
	if (attempt != AS_GIVEN)
		add_lenient_options(job, &command);
	string_list_add_all(&command, fixed_options);

	bool is_cxx = job->source->language == LANGUAGE_CXX;
	string_list_add(&command, job->source->needs_preprocessing
					  ? (is_cxx ? "-xc++" : "-xc")
					  : (is_cxx ? "-xc++-cpp-output" : "-xcpp-output"));
	string_list_add_all(&command,
			    (char *[]){(char *)job->source->path, "-o", (char *)job->output, NULL});

	AUTO(process_output_release) struct process_output output = {0};
	struct error *err = frontend_process_run(&command, job->call->folder, &output);
	if (err)
		return err;
	return output.status == 0 ? NULL : frontend_process_failure("clang", &output);
}

static bool attempt_succeeds(const char *clang, const struct frontend_job *job,
			     enum attempt attempt)
{
	AUTO(error_release) struct error *err = run_attempt(clang, job, attempt);
	return !err;
}

struct error *frontend_run_clang(const struct frontend_job *job, char **out_omissions)
{
	AUTO(memory_release) char *clang = NULL;
	struct error *missing = llvm_tool_find(LLVM_TOOL_CLANG, &clang);
	if (missing)
		return missing;

	AUTO(error_release) struct error *err = run_attempt(clang, job, AS_GIVEN);
	// A front end that crashed or ran out of time would do so again.
	if (!err || !strstr(err->message, "error: "))
		return TAKE(err);
	if (attempt_succeeds(clang, job, LENIENT))
		return NULL;
	if (!job->must_be_whole && frontend_uses_openmp(job->call) &&
	    attempt_succeeds(clang, job, WITHOUT_OPENMP)) {
		*out_omissions = string_format("without OpenMP, after %s", err->message);
		return NULL;
	}
	return TAKE(err);
}
