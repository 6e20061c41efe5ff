/// The network's layers. Those named layer_add_* add their result to `out`, so a sum of several
/// needs one tensor. A tensor must be complete before another layer reads it.
#pragma once

#include "gnn/random.h"
#include "gnn/tape.h"

/// out += in.
void layer_add(struct tape *tape, struct tensor in, struct tensor out);
/// Adds `bias`, [1][out.width], to every row.
void layer_add_bias(struct tape *tape, struct tensor bias, struct tensor out);
/// out += in x weights. weights: [in.width][out.width].
void layer_add_product(struct tape *tape, struct tensor in, struct tensor weights,
		       struct tensor out);
/// Along each link, out[to] += weight * in[from].
void layer_add_gathered(struct tape *tape, struct tensor in, const link_list *links,
			struct tensor out);

/// Returns `rows` rows, each the elementwise maximum of zero and the rows linked to it.
struct tensor layer_maximum(struct tape *tape, struct tensor in, const link_list *links,
			    size_t rows);

/// Carries logarithms of counts along whole paths of an acyclic graph, in one pass:
///
///     exp(out[n]) = exp(sources[n]) + sum of exp(weight * out[from] + gains[l])
///
/// over the links l to n. gains: [links][sources.width]. Every link to a node must come before any
/// link from it.
struct tensor layer_propagate(struct tape *tape, struct tensor sources, struct tensor gains,
			      const link_list *links);

/// Replaces negative values by zero, in place.
void layer_rectify(struct tape *tape, struct tensor tensor);
/// Returns a copy in which values are zero with probability `rate`, and the rest larger to match.
struct tensor layer_dropout(struct tape *tape, struct tensor in, float rate, struct random *random);
/// The same for whole columns. `in` must need no gradients, and the copy has none.
struct tensor layer_drop_columns(struct tape *tape, struct tensor in, float rate,
				 struct random *random);
