#include "capture/call_purpose.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

/// Where autoconf, config.guess, CMake, Meson, Waf and SCons try things out.
static const char *const probe_patterns[] = {
	"*/conftest*([0-9]).*",
	"*/conftest*([0-9]).dir/*",
	"*/cg+([[:alnum:]-])/dummy.c",
	"*/CMakeFiles/@(CMakeTmp|CMakeScratch|FortranCInterface|_CMakeLTOTest-*)/*",
	"*/CMakeFiles/*/CompilerId*/*",
	"*/cmTC_+([0-9a-f])?(.dir/*)",
	"*/meson-private/*",
	"*/@(.conf_check_*|.sconf_temp)/*",
};

static bool is_probe_path(const struct compiler_call *call, const char *path)
{
	AUTO(memory_release) char *absolute = compiler_call_path(call, path);
	for (size_t i = 0; i < ARRAY_LENGTH(probe_patterns); i++)
		if (text_matches(probe_patterns[i], absolute))
			return true;
	return false;
}

static bool is_probe(const struct compiler_call *call)
{
	VEC_FOREACH(source, &call->sources)
		if (is_probe_path(call, source->path))
			return true;
	return (call->linker_inputs.count > 0 &&
		is_probe_path(call, call->linker_inputs.items[0])) ||
	       (call->output && is_probe_path(call, call->output));
}

static bool writes_to_a_file(const struct compiler_call *call)
{
	struct stat info;
	return !call->output || (strcmp(call->output, "-") != 0 &&
				 (stat(call->output, &info) != 0 || S_ISREG(info.st_mode)));
}

static bool has_input(const struct compiler_call *call)
{
	VEC_FOREACH(source, &call->sources)
		if (source->language != LANGUAGE_HEADER)
			return true;
	return call->stage == STAGE_LINK && call->sources.count == 0 &&
	       (call->linker_inputs.count > 0 ||
		(call->output && compiler_call_find(call, "-@(l|Wl,*)")));
}

static bool is_native_triple(const char *triple)
{
	return text_starts_with(triple, "x86_64-") && strstr(triple, "linux");
}

static bool is_foreign(const struct compiler_call *call, const char *driver_name)
{
	const struct compiler_option *target = compiler_call_find(call, "@(-target|--target=*)");
	if (target &&
	    !is_native_triple(target->value ? target->value : strchr(target->name, '=') + 1))
		return true;
	bool has_triple = text_matches("?*-@(gcc|?++|gfortran|clang)*", driver_name);
	return (has_triple && !is_native_triple(driver_name)) ||
	       compiler_call_enables(call, "-m@(16|32|x32)", "-m64");
}

enum call_purpose call_purpose_of(const struct compiler_call *call, const char *driver_name)
{
	if (call->stage < STAGE_OBJECT || !has_input(call) || !writes_to_a_file(call) ||
	    compiler_call_find(call, "-emit-llvm") || is_probe(call))
		return PURPOSE_OTHER;
	return is_foreign(call, driver_name) ? PURPOSE_FOREIGN_CODE : PURPOSE_CODE;
}
