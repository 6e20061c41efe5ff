/// The heaviest paths of a sheet, from the outside in and from the inside out.
#pragma once

#include "report/html/sheet.h"

enum {
	FLAME_TREE_MAX_NODES = 60000,
	FLAME_TREE_MAX_DEPTH = 1000,
};

struct flame_value {
	uint64_t self;
	uint64_t total;
};

/// The heavier nodes come first, and each after its parent, so any beginning of it is a tree.
struct flame_tree {
	struct path_tree paths;
	/// [nodes][the sheet's metrics]
	VEC(struct flame_value) values;
};

struct flame_trees {
	const struct sheet *sheet;
	bool is_recursion_folded;
	/// Every path, and its values by the sheet's metrics.
	struct path_tree all;
	struct path_values *values;
	/// How many of those have any value.
	size_t path_count;

	struct flame_tree outer_first;
	/// Empty until flame_trees_invert() is called.
	struct flame_tree inner_first;
};

/// Guard the result with flame_trees_release(). It is empty for a sheet without paths.
struct flame_trees flame_trees_of(const struct sheet *sheet);
/// Works from every path, so that even a function with thousands of tiny ones gets its whole value.
void flame_trees_invert(struct flame_trees *trees);
void flame_trees_release(struct flame_trees *trees);
