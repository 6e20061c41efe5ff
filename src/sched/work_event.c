#include "sched/work_event.h"

#include <string.h>

#include "base/text.h"

enum {
	/// These are prime, so as not to keep step with a loop. The first gives up to about 2,500
	/// samples a second.
	HARDWARE_PERIOD = 4000037,
	SOFTWARE_PERIOD = 101,
};

static struct error *parse(const char *text, struct periodic_event *out)
{
	const char *colon = strchrnul(text, ':');
	AUTO(memory_release) char *name = string_copy_prefix(text, (size_t)(colon - text));
	struct error *err = event_find(name, &out->kind);
	if (err)
		return err;
	if (out->kind == event_cpu_time() || out->kind->needs_kernel)
		return error_hint(
			error_new("%s is no measure of a program's work", out->kind->name),
			"use instructions or branches");
	out->period = out->kind->type == PERF_TYPE_HARDWARE ? HARDWARE_PERIOD : SOFTWARE_PERIOD;
	if (*colon && (!text_parse_count(colon + 1, UINT32_MAX, &out->period) || out->period == 0))
		return error_new("the period in '%s' must be a whole number from 1 to %u", text,
				 UINT32_MAX);
	return NULL;
}

struct error *work_event_choose(const char *text, struct periodic_event *out)
{
	struct periodic_event event = {0};
	if (text && strcmp(text, "none") == 0) {
		*out = event;
		return NULL;
	}
	struct error *err = parse(text ? text : "instructions", &event);
	if (err)
		return err;
	bool is_available = event_can_be_sampled(event);
	if (text && !is_available)
		return error_hint(error_errno("cannot sample %s on this machine", event.kind->name),
				  "leave out --work-event: a loop's speed is also read without it");
	*out = is_available ? event : (struct periodic_event){0};
	return NULL;
}
