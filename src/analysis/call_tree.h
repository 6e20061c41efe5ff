/// Builds the tree of call paths from events, in bounded memory.
#pragma once

#include "analysis/summary.h"
#include "profile/events.h"

enum {
	/// A function that calls itself adds no level.
	CALL_TREE_MAX_DEPTH = 128,
	CALL_TREE_MAX_NODES = 250000,
};

struct call_tree;

struct call_tree *call_tree_new(void);
void call_tree_add(struct call_tree *tree, const struct event_batch *batch);
/// Appends the nodes in the order that `struct summary` has them, and returns the calls cut.
uint64_t call_tree_finish(struct call_tree *tree, call_node_list *out);
void call_tree_free(struct call_tree *tree);
