#include "cli/explanation_output.h"

#include <math.h>

#include "base/file.h"
#include "cli/confidence_output.h"
#include "cli/prediction_output.h"
#include "predict/call_path.h"
#include "predict/confidence.h"
#include "report/layout.h"

enum {
	MAX_LOOPS_SHOWN = 20,
	PATH_NAME_WIDTH = 60,
};

struct term {
	const char *key;
	const char *words;
};

static const struct term BOUNDS[BOUND_COUNT] = {
	[BOUND_CONSTANT] = {"constant", "counts to a constant"},
	[BOUND_ARGUMENT] = {"argument", "counts to a bound from its arguments"},
	[BOUND_COMPUTED] = {"computed", "counts to a computed bound"},
	[BOUND_CONDITION] = {"condition", "has no simple counter"},
};

static const struct term WAYS[WAY_COUNT] = {
	[WAY_DIRECT] = {"direct", "called"},
	[WAY_POINTER] = {"pointer", "may be called through a pointer"},
	[WAY_CALLBACK] = {"callback", "called back by a library"},
	[WAY_PARALLEL] = {"parallel", "run by threads"},
	[WAY_ADDRESS] = {"address", "its address is taken"},
	[WAY_MACHINE_CODE] = {"machine-code", "called by the machine code"},
};

/// NULL for a function that is ranked by size.
static const struct evidence_node *body_of(const struct prediction *prediction,
					   const struct predicted_function *function)
{
	return function->source == PREDICTED_BY_MODEL && function->node != NO_INDEX
		       ? &prediction->evidence->nodes.items[function->node]
		       : NULL;
}

static void append_verdict(const struct prediction *prediction, size_t index, struct buffer *out)
{
	const struct predicted_function *function = &prediction->functions.items[index];
	layout_paragraph(out,
			 "It ranks %s of %s and is %sselected. It is predicted to take %s of the "
			 "time, and %s with its callees.",
			 text_count(index + 1).text, text_count(prediction->functions.count).text,
			 function->selected ? "" : "not ", layout_percent(function->share).text,
			 layout_percent(function->total_share).text);
	if (function->source == PREDICTED_BY_MODEL)
		layout_paragraph(out, "Estimated calls in a run: %s.",
				 prediction_calls_text(function).text);
	else
		layout_paragraph(
			out,
			"It has no IR, so the model did not see it. It is ranked by its %s "
			"bytes of machine code.",
			text_count(function->size_bytes).text);
	double chance = confidence_hot_chance(prediction, index);
	if (!isnan(chance))
		layout_paragraph(out,
				 "The chance that it is hot, with %g%% of the time or more, is %s.",
				 100 * HOT_SHARE, confidence_chance_text(chance).text);
	if (prediction->recalled_count > 0)
		layout_paragraph(out,
				 "It took %s of the time in the runs that the model was tuned on.",
				 layout_percent(function->recalled_share).text);
}

/// The caller frees the result.
static char *loop_place(const struct evidence_loop *loop)
{
	return loop->file ? string_format("%s:%u", path_base_name(loop->file), loop->line)
			  : string_copy("an unknown line");
}

static void append_loop(const struct evidence_loop *loop, struct buffer *out)
{
	AUTO(memory_release) char *place = loop_place(loop);
	AUTO(memory_release)
	char *bound = loop->bound == BOUND_CONSTANT
			      ? string_format("makes %s trip%s", text_count(loop->trips).text,
					      text_plural(loop->trips))
			      : string_copy(BOUNDS[loop->bound].words);
	layout_paragraph(out, "%*sat %s: %s; %s instruction%s, %s call%s", 2 * (int)loop->depth, "",
			 place, bound, text_count(loop->instructions).text,
			 text_plural(loop->instructions), text_count(loop->calls).text,
			 text_plural(loop->calls));
}

static void append_body(const struct evidence *evidence, const struct evidence_node *node,
			struct buffer *out)
{
	uint32_t deepest = 0;
	for (uint32_t i = 0; i < node->loop_count; i++) {
		uint32_t depth = evidence->loops.items[node->first_loop + i].depth;
		deepest = depth > deepest ? depth : deepest;
	}
	buffer_printf(out, "With what is inlined into it, it has %s IR instruction%s and ",
		      text_count(node->instructions).text, text_plural(node->instructions));
	if (node->loop_count == 0)
		buffer_puts(out, "no loop.\n");
	else if (deepest == 1)
		buffer_printf(out, "%s loop%s:\n", text_count(node->loop_count).text,
			      text_plural(node->loop_count));
	else
		buffer_printf(out, "%s loops, nested %u deep:\n", text_count(node->loop_count).text,
			      deepest);
	for (uint32_t i = 0; i < node->loop_count && i < MAX_LOOPS_SHOWN; i++)
		append_loop(&evidence->loops.items[node->first_loop + i], out);
	if (node->loop_count > MAX_LOOPS_SHOWN)
		buffer_printf(out, "  and %s more, which --json lists\n",
			      text_count(node->loop_count - MAX_LOOPS_SHOWN).text);
	if (node->is_in_cycle)
		buffer_puts(out, "It is part of a cycle of calls, so it may be recursive.\n");
}

