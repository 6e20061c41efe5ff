#include "capture/fortran_modules.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/fortran_scan.h"

/// A module file of flang is a line with a checksum, a line for each module that it needs with that
/// one's checksum, and Fortran. flang's checksums change with private details, after which a build
/// need not compile a module's users again. So a twin names what it needs by key instead.
#define FLANG_HEADER_FORMAT UTF8_BYTE_ORDER_MARK "!mod$ v1 sum:%016" PRIx64 "\n"
#define FLANG_NEED "!need$ "
#define TWIN_NEED "!twin$ "

#define FNV_OFFSET_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/// Where gfortran looks for modules and included files, in its order.
static void add_search_folders(const struct frontend_job *job, string_list *folders)
{
	string_list_add(folders, job->call->folder);
	string_list_add(folders, job->original_folder);
	static const char *const names[] = {"-I", "-J", "-fintrinsic-modules-path", "-isystem"};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		VEC_FOREACH(option, &job->call->options)
			if (strcmp(option->name, names[i]) == 0)
				string_list_adopt(folders,
						  compiler_call_path(job->call, option->value));
}

/// gfortran's file for "name" is name.mod, and for the submodule "a-b" it is a@b.smod.
static char *find_gfortran_module(const string_list *folders, const char *name)
{
	const char *dash = strchr(name, '-');
	AUTO(memory_release)
	char *file_name = dash ? string_format("%.*s@%s.smod", (int)(dash - name), name, dash + 1)
			       : string_format("%s.mod", name);
	return fortran_find_file(folders, file_name);
}

/// Returns NULL if gfortran has no such module.
static char *module_key(const string_list *folders, const char *name)
{
	AUTO(memory_release) char *path = find_gfortran_module(folders, name);
	if (!path)
		return NULL;
	AUTO(buffer_release) struct buffer contents = {0};
	AUTO(error_release) struct error *err = file_read(path, &contents);
	return err ? NULL
		   : string_format("%s-%016" PRIx64, name,
				   (uint64_t)XXH3_64bits(contents.bytes, contents.size));
}

static const struct staged_module *find_staged(const struct fortran_modules *modules,
					       const char *name)
{
	VEC_FOREACH(module, &modules->staged)
		if (strcmp(module->name, name) == 0)
			return module;
	return NULL;
}

static struct error *write_flang_module(const char *path, const char *body)
{
	uint64_t checksum = FNV_OFFSET_BASIS;
	for (const char *at = body; *at; at++)
		checksum = (checksum ^ (uint8_t)*at) * FNV_PRIME;
	AUTO(memory_release) char *text = string_format(FLANG_HEADER_FORMAT "%s", checksum, body);
	return file_replace(path, text, strlen(text));
}

/// flang's own list leaves out the modules that only interfaces use. A submodule needs its
/// ancestors as well.
static bool is_needed(const char *other, const char *name, const struct module_mentions *mentions)
{
	const char *dash = strchr(name, '-');
	return string_list_contains(&mentions->used, other) ||
	       (dash && strncmp(other, name, dash - name) == 0);
}

/// Keeps the module that flang has written to the work folder, if it has.
static void keep_twin(const struct fortran_modules *modules, const struct staged_module *module,
		      const char *work_folder, const char *cache)
{
	AUTO(memory_release) char *path = string_format("%s/%s.mod", work_folder, module->name);
	AUTO(string_list_release) string_list lines = {0};
	AUTO(error_release) struct error *unwritten = file_read_lines(path, &lines);
	if (unwritten)
		return;

	AUTO(module_mentions_release) struct module_mentions mentions = {0};
	fortran_scan(path, false, &(string_list){0}, &mentions);
	AUTO(buffer_release) struct buffer body = {0};
	for (size_t i = 1; i < lines.count; i++) {
		if (text_starts_with(lines.items[i], FLANG_NEED))
			string_list_add(&mentions.used, strrchr(lines.items[i], ' ') + 1);
		else
			buffer_printf(&body, "%s\n", lines.items[i]);
	}

	AUTO(buffer_release) struct buffer twin = {0};
	VEC_FOREACH(other, &modules->staged)
		if (is_needed(other->name, module->name, &mentions))
			buffer_printf(&twin, TWIN_NEED "%s\n", other->key);
	buffer_append(&twin, body.bytes, body.size);
	AUTO(memory_release) char *cached = string_format("%s/%s", cache, module->key);
	error_free(file_replace(cached, twin.bytes, twin.size));
}

struct staging {
	struct fortran_modules *modules;
	const struct frontend_job *job;
	char *cache;
	string_list folders;
};

