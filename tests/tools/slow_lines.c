/// Runs a program under the engine of `hotseat causal`, with no schedule of experiments:
///
///     slow_lines RESULT FACTORS SPARED COMMAND...
///
/// FACTORS are separated by commas, and take turns in windows of 50 ms. They hold for all but the
/// line or function SPARED. The file RESULT gets what the engine has counted, one fact a line.

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "causal/code_name.h"
#include "causal/engine.h"
#include "target/supervisor.h"

#define WINDOW_NS (50 * NS_PER_MS)

struct turn {
	double factor;
	uint64_t time_ns;
	/// Of the first point.
	uint64_t visits;
};

struct run {
	struct supervisor *supervisor;
	struct engine *engine;
	struct candidates candidates;
	struct code_name spared;
	VEC(uint32_t) spared_lines;
	VEC(struct turn) turns;
	struct engine_window window;
	struct engine_reading reading;
};

static void check(struct error *err)
{
	if (!err)
		return;
	fprintf(stderr, "slow_lines: %s\n", err->message);
	exit(EXIT_FAILURE);
}

static void take_mappings(struct run *run)
{
	for (struct engine_mapping mapping; engine_next_mapping(run->engine, &mapping);) {
		if (!mapping.is_first)
			continue;
		AUTO(elf_file_release) struct elf_file *file = elf_file_share(mapping.module->file);
		uint32_t line = (uint32_t)candidates_count(&run->candidates);
		const line_range_list *ranges = candidates_add_module(
			&run->candidates,
			(struct candidate_module){file, mapping.module->path,
						  mapping.module->root_fd, mapping.is_program});
		for (; line < candidates_count(&run->candidates); line++)
			if (code_name_has_frame(&run->spared, &run->candidates.lines,
						(struct frame_id){line}))
				VEC_PUSH(&run->spared_lines, line);
		check(engine_set_lines(run->engine, mapping.module_id, ranges));
	}
}

static uint64_t first_visits(const struct engine_reading *reading)
{
	return reading->points.count > 0 ? reading->points.items[0].visits : 0;
}

/// A new window lets threads off the delay that they owe, so none is begun without need.
static void slow(struct run *run, double factor)
{
	if (factor == run->window.other_factor &&
	    run->spared_lines.count == run->window.marked_count)
		return;
	run->window =
		(struct engine_window){run->spared_lines.items, run->spared_lines.count, 1, factor};
	engine_set_window(run->engine, &run->window);
}

static void run_window(struct run *run, struct turn *turn)
{
	engine_read(run->engine, &run->reading);
	uint64_t start_ns = run->reading.time_ns;
	uint64_t start_visits = first_visits(&run->reading);
	for (uint64_t now_ns = start_ns;
	     now_ns < start_ns + WINDOW_NS && !supervisor_program_end(run->supervisor);
	     now_ns = clock_now_ns()) {
		slow(run, turn->factor);
		struct pollfd watched[] = {{supervisor_fd(run->supervisor), POLLIN, 0},
					   {engine_mapping_fd(run->engine), POLLIN, 0}};
		struct timespec pause = clock_timespec(start_ns + WINDOW_NS - now_ns);
		ppoll(watched, ARRAY_LENGTH(watched), &pause, NULL);
		supervisor_handle_signals(run->supervisor);
		take_mappings(run);
	}
	engine_read(run->engine, &run->reading);
	turn->time_ns += run->reading.time_ns - start_ns;
	turn->visits += first_visits(&run->reading) - start_visits;
}

static void write_lines(struct run *run, FILE *out)
{
	AUTO(vec_release) line_ticks_list lines = {0};
	engine_read_lines(run->engine, &lines);
	const struct profile *names = &run->candidates.lines;
	VEC_FOREACH(line, &lines) {
		const struct frame *frame = &names->frames.items[line->first.line];
		fprintf(out, "line %" PRIu64 " %u %s %" PRIu64 "\n", line->ticks, frame->line,
			names->functions.items[frame->function.index].name, line->kernel_ticks);
	}
}

static void write_result(struct run *run, FILE *out)
{
	static const char *const places[] = {"in_scope", "out_of_scope", "unresolved", "in_kernel"};
	engine_read(run->engine, &run->reading);
	for (size_t place = 0; place < CAUSAL_PLACE_COUNT; place++)
		fprintf(out, "%s %" PRIu64 "\n", places[place], run->reading.ticks[place]);
	fprintf(out, "spared %" PRIu64 "\ndelay %" PRIu64 "\nlost_visits %" PRIu64 "\n",
		run->reading.marked_ticks, run->reading.delay_ticks, run->reading.lost_visits);
	VEC_FOREACH(point, &run->reading.points)
		fprintf(out, "point %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 "\n",
			point->name, point->visits, point->arrivals, point->departures,
			point->in_flight_ns);
	VEC_FOREACH(turn, &run->turns)
		if (turn->visits > 0)
			fprintf(out, "period_ns %g %" PRIu64 "\n", turn->factor,
				turn->time_ns / turn->visits);

	AUTO(engine_gaps_release) struct engine_gaps gaps = {0};
	engine_read_gaps(run->engine, &gaps);
	fprintf(out, "cpu %" PRIu64 "\nunslowed %" PRIu64 "\n", gaps.cpu_ns / ENGINE_TICK_NS,
		gaps.unslowed_ns / ENGINE_TICK_NS);
	VEC_FOREACH(warning, &gaps.warnings)
		fprintf(out, "warning %s\n", *warning);
	write_lines(run, out);
}

static void run_release(struct run *run)
{
	engine_release(&run->engine);
	supervisor_release(&run->supervisor);
	candidates_release(&run->candidates);
	code_name_release(&run->spared);
	vec_release(&run->spared_lines);
	vec_release(&run->turns);
	engine_reading_release(&run->reading);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		check(error_new("usage: slow_lines RESULT FACTORS SPARED COMMAND..."));
	struct scope scope = {0};
	AUTO(run_release)
	struct run run = {.candidates.scope = &scope, .spared = code_name_parse(argv[3])};
	for (const char *factor; (factor = strsep(&argv[2], ","));)
		VEC_PUSH(&run.turns, (struct turn){.factor = strtod(factor, NULL)});

	check(supervisor_new(&run.supervisor));
	check(engine_new(&run.engine));
	slow(&run, run.turns.items[0].factor);
	check(engine_start(run.engine, run.supervisor, (struct process_options){.argv = argv + 4}));
	for (size_t i = 0; !supervisor_program_end(run.supervisor); i++)
		run_window(&run, &run.turns.items[i % run.turns.count]);
	engine_finish(run.engine);

	FILE *out = fopen(argv[1], "w");
	if (!out)
		check(error_errno("cannot write %s", argv[1]));
	write_result(&run, out);
	fclose(out);
	return process_shell_status(supervisor_program_end(run.supervisor)->wait_status);
}
