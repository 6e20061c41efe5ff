#include "ir/compiler_call.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "ir/command_words.h"

/// What a suffix, or the value of -x, says about a file.
struct source_kind {
	const char *names;
	enum source_language language;
	bool needs_preprocessing;
	bool is_fixed_form;
};

static const struct source_kind kinds_by_suffix[] = {
	{".c", LANGUAGE_C, true, false},
	{".i", LANGUAGE_C, false, false},
	{".cc .cp .cxx .cpp .CPP .c++ .C .CC", LANGUAGE_CXX, true, false},
	{".ii", LANGUAGE_CXX, false, false},
	{".f .for .ftn", LANGUAGE_FORTRAN, false, true},
	{".F .FOR .FTN .fpp .FPP", LANGUAGE_FORTRAN, true, true},
	{".f90 .f95 .f03 .f08 .f18", LANGUAGE_FORTRAN, false, false},
	{".F90 .F95 .F03 .F08 .F18", LANGUAGE_FORTRAN, true, false},
	{".s", LANGUAGE_ASSEMBLY, false, false},
	{".S .sx", LANGUAGE_ASSEMBLY, true, false},
	{".bc .ll", LANGUAGE_LLVM, false, false},
	{".h .hh .H .hp .hxx .hpp .HPP .h++ .tcc", LANGUAGE_HEADER, true, false},
	{".m .mi .mm .M .mii .cu .hip .cl .go .adb .ads .cppm", LANGUAGE_OTHER, false, false},
	{NULL, LANGUAGE_NONE, false, false},
};

static const struct source_kind kinds_by_name[] = {
	{"c", LANGUAGE_C, true, false},
	{"cpp-output", LANGUAGE_C, false, false},
	{"c++", LANGUAGE_CXX, true, false},
	{"c++-cpp-output", LANGUAGE_CXX, false, false},
	{"f77", LANGUAGE_FORTRAN, false, true},
	{"f77-cpp-input", LANGUAGE_FORTRAN, true, true},
	{"f95", LANGUAGE_FORTRAN, false, false},
	{"f95-cpp-input", LANGUAGE_FORTRAN, true, false},
	{"assembler", LANGUAGE_ASSEMBLY, false, false},
	{"assembler-with-cpp", LANGUAGE_ASSEMBLY, true, false},
	{"ir", LANGUAGE_LLVM, false, false},
	{"c-header c++-header c++-system-header c++-user-header", LANGUAGE_HEADER, true, false},
	{NULL, LANGUAGE_OTHER, false, false},
};

/// Options whose value is the next word.
static const char separate_options[] =
	"-Xlinker -Xassembler -Xpreprocessor -Xclang -Xflang -Xanalyzer -Xopenmp-target -mllvm "
	"-mmlir -target -arch -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -specs --specs "
	"--param --sysroot -include-pch -isystem-after -ivfsoverlay -imultilib -imultiarch -rpath "
	"-resource-dir -serialize-diagnostics --serialize-diagnostics -fintrinsic-modules-path "
	"-dependency-file -working-directory --config -e -u -z -T -A -Tbss -Tdata -Ttext";

/// Options whose value follows at once or is the next word. Of two that start alike, the longer
/// comes first.
static const char *const joinable_options[] = {
	"-iwithprefixbefore",
	"-iwithprefix",
	"-idirafter",
	"-isysroot",
	"-isystem",
	"-include",
	"-imacros",
	"-iprefix",
	"-iquote",
	"-module-dir",
	"-MF",
	"-MT",
	"-MQ",
	"-MJ",
	"-I",
	"-D",
	"-U",
	"-J",
	"-L",
	"-l",
	"-B",
	"-x",
	"-o",
};

static const struct {
	const char *long_name;
	const char *name;
} long_options[] = {
	{"--output", "-o"},	   {"--language", "-x"},	  {"--include", "-include"},
	{"--define-macro", "-D"},  {"--undefine-macro", "-U"},	  {"--include-directory", "-I"},
	{"--imacros", "-imacros"}, {"--library-directory", "-L"}, {"--sysroot", "--sysroot"},
};

