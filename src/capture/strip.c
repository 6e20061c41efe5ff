#include "capture/strip.h"

#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "capture/journal.h"
#include "capture/strip_call.h"
#include "ir/command_words.h"
#include "symbols/elf_file.h"

/// Does nothing, but strip removes every symbol unless it is told something else to remove.
#define IDLE_OPTION "--strip-symbol=hotseat.none"

/// The files of the command that may hold code to trace.
struct targets {
	string_list paths;
	/// Those that are linked. The others need their relocations.
	string_list linked_paths;
	/// The sections that only --emit-relocs has kept in the linked ones.
	string_list kept_relocations;
};

static void targets_release(struct targets *targets)
{
	string_list_release(&targets->paths);
	string_list_release(&targets->linked_paths);
	string_list_release(&targets->kept_relocations);
}

static void list_unloaded_relocations(const struct elf_file *file, string_list *out)
{
	Elf *elf = elf_file_handle(file);
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    header.sh_flags & SHF_ALLOC)
			continue;
		const char *name = elf_strptr(elf, names, header.sh_name);
		if (name && !string_list_contains(out, name))
			string_list_add(out, name);
	}
}

static void add_if_target(struct targets *targets, const char *path)
{
	if (!path_is_regular_file(path))
		return;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	if (!file && !file_is_static_library(path))
		return;
	string_list_add(&targets->paths, path);
	if (file && elf_file_header(file)->e_type != ET_REL) {
		string_list_add(&targets->linked_paths, path);
		list_unloaded_relocations(file, &targets->kept_relocations);
	}
}

static struct targets find_targets(const struct strip_call *call)
{
	struct targets targets = {0};
	VEC_FOREACH(input, &call->inputs)
		add_if_target(&targets, *input);
	return targets;
}

/// The tool's work is done, whether or not anybody reads this.
static void pass_on(int fd, const struct buffer *printed)
{
	bool is_written = fd_write_all(fd, printed->bytes, printed->size);
	(void)is_written;
}

/// Passes on what the tool prints only if it succeeds.
static bool succeeds(const char *tool, const string_list *removed_sections, char *const *words)
{
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, tool);
	VEC_FOREACH(name, removed_sections)
		string_list_adopt(&command, string_format("--remove-section=%s", *name));
	string_list_add_all(&command, words);

	AUTO(process_output_release) struct process_output output = {0};
	AUTO(error_release)
	struct error *err =
		process_capture(&(struct process_options){.argv = command.items}, &output);
	if (err || output.status != 0)
		return false;
	pass_on(STDOUT_FILENO, &output.standard_output);
	pass_on(STDERR_FILENO, &output.standard_error);
	return true;
}

/// Puts a copy without the relocations in place of the file that *input names.
static bool replace_input(const char *tool, const struct strip_call *call,
			  const struct targets *targets, const char *folder, char **input)
{
	AUTO(memory_release) char *copy = string_format("%s/%s", folder, path_base_name(*input));
	char *objcopy_words[] = {"-p", *input, copy, NULL};
	char *strip_words[] = {"-p", IDLE_OPTION, *input, "-o", copy, NULL};
	if (!succeeds(tool, &targets->kept_relocations,
		      call->is_strip ? strip_words : objcopy_words))
		return false;
	free(*input);
	*input = TAKE(copy);
	return true;
}

/// binutils heeds even the relocations that it is about to remove, so they have to go first.
static bool succeeds_in_two_steps(const char *tool, const struct strip_call *call,
				  const struct targets *targets)
{
	AUTO(string_list_release) string_list words = {0};
	string_list_add_all(&words, call->softened_words.items);
	AUTO(scratch_folder_release) char *folder = NULL;
	if (call->has_output) {
		char **input = &words.items[call->last_input_word];
		error_free(scratch_folder_new(&folder));
		if (!folder || !replace_input(tool, call, targets, folder, input))
			return false;
	} else {
		VEC_FOREACH(path, &targets->linked_paths)
			succeeds(tool, &targets->kept_relocations,
				 (char *[]){"-p", IDLE_OPTION, *path, NULL});
	}
	return succeeds(tool, &(string_list){0}, words.items);
}

/// The tools refuse to remove a symbol or a section that a relocation names.
static bool succeeds_somehow(const char *tool, const struct strip_call *call,
			     const struct targets *targets)
{
	char *const *words = call->softened_words.items;
	if (succeeds(tool, &(string_list){0}, words))
		return true;
	if (targets->kept_relocations.count == 0)
		return false;
	bool are_all_linked = targets->linked_paths.count == targets->paths.count;
	if (are_all_linked && succeeds(tool, &targets->kept_relocations, words))
		return true;
	return call->names_symbols && succeeds_in_two_steps(tool, call, targets);
}

bool strip_run_softened(const char *tool_file, char *const *argv)
{
	AUTO(string_list_release) string_list words = {0};
	AUTO(error_release) struct error *err = command_expand(argv, ".", &words);
	if (err)
		return false;
	AUTO(strip_call_release) struct strip_call call = strip_call_parse(tool_file, words.items);
	AUTO(targets_release) struct targets targets = find_targets(&call);
	if (targets.paths.count == 0 || !succeeds_somehow(argv[0], &call, &targets))
		return false;
	if (call.drops_symbols)
		VEC_FOREACH(path, &targets.paths)
			journal_report(JOURNAL_SYMBOLS_KEPT, *path, NULL);
	return true;
}
