#include "patch.h"

#include "hooks.h"
#include "kernel.h"

enum {
	JMP_REL32 = 0xe9,
	SEARCH_STEP_BYTES = 1 << 20,
	SEARCH_STEPS = 1024
};

static uintptr_t page_start(uintptr_t address)
{
	return address & -(uintptr_t)PAGE_BYTES;
}

static uintptr_t page_end(uintptr_t address)
{
	return page_start(address + PAGE_BYTES - 1);
}

static void store(uint8_t *field, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		field[i] = (uint8_t)(value >> 8 * i);
}

static void store_relative(uint8_t *field, uintptr_t target)
{
	store(field, target - (uintptr_t)(field + sizeof(int32_t)), sizeof(int32_t));
}

/// Maps memory near `hint`, if that lands within a 32-bit jump of all from `start` to `end`.
static uint8_t *map_in_reach(uintptr_t hint, size_t size, uintptr_t start, uintptr_t end)
{
	uint8_t *area = kernel_map(hint, size);
	if (!area)
		return NULL;
	uintptr_t lowest = (uintptr_t)area < start ? (uintptr_t)area : start;
	uintptr_t highest = (uintptr_t)area + size > end ? (uintptr_t)area + size : end;
	if (highest - lowest < INT32_MAX)
		return area;
	KERNEL_CALL(SYS_munmap, area, size);
	return NULL;
}

/// Looks below the module first: above an executable is where its heap grows.
static uint8_t *map_thunks(size_t size, uintptr_t start, uintptr_t end)
{
	uint8_t *area = NULL;
	for (size_t step = 0; step < SEARCH_STEPS && !area; step++) {
		size_t distance = size + step * SEARCH_STEP_BYTES;
		if (distance < page_start(start))
			area = map_in_reach(page_start(start) - distance, size, start, end);
	}
	for (size_t step = SEARCH_STEPS; step > 0 && !area; step--)
		area = map_in_reach(page_end(end) + step * SEARCH_STEP_BYTES, size, start, end);
	return area;
}

static void fill_thunks(struct patch_plan *plan, uintptr_t load_bias, uint8_t *thunks)
{
	const uint8_t *code = plan_code(plan);
	for (uint32_t i = 0; i < plan->code_bytes; i++)
		thunks[i] = code[i];
	store(thunks + PLAN_HOOK_OFFSET, (uintptr_t)entry_hook, sizeof(uint64_t));

	for (uint32_t i = 0; i < plan->fixup_count; i++) {
		const struct plan_fixup *fixup = &plan_fixups(plan)[i];
		uint8_t *field = thunks + fixup->offset;
		if (fixup->kind == FIXUP_RELATIVE)
			store_relative(field, load_bias + fixup->target);
		else if (fixup->kind == FIXUP_ABSOLUTE)
			store(field, load_bias + fixup->target, sizeof(uint64_t));
		else
			store(field, (uintptr_t)thunks + fixup->target, sizeof(uint64_t));
	}
}

static enum patch_outcome write_jump(const struct plan_patch *patch, uint8_t *entry,
				     const uint8_t *thunks)
{
	for (size_t i = 0; i < PATCH_BYTES; i++)
		if (entry[i] != patch->original[i])
			return PATCH_CODE_DIFFERS;
	entry[0] = JMP_REL32;
	store_relative(entry + 1, (uintptr_t)thunks + patch->thunk_offset);
	return PATCH_APPLIED;
}

static void note_outcome(struct plan_patch *patch, enum patch_outcome outcome)
{
	if (outcome == PATCH_APPLIED)
		patch->applied = true;
	else
		patch->failure = outcome;
}

/// Applies the patches from `first` that lie on adjoining pages, and returns the next one's index.
static uint32_t patch_run(struct patch_plan *plan, uint32_t first, uintptr_t load_bias,
			  const uint8_t *thunks)
{
	struct plan_patch *patches = plan_patches(plan);
	uintptr_t start = page_start(load_bias + patches[first].elf_vaddr);
	uintptr_t end = start;
	uint32_t next = first;
	for (; next < plan->patch_count && page_start(load_bias + patches[next].elf_vaddr) <= end;
	     next++)
		end = page_end(load_bias + patches[next].elf_vaddr + PATCH_BYTES);

	// The code stays executable throughout: some systems would not give that right back.
	const int executable = PROT_READ | PROT_EXEC;
	bool writable = KERNEL_CALL(SYS_mprotect, start, end - start, executable | PROT_WRITE) == 0;
	for (uint32_t i = first; i < next; i++) {
		uint8_t *entry = (uint8_t *)(load_bias + patches[i].elf_vaddr);
		note_outcome(&patches[i],
			     writable ? write_jump(&patches[i], entry, thunks) : PATCH_FORBIDDEN);
	}
	if (writable)
		KERNEL_CALL(SYS_mprotect, start, end - start, executable);
	return next;
}

static void fail_all(struct patch_plan *plan, enum patch_outcome outcome)
{
	for (uint32_t i = 0; i < plan->patch_count; i++)
		note_outcome(&plan_patches(plan)[i], outcome);
}

struct thunk_area patch_module(struct patch_plan *plan, uintptr_t load_bias)
{
	struct thunk_area area = {.size = page_end(plan->code_bytes)};
	area.start =
		map_thunks(area.size, load_bias + plan->reach_start, load_bias + plan->reach_end);
	if (!area.start) {
		fail_all(plan, PATCH_OUT_OF_REACH);
		return area;
	}

	fill_thunks(plan, load_bias, area.start);
	if (KERNEL_CALL(SYS_mprotect, area.start, area.size, PROT_READ | PROT_EXEC) != 0) {
		fail_all(plan, PATCH_FORBIDDEN);
		return area;
	}
	for (uint32_t next = 0; next < plan->patch_count;)
		next = patch_run(plan, next, load_bias, area.start);
	return area;
}
