#include <sys/param.h>

#include "report/html/sheet_writer.h"

/// The nodes of a tree that there is room for.
struct pruned {
	const struct flame_tree *tree;
	/// In preorder.
	path_list nodes;
	/// By node: its index in the page, where the root of all is 0; or NO_INDEX.
	uint32_t *places;
};

static void pruned_release(struct pruned *pruned)
{
	vec_release(&pruned->nodes);
	free(pruned->places);
}

static struct pruned prune(const struct sheet_writer *writer, const struct flame_tree *tree)
{
	size_t count =
		MIN(tree->paths.nodes.count, html_room_for(writer->room, FLAME_TREE_MAX_NODES));
	struct pruned pruned = {.tree = tree, .places = indices_new(count)};
	for (uint32_t i = 0; i < count; i++) {
		const struct path_node *node = &tree->paths.nodes.items[i];
		bool has_name = node->function.index == NO_INDEX ||
				sheet_place(writer, node->function) >= 0;
		if (!has_name ||
		    (node->parent != NO_INDEX && pruned.places[node->parent] == NO_INDEX))
			continue;
		pruned.places[i] = 0;
		VEC_PUSH(&pruned.nodes, i);
	}
	if (pruned.nodes.count > 0)
		path_tree_walk_by_name(&tree->paths, writer->sheet->profile, &pruned.nodes);
	for (uint32_t i = 0; i < pruned.nodes.count; i++)
		pruned.places[pruned.nodes.items[i]] = i + 1;
	return pruned;
}

static uint32_t parent_place(const struct pruned *pruned, uint32_t node)
{
	uint32_t parent = pruned->tree->paths.nodes.items[node].parent;
	return parent == NO_INDEX ? 0 : pruned->places[parent];
}

static struct flame_value value_of(const struct sheet *sheet, const struct pruned *pruned,
				   uint32_t node, size_t metric)
{
	return pruned->tree->values.items[node * sheet->metrics.count + metric];
}

static void put_omitted(const struct sheet_writer *writer, const struct pruned *pruned,
			size_t index)
{
	const struct sheet *sheet = writer->sheet;
	const struct sheet_metric *metric = &sheet->metrics.items[index];
	AUTO(memory_release)
	uint64_t *omitted = memory_new(pruned->nodes.count + 1, sizeof(*omitted));
	omitted[0] = sheet->exhibit->stacks->sums[metric->id.index].kept.value;
	VEC_FOREACH(node, &pruned->nodes) {
		struct flame_value value = value_of(sheet, pruned, *node, index);
		omitted[pruned->places[*node]] = value.total - value.self;
		omitted[parent_place(pruned, *node)] -= value.total;
	}
	json_begin_array(writer->json, NULL);
	for (size_t i = 0; i <= pruned->nodes.count; i++)
		sheet_put_value(writer, NULL, metric, omitted[i]);
	json_end_array(writer->json);
}

static void put_shape(const struct sheet_writer *writer, const struct pruned *pruned)
{
	struct json_writer *json = writer->json;
	json_begin_array(json, "parent");
	json_put_integer(json, NULL, -1);
	VEC_FOREACH(node, &pruned->nodes)
		json_put_integer(json, NULL, parent_place(pruned, *node));
	json_end_array(json);
	json_begin_array(json, "function");
	json_put_integer(json, NULL, -1);
	VEC_FOREACH(node, &pruned->nodes)
		json_put_integer(
			json, NULL,
			sheet_place(writer, pruned->tree->paths.nodes.items[*node].function));
	json_end_array(json);
}

static void put_tree(const struct sheet_writer *writer, const char *key,
		     const struct pruned *pruned, bool has_omitted)
{
	struct json_writer *json = writer->json;
	const struct sheet *sheet = writer->sheet;
	json_begin_object(json, key);
	put_shape(writer, pruned);
	json_begin_array(json, "self");
	for (size_t metric = 0; metric < sheet->metrics.count; metric++) {
		json_begin_array(json, NULL);
		json_put_integer(json, NULL, 0);
		VEC_FOREACH(node, &pruned->nodes)
			sheet_put_value(writer, NULL, &sheet->metrics.items[metric],
					value_of(sheet, pruned, *node, metric).self);
		json_end_array(json);
	}
	json_end_array(json);
	if (has_omitted) {
		json_begin_array(json, "omitted");
		for (size_t metric = 0; metric < sheet->metrics.count; metric++)
			put_omitted(writer, pruned, metric);
		json_end_array(json);
	} else {
		json_put_null(json, "omitted");
	}
	const struct exhibit *exhibit =
		sheet->exhibit->comparison ? sheet->exhibit->sides[SIDE_NEW] : sheet->exhibit;
	json_put_bool(json, "estimated", exhibit->costs != NULL);
	json_put_bool(json, "recursion_folded", writer->trees->is_recursion_folded);
	json_end_object(json);
}

void sheet_write_trees(struct sheet_writer *writer)
{
	struct flame_trees *trees = writer->trees;
	AUTO(pruned_release) struct pruned outer = prune(writer, &trees->outer_first);
	size_t left_out = trees->path_count - outer.nodes.count;
	if (trees->path_count > 0)
		put_tree(writer, "tree", &outer, left_out > 0);
	else
		json_put_null(writer->json, "tree");
	if (left_out == 0) {
		json_put_null(writer->json, "inverted");
		return;
	}
	flame_trees_invert(trees);
	AUTO(pruned_release) struct pruned inner = prune(writer, &trees->inner_first);
	put_tree(writer, "inverted", &inner, true);
	sheet_note_left_out(writer, left_out, "call path",
			    "the flame graph has the narrowest only as width in their callers");
}
