#include "modules.h"

#include <link.h>

#include "annotations.h"
#include "openmp_modules.h"
#include "patch.h"
#include "request.h"
#include "ring.h"

enum {
	MAX_MODULES = 8192
};

struct known_module {
	/// The dynamic section's address, which is unique among the modules loaded at one time.
	const void *dynamic;
	struct thunk_area thunks;
	bool still_loaded;
};

static struct known_module known[MAX_MODULES];
static size_t known_count;

/// The loader's own list. A program that refers to _r_debug gets a copy, which is never updated.
static const struct r_debug *loader_state(void)
{
	for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const struct r_debug *)entry->d_un.d_ptr;
	return &_r_debug;
}

/// From version 2 (glibc 2.35), a pointer to the state of the next dlmopen() namespace follows.
static const struct r_debug *next_namespace(const struct r_debug *state)
{
	return state->r_version >= 2 ? *(const struct r_debug *const *)(state + 1) : NULL;
}

static struct known_module *find_known(const void *dynamic)
{
	for (size_t i = 0; i < known_count; i++)
		if (known[i].dynamic == dynamic)
			return &known[i];
	return NULL;
}

static void add_module(const struct link_map *module)
{
	if (known_count == MAX_MODULES) {
		session->missed_modules++;
		return;
	}
	struct known_module *entry = &known[known_count++];
	*entry = (struct known_module){.dynamic = module->l_ld, .still_loaded = true};

	struct module_notes notes = {0};
	struct patch_plan *plan = request_plan(module, &notes);
	if (plan) {
		if (plan->traces_functions)
			ring_enrol_process();
		entry->thunks = patch_module(plan, module->l_addr);
		KERNEL_CALL(SYS_shmdt, plan);
	}
	annotations_add_module(&notes, module->l_addr);
	openmp_add_module(module->l_ld, &notes, module->l_addr, entry->thunks);
}

static void forget_unloaded(void)
{
	size_t kept = 0;
	for (size_t i = 0; i < known_count; i++) {
		if (!known[i].still_loaded)
			openmp_forget_module(known[i].dynamic);
		if (known[i].still_loaded)
			known[kept++] = known[i];
		else if (known[i].thunks.start)
			KERNEL_CALL(SYS_munmap, known[i].thunks.start, known[i].thunks.size);
	}
	known_count = kept;
}

void modules_update(void)
{
	if (!session_is_open())
		return;
	uint64_t start_ticks = session_ticks();
	for (size_t i = 0; i < known_count; i++)
		known[i].still_loaded = false;

	for (const struct r_debug *state = loader_state(); state; state = next_namespace(state)) {
		for (const struct link_map *module = state->r_map; module;
		     module = module->l_next) {
			struct known_module *entry = find_known(module->l_ld);
			if (entry)
				entry->still_loaded = true;
			else if (module->l_ld)
				add_module(module);
		}
	}
	forget_unloaded();
	session->setup_ticks += session_ticks() - start_ticks;
	ring_note_own_time(start_ticks);
}
