#include "capture/annotations.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/process.h"
#include "capture/fortran_scan.h"
#include "capture/journal.h"
#include "capture/link_inputs.h"
#include "wire/capture.h"

#define MODULE_NAME "hotseat"
#define MODULE_FILE MODULE_NAME ".mod"
/// What the names of its procedures have in them, from gfortran and from flang.
#define GFORTRAN_MARK "__hotseat_MOD_"
#define FLANG_MARK "_QMhotseatP"

/// Returns NULL if the file is not installed.
static char *private_file(const char *name)
{
	char *path = NULL;
	error_free(process_private_file(name, &path));
	return path;
}

void annotations_offer_header(void)
{
	// Unlike an option, these also reach the calls that hotseat leaves alone, such as cc -M.
	static const char *const variables[] = {"C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};
	AUTO(memory_release) char *folder = private_file("include");
	for (size_t i = 0; folder && !strchr(folder, ':') && i < ARRAY_LENGTH(variables); i++) {
		const char *old = getenv(variables[i]);
		if (old && strstr(old, folder))
			continue;
		AUTO(memory_release)
		char *value =
			old && *old ? string_format("%s:%s", old, folder) : string_copy(folder);
		setenv(variables[i], value, true);
	}
}

static void list_search_folders(const struct compiler_call *call, string_list *folders)
{
	string_list_add(folders, call->folder);
	VEC_FOREACH(source, &call->sources)
		string_list_adopt(folders, path_folder(source->path));
	VEC_FOREACH(option, &call->options)
		if (strcmp(option->name, "-I") == 0 || strcmp(option->name, "-J") == 0 ||
		    strcmp(option->name, "-module-dir") == 0)
			string_list_adopt(folders, compiler_call_path(call, option->value));
}

enum module_use {
	USE_NONE,
	/// They use other modules, which may. flang then reads its file too.
	USE_POSSIBLE,
	USE_CERTAIN,
};

/// Whether the call's sources use the module without defining it.
static enum module_use find_module_use(const struct compiler_call *call, const string_list *folders)
{
	AUTO(module_mentions_release) struct module_mentions mentions = {0};
	VEC_FOREACH(source, &call->sources)
		if (source->language == LANGUAGE_FORTRAN && path_is_regular_file(source->path))
			fortran_scan(source->path, source->is_fixed_form, folders, &mentions);
	if (mentions.used.count == 0 || string_list_contains(&mentions.defined, MODULE_NAME))
		return USE_NONE;
	return string_list_contains(&mentions.used, MODULE_NAME) ? USE_CERTAIN : USE_POSSIBLE;
}

/// Each compiler, and each version of the module, has a folder that stays: dependency files name
/// it.
static char *module_folder(const char *compiler_path, const char *source)
{
	AUTO(buffer_release) struct buffer key = {0};
	AUTO(error_release) struct error *err = file_read(source, &key);
	struct stat compiler;
	if (err || stat(compiler_path, &compiler) != 0)
		return NULL;
	buffer_printf(&key, "%s %jd %jd", compiler_path, (intmax_t)compiler.st_size,
		      (intmax_t)compiler.st_mtim.tv_sec);
	AUTO(memory_release)
	char *name = string_format("module-%016" PRIx64, XXH3_64bits(key.bytes, key.size));
	return cache_folder(name);
}

/// It goes through `hotseat cc`, which also makes the twin that flang needs for the program's IR.
static struct error *compile_module(const char *compiler_path, const char *source,
				    const char *module_path)
{
	AUTO(scratch_folder_release) char *scratch = NULL;
	struct error *err = scratch_folder_new(&scratch);
	if (err)
		return err;
	char *argv[] = {"/proc/self/exe", "cc", (char *)compiler_path, "-c", (char *)source, NULL};
	struct process_options options = {.argv = argv,
					  .folder = scratch,
					  .settings = (char *[]){JOURNAL_VARIABLE "=", NULL}};
	AUTO(process_output_release) struct process_output output = {0};
	AUTO(memory_release) char *made = string_format("%s/" MODULE_FILE, scratch);
	AUTO(buffer_release) struct buffer module = {0};
	if ((err = process_capture(&options, &output)) || (err = file_read(made, &module)))
		return err;
	return file_replace(module_path, module.bytes, module.size);
}

char *annotations_module_option(const struct compiler_call *call, const char *compiler_path)
{
	AUTO(string_list_release) string_list folders = {0};
	list_search_folders(call, &folders);
	enum module_use use = find_module_use(call, &folders);
	if (use == USE_NONE)
		return NULL;
	AUTO(memory_release) char *own_module = fortran_find_file(&folders, MODULE_FILE);
	AUTO(memory_release) char *source = private_file("include/hotseat.f90");
	AUTO(memory_release)
	char *folder = !own_module && source ? module_folder(compiler_path, source) : NULL;
	if (!folder)
		return NULL;

	AUTO(memory_release) char *module_path = string_format("%s/" MODULE_FILE, folder);
	bool is_compiled = access(module_path, R_OK) == 0;
	if (!is_compiled && use == USE_POSSIBLE)
		return NULL;
	if (!is_compiled)
		error_free(compile_module(compiler_path, source, module_path));
	return string_format("-I%s", folder);
}

static bool file_mentions_module(const char *path)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat info;
	if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
		return false;
	size_t size = (size_t)info.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return false;
	bool mentions = memmem(bytes, size, GFORTRAN_MARK, strlen(GFORTRAN_MARK)) ||
			memmem(bytes, size, FLANG_MARK, strlen(FLANG_MARK));
	munmap(bytes, size);
	return mentions;
}

/// Spares every other link the search through its inputs.
static bool links_fortran(const struct compiler_call *call)
{
	AUTO(memory_release) char *found = NULL;
	error_free(process_find(call->compiler, &found));
	AUTO(memory_release) char *driver = found ? realpath(found, NULL) : NULL;
	if (driver && (tool_is_named(path_base_name(driver), "gfortran") ||
		       driver_kind_of(path_base_name(driver)) == DRIVER_FLANG))
		return true;
	VEC_FOREACH(word, &call->arguments)
		if (strstr(*word, "gfortran") || strstr(*word, "FortranRuntime"))
			return true;
	return false;
}

static bool links_module_users(const struct compiler_call *call)
{
	AUTO(string_list_release) string_list folders = {0};
	list_search_folders(call, &folders);
	if (find_module_use(call, &folders) == USE_CERTAIN)
		return true;
	if (!links_fortran(call))
		return false;
	AUTO(string_list_release) string_list inputs = link_inputs_list(call);
	VEC_FOREACH(input, &inputs)
		if (file_mentions_module(*input))
			return true;
	return false;
}

void annotations_add_library(const struct compiler_call *call, string_list *command)
{
	if (call->stage != STAGE_LINK || !links_module_users(call))
		return;
	// It comes last, so it gives nothing if the project has compiled the module itself.
	AUTO(memory_release) char *library = private_file("libhotseat-fortran.a");
	// As a plain argument it would fall under an earlier -x, but -Wl, splits at commas.
	if (library)
		string_list_adopt(command, string_format("%s%s", strchr(library, ',') ? "" : "-Wl,",
							 library));
}
