#include "modules.h"

#include <link.h>

#include "annotations.h"
#include "mpi_library.h"
#include "openmp_modules.h"
#include "patch.h"
#include "request.h"
#include "ring.h"
#include "roster.h"

/// By entry of the roster.
static bool still_loaded[MAX_ROSTER_MODULES];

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

/// Returns false if the module is new.
static bool mark_loaded(const struct link_map *module)
{
	for (uint32_t i = 0; i < roster.header.count; i++)
		if (roster.entries[i].dynamic_runtime_addr == (uintptr_t)module->l_ld)
			return still_loaded[i] = true;
	return false;
}

static void add_module(const struct link_map *module)
{
	if (roster.header.count == MAX_ROSTER_MODULES) {
		session->missed_modules++;
		return;
	}
	struct plan_answer answer = request_plan(module);
	if (answer.enrols)
		ring_enrol_process();
	struct thunk_area thunks = patch_module(&answer, module->l_addr);
	roster_announce_thunks(thunks);
	still_loaded[roster.header.count] = true;
	roster.entries[roster.header.count++] = (struct roster_entry){
		.dynamic_runtime_addr = (uintptr_t)module->l_ld,
		.load_bias = module->l_addr,
		.thunks = thunks,
		.module = answer.module,
	};
	mpi_add_module(module);
	annotations_add_module(&answer.notes, module->l_addr);
	openmp_add_module(module->l_ld, &answer.notes, module->l_addr, thunks);
}

static void forget_unloaded(void)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < roster.header.count; i++) {
		const struct roster_entry *entry = &roster.entries[i];
		if (still_loaded[i]) {
			roster.entries[kept++] = *entry;
			continue;
		}
		openmp_forget_module((const void *)entry->dynamic_runtime_addr);
		if (entry->thunks.runtime_addr)
			KERNEL_CALL(SYS_munmap, entry->thunks.runtime_addr,
				    entry->thunks.size_bytes);
	}
	roster.header.count = kept;
}

void modules_update(void)
{
	if (!session_is_open())
		return;
	uint64_t start_ticks = session_ticks();
	roster_begin_change();
	for (uint32_t i = 0; i < roster.header.count; i++)
		still_loaded[i] = false;

	// The loader tells before it unmaps a module, and again when it is done.
	bool is_settled = true;
	for (const struct r_debug *state = loader_state(); state; state = next_namespace(state)) {
		is_settled &= state->r_state == RT_CONSISTENT;
		for (const struct link_map *module = state->r_map; module; module = module->l_next)
			if (module->l_ld && !mark_loaded(module))
				add_module(module);
	}
	forget_unloaded();
	if (is_settled)
		roster_end_change();
	session->setup_ticks += session_ticks() - start_ticks;
	ring_note_own_time(start_ticks);
}