static const char launchers[] = "ccache sccache distcc icecc";
static const char codeless_options[] =
	"-E -M -MM -fsyntax-only -### --version --help --target-help -dumpversion -dumpmachine "
	"-dumpfullversion -dumpspecs --analyze --precompile --preprocess -emit-ast "
	"-cc1 -cc1as -fc1";

/// True if `word` is one of the space-separated `words`.
static bool is_among(const char *word, const char *words)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
			return !strchr(word, ' ');
	return false;
}

static const struct source_kind *kind_lookup(const struct source_kind *kind, const char *name)
{
	while (kind->names && !is_among(name, kind->names))
		kind++;
	return kind;
}

static const struct source_kind *kind_of_path(const char *path)
{
	const char *suffix = strrchr(path_base_name(path), '.');
	return kind_lookup(kinds_by_suffix, suffix ? suffix : "");
}

enum source_language source_language_of(const char *path)
{
	return kind_of_path(path)->language;
}

char *compiler_call_path(const struct compiler_call *call, const char *path)
{
	while (text_starts_with(path, "./"))
		path += 1 + strspn(path + 1, "/");
	return path[0] == '/' ? string_copy(path) : string_format("%s/%s", call->folder, path);
}

/// Reads the option at words[0]. Returns how many words it takes.
static size_t read_option(char *const *words, struct compiler_option *out)
{
	const char *word = words[0];
	size_t with_next = words[1] ? 2 : 1;
	const char *next = words[1] ? words[1] : "";
	for (size_t i = 0; i < ARRAY_LENGTH(long_options); i++) {
		if (!text_starts_with(word, long_options[i].long_name))
			continue;
		const char *rest = word + strlen(long_options[i].long_name);
		if (*rest == '=' || *rest == '\0') {
			*out = (struct compiler_option){long_options[i].name,
							*rest ? rest + 1 : next};
			return *rest ? 1 : with_next;
		}
	}
	if (is_among(word, separate_options)) {
		*out = (struct compiler_option){word, next};
		return with_next;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(joinable_options); i++) {
		if (!text_starts_with(word, joinable_options[i]))
			continue;
		const char *rest = word + strlen(joinable_options[i]);
		*out = (struct compiler_option){joinable_options[i], *rest ? rest : next};
		return *rest ? 1 : with_next;
	}
	*out = (struct compiler_option){word, NULL};
	return 1;
}

static void add_option(struct compiler_call *call, struct compiler_option option)
{
	option.name = string_table_keep(&call->strings, option.name);
	if (option.value)
		option.value = string_table_keep(&call->strings, option.value);
	VEC_PUSH(&call->options, option);
}

/// Lists the options that go straight to the preprocessor, which sees them after the others.
static void add_forwarded_options(struct compiler_call *call)
{
	AUTO(string_list_release) string_list words = {0};
	VEC_FOREACH(option, &call->options) {
		if (is_among(option->name, "-Xpreprocessor -Xclang")) {
			string_list_add(&words, option->value);
		} else if (text_starts_with(option->name, "-Wp,")) {
			AUTO(memory_release)
			char *list = string_copy(option->name + strlen("-Wp,"));
			for (char *rest = list, *word; (word = strsep(&rest, ","));)
				string_list_add(&words, word);
		}
	}
	for (size_t i = 0; i < words.count;) {
		struct compiler_option option;
		i += read_option(&words.items[i], &option);
		if (option.name[0] == '-')
			add_option(call, option);
	}
}

static bool is_cxx_driver(const char *compiler)
{
	const char *name = path_base_name(compiler);
	return strstr(name, "++") || strstr(name, "cxx") || text_ends_with(name, "CC");
}

static void add_input(struct compiler_call *call, const char *path, const char *forced_language)
{
	const struct source_kind *by_suffix = kind_of_path(path);
	const struct source_kind *kind =
		forced_language ? kind_lookup(kinds_by_name, forced_language) : by_suffix;
	if (kind->language == LANGUAGE_NONE) {
		VEC_PUSH(&call->linker_inputs, path);
		return;
	}
	struct compiler_source source = {path, kind->language, kind->needs_preprocessing,
					 kind->is_fixed_form || by_suffix->is_fixed_form};
	if (!forced_language && source.language == LANGUAGE_C && is_cxx_driver(call->compiler))
		source.language = LANGUAGE_CXX;
	VEC_PUSH(&call->sources, source);
}

