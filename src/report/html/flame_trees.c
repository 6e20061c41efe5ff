#include "report/html/flame_trees.h"

#include <math.h>
#include <sys/param.h>

#include "base/sorted.h"
#include "report/flame_graph.h"

enum {
	/// Inverted nodes wait in queues by share, with so many queues for each halving.
	QUEUES_PER_OCTAVE = 4,
	QUEUE_COUNT = 40 * QUEUES_PER_OCTAVE + 1,
};

static bool is_too_deep(const struct path_tree *tree)
{
	VEC_FOREACH(node, &tree->nodes)
		if (node->depth >= FLAME_MAX_DEPTH)
			return true;
	return false;
}

static uint32_t add_node(struct flame_tree *tree, uint32_t parent, struct function_id function)
{
	uint32_t depth = parent == NO_INDEX ? 0 : tree->paths.nodes.items[parent].depth + 1;
	VEC_PUSH(&tree->paths.nodes,
		 (struct path_node){.function = function, .parent = parent, .depth = depth});
	return tree->paths.nodes.count - 1;
}

static void keep_heaviest(struct flame_trees *trees)
{
	const struct sheet *sheet = trees->sheet;
	size_t count = trees->all.nodes.count;
	AUTO(memory_release) uint64_t *shares = memory_new(count, sizeof(*shares));
	for (size_t i = 0; i < count; i++) {
		uint64_t share = 0;
		for (size_t metric = 0; metric < sheet->metrics.count; metric++)
			share = MAX(share, sheet_share(&sheet->metrics.items[metric],
						       trees->values[metric].total[i]));
		trees->path_count += share > 0;
		shares[i] = trees->all.nodes.items[i].depth < FLAME_TREE_MAX_DEPTH ? share : 0;
	}
	AUTO(vec_release)
	path_list heaviest = path_tree_heaviest(&trees->all, &(struct path_values){.total = shares},
						SHEET_WHOLE, 1, FLAME_TREE_MAX_NODES);
	AUTO(memory_release) uint32_t *places = indices_new(count);
	VEC_FOREACH(index, &heaviest) {
		const struct path_node *node = &trees->all.nodes.items[*index];
		uint32_t parent = node->parent == NO_INDEX ? NO_INDEX : places[node->parent];
		places[*index] = add_node(&trees->outer_first, parent, node->function);
		for (size_t metric = 0; metric < sheet->metrics.count; metric++)
			VEC_PUSH(&trees->outer_first.values,
				 (struct flame_value){trees->values[metric].self[*index],
						      trees->values[metric].total[*index]});
	}
}

struct flame_trees flame_trees_of(const struct sheet *sheet)
{
	struct flame_trees trees = {.sheet = sheet};
	if (!sheet->has_paths)
		return trees;
	trees.all = path_tree_build(sheet->profile, RECURSION_KEPT);
	if (is_too_deep(&trees.all)) {
		path_tree_release(&trees.all);
		trees.all = path_tree_build(sheet->profile, RECURSION_FOLDED);
		trees.is_recursion_folded = true;
	}
	trees.values = memory_new(sheet->metrics.count, sizeof(*trees.values));
	for (size_t i = 0; i < sheet->metrics.count; i++)
		trees.values[i] = path_tree_values(&trees.all, &sheet->exhibit->stacks->weights,
						   sheet->metrics.items[i].id);
	keep_heaviest(&trees);
	return trees;
}

/// A path with a value of its own, on its way outwards.
struct climber {
	uint32_t origin;
	/// Where it has got to, and that node's function.
	uint32_t node;
	uint32_t function;
};

/// The climbers that have come the same way, and are thus one inverted node.
struct party {
	uint32_t parent;
	uint32_t first;
	uint32_t count;
};

struct inversion {
	struct flame_trees *trees;
	VEC(struct climber) climbers;
	VEC(struct party) queues[QUEUE_COUNT];
};

static uint64_t party_value(const struct inversion *work, struct party party, size_t metric)
{
	const uint64_t *self = work->trees->values[metric].self;
	uint64_t sum = 0;
	for (size_t i = party.first; i < party.first + party.count; i++)
		sum += self[work->climbers.items[i].origin];
	return sum;
}

static int compare_functions(const void *left, const void *right)
{
	return COMPARE(((const struct climber *)left)->function,
		       ((const struct climber *)right)->function);
}

