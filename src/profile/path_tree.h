/// Stacks joined by function: the tree that call trees, flame graphs and folded stacks show.
#pragma once

#include "profile/stacks.h"

/// The name of the node that cut stacks hang under.
#define CUT_NAME "[cut]"

struct path_node {
	/// NO_INDEX in the node that cut stacks hang under.
	struct function_id function;
	/// An earlier node, or NO_INDEX.
	uint32_t parent;
	/// 0 without a parent.
	uint32_t depth;
	/// In every stack that has this path.
	bool inlined;
};

struct path_tree {
	VEC(struct path_node) nodes;
	/// By stack.
	uint32_t *node_of_stack;
};

enum path_recursion {
	RECURSION_KEPT,
	/// A function that calls itself stays in one node.
	RECURSION_FOLDED,
};

struct path_tree path_tree_build(const struct profile *profile, enum path_recursion recursion);
void path_tree_release(struct path_tree *tree);
const char *path_node_name(const struct profile *profile, const struct path_node *node);

/// The values of one metric, by node.
struct path_values {
	uint64_t *self;
	uint64_t *total;
};

struct path_values path_tree_values(const struct path_tree *tree, const weight_list *weights,
				    struct metric_id metric);
void path_values_release(struct path_values *values);

typedef VEC(uint32_t) path_list;

/// The nodes with a total of at least `least`, each after its parent.
path_list path_tree_at_least(const struct path_tree *tree, const struct path_values *values,
			     uint64_t least);
/// The `limit` nodes with the largest totals, of those with at least `least`. Each comes after its
/// parent, which is among them. `whole` is the sum of the self values.
path_list path_tree_heaviest(const struct path_tree *tree, const struct path_values *values,
			     uint64_t whole, uint64_t least, size_t limit);
/// Puts the nodes in the order of a walk down the tree that takes siblings in their present order.
/// The parent of each must be among them.
void path_tree_walk(const struct path_tree *tree, path_list *nodes);
/// The same, taking siblings by name.
void path_tree_walk_by_name(const struct path_tree *tree, const struct profile *profile,
			    path_list *nodes);
