#include "count/simulation.h"

#include "base/file.h"
#include "count/geometry.h"
#include "count/part_notes.h"
#include "count/simulated_metrics.h"
#include "profile/simulated.h"

struct error *simulation_options_set_cache(struct simulation_options *options,
					   enum cache_name cache, const char *text)
{
	struct error *err = geometry_parse(text, &options->caches[cache]);
	if (err)
		return error_wrap(err, "--%s", geometry_cache_name(cache));
	options->simulates_caches = true;
	return NULL;
}

struct error *simulation_options_add_part(struct simulation_options *options, const char *text,
					  bool has_functions)
{
	if (!*text || strlen(text) >= PART_NAME_BYTES)
		return error_new("the name of a function or a region has 1 to %d bytes",
				 PART_NAME_BYTES - 1);
	if (options->parts.count == MAX_PARTS)
		return error_hint(error_new("at most %d names can be given", MAX_PARTS),
				  "a glob such as 'solve_*' stands for any number");
	VEC_PUSH(&options->parts, (struct part){.text = string_copy(text)});
	if (has_functions)
		pattern_set_add(&VEC_LAST(&options->parts).functions, text);
	return NULL;
}

void simulation_options_release(struct simulation_options *options)
{
	VEC_FOREACH(part, &options->parts) {
		free(part->text);
		pattern_set_release(&part->functions);
	}
	vec_release(&options->parts);
}

static struct cache_geometry geometry_of(const struct simulation_options *options,
					 enum cache_name cache)
{
	return options->caches[cache].size_bytes ? options->caches[cache] : geometry_default(cache);
}

static void describe_caches(const struct simulation_options *options, struct profile *profile)
{
	AUTO(buffer_release) struct buffer text = {0};
	for (int cache = 0; cache < CACHE_COUNT; cache++) {
		AUTO(memory_release) char *geometry = geometry_text(geometry_of(options, cache));
		buffer_printf(&text, "%s%s=%s", cache ? " " : "", geometry_cache_name(cache),
			      geometry);
	}
	profile_set_text(profile, FACT_CACHES, buffer_text(&text));
}

static void describe_parts(const struct simulation_options *options, struct profile *profile)
{
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(part, &options->parts)
		buffer_printf(&text, "%s%s%s", text.size ? ", " : "",
			      part->functions.patterns.count ? "" : "region ", part->text);
	if (options->forbids_inheriting)
		buffer_puts(&text, ", not inherited");
	profile_set_text(profile, FACT_COUNTED_PART, buffer_text(&text));
}

static struct error *write_settings(const struct simulation_options *options, const char *folder)
{
	AUTO(memory_release)
	struct simulation_settings *settings = memory_new(1, sizeof(*settings));
	settings->simulates_caches = options->simulates_caches;
	settings->simulates_branches = options->simulates_branches;
	settings->parts_are_inherited = !options->forbids_inheriting;
	settings->simulates_turns = options->turn_prices != NULL;
	if (options->turn_prices)
		settings->prices = *options->turn_prices;
	settings->part_count = (uint8_t)options->parts.count;
	for (int cache = 0; cache < CACHE_COUNT; cache++)
		settings->caches[cache] = geometry_of(options, cache);
	for (size_t i = 0; i < options->parts.count; i++)
		memcpy(settings->region_globs[i], options->parts.items[i].text,
		       strlen(options->parts.items[i].text));
	AUTO(memory_release) char *path = string_format("%s/" SIMULATION_SETTINGS_FILE, folder);
	return file_replace(path, settings, sizeof(*settings));
}

struct error *simulation_start(struct simulation *simulation, const char *folder,
			       struct profile *profile)
{
	struct simulation_options *options = simulation->options;
	if (!options->simulates_caches && !options->simulates_branches && !options->parts.count)
		return NULL;
	simulated_metrics_define(options, profile);
	if (options->simulates_caches)
		describe_caches(options, profile);
	struct error *err = write_settings(options, folder);
	if (err || options->parts.count == 0)
		return err;
	describe_parts(options, profile);
	return part_server_start(folder, &options->parts, simulation->debug_places,
				 &simulation->server);
}

void simulation_finish(struct simulation *simulation, struct profile *profile)
{
	if (!simulation->server)
		return;
	part_server_stop(TAKE(simulation->server));
	part_notes_write(simulation->options, &simulation->findings, profile);
}

void simulation_release(struct simulation *simulation)
{
	if (simulation->server)
		part_server_stop(simulation->server);
	string_list_release(&simulation->findings.region_names);
	string_list_release(&simulation->findings.unsearched_modules);
}
