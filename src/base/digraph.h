/// Searches over a directed graph: a function's blocks, or a program's functions. None of them
/// recurses, so a graph may be as deep as it likes.
#pragma once

#include <stdbool.h>

#include "base/index_map.h"

/// The edges of node N lead to targets[starts[N]] up to targets[starts[N + 1]].
struct digraph {
	uint32_t node_count;
	uint32_t *starts;
	uint32_t *targets;
};

/// The same edges, turned round. The caller releases the result.
struct digraph digraph_reverse(const struct digraph *graph);
void digraph_release(struct digraph *graph);

/// A depth-first search. Nodes that it does not reach have NO_INDEX for both numbers.
struct depth_first {
	/// [nodes]: how many nodes were entered, and left, before this one.
	uint32_t *entered;
	uint32_t *left;
	/// The nodes that were reached, in the order in which they were left.
	uint32_t *postorder;
	uint32_t count;
};

/// Searches from each of the first `root_count` nodes in turn. The caller releases the result.
struct depth_first depth_first_search(const struct digraph *graph, uint32_t root_count);
void depth_first_release(struct depth_first *search);

/// True if the search went through `ancestor` to reach `node`, or they are the same.
static inline bool depth_first_encloses(const struct depth_first *search, uint32_t ancestor,
					uint32_t node)
{
	return search->entered[ancestor] <= search->entered[node] &&
	       search->left[node] <= search->left[ancestor];
}

/// Numbers the strongly connected components so that no edge leads to a lower number. The caller
/// frees the result, which has an item for each node.
uint32_t *digraph_components(const struct digraph *graph);
