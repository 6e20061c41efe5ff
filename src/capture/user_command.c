#include "capture/user_command.h"

#include <string.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/annotations.h"
#include "capture/driver_step.h"
#include "ir/llvm_tool.h"

/// With these, the user has plans of their own for the start of each function.
#define OTHER_ENTRY_OPTIONS "-@(fpatchable-function-entry=*|mfentry|fxray-instrument|fsplit-stack)"

/// Linker options that drop the names of functions, and their nearest harmless kin.
static const struct {
	const char *stripping;
	const char *keeping;
} strip_options[] = {{"-s", "-S"}, {"--strip-all", "-S"}, {"-x", "-X"}, {"--discard-all", "-X"}};

static const char *keeping_linker_option(const char *option)
{
	for (size_t i = 0; i < ARRAY_LENGTH(strip_options); i++)
		if (strcmp(option, strip_options[i].stripping) == 0)
			return strip_options[i].keeping;
	return option;
}

/// The caller frees the result.
static char *keeping_word(const char *previous, const char *word)
{
	if (strcmp(previous, "-Xlinker") == 0)
		return string_copy(keeping_linker_option(word));
	if (strcmp(word, "-s") == 0 && !text_starts_with(previous, "-X"))
		return string_copy("-Wl,-S");
	if (!text_starts_with(word, "-Wl,"))
		return string_copy(word);

	AUTO(buffer_release) struct buffer kept = {0};
	AUTO(memory_release) char *list = string_copy(word);
	for (char *rest = list, *option; (option = strsep(&rest, ","));)
		buffer_printf(&kept, "%s%s", keeping_linker_option(option), rest ? "," : "");
	return string_copy(buffer_text(&kept));
}

/// Returns true if a word had to change.
static bool keep_symbols(const struct compiler_call *call, string_list *out)
{
	bool changed = false;
	const char *previous = "";
	VEC_FOREACH(word, &call->arguments) {
		string_list_adopt(out, keeping_word(previous, *word));
		changed |= strcmp(*word, VEC_LAST(out)) != 0;
		previous = *word;
	}
	return changed;
}

static bool has_source_in(const struct compiler_call *call, enum source_language language)
{
	VEC_FOREACH(source, &call->sources)
		if (source->language == language)
			return true;
	return false;
}

/// The plugin fits only the LLVM that it was built for, whose flang is the one that makes the IR.
static char *flang_plugin_option(const char *compiler)
{
	AUTO(memory_release) char *found = NULL;
	AUTO(memory_release) char *own_flang = NULL;
	AUTO(memory_release) char *plugin = NULL;
	AUTO(error_release) struct error *err = process_find(compiler, &found);
	if (err || (err = llvm_tool_find(LLVM_TOOL_FLANG, &own_flang)) ||
	    (err = process_private_file("libhotseat-flang.so", &plugin)))
		return NULL;
	AUTO(memory_release) char *flang = realpath(found, NULL);
	return flang && strcmp(flang, own_flang) == 0 ? string_format("-fpass-plugin=%s", plugin)
						      : NULL;
}

/// Returns NULL if the call is to go without. The caller frees the option.
static char *patch_point_option(const struct compiler_call *call, enum driver_kind driver)
{
	if (compiler_call_find(call, OTHER_ENTRY_OPTIONS))
		return NULL;
	if (driver == DRIVER_FLANG)
		return has_source_in(call, LANGUAGE_FORTRAN) ? flang_plugin_option(call->compiler)
							     : NULL;
	// GCC makes code when it links objects compiled with -flto. Clang warns of an unused
	// option.
	bool makes_code = driver == DRIVER_GCC || has_source_in(call, LANGUAGE_C) ||
			  has_source_in(call, LANGUAGE_CXX);
	return makes_code ? string_copy("-fpatchable-function-entry=5") : NULL;
}

static bool is_ordinary_link(const struct compiler_call *call)
{
	return call->stage == STAGE_LINK &&
	       !compiler_call_find(
		       call, "-@(r|T*|nostdlib|Wl,?(*,)-@(r|i|T*|-script*|-relocatable)?(,*))");
}

