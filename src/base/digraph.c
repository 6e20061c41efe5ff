#include "base/digraph.h"

#include "base/vec.h"

struct digraph digraph_reverse(const struct digraph *graph)
{
	uint32_t count = graph->node_count;
	uint32_t edge_count = graph->starts[count];
	struct digraph reversed = {
		.node_count = count,
		.starts = memory_new(count + 1, sizeof(*reversed.starts)),
		.targets = memory_new(edge_count, sizeof(*reversed.targets)),
	};
	// Each start begins at the end of its run, and moves back as the run is filled.
	for (uint32_t edge = 0; edge < edge_count; edge++)
		reversed.starts[graph->targets[edge]]++;
	for (uint32_t node = 0; node < count; node++)
		reversed.starts[node + 1] += reversed.starts[node];
	for (uint32_t node = 0; node < count; node++)
		for (uint32_t edge = graph->starts[node]; edge < graph->starts[node + 1]; edge++)
			reversed.targets[--reversed.starts[graph->targets[edge]]] = node;
	return reversed;
}

void digraph_release(struct digraph *graph)
{
	free(graph->starts);
	free(graph->targets);
}

struct depth_first depth_first_search(const struct digraph *graph, uint32_t root_count)
{
	struct depth_first search = {
		.entered = indices_new(graph->node_count),
		.left = indices_new(graph->node_count),
		.postorder = memory_new(graph->node_count, sizeof(*search.postorder)),
	};
	struct step {
		uint32_t node;
		uint32_t next_edge;
	};
	AUTO(vec_release) VEC(struct step) path = {0};
	uint32_t entered_count = 0;
	for (uint32_t root = 0; root < root_count; root++) {
		if (search.entered[root] != NO_INDEX)
			continue;
		search.entered[root] = entered_count++;
		VEC_PUSH(&path, (struct step){root, graph->starts[root]});
		while (path.count > 0) {
			struct step *step = &VEC_LAST(&path);
			if (step->next_edge == graph->starts[step->node + 1]) {
				search.left[step->node] = search.count;
				search.postorder[search.count++] = step->node;
				path.count--;
				continue;
			}
			uint32_t next = graph->targets[step->next_edge++];
			if (search.entered[next] == NO_INDEX) {
				search.entered[next] = entered_count++;
				VEC_PUSH(&path, (struct step){next, graph->starts[next]});
			}
		}
	}
	return search;
}

void depth_first_release(struct depth_first *search)
{
	free(search->entered);
	free(search->left);
	free(search->postorder);
}

/// Kosaraju's algorithm: in reverse postorder, what still reaches a node is its component.
uint32_t *digraph_components(const struct digraph *graph)
{
	AUTO(depth_first_release)
	struct depth_first search = depth_first_search(graph, graph->node_count);
	AUTO(digraph_release) struct digraph reversed = digraph_reverse(graph);
	AUTO(vec_release) VEC(uint32_t) pending = {0};
	uint32_t *components = indices_new(graph->node_count);
	uint32_t component_count = 0;
	for (uint32_t i = search.count; i-- > 0;) {
		if (components[search.postorder[i]] != NO_INDEX)
			continue;
		VEC_PUSH(&pending, search.postorder[i]);
		while (pending.count > 0) {
			uint32_t node = pending.items[--pending.count];
			if (components[node] != NO_INDEX)
				continue;
			components[node] = component_count;
			for (uint32_t edge = reversed.starts[node];
			     edge < reversed.starts[node + 1]; edge++)
				VEC_PUSH(&pending, reversed.targets[edge]);
		}
		component_count++;
	}
	return components;
}