static enum compiler_stage stage_of_option(const char *name)
{
	if (is_among(name, codeless_options) || text_starts_with(name, "-print-") ||
	    text_starts_with(name, "--print-") || text_starts_with(name, "--help="))
		return STAGE_NO_CODE;
	if (is_among(name, "-S --assemble"))
		return STAGE_ASSEMBLY;
	return is_among(name, "-c --compile") ? STAGE_OBJECT : STAGE_LINK;
}

static void read_arguments(struct compiler_call *call)
{
	const char *forced_language = NULL;
	for (size_t i = 0; i < call->arguments.count;) {
		const char *word = call->arguments.items[i];
		if (word[0] != '-' || word[1] == '\0') {
			add_input(call, word, forced_language);
			i++;
			continue;
		}
		struct compiler_option option;
		i += read_option(&call->arguments.items[i], &option);
		add_option(call, option);
		if (strcmp(option.name, "-x") == 0)
			forced_language = strcmp(option.value, "none") == 0 ? NULL : option.value;
		else if (strcmp(option.name, "-o") == 0)
			call->output = option.value;
		else if (stage_of_option(option.name) < call->stage)
			call->stage = stage_of_option(option.name);
	}
}

/// Options that override what a Fortran source's suffix says, wherever they stand.
static void apply_fortran_options(const struct compiler_call *call, struct compiler_source *source)
{
	if (compiler_call_find(call, "-ffixed-form") || compiler_call_find(call, "-ffree-form"))
		source->is_fixed_form = compiler_call_enables(call, "-ffixed-form", "-ffree-form");
	if (compiler_call_find(call, "-cpp") || compiler_call_find(call, "-nocpp"))
		source->needs_preprocessing = compiler_call_enables(call, "-cpp", "-nocpp");
	if (compiler_call_find(call, "-fpreprocessed"))
		source->needs_preprocessing = false;
}

struct error *compiler_call_parse(char *const *argv, const char *folder, struct compiler_call **out)
{
	if (!argv || !argv[0])
		return error_new("the compile command is empty");
	while (argv[1] && argv[1][0] != '-' && is_among(path_base_name(argv[0]), launchers))
		argv++;

	AUTO(compiler_call_release) struct compiler_call *call = memory_new(1, sizeof(*call));
	AUTO(memory_release) char *current = realpath(".", NULL);
	if (!current)
		return error_errno("cannot find the current folder");
	call->folder = current;
	AUTO(memory_release) char *absolute = folder ? compiler_call_path(call, folder) : NULL;
	call->folder = string_table_keep(&call->strings, absolute ? absolute : current);
	call->compiler = string_table_keep(&call->strings, argv[0]);
	call->stage = STAGE_LINK;

	struct error *err = command_expand(argv + 1, call->folder, &call->arguments);
	if (err)
		return err;
	read_arguments(call);
	add_forwarded_options(call);
	VEC_FOREACH(source, &call->sources)
		if (source->language == LANGUAGE_FORTRAN)
			apply_fortran_options(call, source);
	*out = TAKE(call);
	return NULL;
}

void compiler_call_free(struct compiler_call *call)
{
	string_list_release(&call->arguments);
	vec_release(&call->options);
	vec_release(&call->sources);
	vec_release(&call->linker_inputs);
	string_table_release(&call->strings);
	free(call);
}

const struct compiler_option *compiler_call_find(const struct compiler_call *call,
						 const char *pattern)
{
	for (size_t i = call->options.count; i-- > 0;)
		if (text_matches(pattern, call->options.items[i].name))
			return &call->options.items[i];
	return NULL;
}

bool compiler_call_enables(const struct compiler_call *call, const char *on, const char *off)
{
	const struct compiler_option *last_on = compiler_call_find(call, on);
	const struct compiler_option *last_off = compiler_call_find(call, off);
	return last_on && (!last_off || last_off < last_on);
}
