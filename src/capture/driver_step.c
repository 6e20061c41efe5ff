#include "capture/driver_step.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/child.h"
#include "capture/elf_edit.h"

void driver_step_add_options(string_list *argv)
{
	// hotseat's real path might have a comma in it.
	string_list_add(argv, "-wrapper");
	string_list_adopt(argv, string_format("/proc/%d/exe,cc," DRIVER_STEP_OPTION, getpid()));
}

char *driver_step_object_path(const char *folder, size_t index)
{
	return string_format("%s/step-%zu.o", folder, index);
}

/// The object that the step writes, or NULL if it is not the assembler.
static const char *assembler_output(char *const *argv)
{
	const char *name = path_base_name(argv[0]);
	if (strcmp(name, "as") != 0 && !text_ends_with(name, "-as"))
		return NULL;
	for (; argv[1]; argv++)
		if (strcmp(argv[0], "-o") == 0)
			return argv[1];
	return NULL;
}

static struct error *keep_copy(const char *object, const char *folder)
{
	AUTO(buffer_release) struct buffer contents = {0};
	struct error *err = file_read(object, &contents);
	for (size_t index = 0; !err; index++) {
		AUTO(memory_release) char *copy = driver_step_object_path(folder, index);
		if (access(copy, F_OK) != 0)
			return file_replace(copy, contents.bytes, contents.size);
	}
	return err;
}

struct error *driver_step_run(char *const *argv, int *out_status)
{
	const char *object = assembler_output(argv);
	if (!object) {
		execvp(argv[0], argv);
		return error_errno("cannot run %s", argv[0]);
	}

	pid_t pid = 0;
	struct error *err = child_start(&(struct process_options){.argv = argv}, &pid);
	if (err)
		return err;
	*out_status = child_wait(pid);
	const char *folder = getenv(DRIVER_STEP_FOLDER_VARIABLE);
	// Neither failure is the compiler's: the link goes ahead with the object as it is.
	if (*out_status == 0 && folder) {
		error_free(elf_edit_finish_patch_points(object));
		error_free(keep_copy(object, folder));
	}
	return NULL;
}
