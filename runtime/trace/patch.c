#include "patch.h"

#include "hooks.h"
#include "session.h"
#include "wire/patch_plan.h"

enum {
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
		store(thunks + fixup->offset, fixup_value(fixup, load_bias, (uintptr_t)thunks),
		      fixup_size(fixup));
	}
}

static enum patch_outcome write_jump(const struct plan_patch *patch, uintptr_t load_bias,
				     const uint8_t *thunks)
{
	uint8_t *entry = (uint8_t *)(load_bias + patch->elf_vaddr);
	for (size_t i = 0; i < PATCH_BYTES; i++)
		if (entry[i] != patch->original[i])
			return PATCH_CODE_DIFFERS;
	entry[0] = PATCH_OPCODE;
	store(entry + 1, patch_distance(patch, load_bias, (uintptr_t)thunks), sizeof(int32_t));
	return PATCH_APPLIED;
}

static void note_outcome(struct plan_patch *patch, enum patch_outcome outcome)
{
	if (outcome == PATCH_APPLIED)
		patch->applied = true;
	else
		patch->failure = outcome;
}

/// Applies the patches from `first` that lie in one segment, and returns the next one's index.
static uint32_t patch_run(struct patch_plan *plan, uint32_t first, uintptr_t load_bias,
			  const uint8_t *thunks)
{
	struct plan_patch *patches = plan_patches(plan);
	uintptr_t start = page_start(load_bias + patches[first].elf_vaddr);
	uint32_t next = first + 1;
	while (next < plan->patch_count && !patches[next].starts_segment)
		next++;
	uintptr_t end = page_end(load_bias + patches[next - 1].elf_vaddr + PATCH_BYTES);

	// The code stays executable throughout: some systems would not give that right back.
	const int executable = PROT_READ | PROT_EXEC;
	bool writable = KERNEL_CALL(SYS_mprotect, start, end - start, executable | PROT_WRITE) == 0;
	for (uint32_t i = first; i < next; i++)
		note_outcome(&patches[i], writable ? write_jump(&patches[i], load_bias, thunks)
						   : PATCH_FORBIDDEN);
	if (writable)
		KERNEL_CALL(SYS_mprotect, start, end - start, executable);
	return next;
}

static void fail_all(struct patch_plan *plan, enum patch_outcome outcome)
{
	for (uint32_t i = 0; i < plan->patch_count; i++)
		note_outcome(&plan_patches(plan)[i], outcome);
}

static struct thunk_area carry_out(struct patch_plan *plan, const struct plan_answer *answer,
				   uintptr_t load_bias)
{
	size_t size = page_end(answer->thunk_bytes);
	uint8_t *thunks =
		map_thunks(size, load_bias + answer->reach_start, load_bias + answer->reach_end);
	if (!thunks) {
		fail_all(plan, PATCH_OUT_OF_REACH);
		return (struct thunk_area){0};
	}

	fill_thunks(plan, load_bias, thunks);
	if (KERNEL_CALL(SYS_mprotect, thunks, size, PROT_READ | PROT_EXEC) != 0) {
		fail_all(plan, PATCH_FORBIDDEN);
		KERNEL_CALL(SYS_munmap, thunks, size);
		return (struct thunk_area){0};
	}
	for (uint32_t next = 0; next < plan->patch_count;)
		next = patch_run(plan, next, load_bias, thunks);
	return (struct thunk_area){(uintptr_t)thunks, size};
}

struct thunk_area patch_module(const struct plan_answer *answer, uintptr_t load_bias)
{
	static struct patch_plan empty_plan;
	if (answer->thunk_bytes == 0)
		return (struct thunk_area){0};
	if (answer->segment == NO_SEGMENT)
		return carry_out(&empty_plan, answer, load_bias);

	struct patch_plan *plan = kernel_attach(answer->segment);
	if (!plan) {
		session->missed_modules++;
		return (struct thunk_area){0};
	}
	struct thunk_area area = carry_out(plan, answer, load_bias);
	KERNEL_CALL(SYS_shmdt, plan);
	return area;
}