static void append_step(const struct evidence *evidence, const struct path_step *step,
			struct buffer *out)
{
	AUTO(memory_release) char *name = layout_name(step->node->name, PATH_NAME_WIDTH);
	if (!step->call) {
		layout_paragraph(out, "  %s", name);
		return;
	}
	AUTO(buffer_release) struct buffer how = {0};
	buffer_puts(&how, step->function ? WAYS[step->call->way].words : "inlined");
	if (step->call->loop != NO_INDEX) {
		const struct evidence_loop *loop = &evidence->loops.items[step->call->loop];
		AUTO(memory_release) char *place = loop_place(loop);
		if (loop->file)
			buffer_printf(&how, " in the loop at %s", place);
		else
			buffer_puts(&how, " in a loop");
		if (loop->depth > 1)
			buffer_printf(&how, ", %u deep", loop->depth);
	}
	if (step->function && step->function->source == PREDICTED_BY_MODEL)
		buffer_printf(&how, "; calls: %s", prediction_calls_text(step->function).text);
	const double nearly_all = 0.995;
	if (step->share_of_calls < nearly_all)
		buffer_printf(&how, "; %.0f%% come this way", 100 * step->share_of_calls);
	layout_paragraph(out, "  > %s: %s", name, buffer_text(&how));
}

static void append_path(const struct prediction *prediction,
			const struct predicted_function *function, struct buffer *out)
{
	AUTO(vec_release) call_path path = call_path_to(prediction, function);
	if (path.count == 0) {
		buffer_puts(out,
			    "No call was found that leads to it from where the program starts.\n");
		return;
	}
	if (path.count == 1) {
		buffer_puts(out, "It is an entry point: it is called from outside.\n");
		return;
	}
	buffer_puts(out, "The hottest call path:\n");
	VEC_FOREACH(step, &path)
		append_step(prediction->evidence, step, out);
}

void explanation_text(const struct prediction *prediction, size_t index, struct buffer *out)
{
	const struct predicted_function *function = &prediction->functions.items[index];
	AUTO(memory_release) char *folder = realpath(".", NULL);
	AUTO(memory_release) char *place = prediction_place(function, folder);
	layout_paragraph(out, "%s  %s", function->name, place);
	buffer_puts(out, "\n");
	append_verdict(prediction, index, out);
	const struct evidence_node *body = body_of(prediction, function);
	if (body) {
		buffer_puts(out, "\n");
		append_body(prediction->evidence, body, out);
	}
	buffer_puts(out, "\n");
	append_path(prediction, function, out);
	buffer_puts(out, "\nPredicted, not measured.\n");
	confidence_remarks(prediction, out);
}

static void put_loop(const struct evidence_loop *loop, struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_put_string(json, "file", loop->file);
	json_put_number(json, "line", loop->file ? (double)loop->line : NAN);
	json_put_integer(json, "depth", loop->depth);
	json_put_string(json, "bound", BOUNDS[loop->bound].key);
	json_put_number(json, "trips", loop->bound == BOUND_CONSTANT ? (double)loop->trips : NAN);
	json_put_integer(json, "instructions", (int64_t)loop->instructions);
	json_put_integer(json, "calls", loop->calls);
	json_end_object(json);
}

static void put_step(const struct evidence *evidence, const struct path_step *step,
		     struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", step->node->name);
	json_put_string(json, "symbol", step->function ? step->function->symbol : NULL);
	json_put_number(json, "calls", step->function ? round(step->function->calls) : NAN);
	json_put_string(json, "way", step->call ? WAYS[step->call->way].key : NULL);
	json_put_number(json, "share_of_calls", step->call ? step->share_of_calls : NAN);
	json_begin_array(json, "in_loops");
	for (uint32_t loop = step->call ? step->call->loop : NO_INDEX; loop != NO_INDEX;
	     loop = evidence->loops.items[loop].outer)
		put_loop(&evidence->loops.items[loop], json);
	json_end_array(json);
	json_end_object(json);
}

void explanation_json(const struct prediction *prediction, size_t index, struct json_writer *json)
{
	const struct predicted_function *function = &prediction->functions.items[index];
	const struct evidence_node *body = body_of(prediction, function);
	json_begin_object(json, "explanation");
	prediction_put_function(prediction, index, json);
	json_put_integer(json, "rank", (int64_t)index + 1);
	json_put_number(json, "recalled_share",
			prediction->recalled_count > 0 ? function->recalled_share : NAN);
	json_put_number(json, "instructions", body ? (double)body->instructions : NAN);
	json_put_bool(json, "in_cycle", body && body->is_in_cycle);
	json_begin_array(json, "loops");
	for (uint32_t i = 0; body && i < body->loop_count; i++)
		put_loop(&prediction->evidence->loops.items[body->first_loop + i], json);
	json_end_array(json);

	AUTO(vec_release) call_path path = call_path_to(prediction, function);
	json_begin_array(json, "path");
	VEC_FOREACH(step, &path)
		put_step(prediction->evidence, step, json);
	json_end_array(json);
	json_end_object(json);
}
