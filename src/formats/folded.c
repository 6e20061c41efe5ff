#include "formats/folded.h"

#include <string.h>

#include "base/text.h"
#include "profile/imported.h"
#include "profile/path_tree.h"

#define SEPARATOR ';'
#define SEPARATOR_STAND_IN ':'

static void append_name(struct buffer *line, const char *name)
{
	size_t start = line->size;
	text_append_printable(line, *name ? name : "?");
	for (size_t i = start; i < line->size; i++)
		if (line->bytes[i] == SEPARATOR)
			line->bytes[i] = SEPARATOR_STAND_IN;
}

/// The names of the functions as they are written, made when they are first needed.
struct spellings {
	const struct profile *profile;
	/// By function.
	char **texts;
	uint64_t changed_count;
};

static void spellings_release(struct spellings *spellings)
{
	for (size_t i = 0; i < spellings->profile->functions.count; i++)
		free(spellings->texts[i]);
	free(spellings->texts);
}

static const char *spell(struct spellings *spellings, struct function_id function)
{
	if (function.index == NO_INDEX)
		return CUT_NAME;
	char **text = &spellings->texts[function.index];
	if (!*text) {
		const char *name = spellings->profile->functions.items[function.index].name;
		AUTO(buffer_release) struct buffer harmless = {0};
		append_name(&harmless, name);
		*text = string_copy(buffer_text(&harmless));
		spellings->changed_count += strcmp(*text, name) != 0;
	}
	return *text;
}

struct folded_counts folded_write(const struct profile *profile, const weight_list *weights,
				  struct metric_id metric, bool is_net, FILE *out)
{
	AUTO(path_tree_release) struct path_tree tree = path_tree_build(profile, RECURSION_KEPT);
	AUTO(path_values_release)
	struct path_values values = path_tree_values(&tree, weights, metric);
	AUTO(path_values_release) struct path_values decreases = {0};
	if (is_net) {
		decreases = path_tree_values(&tree, weights, (struct metric_id){metric.index + 1});
		for (size_t i = 0; i < tree.nodes.count; i++)
			values.total[i] += decreases.total[i];
	}
	AUTO(vec_release) path_list order = path_tree_at_least(&tree, &values, 1);
	path_tree_walk_by_name(&tree, profile, &order);

	AUTO(spellings_release)
	struct spellings spellings = {
		profile, .texts = memory_new(profile->functions.count, sizeof(char *))};
	AUTO(buffer_release) struct buffer line = {0};
	// By depth: where the name at that depth ends in `line`.
	AUTO(vec_release) VEC(size_t) ends = {0};
	struct folded_counts counts = {0};
	for (size_t i = 0; i < order.count && !ferror(out); i++) {
		const struct path_node *node = &tree.nodes.items[order.items[i]];
		ends.count = node->depth;
		line.size = 0;
		if (node->depth > 0 && ends.items) {
			line.size = VEC_LAST(&ends);
			buffer_u8(&line, SEPARATOR);
		}
		buffer_puts(&line, spell(&spellings, node->function));
		VEC_PUSH(&ends, line.size);

		uint64_t value = values.self[order.items[i]];
		uint64_t less = is_net ? decreases.self[order.items[i]] : 0;
		if (value != less) {
			fwrite(line.bytes, 1, line.size, out);
			fprintf(out, " %s%s\n", value < less ? "-" : "",
				metric_decimal_text(&profile->metrics.items[metric.index],
						    value < less ? less - value : value - less)
					.text);
			counts.lines++;
		}
	}
	counts.changed_names = spellings.changed_count;
	return counts;
}
