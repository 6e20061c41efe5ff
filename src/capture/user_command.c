#include "capture/user_command.h"

#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "capture/driver_step.h"

#define PATCH_POINT_OPTION "-fpatchable-function-entry=5"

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

static bool can_have_patch_points(const struct compiler_call *call, enum driver_kind driver)
{
	if (compiler_call_find(
		    call, "-@(fpatchable-function-entry=*|mfentry|fxray-instrument|fsplit-stack)"))
		return false;
	// GCC makes code when it links objects compiled with -flto. Clang warns of an unused
	// option.
	if (driver == DRIVER_GCC)
		return true;
	return driver == DRIVER_CLANG &&
	       (has_source_in(call, LANGUAGE_C) || has_source_in(call, LANGUAGE_CXX));
}

static bool is_ordinary_link(const struct compiler_call *call)
{
	return call->stage == STAGE_LINK &&
	       !compiler_call_find(
		       call, "-@(r|T*|nostdlib|Wl,?(*,)-@(r|i|T*|-script*|-relocatable)?(,*))");
}

struct user_command user_command_make(const struct compiler_call *call, char *const *arguments,
				      enum driver_kind driver, bool wants_patch_points)
{
	struct user_command command = {.has_patch_points = wants_patch_points &&
							   can_have_patch_points(call, driver)};
	// Additions come first, so that the user's own options have the last word.
	string_list_add(&command.argv, call->compiler);
	if (command.has_patch_points)
		string_list_add(&command.argv, PATCH_POINT_OPTION);
	if (is_ordinary_link(call))
		string_list_add(&command.argv, "-Wl,--build-id");

	bool wraps_steps = command.has_patch_points && driver == DRIVER_GCC &&
			   call->stage == STAGE_LINK && call->sources.count > 0;
	if (wraps_steps)
		driver_step_add_options(&command.argv);

	AUTO(string_list_release) string_list kept = {0};
	command.keeps_symbols = call->stage == STAGE_LINK && keep_symbols(call, &kept);
	// GCC wraps only the first program of a pipe.
	bool drops_pipe = wraps_steps && compiler_call_find(call, "-pipe");
	for (char *const *word = command.keeps_symbols || drops_pipe ? kept.items : arguments;
	     *word; word++)
		if (!drops_pipe || strcmp(*word, "-pipe") != 0)
			string_list_add(&command.argv, *word);
	return command;
}

void user_command_release(struct user_command *command)
{
	string_list_release(&command->argv);
}

bool user_compiler_has_patch_points(const struct compiler_call *call)
{
	char *argv[] = {(char *)call->compiler, PATCH_POINT_OPTION, "-###", "/dev/null", NULL};
	AUTO(process_output_release) struct process_output output = {0};
	AUTO(error_release)
	struct error *err = process_capture(&(struct process_options){.argv = argv}, &output);
	return err || output.status == 0;
}
