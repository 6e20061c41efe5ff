#include "learn/provenance.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "learn/recording.h"
#include "symbols/elf_file.h"

#define HINT_NAME_PROGRAM "record it again, or name a copy or another build with --program"

/// A trace may have time only in a library, and then that stands for the program.
static const struct recorded_module *find_busiest(const recorded_modules *modules)
{
	const struct recorded_module *busiest = NULL;
	VEC_FOREACH(module, modules) {
		if (module->time == 0)
			continue;
		if (!busiest ||
		    (module->is_program == busiest->is_program ? module->time > busiest->time
							       : module->is_program))
			busiest = module;
	}
	return busiest;
}

/// True if the recording has modules of this file's name, and none has its build id.
static bool is_other_build(const recorded_modules *modules, const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	bool is_named = false;
	VEC_FOREACH(module, modules) {
		if (strcmp(path_base_name(module->path), path_base_name(path)) != 0)
			continue;
		if (file && strcmp(module->build_id, elf_file_build_id(file)) == 0)
			return false;
		is_named = true;
	}
	return is_named;
}

/// The first of the subject's modules that is another build than the one recorded, or NULL.
static const char *find_rebuilt(const recorded_modules *modules, const struct subject *subject)
{
	AUTO(string_table_release) struct string_table checked = {0};
	VEC_FOREACH(function, &subject->program->rows->functions) {
		if (string_table_find(&checked, function->module) != NO_INDEX)
			continue;
		string_table_intern(&checked, function->module);
		if (is_other_build(modules, function->module))
			return function->module;
	}
	return NULL;
}

static struct error *rebuilt_error(const char *path, const char *recording)
{
	return error_hint(error_new("%s was rebuilt after %s was made: its build id has changed",
				    path, recording),
			  HINT_NAME_PROGRAM);
}

static struct error *find_program(const recorded_modules *modules, const char *recording,
				  const char **out)
{
	const struct recorded_module *busiest = find_busiest(modules);
	if (!busiest)
		return error_hint(
			error_new("%s does not say in which program its time was spent", recording),
			"for a label file, name the program with --program; otherwise "
			"measure a longer run");
	if (access(busiest->path, R_OK) != 0)
		return error_hint(
			error_errno("cannot read %s, the program of %s", busiest->path, recording),
			HINT_NAME_PROGRAM);
	if (is_other_build(modules, busiest->path))
		return rebuilt_error(busiest->path, recording);
	*out = busiest->path;
	return NULL;
}

struct error *provenance_load(const char *recording, const char *program, struct subject **out,
			      bool *out_other_build)
{
	if (access(recording, R_OK) != 0)
		return error_errno("cannot read %s", recording);
	AUTO(recorded_modules_release) recorded_modules modules = {0};
	struct error *err = recording_read_modules(recording, &modules);
	const char *path = program;
	if (!err && !program)
		err = find_program(&modules, recording, &path);
	if (err)
		return err;

	AUTO(subject_release) struct subject *subject = NULL;
	err = subject_load(path, recording, &subject);
	if (err && err->system_code == PREDICT_NO_IR)
		return error_hint(err,
				  "build it with `hotseat build` and record it again; or, if it "
				  "only loads your library, name that with --program");
	if (err)
		return err;
	const char *rebuilt = find_rebuilt(&modules, subject);
	if (rebuilt && !program)
		return rebuilt_error(rebuilt, recording);
	*out = TAKE(subject);
	*out_other_build = rebuilt != NULL;
	return NULL;
}
