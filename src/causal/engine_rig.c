#include "causal/engine_rig.h"

#include "profile/causal_facts.h"
#include "symbols/annotation_points.h"

/// What coz.h asks the dynamic loader for.
#define COZ_SYMBOL "_coz_get_counter"

static void apply_window(struct engine_rig *rig)
{
	if (rig->window.other_slowdown == 0)
		return;
	AUTO(vec_release) VEC(uint32_t) lines = {0};
	VEC_FOREACH(frame, &rig->marks) {
		uint32_t line = candidates_find(rig->candidates, rig->profile, *frame);
		if (line != NO_INDEX)
			VEC_PUSH(&lines, line);
	}
	engine_set_window(rig->engine,
			  &(struct engine_window){
				  .marked_lines = lines.items,
				  .marked_count = lines.count,
				  .marked_factor = (double)rig->window.marked_slowdown / FULL_SPEED,
				  .other_factor = (double)rig->window.other_slowdown / FULL_SPEED,
			  });
}

static void slow(void *context, const struct window *window, struct mark_list marks)
{
	struct engine_rig *rig = context;
	rig->window = *window;
	rig->slowed_count += !window_slows_nothing(window);
	rig->marks.count = 0;
	for (size_t i = 0; i < marks.count; i++)
		VEC_PUSH(&rig->marks, marks.items[i].line);
	apply_window(rig);
}

/// A name that is both in the source and on the command line is one point.
static void add_reading(struct engine_rig *rig, struct progress_point point,
			struct point_reading reading, point_reading_list *out)
{
	if (rig->ignores_points || (reading.visits == 0 && reading.arrivals == 0))
		return;
	reading.point = profile_intern_point(rig->profile, point);
	VEC_FOREACH(known, out)
		if (known->point.index == reading.point.index)
			return;
	VEC_PUSH(out, reading);
}

static uint64_t read_points(void *context, point_reading_list *out)
{
	struct engine_rig *rig = context;
	engine_read(rig->engine, &rig->reading);
	VEC_FOREACH(point, &rig->reading.points) {
		add_reading(rig, (struct progress_point){point->name, POINT_THROUGHPUT},
			    (struct point_reading){.visits = point->visits}, out);
		add_reading(rig, (struct progress_point){point->name, POINT_LATENCY},
			    (struct point_reading){.visits = point->departures,
						   .arrivals = point->arrivals,
						   .in_flight_ns = point->in_flight_ns},
			    out);
	}
	uint64_t ticks = 0;
	for (size_t place = 0; place < CAUSAL_PLACE_COUNT; place++)
		ticks += rig->reading.ticks[place];
	VEC_FOREACH(point, &rig->named_points) {
		named_point_update(point, rig->engine, ticks * ENGINE_TICK_NS);
		add_reading(rig, (struct progress_point){point->text, POINT_THROUGHPUT},
			    (struct point_reading){.visits = point->visits}, out);
	}
	return rig->reading.time_ns;
}

static void read_lines(void *context, line_reading_list *out)
{
	struct engine_rig *rig = context;
	engine_read_lines(rig->engine, &rig->line_ticks);
	for (size_t i = 0; i < rig->line_ticks.count; i++) {
		struct line_ticks line = rig->line_ticks.items[i];
		if (i == rig->line_frames.count)
			VEC_PUSH(&rig->line_frames,
				 candidates_intern(rig->candidates, line.first, rig->profile));
		VEC_PUSH(out,
			 (struct line_reading){rig->line_frames.items[i], line.ticks,
					       line.ticks * ENGINE_TICK_NS, line.kernel_ticks});
	}
}

static bool read_waiting(void *context, waiting_thread_list *out)
{
	struct engine_rig *rig = context;
	return outside_waits_look(&rig->outside_waits, rig->engine, out);
}

struct rig engine_rig_interface(struct engine_rig *rig)
{
	return (struct rig){
		.context = rig,
		.slow = slow,
		.read_points = read_points,
		.read_lines = read_lines,
		.read_waiting = read_waiting,
	};
}

bool engine_rig_is_fixed_line(void *context, struct frame_id line)
{
	const struct engine_rig *rig = context;
	return code_name_has_frame(rig->fixed_line, rig->profile, line);
}

static void note_kinds_of_point(struct profile *profile, struct candidate_module module)
{
	AUTO(vec_release) annotation_point_list points = annotation_points_find(module.file);
	profile_set_count(profile, FACT_HAS_ANNOTATIONS, points.count > 0);
	struct cursor strings;
	if (!elf_file_section(module.file, ".rodata", &strings) ||
	    !memmem(strings.bytes, strings.size, COZ_SYMBOL, sizeof(COZ_SYMBOL)))
		return;
	profile_set_count(profile, FACT_HAS_COZ_POINTS, 1);
	profile_set_count(profile, FACT_HAS_STATIC_COZ_POINTS,
			  module.is_program && !elf_file_has_interpreter(module.file));
}

