#include "report/flame_graph.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/file.h"
#include "profile/costs.h"
#include "profile/facts.h"
#include "profile/path_tree.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/sampling_caveats.h"
#include "report/short_name.h"
#include "report/trace/rows.h"

extern const char flame_script[];
extern const char flame_style[];

/// In pixels. The picture is as wide as its window, and labels are first fitted to WIDTH.
enum {
	WIDTH = 1200,
	MARGIN = 12,
	HEADER_HEIGHT = 92,
	ROW_HEIGHT = 18,
	LABEL_INSET = 4,
	LABEL_BASELINE = 13,
	TITLE_BASELINE = 26,
	SUMMARY_BASELINE = 46,
	LEGEND_BASELINE = 74,
	LEGEND_SWATCH = 11,
	LEGEND_STEP = 84,
};

/// Of the 11-pixel monospace font of flame.css.
#define CHARACTER_WIDTH 6.65
/// Boxes span this much of the width, between equal margins.
#define SPAN_PERCENT 98.0

/// In characters.
enum {
	MIN_LABEL_LENGTH = 3,
	MAX_LABEL_LENGTH = 120,
	MAX_NAME_LENGTH = 300,
	MAX_COMMAND_LENGTH = 80,
};

enum {
	/// flame.css has this many for each kind of box.
	SHADE_COUNT = 4,
	/// A path with less than this part of the whole gets no box.
	NARROWEST_PART = 100000,
	/// A box with less than this part of the width is hidden until a zoom widens it.
	VISIBLE_PART = 1000,
};

enum box_kind {
	BOX_PROGRAM,
	BOX_LIBRARY,
	BOX_KERNEL,
	BOX_INLINED,
	BOX_CUT,
	BOX_KIND_COUNT,
};

/// For the legend, and as classes of flame.css.
static const char *const kind_names[BOX_KIND_COUNT] = {"program", "library", "kernel", "inlined",
						       "cut"};

struct flame {
	const struct stack_set *stacks;
	struct metric_id metric;
	uint64_t whole;
	struct path_tree tree;
	struct path_values values;
	/// The nodes that get a box, in the order of a walk.
	path_list boxes;
	/// The highest row with a box that is not hidden.
	uint32_t depth;
	struct flame_counts counts;
	/// By module.
	enum box_kind *module_kinds;
	FILE *out;
};

static void flame_release(struct flame *flame)
{
	path_tree_release(&flame->tree);
	path_values_release(&flame->values);
	vec_release(&flame->boxes);
	free(flame->module_kinds);
}

/// Returns false if a path that is wide enough is too deep.
static bool choose_boxes(struct flame *flame, enum path_recursion recursion)
{
	flame->tree = path_tree_build(&flame->stacks->profile, recursion);
	flame->values = path_tree_values(&flame->tree, &flame->stacks->weights, flame->metric);
	uint64_t least = MAX(flame->whole / NARROWEST_PART, 1);
	size_t path_count = 0;
	bool fits = true;
	for (size_t i = 0; i < flame->tree.nodes.count; i++) {
		path_count += flame->values.total[i] > 0;
		if (flame->tree.nodes.items[i].depth >= FLAME_MAX_DEPTH) {
			fits &= flame->values.total[i] < least;
			flame->values.total[i] = 0;
		}
	}
	flame->boxes = path_tree_heaviest(&flame->tree, &flame->values, flame->whole, least,
					  FLAME_MAX_BOXES);
	flame->counts = (struct flame_counts){flame->boxes.count, path_count - flame->boxes.count,
					      recursion == RECURSION_FOLDED};
	return fits;
}

static bool is_visible(const struct flame *flame, uint64_t total)
{
	return (double)total * VISIBLE_PART >= (double)flame->whole;
}

static void arrange(struct flame *flame)
{
	if (!choose_boxes(flame, RECURSION_KEPT)) {
		flame_release(flame);
		choose_boxes(flame, RECURSION_FOLDED);
	}
	path_tree_walk_by_name(&flame->tree, &flame->stacks->profile, &flame->boxes);
	VEC_FOREACH(box, &flame->boxes)
		if (is_visible(flame, flame->values.total[*box]))
			flame->depth = MAX(flame->depth, flame->tree.nodes.items[*box].depth + 1);
}

static enum box_kind *classify_modules(const struct profile *profile)
{
	enum box_kind *kinds = memory_new(profile->modules.count, sizeof(*kinds));
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		if (strcmp(module->path, KERNEL_MODULE_PATH) == 0)
			kinds[i] = BOX_KERNEL;
		else
			kinds[i] = module_is_program(module) ? BOX_PROGRAM : BOX_LIBRARY;
	}
	return kinds;
}

