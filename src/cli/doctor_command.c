#include <string.h>

#include "cli/command_line.h"
#include "cli/message.h"
#include "doctor/diagnosis.h"
#include "report/document.h"
#include "report/layout.h"

static void put_verdict(struct buffer *out, const struct command_verdict *verdict)
{
	AUTO(buffer_release) struct buffer lacks = {0};
	VEC_FOREACH(lack, &verdict->lacks)
		buffer_printf(&lacks, "%s %s [%s]", lacks.size ? "," : " without", lack->feature,
			      lack->check);
	if (verdict->obstacle)
		layout_paragraph(out, "%-8s does not work [%s]", verdict->name, verdict->obstacle);
	else
		layout_paragraph(out, "%-8s works%s", verdict->name, buffer_text(&lacks));
}

static bool fail_alike(const struct condition *left, const struct condition *right)
{
	return !left->ok && !right->ok && strcmp(left->finding, right->finding) == 0;
}

/// Checks that fail for one cause are named together, at the first of them.
static void put_failure(struct buffer *out, const condition_list *checks,
			const struct condition *check)
{
	AUTO(buffer_release) struct buffer names = {0};
	VEC_FOREACH(other, checks) {
		if (!fail_alike(check, other))
			continue;
		if (other < check)
			return;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", other->name);
	}
	// Not wrapped, so that a command in the remedy can be copied.
	buffer_printf(out, "\n[%s]\n  ", buffer_text(&names));
	text_append_printable(out, check->finding);
	buffer_puts(out, "\n  remedy: ");
	text_append_printable(out, check->remedy);
	buffer_puts(out, "\n");
}

static void print_text(const struct diagnosis *diagnosis)
{
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(verdict, &diagnosis->commands)
		put_verdict(&text, verdict);
	VEC_FOREACH(check, &diagnosis->checks)
		if (!check->ok)
			put_failure(&text, &diagnosis->checks, check);
	fputs(buffer_text(&text), stdout);
}

static void put_verdict_json(struct json_writer *json, const struct command_verdict *verdict)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", verdict->name);
	json_put_bool(json, "ok", !verdict->obstacle);
	json_put_string(json, "obstacle", verdict->obstacle);
	json_begin_array(json, "lacks");
	VEC_FOREACH(lack, &verdict->lacks) {
		json_begin_object(json, NULL);
		json_put_string(json, "feature", lack->feature);
		json_put_string(json, "check", lack->check);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void print_json(const struct diagnosis *diagnosis)
{
	struct document doc = {.json.out = stdout};
	document_open(&doc, "doctor");
	json_begin_array(&doc.json, "commands");
	VEC_FOREACH(verdict, &diagnosis->commands)
		put_verdict_json(&doc.json, verdict);
	json_end_array(&doc.json);
	condition_list_put_json(&doc.json, &diagnosis->checks);
	json_end_object(&doc.json);
}

static int run(char **argv)
{
	bool wants_json = false;
	AUTO(command_line_release) struct command_line line = {.command = &doctor_command};
	COMMAND_LINE_OFFER(
		&line, {"--json", "print one JSON document with every check", .on = &wants_json});
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	if (line.operands.count > 0)
		return message_usage(&doctor_command, error_new("doctor takes no arguments"));

	AUTO(diagnosis_release) struct diagnosis diagnosis = {0};
	diagnosis_make(&diagnosis);
	if (wants_json)
		print_json(&diagnosis);
	else
		print_text(&diagnosis);
	status = message_finish_output();
	return diagnosis_all_work(&diagnosis) ? status : STATUS_FAILED;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what works on this machine, and how to mend the rest",
	.usage = "hotseat doctor [--json]\n",
	.description =
		"Says for each command whether it works on this machine and for this user, and "
		"gives the remedy where it does not. It tries each requirement, and runs the "
		"commands that measure on `true`. It changes no setting.\n",
	.exit_status = "0 if every command works, and otherwise 1",
	.examples = "hotseat doctor\n"
		    "srun hotseat doctor --json | jq '.checks[] | select(.ok | not)'\n",
	.run = run,
};
