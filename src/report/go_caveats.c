#include "report/go_caveats.h"

#include <string.h>

#include "base/text.h"
#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/rows.h"

#define NOTABLE_SHARE 0.01

/// By these a goroutine moves to its thread's stack, to allocate, to grow its own, or to call C.
static const char *const stack_switches[] = {"runtime.systemstack", "runtime.morestack",
					     "runtime.asmcgocall"};
/// Where threads sleep that have no goroutine to run.
static const char *const idle_waits[] = {"runtime.notesleep"};

static bool has_any_function(const struct profile *profile, const char *const *names, size_t count)
{
	VEC_FOREACH(function, &profile->functions)
		for (size_t i = 0; i < count; i++)
			if (strcmp(function->name, names[i]) == 0)
				return true;
	return false;
}

static bool lacks_its_goroutine(const struct profile *profile, struct stack_id stack)
{
	const char *outermost = "";
	for (; !stack_is_base(stack); stack = profile->stacks.items[stack.index].parent) {
		struct frame_id frame = profile->stacks.items[stack.index].frame;
		outermost =
			profile->functions.items[profile->frames.items[frame.index].function.index]
				.name;
		// The collector's own goroutines work for no caller.
		if (text_starts_with(outermost, "runtime.gcBgMarkWorker"))
			return false;
	}
	return TEXT_IS_ONE_OF(outermost, stack_switches);
}

static void tell_of_system_stacks(const struct page *page, const struct stack_set *stacks)
{
	if (!has_any_function(&stacks->profile, stack_switches, ARRAY_LENGTH(stack_switches)))
		return;
	uint32_t metric = page->options->metric.index;
	uint64_t sum = 0;
	VEC_FOREACH(weight, &stacks->weights)
		if (weight->metric.index == metric &&
		    lacks_its_goroutine(&stacks->profile, weight->stack))
			sum += weight->value;
	double share = report_share(sum, stacks->sums[metric].kept.value);
	if (share < NOTABLE_SHARE)
		return;
	layout_paragraph(
		page->out,
		"note: %s is work that Go's runtime or C code did for goroutines on another stack, "
		"and is missing from their functions' totals",
		layout_percent(share).text);
	page_hint(
		page,
		"`hotseat report --tree` shows it below runtime.systemstack, morestack and asmcgocall");
}

static void tell_of_idle_threads(const struct page *page, const struct profile *profile)
{
	const char *metric = profile->metrics.items[page->options->metric.index].name;
	if (strcmp(metric, METRIC_OFF_CPU_TIME) != 0 ||
	    !has_any_function(profile, idle_waits, ARRAY_LENGTH(idle_waits)))
		return;
	layout_paragraph(
		page->out,
		"note: this is the time of threads, and most of Go's are idle; a goroutine that "
		"waits for a channel, a lock, a timer or the network blocks none");
	page_hint(page,
		  "`--focus 'syscall.*'` keeps the program's own system calls; `hotseat causal` "
		  "lists where goroutines wait, and `hotseat report` reads Go's block profile");
}

void page_go_caveats(const struct page *page, const struct stack_set *stacks)
{
	tell_of_system_stacks(page, stacks);
	tell_of_idle_threads(page, &stacks->profile);
}
