/// Layers that carry logarithms along whole paths of an acyclic graph in one pass, however long
/// the paths are. Their tensors have one column. Every link to a row must come before any link from
/// it, and the links' weights are not used.
#pragma once

#include "gnn/tape.h"

/// For a forest: out[to] = in[to] + out[from].
struct tensor layer_chain(struct tape *tape, struct tensor in, const link_list *links);

/// Multiplies along paths, and adds across them. gains: [links][1].
///
///     exp(out[n]) = exp(sources[n]) + sum of exp(out[from] + gains[l]), over the links l to n
struct tensor layer_all_paths(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links);
/// The same with the greatest term in place of the sum.
struct tensor layer_best_path(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links);

/// One step, between two tensors, with the links in any order:
///
///     exp(out[n]) = exp(base[n]) + sum of exp(in[from]), over the links to n
struct tensor layer_log_sum(struct tape *tape, struct tensor base, struct tensor in,
			    const link_list *links);
