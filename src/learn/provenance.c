#include "learn/provenance.h"

#include <string.h>
#include <unistd.h>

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

static bool is_rebuilt(const struct recorded_module *module)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(module->path, &file));
	return !file || strcmp(module->build_id, elf_file_build_id(file)) != 0;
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
	if (is_rebuilt(busiest))
		return rebuilt_error(busiest->path, recording);
	*out = busiest->path;
	return NULL;
}

struct error *provenance_load(const char *recording, const char *program, struct subject **out)
{
	if (access(recording, R_OK) != 0)
		return error_errno("cannot read %s", recording);
	AUTO(recorded_modules_release) recorded_modules modules = {0};
	struct error *err = program ? NULL : recording_read_modules(recording, &modules);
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
	const char *rebuilt = subject->caveats.other_build;
	if (rebuilt && !program)
		return rebuilt_error(rebuilt, recording);
	*out = TAKE(subject);
	return NULL;
}
