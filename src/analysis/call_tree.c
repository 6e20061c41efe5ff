#include "analysis/call_tree.h"

#include <assert.h>

/// Node 0 stands for no call. It is the parent of the outermost ones, and is not in the result.
enum {
	ROOT = 0
};

struct node {
	struct call_node call;
	/// The child entered last, or ROOT. It saves the look-up in a loop.
	uint32_t recent_child;
	/// Filled in at the end. ROOT means none.
	uint32_t first_child;
	uint32_t next_sibling;
};

/// Where a thread is in the tree.
struct position {
	uint32_t node;
	/// The open calls that have no node.
	uint64_t cut_depth;
	/// For each node on the path, how often its function has called itself.
	VEC(uint64_t) repeats;
	uint64_t last_ns;
};

struct call_tree {
	/// A parent comes before its children.
	VEC(struct node) nodes;
	struct index_map node_by_parent_and_function;
	VEC(struct position) threads;
};

struct call_tree *call_tree_new(void)
{
	struct call_tree *tree = memory_new(1, sizeof(*tree));
	VEC_PUSH(&tree->nodes, (struct node){.call.function = {NO_INDEX}});
	return tree;
}

/// Returns NO_INDEX if the tree has no room for it.
static uint32_t find_child(struct call_tree *tree, const struct position *position,
			   uint32_t function)
{
	uint32_t parent = position->node;
	uint32_t child = tree->nodes.items[parent].recent_child;
	if (tree->nodes.items[child].call.function.index == function)
		return child;

	uint64_t key = index_pair(parent, function);
	child = index_map_get(&tree->node_by_parent_and_function, key);
	if (child == NO_INDEX) {
		uint32_t depth = position->repeats.count;
		if (depth == CALL_TREE_MAX_DEPTH || tree->nodes.count > CALL_TREE_MAX_NODES)
			return NO_INDEX;
		child = tree->nodes.count;
		index_map_put(&tree->node_by_parent_and_function, key, child);
		struct call_node call = {.function = {function}, .parent = parent, .depth = depth};
		VEC_PUSH(&tree->nodes, (struct node){.call = call});
	}
	tree->nodes.items[parent].recent_child = child;
	return child;
}

static void enter(struct call_tree *tree, struct position *position, uint32_t function)
{
	struct call_node *caller = &tree->nodes.items[position->node].call;
	if (position->cut_depth == 0 && caller->function.index == function) {
		caller->calls++;
		VEC_LAST(&position->repeats)++;
		return;
	}
	uint32_t child = position->cut_depth ? NO_INDEX : find_child(tree, position, function);
	if (child == NO_INDEX) {
		tree->nodes.items[position->node].call.cut_calls++;
		position->cut_depth++;
		return;
	}
	tree->nodes.items[child].call.calls++;
	position->node = child;
	VEC_PUSH(&position->repeats, 0);
}

static void leave(const struct call_tree *tree, struct position *position)
{
	if (position->cut_depth > 0) {
		position->cut_depth--;
		return;
	}
	assert(position->repeats.count > 0);
	if (VEC_LAST(&position->repeats) > 0) {
		VEC_LAST(&position->repeats)--;
		return;
	}
	position->repeats.count--;
	position->node = tree->nodes.items[position->node].call.parent;
}

void call_tree_add(struct call_tree *tree, const struct event_batch *batch)
{
	while (tree->threads.count <= batch->thread.index)
		VEC_PUSH(&tree->threads, (struct position){.node = ROOT});
	struct position *position = &tree->threads.items[batch->thread.index];
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		if (code != EVENT_OWN_TIME)
			tree->nodes.items[position->node].call.self_ns +=
				batch->times_ns[i] - position->last_ns;
		position->last_ns = batch->times_ns[i];
		if (code >= EVENT_ENTER)
			enter(tree, position, code - EVENT_ENTER);
		else if (code <= EVENT_ABANDON)
			leave(tree, position);
	}
}

static int compare_rising_total(const void *left, const void *right)
{
	const struct call_node *a = &(*(struct node *const *)left)->call;
	const struct call_node *b = &(*(struct node *const *)right)->call;
	int order = COMPARE(a->total_ns, b->total_ns);
	return order ? order : COMPARE(b->function.index, a->function.index);
}

/// Sums the totals, and chains each node's children by falling total.
static void link_children(struct call_tree *tree)
{
	struct node *nodes = tree->nodes.items;
	AUTO(vec_release) VEC(struct node *) order = {0};
	for (size_t i = tree->nodes.count - 1; i > ROOT; i--) {
		nodes[i].call.total_ns += nodes[i].call.self_ns;
		nodes[nodes[i].call.parent].call.total_ns += nodes[i].call.total_ns;
		VEC_PUSH(&order, &nodes[i]);
	}
	VEC_SORT(&order, compare_rising_total);
	VEC_FOREACH(node, &order) {
		struct node *parent = &nodes[(*node)->call.parent];
		(*node)->next_sibling = parent->first_child;
		parent->first_child = *node - nodes;
	}
}

static void append_children(const struct node *nodes, uint32_t parent, uint32_t parent_in_output,
			    call_node_list *out)
{
	for (uint32_t i = nodes[parent].first_child; i != ROOT; i = nodes[i].next_sibling) {
		VEC_PUSH(out, nodes[i].call);
		VEC_LAST(out).parent = parent_in_output;
		append_children(nodes, i, out->count - 1, out);
	}
}

uint64_t call_tree_finish(struct call_tree *tree, call_node_list *out)
{
	link_children(tree);
	append_children(tree->nodes.items, ROOT, NO_INDEX, out);
	uint64_t cut_calls = 0;
	VEC_FOREACH(node, &tree->nodes)
		cut_calls += node->call.cut_calls;
	return cut_calls;
}

void call_tree_free(struct call_tree *tree)
{
	VEC_FOREACH(position, &tree->threads)
		vec_release(&position->repeats);
	vec_release(&tree->threads);
	vec_release(&tree->nodes);
	index_map_release(&tree->node_by_parent_and_function);
	free(tree);
}
