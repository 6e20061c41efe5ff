#include "accel/live/patcher.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "target/live_code.h"

/// A pause stops writing after this long, unless it has done too little.
#define PAUSE_BUDGET_NS (6 * NS_PER_MS)
enum {
	LEAST_PAGES_A_PAUSE = 128,
	/// For the sites that a thread was within.
	MOST_RETRIES = 6,
	/// Makes the rest between two full pauses about as long as they are.
	FULL_PAUSE_REST = 3,
};

/// One site's change.
struct step {
	uint64_t runtime_addr;
	uint64_t before;
	uint64_t after;
	enum site_kind kind;
	bool is_undoing;
};

struct patcher {
	const struct member *member;
	struct resume_points *points;
	/// What is still to do, in order.
	VEC(struct step) steps;
	struct patch_counts counts;
	bool ran_out_of_time;
	struct error *failure;
};

/// The bytes from the first to the last of some steps, which are of one kind and in one page.
struct span {
	size_t end_index;
	uint64_t runtime_addr;
	size_t size;
	uint8_t bytes[IMAGE_PAGE_BYTES];
};

static bool read_span(struct patcher *patcher, size_t index, struct span *out)
{
	const struct step *first = &patcher->steps.items[index];
	const struct step *last = first;
	while (last < &VEC_LAST(&patcher->steps) && last[1].kind == first->kind &&
	       last[1].runtime_addr / IMAGE_PAGE_BYTES == first->runtime_addr / IMAGE_PAGE_BYTES)
		last++;
	out->end_index = (size_t)(last + 1 - patcher->steps.items);
	out->runtime_addr = first->runtime_addr;
	out->size = last->runtime_addr + site_bytes(last->kind) - first->runtime_addr;
	if (!live_code_read(patcher->member->memory, out->runtime_addr, out->bytes, out->size))
		patcher->failure =
			error_new("cannot read the code of process %d", patcher->member->pid);
	return !patcher->failure;
}

static bool write_span(struct patcher *patcher, const struct span *span, size_t size)
{
	if (!live_code_write(patcher->member->memory, span->runtime_addr, span->bytes, size))
		patcher->failure = error_hint(
			error_errno("cannot write to the code of process %d", patcher->member->pid),
			"the kernel's setting proc_mem.force_override must be `always`");
	return !patcher->failure;
}

/// A site that holds something unknown is not ours to change. But a breakpoint on a jump of ours
/// hides the jump, and the other entry must not be pointed at it.
static bool is_due(struct patcher *patcher, const struct step *step, const struct span *span)
{
	uint64_t present = 0;
	memcpy(&present, span->bytes + (step->runtime_addr - span->runtime_addr),
	       site_bytes(step->kind));
	if (step->is_undoing && step->kind != SITE_SLOT && present != step->before &&
	    present != step->after && present >> 8 == step->before >> 8 && !patcher->failure)
		patcher->failure =
			error_hint(error_new("process %d has a breakpoint or a probe at %#" PRIx64,
					     patcher->member->pid, step->runtime_addr),
				   "remove it, and try again");
	return present == step->before;
}

/// Drops the steps that are done. The pages of the others are made the process's own now, by
/// writing back a byte, as copying them is most of the work.
static void prepare(struct patcher *patcher)
{
	size_t kept = 0;
	struct span span;
	for (size_t i = 0; i < patcher->steps.count && read_span(patcher, i, &span);) {
		size_t kept_before = kept;
		for (; i < span.end_index; i++)
			if (is_due(patcher, &patcher->steps.items[i], &span))
				patcher->steps.items[kept++] = patcher->steps.items[i];
		if (patcher->failure || (kept > kept_before && !write_span(patcher, &span, 1)))
			return;
	}
	patcher->steps.count = kept;
}

static bool writes_jump(const struct step *step)
{
	return step->kind != SITE_SLOT && !step->is_undoing;
}

/// Returns false if the step has to wait.
static bool take_step(struct patcher *patcher, const struct step *step, struct span *span)
{
	if (!is_due(patcher, step, span))
		return true;
	if (writes_jump(step) &&
	    resume_points_within(patcher->points, step->runtime_addr, IMAGE_JUMP_BYTES))
		return false;
	memcpy(span->bytes + (step->runtime_addr - span->runtime_addr), &step->after,
	       site_bytes(step->kind));
	patcher->counts.written[step->kind]++;
	return true;
}

static void write_paused(void *context, struct process_pause *pause)
{
	struct patcher *patcher = context;
	resume_points_find(patcher->points, pause);
	patcher->ran_out_of_time = false;
	size_t kept = 0;
	size_t next = 0;
	for (size_t pages = 0; next < patcher->steps.count; pages++) {
		patcher->ran_out_of_time = pages >= LEAST_PAGES_A_PAUSE &&
					   clock_now_ns() - pause->began_ns > PAUSE_BUDGET_NS;
		struct span span;
		if (patcher->ran_out_of_time || !read_span(patcher, next, &span))
			break;
		for (; next < span.end_index; next++)
			if (!take_step(patcher, &patcher->steps.items[next], &span))
				patcher->steps.items[kept++] = patcher->steps.items[next];
		if (patcher->failure || !write_span(patcher, &span, span.size))
			break;
	}
	memmove(&patcher->steps.items[kept], &patcher->steps.items[next],
		(patcher->steps.count - next) * sizeof(struct step));
	patcher->steps.count -= next - kept;
}

static void add_steps(struct patcher *patcher, const struct patch_set *set, enum site_kind kind,
		      bool is_undoing)
{
	VEC_FOREACH(site, &set->sites[kind])
		VEC_PUSH(&patcher->steps,
			 (struct step){.runtime_addr = site->runtime_addr,
				       .before = is_undoing ? site->patched : site->original,
				       .after = is_undoing ? site->original : site->patched,
				       .kind = kind,
				       .is_undoing = is_undoing});
}

/// One entry's jump is gone before the other gets one, so the two never form a loop.
static void plan(struct patcher *patcher, const struct patch_set *set,
		 enum patch_direction direction)
{
	if (direction == PATCH_REDIRECT) {
		add_steps(patcher, set, SITE_RETURN, true);
		add_steps(patcher, set, SITE_ENTRY, false);
		add_steps(patcher, set, SITE_SLOT, false);
	} else {
		add_steps(patcher, set, SITE_SLOT, true);
		add_steps(patcher, set, SITE_ENTRY, true);
		add_steps(patcher, set, SITE_RETURN, false);
	}
}

struct error *member_patch(const struct member *member, const struct patch_set *set,
			   enum patch_direction direction, struct resume_points *points,
			   struct patch_counts *out)
{
	struct patcher patcher = {.member = member, .points = points};
	plan(&patcher, set, direction);
	prepare(&patcher);
	if (!patcher.failure && patcher.steps.count > 0)
		resume_points_prepare(points, member->pid, member->tid);
	VEC_FOREACH(step, &patcher.steps)
		if (writes_jump(step))
			resume_points_watch(points, step->runtime_addr);

	for (unsigned retries = 0; !patcher.failure && patcher.steps.count > 0;) {
		struct error *err = member_pause(member, write_paused, &patcher);
		if (err)
			patcher.failure = err;
		if (patcher.steps.count == 0 ||
		    (!patcher.ran_out_of_time && retries++ == MOST_RETRIES))
			break;
		member_rest(patcher.ran_out_of_time ? FULL_PAUSE_REST : retries);
	}
	VEC_FOREACH(step, &patcher.steps)
		patcher.counts.busy[step->kind] += !patcher.failure;
	vec_release(&patcher.steps);
	*out = patcher.counts;
	return patcher.failure;
}
