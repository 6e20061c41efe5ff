#include "predict/libraries.h"

#include "base/process.h"
#include "base/text.h"

/// The path that the x86-64 ABI fixes. The interpreter that the file names might be anything.
#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"
#define ARROW " => "

/// A line is "\tNAME => PATH (ADDRESS)", "\tPATH (ADDRESS)" or "\tNAME => not found".
static void read_line(char *line, struct linked_libraries *out)
{
	line += strspn(line, "\t");
	char *arrow = strstr(line, ARROW);
	if (arrow && strcmp(arrow, ARROW "not found") == 0) {
		*arrow = '\0';
		if (!string_list_contains(&out->missing, line))
			string_list_add(&out->missing, line);
		return;
	}
	char *address = strrchr(line, '(');
	if (!address || address == line)
		return;
	address[-1] = '\0';
	// The vDSO is no file.
	char *real_path = realpath(arrow ? arrow + strlen(ARROW) : line, NULL);
	if (real_path)
		string_list_adopt(&out->paths, real_path);
}

struct error *linked_libraries_find(const struct elf_file *file, struct linked_libraries *out)
{
	if (!elf_file_needs_library(file, ""))
		return NULL;
	// $ORIGIN is the folder of the file itself, not of a link to it.
	AUTO(memory_release) char *real_path = realpath(elf_file_path(file), NULL);
	if (!real_path)
		return error_errno("cannot list its libraries");

	char *argv[] = {SYSTEM_LOADER, real_path, NULL};
	char *settings[] = {"LD_TRACE_LOADED_OBJECTS=1", NULL};
	AUTO(process_output_release) struct process_output output = {0};
	struct error *err = process_capture(
		&(struct process_options){.argv = argv, .settings = settings}, &output);
	if (err)
		return error_wrap(err, "cannot list its libraries");
	if (output.status != 0) {
		const char *complaint = buffer_text(&output.standard_error);
		return error_new("cannot list its libraries: %.*s", (int)strcspn(complaint, "\n"),
				 complaint);
	}

	AUTO(memory_release) char *listing = string_copy(buffer_text(&output.standard_output));
	char *rest = listing;
	for (char *line; (line = strsep(&rest, "\n"));)
		read_line(line, out);
	return NULL;
}

void linked_libraries_release(struct linked_libraries *libraries)
{
	string_list_release(&libraries->paths);
	string_list_release(&libraries->missing);
}
