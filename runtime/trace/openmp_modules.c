#include "openmp_modules.h"

#include "region.h"
#include "session.h"

enum {
	MAX_OPENMP_MODULES = 1024
};

struct address_range {
	uintptr_t start;
	size_t size;
};

struct openmp_module {
	/// NULL for a free place. It is set last.
	const void *_Atomic key;
	uintptr_t load_bias;
	uint32_t profile_module;
	struct address_range code;
	struct address_range thunks;
	struct openmp_runtime runtime;
};

static struct openmp_module modules[MAX_OPENMP_MODULES];
static _Atomic size_t module_count;

static bool range_holds(struct address_range range, uintptr_t address)
{
	return address - range.start < range.size;
}

void openmp_add_module(const void *key, const struct module_notes *notes, uintptr_t load_bias,
		       struct thunk_area thunks)
{
	if (!notes->code_end)
		return;
	size_t index = 0;
	while (index < module_count && modules[index].key)
		index++;
	if (index == MAX_OPENMP_MODULES) {
		session->missed_modules++;
		return;
	}

	struct openmp_module *module = &modules[index];
	module->load_bias = load_bias;
	module->profile_module = notes->profile_module;
	module->code = (struct address_range){load_bias + notes->code_start,
					      notes->code_end - notes->code_start};
	module->thunks = (struct address_range){thunks.runtime_addr, thunks.size_bytes};
	module->runtime = (struct openmp_runtime){0};
	if (notes->get_member && notes->get_team_size)
		module->runtime = (struct openmp_runtime){
			.get_member = (int (*)(void))(load_bias + notes->get_member),
			.get_team_size = (int (*)(void))(load_bias + notes->get_team_size),
		};
	module->key = key;
	module_count += index == module_count;
}

void openmp_forget_module(const void *key)
{
	for (size_t i = 0; i < module_count; i++)
		if (modules[i].key == key)
			modules[i].key = NULL;
}

const struct openmp_runtime *openmp_runtime_of(uintptr_t continuation)
{
	for (const struct openmp_module *module = modules; module < modules + module_count;
	     module++)
		if (module->key && module->runtime.get_member &&
		    (range_holds(module->thunks, continuation) ||
		     range_holds(module->code, continuation)))
			return &module->runtime;
	return NULL;
}

uint32_t openmp_region_at(enum region_kind kind, uintptr_t code)
{
	for (const struct openmp_module *module = modules; module < modules + module_count;
	     module++)
		if (module->key && range_holds(module->code, code))
			return region_define_by_code(kind, module->profile_module,
						     code - module->load_bias);
	return NO_REGION;
}
