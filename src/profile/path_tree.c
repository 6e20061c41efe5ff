#include "profile/path_tree.h"

#include <string.h>
#include <sys/param.h>

struct builder {
	struct path_tree tree;
	/// By node. Most nodes have one child, so only the later ones are hashed.
	VEC(uint32_t) first_children;
	struct index_map later_children;
};

static uint32_t add_node(struct builder *builder, uint32_t parent, struct function_id function)
{
	struct path_tree *tree = &builder->tree;
	uint32_t depth = parent == NO_INDEX ? 0 : tree->nodes.items[parent].depth + 1;
	VEC_PUSH(&tree->nodes, (struct path_node){function, parent, depth,
						  .inlined = function.index != NO_INDEX});
	VEC_PUSH(&builder->first_children, NO_INDEX);
	return tree->nodes.count - 1;
}

static uint32_t find_child(struct builder *builder, uint32_t parent, struct function_id function)
{
	if (parent != NO_INDEX) {
		uint32_t first = builder->first_children.items[parent];
		if (first == NO_INDEX) {
			first = add_node(builder, parent, function);
			builder->first_children.items[parent] = first;
		}
		if (builder->tree.nodes.items[first].function.index == function.index)
			return first;
	}
	uint64_t key = index_pair(parent, function.index);
	uint32_t child = index_map_get(&builder->later_children, key);
	if (child == NO_INDEX) {
		child = add_node(builder, parent, function);
		index_map_put(&builder->later_children, key, child);
	}
	return child;
}

static uint32_t node_of(struct builder *builder, struct stack_id stack)
{
	if (stack.index == STACK_CUT.index)
		return find_child(builder, NO_INDEX, (struct function_id){NO_INDEX});
	return stack_is_base(stack) ? NO_INDEX : builder->tree.node_of_stack[stack.index];
}

struct path_tree path_tree_build(const struct profile *profile, enum path_recursion recursion)
{
	struct builder builder = {.tree.node_of_stack =
					  memory_new(profile->stacks.count, sizeof(uint32_t))};
	struct path_tree *tree = &builder.tree;
	VEC_RESERVE(&tree->nodes, profile->stacks.count + 1);
	VEC_RESERVE(&builder.first_children, profile->stacks.count + 1);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		const struct frame *frame = &profile->frames.items[stack.frame.index];
		uint32_t node = node_of(&builder, stack.parent);
		bool repeats = node != NO_INDEX &&
			       tree->nodes.items[node].function.index == frame->function.index;
		if (!repeats || recursion == RECURSION_KEPT)
			node = find_child(&builder, node, frame->function);
		tree->nodes.items[node].inlined &= frame->inlined;
		tree->node_of_stack[i] = node;
	}
	vec_release(&builder.first_children);
	index_map_release(&builder.later_children);
	return builder.tree;
}

void path_tree_release(struct path_tree *tree)
{
	vec_release(&tree->nodes);
	free(tree->node_of_stack);
}

const char *path_node_name(const struct profile *profile, const struct path_node *node)
{
	uint32_t function = node->function.index;
	return function == NO_INDEX ? CUT_NAME : profile->functions.items[function].name;
}

struct path_values path_tree_values(const struct path_tree *tree, const weight_list *weights,
				    struct metric_id metric)
{
	struct path_values values = {
		.self = memory_new(tree->nodes.count, sizeof(uint64_t)),
		.total = memory_new(tree->nodes.count, sizeof(uint64_t)),
	};
	VEC_FOREACH(weight, weights)
		if (weight->metric.index == metric.index)
			values.self[tree->node_of_stack[weight->stack.index]] += weight->value;
	for (size_t i = tree->nodes.count; i-- > 0;) {
		values.total[i] += values.self[i];
		if (tree->nodes.items[i].parent != NO_INDEX)
			values.total[tree->nodes.items[i].parent] += values.total[i];
	}
	return values;
}