/// MPI's header has all that its module has, bar the interfaces.
static void make_mpi_twin(const struct staging *staging, const struct staged_module *module)
{
	static const char text[] = "module mpi\ninclude 'mpif.h'\nend module\n";
	AUTO(memory_release) char *path = string_format("%s/mpi.f90", staging->job->work_folder);
	struct frontend_job job = *staging->job;
	job.source = &(struct compiler_source){.path = path, .language = LANGUAGE_FORTRAN};
	AUTO(memory_release) char *omissions = NULL;
	AUTO(error_release) struct error *err = file_replace(path, text, strlen(text));
	if (!err)
		err = frontend_run(&job, &omissions);
	if (!err)
		keep_twin(staging->modules, module, job.work_folder, staging->cache);
}

static void stage_module(struct staging *staging, const char *name, const char *known_key);

static void stage_needs(struct staging *staging, const char *twin)
{
	for (const char *line = twin; text_starts_with(line, TWIN_NEED);) {
		line += strlen(TWIN_NEED);
		AUTO(memory_release) char *key = string_copy_prefix(line, strcspn(line, "\n"));
		line += strlen(key) + (line[strlen(key)] == '\n');
		const char *dash = strrchr(key, '-');
		AUTO(memory_release) char *name = string_copy_prefix(key, dash ? dash - key : 0);
		stage_module(staging, name, key);
	}
}

/// `known_key` serves for a module that is needed only through another: gfortran copies what it
/// needs, so such a module's file may well be out of reach.
static void stage_module(struct staging *staging, const char *name, const char *known_key)
{
	struct fortran_modules *modules = staging->modules;
	if (find_staged(modules, name) || string_list_contains(&modules->defined, name))
		return;
	char *key = module_key(&staging->folders, name);
	if (!key && known_key)
		key = string_copy(known_key);
	if (!key)
		return;
	VEC_PUSH(&modules->staged, (struct staged_module){string_copy(name), key, false});

	AUTO(memory_release) char *cached = string_format("%s/%s", staging->cache, key);
	if (strcmp(name, "mpi") == 0 && access(cached, F_OK) != 0)
		make_mpi_twin(staging, &VEC_LAST(&modules->staged));
	AUTO(memory_release)
	char *path = string_format("%s/%s.mod", staging->job->work_folder, name);
	AUTO(buffer_release) struct buffer twin = {0};
	AUTO(error_release) struct error *err = file_read(cached, &twin);
	if (!err)
		err = write_flang_module(path, buffer_text(&twin));
	VEC_LAST(&modules->staged).lacks_twin = err != NULL;
	stage_needs(staging, buffer_text(&twin));
}

struct error *fortran_modules_stage(struct fortran_modules *modules, const struct frontend_job *job)
{
	struct staging staging = {.modules = modules, .job = job};
	add_search_folders(job, &staging.folders);
	AUTO(module_mentions_release) struct module_mentions mentions = {0};
	fortran_scan(job->source->path, job->source->is_fixed_form, &staging.folders, &mentions);
	VEC_FOREACH(name, &mentions.defined)
		string_list_add(&modules->defined, *name);

	staging.cache = mentions.used.count > 0 ? cache_folder("modules") : NULL;
	for (size_t i = 0; staging.cache && i < mentions.used.count; i++)
		stage_module(&staging, mentions.used.items[i], NULL);
	free(staging.cache);
	string_list_release(&staging.folders);

	VEC_FOREACH(name, &mentions.used) {
		const struct staged_module *module = find_staged(modules, *name);
		if (module && module->lacks_twin)
			return error_new("flang: the module %s exists only in gfortran's format",
					 *name);
	}
	return NULL;
}

void fortran_modules_publish(struct fortran_modules *modules, const struct compiler_call *call,
			     const char *work_folder)
{
	AUTO(memory_release)
	char *cache = modules->defined.count > 0 ? cache_folder("modules") : NULL;
	if (!cache)
		return;
	const struct compiler_option *chosen = compiler_call_find(call, "-J");
	AUTO(string_list_release) string_list written_to = {0};
	string_list_adopt(&written_to, compiler_call_path(call, chosen ? chosen->value : "."));

	size_t first_own = modules->staged.count;
	VEC_FOREACH(name, &modules->defined) {
		char *key = module_key(&written_to, *name);
		if (key)
			VEC_PUSH(&modules->staged,
				 (struct staged_module){string_copy(*name), key, false});
	}
	for (size_t i = first_own; i < modules->staged.count; i++)
		keep_twin(modules, &modules->staged.items[i], work_folder, cache);
}

void fortran_modules_release(struct fortran_modules *modules)
{
	VEC_FOREACH(module, &modules->staged) {
		free(module->name);
		free(module->key);
	}
	vec_release(&modules->staged);
	string_list_release(&modules->defined);
}