static bool has_linker_option(const struct compiler_call *call, const char *pattern)
{
	AUTO(memory_release)
	char *word_pattern = string_format("?(-Wl,?(*,))@(%s)?(,*)", pattern);
	VEC_FOREACH(word, &call->arguments)
		if (text_matches(word_pattern, *word))
			return true;
	return false;
}

/// BOLT needs an executable's relocations. With some options, gold and mold crash on keeping them.
static bool can_keep_relocations(const struct compiler_call *call)
{
	if (!is_ordinary_link(call) || compiler_call_find(call, "-shared"))
		return false;
	if (compiler_call_find(call, "-@(fuse-ld|-ld-path)=*gold"))
		return !has_linker_option(call, "?(-)-@(gc-sections|icf*)");
	if (compiler_call_find(call, "-@(fuse-ld|-ld-path)=*mold"))
		return !has_linker_option(call, "-@([sSxX]|-strip-*|-discard-*)");
	return true;
}

struct user_command user_command_make(const struct compiler_call *call, char *const *arguments,
				      enum driver_kind driver, bool wants_patch_points)
{
	char *option = wants_patch_points ? patch_point_option(call, driver) : NULL;
	struct user_command command = {.patch_point_option = option};
	// Additions come first, so that the user's own options have the last word.
	string_list_add(&command.argv, call->compiler);
	if (option)
		string_list_adopt(&command.argv, option);
	if (is_ordinary_link(call))
		string_list_add(&command.argv, "-Wl,--build-id");
	if (can_keep_relocations(call)) {
		command.relocations_word = command.argv.count;
		string_list_add(&command.argv, "-Wl,--emit-relocs");
	}

	bool wraps_steps = option && driver == DRIVER_GCC && call->stage == STAGE_LINK &&
			   call->sources.count > 0;
	if (wraps_steps)
		driver_step_add_options(&command.argv);

	AUTO(string_list_release) string_list kept = {0};
	command.keeps_symbols = call->stage == STAGE_LINK && keep_symbols(call, &kept);
	// GCC wraps only the first program of a pipe.
	bool drops_pipe = wraps_steps && compiler_call_find(call, "-pipe");
	if (!command.keeps_symbols && !drops_pipe) {
		string_list_add_all(&command.argv, arguments);
	} else {
		VEC_FOREACH(word, &kept)
			if (!drops_pipe || strcmp(*word, "-pipe") != 0)
				string_list_add(&command.argv, *word);
	}
	annotations_add_library(call, &command.argv);
	return command;
}

void user_command_drop_relocations(struct user_command *command)
{
	char **word = &command->argv.items[command->relocations_word];
	free(*word);
	// The terminator moves too.
	memmove(word, word + 1, (command->argv.count - command->relocations_word) * sizeof(*word));
	command->argv.count--;
	command->relocations_word = 0;
}

void user_command_release(struct user_command *command)
{
	string_list_release(&command->argv);
}

static bool succeeds(char *const *argv)
{
	AUTO(process_output_release) struct process_output output = {0};
	AUTO(error_release)
	struct error *err = process_capture(&(struct process_options){.argv = argv}, &output);
	return !err && output.status == 0;
}

bool user_command_lacks_patch_points(const struct user_command *command, enum driver_kind driver,
				     const char *scratch)
{
	if (!command->patch_point_option)
		return false;
	bool is_flang = driver == DRIVER_FLANG;
	const char *text = is_flang ? "end\n" : "\n";
	AUTO(memory_release)
	char *probe = string_format("%s/probe.%s", scratch, is_flang ? "f90" : "c");
	AUTO(error_release) struct error *err = file_replace(probe, text, strlen(text));
	char *plain[] = {command->argv.items[0], "-S", "-o-", probe, NULL};
	char *with_option[] = {plain[0], (char *)command->patch_point_option, "-S", "-o-", probe,
			       NULL};
	// Short of memory or of processes, a compiler fails either way.
	return !err && !succeeds(with_option) && succeeds(plain);
}