void path_values_release(struct path_values *values)
{
	free(values->self);
	free(values->total);
}

path_list path_tree_at_least(const struct path_tree *tree, const struct path_values *values,
			     uint64_t least)
{
	path_list nodes = {0};
	for (uint32_t i = 0; i < tree->nodes.count; i++)
		if (values->total[i] >= least)
			VEC_PUSH(&nodes, i);
	return nodes;
}

/// A parent is no lighter than its child, and has the lower index.
static int compare_falling_total(const void *left, const void *right, void *context)
{
	const uint64_t *totals = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	return totals[a] == totals[b] ? COMPARE(a, b) : COMPARE(totals[b], totals[a]);
}

path_list path_tree_heaviest(const struct path_tree *tree, const struct path_values *values,
			     uint64_t whole, uint64_t least, size_t limit)
{
	// Lowering a bar until enough nodes pass it saves sorting millions for the sake of twenty.
	const uint64_t bar_divisor = 4;
	path_list nodes = {0};
	uint64_t bar = whole / limit;
	do {
		bar = MAX(bar / bar_divisor, least);
		vec_release(&nodes);
		nodes = path_tree_at_least(tree, values, bar);
	} while (nodes.count < limit && bar > least);

	if (nodes.count > 1)
		qsort_r(nodes.items, nodes.count, sizeof(*nodes.items), compare_falling_total,
			values->total);
	nodes.count = MIN(nodes.count, limit);
	return nodes;
}

void path_tree_walk(const struct path_tree *tree, path_list *nodes)
{
	AUTO(memory_release) uint32_t *first_child = indices_new(tree->nodes.count);
	AUTO(memory_release) uint32_t *next_sibling = indices_new(tree->nodes.count);
	uint32_t first_root = NO_INDEX;
	for (size_t i = nodes->count; i-- > 0;) {
		uint32_t node = nodes->items[i];
		uint32_t parent = tree->nodes.items[node].parent;
		uint32_t *first = parent == NO_INDEX ? &first_root : &first_child[parent];
		next_sibling[node] = *first;
		*first = node;
	}

	nodes->count = 0;
	for (uint32_t node = first_root; node != NO_INDEX;) {
		nodes->items[nodes->count++] = node;
		if (first_child[node] != NO_INDEX) {
			node = first_child[node];
			continue;
		}
		while (next_sibling[node] == NO_INDEX && tree->nodes.items[node].parent != NO_INDEX)
			node = tree->nodes.items[node].parent;
		node = next_sibling[node];
	}
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct function *functions = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = strcmp(functions[a].name, functions[b].name);
	return order ? order : COMPARE(a, b);
}

/// A function's index, or for the cut node one past the last.
static size_t bucket_of(const struct path_tree *tree, const struct profile *profile, uint32_t node)
{
	return MIN(tree->nodes.items[node].function.index, profile->functions.count);
}

void path_tree_walk_by_name(const struct path_tree *tree, const struct profile *profile,
			    path_list *nodes)
{
	size_t function_count = profile->functions.count;
	AUTO(vec_release) VEC(uint32_t) buckets = {0};
	for (uint32_t i = 0; i <= function_count; i++)
		VEC_PUSH(&buckets, i);
	qsort_r(buckets.items, function_count, sizeof(*buckets.items), compare_names,
		profile->functions.items);

	AUTO(memory_release) uint32_t *first = indices_new(function_count + 1);
	AUTO(memory_release) uint32_t *next = indices_new(tree->nodes.count);
	VEC_FOREACH(node, nodes) {
		size_t bucket = bucket_of(tree, profile, *node);
		next[*node] = first[bucket];
		first[bucket] = *node;
	}
	nodes->count = 0;
	VEC_FOREACH(bucket, &buckets)
		for (uint32_t node = first[*bucket]; node != NO_INDEX; node = next[node])
			nodes->items[nodes->count++] = node;
	path_tree_walk(tree, nodes);
}