static enum box_kind kind_of(const struct flame *flame, const struct path_node *node)
{
	if (node->function.index == NO_INDEX)
		return BOX_CUT;
	if (node->inlined)
		return BOX_INLINED;
	const struct profile *profile = &flame->stacks->profile;
	return flame->module_kinds[profile->functions.items[node->function.index].module.index];
}

/// Writes any bytes as XML text, or as the inside of an attribute in double quotes.
static void put_text(const struct flame *flame, const char *raw)
{
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, raw);
	for (const char *text = buffer_text(&printable); *text; text++) {
		if (strchr("<>&\"", *text)) {
			fprintf(flame->out, "&#%d;", *text);
		} else if (text_starts_with(text, "\uFFFE") || text_starts_with(text, "\uFFFF")) {
			// Valid in UTF-8, but not in XML.
			fputs("\uFFFD", flame->out);
			text += strlen("\uFFFD") - 1;
		} else {
			fputc(*text, flame->out);
		}
	}
}

static char *describe_measurement(const struct flame *flame)
{
	const struct stack_set *stacks = flame->stacks;
	const struct metric *metric = &stacks->profile.metrics.items[flame->metric.index];
	const struct metric_sums *sums = &stacks->sums[flame->metric.index];
	uint64_t samples = sums->kept.samples;
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "%s %s", layout_value(metric, flame->whole).text, metric->name);
	if (samples)
		buffer_printf(&text, " in %s sample%s", text_count(samples).text,
			      text_plural(samples));
	if (profile_is_count(&stacks->profile))
		buffer_puts(&text, " · paths estimated from calls");
	uint64_t lost = profile_count(&stacks->profile, FACT_OF_RUN, 0, FACT_LOST_SAMPLES);
	if (lost)
		buffer_printf(&text, " · %s lost", text_count(lost).text);
	if (sums->cut.value)
		buffer_printf(
			&text, " · %s in cut stacks",
			layout_percent(report_share(sums->cut.value, sums->recorded.value)).text);
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(&stacks->profile);
	if (cut_short)
		buffer_printf(&text, " · the %s is cut short", profile_noun(&stacks->profile));
	if (flame->counts.recursion_folded)
		buffer_puts(&text, " · direct recursion folded");
	if (flame->counts.left_out)
		buffer_printf(&text, " · %s path%s too narrow or deep to draw",
			      text_count(flame->counts.left_out).text,
			      text_plural(flame->counts.left_out));
	AUTO(memory_release) char *filter = describe_filter(stacks, flame->metric);
	if (filter)
		buffer_printf(&text, " · %s", filter);
	return string_copy(buffer_text(&text));
}

static void put_legend(const struct flame *flame)
{
	bool present[BOX_KIND_COUNT] = {0};
	VEC_FOREACH(box, &flame->boxes)
		present[kind_of(flame, &flame->tree.nodes.items[*box])] = true;
	int x = MARGIN;
	for (size_t kind = 0; kind < BOX_KIND_COUNT; kind++) {
		if (!present[kind])
			continue;
		fprintf(flame->out,
			"<g class=\"legend %s s1\"><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" "
			"rx=\"2\"/><text x=\"%d\" y=\"%d\">%s</text></g>\n",
			kind_names[kind], x, LEGEND_BASELINE - LEGEND_SWATCH + 1, LEGEND_SWATCH,
			LEGEND_SWATCH, x + LEGEND_SWATCH + LABEL_INSET, LEGEND_BASELINE,
			kind_names[kind]);
		x += LEGEND_STEP;
	}
}

static void put_header(const struct flame *flame)
{
	FILE *out = flame->out;
	unsigned height = HEADER_HEIGHT + (flame->depth + 1) * ROW_HEIGHT + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, height, flame_style);

	AUTO(memory_release)
	char *title = profile_title(&flame->stacks->profile, MAX_COMMAND_LENGTH);
	fprintf(out, "<text id=\"heading\" x=\"%d\" y=\"%d\">", MARGIN, TITLE_BASELINE);
	put_text(flame, title);
	AUTO(memory_release) char *measurement = describe_measurement(flame);
	fprintf(out, "</text>\n<text id=\"summary\" x=\"%d\" y=\"%d\">", MARGIN, SUMMARY_BASELINE);
	put_text(flame, measurement);
	fputs("</text>\n", out);
	put_legend(flame);
}

struct box {
	const char *name;
	/// NULL if it stands for no function.
	const struct function *function;
	const char *kind_name;
	uint32_t row;
	/// The value of all that is to its left.
	uint64_t start;
	uint64_t total;
	uint64_t self;
};

static void put_value(const struct flame *flame, uint64_t value)
{
	const struct metric *metric = &flame->stacks->profile.metrics.items[flame->metric.index];
	AUTO(memory_release)
	char *text = string_format("%s (%s)", layout_value(metric, value).text,
				   layout_percent(report_share(value, flame->whole)).text);
	put_text(flame, text);
}