static void give_lines(struct engine_rig *rig, uint32_t module_id, struct candidate_module module)
{
	const line_range_list *ranges = candidates_add_module(rig->candidates, module);
	AUTO(error_release) struct error *err = engine_set_lines(rig->engine, module_id, ranges);
	if (err)
		profile_add_warning(rig->profile, "%s is left out: %s; narrow the scope with -s",
				    module.path, err->message);
	if (ranges->count > 0 && rig->marks.count > 0)
		apply_window(rig);
	if (scope_has_module(&(struct scope){0}, module.path, module.is_program))
		note_kinds_of_point(rig->profile, module);
}

void engine_rig_take_mappings(struct engine_rig *rig)
{
	for (struct engine_mapping mapping; engine_next_mapping(rig->engine, &mapping);) {
		if (!mapping.is_first && rig->named_points.count == 0)
			continue;
		AUTO(elf_file_release) struct elf_file *file = elf_file_share(mapping.module->file);
		struct candidate_module module = {file, mapping.module->path,
						  mapping.module->root_fd, mapping.is_program};
		VEC_FOREACH(point, &rig->named_points)
			named_point_arm(point, rig->candidates, module, &mapping);
		if (mapping.is_first)
			give_lines(rig, mapping.module_id, module);
	}
}

uint64_t engine_rig_visits(const struct engine_rig *rig)
{
	uint64_t visits = 0;
	VEC_FOREACH(point, &rig->reading.points)
		visits += point->visits + point->departures;
	VEC_FOREACH(point, &rig->named_points)
		visits += point->visits;
	return visits;
}

static void describe_named_points(const struct engine_rig *rig)
{
	AUTO(buffer_release) struct buffer counted = {0};
	VEC_FOREACH(point, &rig->named_points) {
		if (point->problem)
			profile_add_warning(rig->profile, "--progress %s cannot be counted: %s; %s",
					    point->text, point->problem->message,
					    point->problem->hint);
		else if (!point->was_found)
			profile_add_warning(
				rig->profile, "--progress %s was not found: %s", point->text,
				point->name.line
					? "no statement starts on that line; check the file's "
					  "name, build with -g, or name a line near it"
					: "no module has such a function; `hotseat record` lists "
					  "those that run");
		else
			buffer_printf(&counted, "%s%s", counted.size ? ", " : "", point->text);
		if (point->is_costly && !point->problem)
			profile_add_warning(
				rig->profile,
				"--progress %s comes so often that counting it slows the program, which shows "
				"as time in the kernel there, and makes gains look smaller; name a rarer place, or put HOTSEAT_PROGRESS in the source",
				point->text);
		if (point->may_slow_loop && !point->problem)
			profile_add_warning(
				rig->profile,
				"the breakpoint for --progress %s is beside a loop outside the scope; if that loop is "
				"busy, it runs slower, and its caller's gain is too high",
				point->text);
		profile_set_count(rig->profile, FACT_HAS_FAILED_POINT,
				  point->problem || !point->was_found);
	}
	profile_set_text(rig->profile, FACT_NAMED_POINTS,
			 counted.size ? buffer_text(&counted) : NULL);
}

static void describe_fixed_line(const struct engine_rig *rig)
{
	uint64_t found_count = 0;
	for (uint32_t line = 0; line < candidates_count(rig->candidates); line++)
		found_count += code_name_has_frame(rig->fixed_line, &rig->candidates->lines,
						   (struct frame_id){line});
	// A function may have no line to itself.
	const struct profile *lines = &rig->candidates->lines;
	VEC_FOREACH(function, &lines->functions)
		if (found_count == 0)
			found_count = code_name_is_function(
				rig->fixed_line, lines->modules.items[function->module.index].path,
				function->symbol, function->name);
	uint64_t run_count = 0;
	VEC_FOREACH(frame, &rig->line_frames)
		run_count += code_name_has_frame(rig->fixed_line, rig->profile, *frame);
	profile_set_count(rig->profile, FACT_FIXED_LINES_FOUND, found_count);
	profile_set_count(rig->profile, FACT_FIXED_LINES_RUN, run_count);
}

static void add_warnings(struct profile *profile, const string_list *warnings)
{
	VEC_FOREACH(warning, warnings)
		profile_add_warning(profile, "%s", *warning);
}

void engine_rig_describe(struct engine_rig *rig, const struct engine_gaps *gaps)
{
	const struct candidates *candidates = rig->candidates;
	AUTO(string_list_release) string_list skipped = profile_warnings(&candidates->lines);
	add_warnings(rig->profile, &skipped);
	add_warnings(rig->profile, &gaps->warnings);
	profile_set_count(rig->profile, FACT_HAS_LEFT_OUT, gaps->has_left_out);

	if (!candidates->has_read_code)
		profile_set_text(rig->profile, FACT_STRIPPED_MODULE, candidates->stripped_module);
	describe_named_points(rig);
	if (rig->fixed_line)
		describe_fixed_line(rig);
}

void engine_rig_release(struct engine_rig *rig)
{
	VEC_FOREACH(point, &rig->named_points)
		named_point_release(point);
	vec_release(&rig->named_points);
	engine_reading_release(&rig->reading);
	outside_waits_release(&rig->outside_waits);
	vec_release(&rig->marks);
	vec_release(&rig->line_ticks);
	vec_release(&rig->line_frames);
}