static void sort_by_function(struct inversion *work, struct party party)
{
	const size_t few = 64;
	struct climber *climbers = work->climbers.items + party.first;
	if (party.count > few)
		sort_by_key(climbers, party.count, VEC_KEY_LAYOUT(&work->climbers, function));
	else if (party.count > 1)
		qsort(climbers, party.count, sizeof(*climbers), compare_functions);
}

/// Divides a party by the functions that its climbers have reached, and queues the parts.
static void split(struct inversion *work, struct party whole)
{
	const struct sheet *sheet = work->trees->sheet;
	const struct climber *climbers = work->climbers.items;
	sort_by_function(work, whole);
	uint32_t end = whole.first + whole.count;
	for (struct party part = {whole.parent, whole.first, 0}; part.first < end;
	     part.first += part.count) {
		for (part.count = 1;
		     part.first + part.count < end &&
		     climbers[part.first + part.count].function == climbers[part.first].function;)
			part.count++;
		uint64_t share = 1;
		for (size_t metric = 0; metric < sheet->metrics.count; metric++)
			share = MAX(share, sheet_share(&sheet->metrics.items[metric],
						       party_value(work, part, metric)));
		VEC_PUSH(&work->queues[(size_t)(QUEUES_PER_OCTAVE * log2((double)share))], part);
	}
}

/// Moves each climber to its caller. Returns those that have one; the others end up behind them.
static struct party climb(struct inversion *work, struct party party)
{
	const struct path_node *nodes = work->trees->all.nodes.items;
	struct climber *climbers = work->climbers.items + party.first;
	uint32_t going = 0;
	for (uint32_t i = 0; i < party.count; i++) {
		struct climber climber = climbers[i];
		climber.node = nodes[climber.node].parent;
		if (climber.node == NO_INDEX)
			continue;
		climber.function = nodes[climber.node].function.index;
		climbers[i] = climbers[going];
		climbers[going++] = climber;
	}
	party.count = going;
	return party;
}

static void settle(struct inversion *work, struct party party)
{
	struct flame_tree *tree = &work->trees->inner_first;
	struct function_id function = {work->climbers.items[party.first].function};
	uint32_t node = add_node(tree, party.parent, function);
	struct party going = climb(work, party);
	going.parent = node;
	struct party ended = {node, party.first + going.count, party.count - going.count};
	for (size_t metric = 0; metric < work->trees->sheet->metrics.count; metric++)
		VEC_PUSH(&tree->values, (struct flame_value){party_value(work, ended, metric),
							     party_value(work, party, metric)});
	if (tree->paths.nodes.items[node].depth + 1 < FLAME_TREE_MAX_DEPTH)
		split(work, going);
}

void flame_trees_invert(struct flame_trees *trees)
{
	const struct path_tree *inverted = &trees->inner_first.paths;
	if (inverted->nodes.count > 0)
		return;
	struct inversion work = {.trees = trees};
	for (uint32_t i = 0; i < trees->all.nodes.count; i++) {
		bool has_self = false;
		for (size_t metric = 0; metric < trees->sheet->metrics.count; metric++)
			has_self |= trees->values[metric].self[i] > 0;
		if (has_self)
			VEC_PUSH(&work.climbers,
				 (struct climber){i, i, trees->all.nodes.items[i].function.index});
	}
	split(&work, (struct party){NO_INDEX, 0, work.climbers.count});
	// No part is heavier than its whole, so none joins a queue that is done.
	for (size_t queue = QUEUE_COUNT; queue-- > 0;) {
		for (size_t i = 0;
		     i < work.queues[queue].count && inverted->nodes.count < FLAME_TREE_MAX_NODES;
		     i++)
			settle(&work, work.queues[queue].items[i]);
		vec_release(&work.queues[queue]);
	}
	vec_release(&work.climbers);
}

static void flame_tree_release(struct flame_tree *tree)
{
	path_tree_release(&tree->paths);
	vec_release(&tree->values);
}

void flame_trees_release(struct flame_trees *trees)
{
	for (size_t i = 0; trees->values && i < trees->sheet->metrics.count; i++)
		path_values_release(&trees->values[i]);
	free(trees->values);
	path_tree_release(&trees->all);
	flame_tree_release(&trees->outer_first);
	flame_tree_release(&trees->inner_first);
}
