#include "cli/export_output.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/gap_output.h"
#include "cli/message.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/report.h"
#include "report/sampling_caveats.h"

bool export_goes_to_file(const struct export_request *request)
{
	return strcmp(request->output, STANDARD_OUTPUT) != 0;
}

struct error *export_guard_output(const struct export_request *request,
				  const struct profile_input *input)
{
	bool is_input = file_is_same(request->input, request->output);
	VEC_FOREACH(file, &input->files)
		is_input |= file_is_same(file->path, request->output);
	if (is_input)
		return error_hint(error_new("%s is the profile itself", request->output),
				  "choose another file with -o");
	return NULL;
}

struct error *export_begin_stream(const struct export_request *request,
				  const struct profile_input *input, struct draft_file *file,
				  FILE **out)
{
	*out = stdout;
	if (!export_goes_to_file(request))
		return NULL;
	struct error *err = export_guard_output(request, input);
	if (!err)
		err = draft_file_open(file, request->output);
	*out = file->stream;
	return err;
}

int export_end_stream(const struct export_request *request, struct draft_file *file)
{
	if (!export_goes_to_file(request))
		return message_finish_output();
	struct error *err = draft_file_commit(file);
	return err ? message_fail(STATUS_FAILED, err) : STATUS_OK;
}

void export_warn_of_count(uint64_t count, const char *noun, const char *text)
{
	if (count > 0)
		message_warn(error_new("%s %s%s %s", text_count(count).text, noun,
				       text_plural(count), text));
}

void export_tell_trace_losses(const struct profile_input *input, const struct profile *profile,
			      uint64_t open_calls)
{
	uint64_t untimed_calls = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++)
		untimed_calls += profile_count(profile, FACT_OF_FUNCTION, i, FACT_UNTIMED_CALLS);
	uint64_t partial_functions = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++)
		partial_functions += function_is_partly_traced(profile, (struct function_id){i});
	uint64_t unreliable_threads = 0;
	for (uint32_t i = 0; i < profile->threads.count; i++)
		unreliable_threads +=
			profile_text(profile, FACT_OF_THREAD, i, FACT_UNRELIABLE) != NULL;

	if (input->is_job)
		profile_input_warn_of_ranks(input, NULL);
	else
		gap_warn_if_cut(profile);
	gap_pass_on_warnings(profile);
	export_warn_of_count(open_calls, "call", "still open, closed at the thread's last event");
	export_warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS), "event",
			     "lost while tracing");
	export_warn_of_count(profile_count(profile, FACT_OF_RUN, 0, FACT_UNKNOWN_CHUNKS), "chunk",
			     "of an unknown type left out");
	export_warn_of_count(
		partial_functions, "function",
		"traced for only a part of the run, which `hotseat report` marks with +");
	export_warn_of_count(untimed_calls, "call", "left out, counted but not timed");
	export_warn_of_count(unreliable_threads, "thread", "with unreliable times");
}

void export_tell_stack_losses(const struct profile_input *input, struct metric_id metric)
{
	const struct stack_set *stacks = &input->stacks;
	AUTO(memory_release) char *filter = describe_filter(stacks, metric);
	if (filter)
		message_note("%s", filter);
	if (profile_is_coz(&stacks->profile))
		message_note("the curves stay in the profile; --format coz and csv have them");
	if (!profile_input_is_sampled(input, metric)) {
		export_tell_trace_losses(input, &stacks->profile, input->summary.open_calls);
		export_warn_of_count(input->summary.tree_cut_calls, "call",
				     "beyond the call tree's limits, whose time is in the callers");
		VEC_FOREACH(pattern, &stacks->idle_patterns)
			message_warn(error_new("no function matches '%s'", *pattern));
		return;
	}
	if (input->is_job)
		profile_input_warn_of_ranks(input, NULL);
	AUTO(buffer_release) struct buffer caveats = {0};
	if (!profile_is_count(&stacks->profile))
		report_recording_caveats(stacks, metric, &caveats);
	else
		report_count_caveats(stacks, metric, input->needs.tree, &caveats);
	fputs(buffer_text(&caveats), stderr);
}
