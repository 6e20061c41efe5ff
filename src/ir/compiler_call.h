/// The command line of a GCC or LLVM compiler driver, taken apart.
#pragma once

#include "base/error.h"
#include "base/string_table.h"

enum source_language {
	/// Not a source: an object, an archive, a library or a linker script.
	LANGUAGE_NONE,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
	LANGUAGE_ASSEMBLY,
	/// Bitcode or textual IR.
	LANGUAGE_LLVM,
	/// A header to precompile, which gives no object.
	LANGUAGE_HEADER,
	/// Objective-C, CUDA, Ada and the like.
	LANGUAGE_OTHER,
};

/// Where the driver stops, earliest first.
enum compiler_stage {
	/// -E, -M, -fsyntax-only, --version and all else that makes no code.
	STAGE_NO_CODE,
	STAGE_ASSEMBLY,
	STAGE_OBJECT,
	STAGE_LINK,
};

struct compiler_source {
	/// As written; "-" is standard input.
	const char *path;
	enum source_language language;
	/// It still has to go through the C preprocessor.
	bool needs_preprocessing;
	/// Fortran in fixed form.
	bool is_fixed_form;
};

/// `-I dir` and `-Idir` are both {"-I", "dir"}. An option that never takes its value from the next
/// word is whole in `name`, as in {"-std=c99", NULL}. What -Wp, hands on is listed as options too.
struct compiler_option {
	const char *name;
	const char *value;
};

struct compiler_call {
	/// The absolute folder that the command runs in.
	const char *folder;
	/// The compiler as written, after any launcher such as ccache.
	const char *compiler;
	/// The words after the compiler, with response files expanded.
	string_list arguments;
	enum compiler_stage stage;
	/// The value of -o, or NULL.
	const char *output;
	VEC(struct compiler_option) options;
	VEC(struct compiler_source) sources;
	/// The files that are not sources, as written.
	VEC(const char *) linker_inputs;

	struct string_table strings;
};

/// Parses the NULL-terminated `argv` of a command that runs in `folder` (NULL: the current one).
/// Response files may nest 16 deep. The caller frees *out with compiler_call_free().
MUST_CHECK struct error *compiler_call_parse(char *const *argv, const char *folder,
					     struct compiler_call **out);
void compiler_call_free(struct compiler_call *call);
DEFINE_RELEASE(compiler_call, compiler_call_free)

/// The last option whose name matches a shell pattern, or NULL.
const struct compiler_option *compiler_call_find(const struct compiler_call *call,
						 const char *pattern);
/// True if an option matches `on` and no later one matches `off`.
bool compiler_call_enables(const struct compiler_call *call, const char *on, const char *off);
/// A path of the command line made absolute. The caller frees it.
char *compiler_call_path(const struct compiler_call *call, const char *path);

/// What a file is to a compiler, going by the end of its name.
enum source_language source_language_of(const char *path);