static void put_tooltip(const struct flame *flame, const struct box *box)
{
	const struct profile *profile = &flame->stacks->profile;
	AUTO(memory_release) char *name = layout_name(box->name, MAX_NAME_LENGTH);
	fputs("<title>", flame->out);
	put_text(flame, name);
	fputs("\n", flame->out);
	put_value(flame, box->total);
	if (box->self) {
		fputs(", self ", flame->out);
		put_value(flame, box->self);
	}
	if (box->function) {
		AUTO(memory_release) char *source = layout_source(profile, box->function, NULL);
		AUTO(memory_release) char *fitted = layout_fit(source, MAX_LABEL_LENGTH);
		fputs("\n", flame->out);
		put_text(flame, fitted);
	}
	fputs("</title>", flame->out);
}

/// The name without parameters and template arguments. The caller frees it.
static char *label_of(const char *name)
{
	AUTO(memory_release) char *plain = name_as_label(name);
	return layout_fit(plain, MAX_LABEL_LENGTH);
}

/// Writes as much of the label as fits, giving up scopes first, as fit() in flame.js does.
static void put_fitted_label(const struct flame *flame, const char *label, double width_percent)
{
	double room = (WIDTH * width_percent / 100 - 2 * LABEL_INSET) / CHARACTER_WIDTH;
	for (const char *separator;
	     (double)utf8_character_count(label) > room && (separator = strstr(label, "::"));)
		label = separator + strlen("::");
	if ((double)utf8_character_count(label) <= room) {
		put_text(flame, label);
	} else if (room >= MIN_LABEL_LENGTH) {
		size_t length = 0;
		for (size_t count = 1; count < (size_t)room; count++)
			length += utf8_character_length(label + length);
		AUTO(memory_release) char *start = string_copy_prefix(label, length);
		put_text(flame, start);
		fputs("…", flame->out);
	}
}

static void put_box(const struct flame *flame, const struct box *box)
{
	double x_percent =
		(100 - SPAN_PERCENT) / 2 + SPAN_PERCENT * report_share(box->start, flame->whole);
	double width_percent = SPAN_PERCENT * report_share(box->total, flame->whole);
	int y = HEADER_HEIGHT + ((int)flame->depth - (int)box->row) * ROW_HEIGHT;
	unsigned shade = XXH3_64bits(box->name, strlen(box->name)) % SHADE_COUNT;
	AUTO(memory_release) char *label = label_of(box->name);

	fprintf(flame->out,
		"<g class=\"%s s%u%s\" data-start=\"%" PRIu64 "\" data-value=\"%" PRIu64
		"\" data-row=\"%u\" data-label=\"",
		box->kind_name, shade, is_visible(flame, box->total) ? "" : " hidden", box->start,
		box->total, box->row);
	put_text(flame, label);
	fputs("\">", flame->out);
	put_tooltip(flame, box);
	fprintf(flame->out,
		"<rect x=\"%.3f%%\" y=\"%d\" width=\"%.3f%%\" height=\"%d\" rx=\"2\"/>"
		"<text x=\"%.3f%%\" dx=\"%d\" y=\"%d\">",
		x_percent, y, width_percent, ROW_HEIGHT - 1, x_percent, LABEL_INSET,
		y + LABEL_BASELINE);
	put_fitted_label(flame, label, width_percent);
	fputs("</text></g>\n", flame->out);
}

static void put_boxes(const struct flame *flame)
{
	const struct profile *profile = &flame->stacks->profile;
	fputs("<g id=\"boxes\">\n", flame->out);
	if (flame->whole > 0)
		put_box(flame,
			&(struct box){.name = "all", .kind_name = "all", .total = flame->whole});

	// By depth: where the next box starts.
	uint64_t starts[FLAME_MAX_DEPTH + 1] = {0};
	VEC_FOREACH(index, &flame->boxes) {
		const struct path_node *node = &flame->tree.nodes.items[*index];
		uint32_t function = node->function.index;
		struct box box = {
			.name = path_node_name(profile, node),
			.function =
				function == NO_INDEX ? NULL : &profile->functions.items[function],
			.kind_name = kind_names[kind_of(flame, node)],
			.row = node->depth + 1,
			.start = starts[node->depth],
			.total = flame->values.total[*index],
			.self = flame->values.self[*index],
		};
		put_box(flame, &box);
		starts[node->depth + 1] = box.start;
		starts[node->depth] += box.total;
	}
	fputs("</g>\n", flame->out);
}

struct flame_counts flame_graph_write(const struct stack_set *stacks, struct metric_id metric,
				      FILE *out)
{
	AUTO(flame_release)
	struct flame flame = {stacks, metric, stacks->sums[metric.index].kept.value, .out = out};
	arrange(&flame);
	flame.module_kinds = classify_modules(&stacks->profile);
	put_header(&flame);
	put_boxes(&flame);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
	return flame.counts;
}
