#include "cli/accel_output.h"

#include "base/text.h"
#include "cli/message.h"
#include "report/document.h"
#include "report/layout.h"
#include "symbols/names.h"

enum {
	SHOWN_SKIPPED = 3,
};

static const char *const VERDICTS[] = {
	[LEVEL_NEVER] = "not supported",
	[LEVEL_NEEDS_REBUILD] = "not supported until it is built again",
	[LEVEL_NEEDS_SET_UP] = "not supported in this process or on this machine",
	[LEVEL_SUPPORTED] = "supported",
};

static PRINTF_LIKE(1, 2) void print_line(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);
	AUTO(buffer_release) struct buffer line = {0};
	text_append_printable(&line, text);
	puts(buffer_text(&line));
}

static struct json_writer begin_document(const char *kind)
{
	struct document doc = {.json.out = stdout};
	document_open(&doc, kind);
	return doc.json;
}

static void put_check(const struct eligibility *eligibility)
{
	struct json_writer json = begin_document("accel-check");
	json_put_string(&json, "program", eligibility->program);
	json_put_integer(&json, "level", eligibility->level);
	condition_list_put_json(&json, &eligibility->conditions);
	json_end_object(&json);
}

static void print_check(const struct eligibility *eligibility)
{
	VEC_FOREACH(condition, &eligibility->conditions) {
		print_line("%-4s %-12s %s", condition->ok ? "ok" : "NO", condition->name,
			   condition->finding);
		if (condition->remedy)
			print_line("%17s remedy: %s", "", condition->remedy);
	}
	print_line("%s: level %d, %s", eligibility->program, eligibility->level,
		   VERDICTS[eligibility->level]);
}

int accel_output_check(const struct eligibility *eligibility, bool json)
{
	if (json)
		put_check(eligibility);
	else
		print_check(eligibility);
	return message_finish_output();
}

static void print_state(const struct job_status *status)
{
	const char *name = job_state_name(status->state);
	if (status->state == JOB_RUNNING)
		print_line("  State      %s: %s", name,
			   job_phase_name(status->phase) ?: "starting");
	else if (status->state == JOB_FAILED)
		print_line("  State      %s: %s", name, status->cause ?: "the cause is not known");
	else if (status->outcome == OUTCOME_ROLLED_BACK)
		print_line("  State      %s: rolled back, as %s", name,
			   status->cause ?: "it was slower");
	else
		print_line("  State      %s: %s", name,
			   status->outcome == OUTCOME_STOPPED ? "stopped" : "applied");
	if (status->remedy)
		print_line("  Remedy     %s", status->remedy);
}

static void print_functions(const struct job_status *status)
{
	AUTO(memory_release)
	char *where = status->replaced_count && status->process_count > 1
			      ? string_format(" in each of %zu processes", status->process_count)
			      : string_copy("");
	print_line("  Code       %s, with %s function%s replaced%s", job_code_name(status->code),
		   text_count(status->replaced_count).text, text_plural(status->replaced_count),
		   where);
	if (status->left_process_count)
		print_line("  Left out   %zu worker%s: %s", status->left_process_count,
			   text_plural(status->left_process_count), status->left_cause ?: "");
	for (size_t i = 0; i < status->skipped.count && i < SHOWN_SKIPPED; i++) {
		AUTO(memory_release)
		char *whole = symbol_demangle(status->skipped.items[i].function, NULL);
		AUTO(memory_release) char *name = layout_name(whole, REPORT_WIDTH / 2);
		print_line("  %-10s %s, as %s", i == 0 ? "Skipped" : "", name,
			   status->skipped.items[i].reason);
	}
	if (status->skipped.count > SHOWN_SKIPPED)
		print_line("             and %s more, which --json lists",
			   text_count(status->skipped.count - SHOWN_SKIPPED).text);
}

static void print_gain(const struct job_status *status)
{
	struct estimate gain = status->gain;
	struct estimate cpu = status->cpu_gain;
	if (isnan(gain.value)) {
		if (status->gain_note)
			print_line("  Gain       unmeasured: %s", status->gain_note);
		return;
	}
	print_line("  Gain       %.2f times (%.2f to %.2f) the rate of '%s'%s", gain.value,
		   gain.low, gain.high, status->progress ?: "",
		   estimate_holds(gain, 1) ? ": no clear change" : "");
	if (!isnan(cpu.value))
		print_line("             %.2f times (%.2f to %.2f) for the same CPU time",
			   cpu.value, cpu.low, cpu.high);
	if (status->gain_note)
		print_line("  Caution    %s", status->gain_note);
}

static void print_status(const struct job_status *status)
{
	print_line("Process %d, %s%s", status->pid, status->program,
		   status->is_alive ? "" : " (it has ended)");
	print_state(status);
	if (status->profiled_count)
		print_line("  Profile    %s function%s ran; %.1f%% of the counts match the binary",
			   text_count(status->profiled_count).text,
			   text_plural(status->profiled_count), 100 * status->matched_share);
	print_functions(status);
	if (status->pause_ns)
		print_line("  Pause      %s at the longest",
			   text_duration((double)status->pause_ns).text);
	print_gain(status);
}

static void put_statuses(const struct job_status *statuses, size_t count)
{
	struct json_writer json = begin_document("accel-status");
	if (count > 0) {
		job_status_put(&statuses[0], &json);
	} else {
		json_put_null(&json, "state");
		json_put_null(&json, "pause_ms");
	}
	json_begin_array(&json, "others");
	for (size_t i = 1; i < count; i++) {
		json_begin_object(&json, NULL);
		job_status_put(&statuses[i], &json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

int accel_output_statuses(const struct job_status *statuses, size_t count, bool json)
{
	if (json)
		put_statuses(statuses, count);
	else if (count == 0)
		puts("No process has been accelerated.");
	for (size_t i = 0; i < count && !json; i++) {
		if (i > 0)
			putchar('\n');
		print_status(&statuses[i]);
	}
	return message_finish_output();
}
