/// The network's layers. Those named layer_add_* add their result to `out`, so a sum of several
/// needs one tensor. A tensor must be complete before another layer reads it.
#pragma once

#include "base/random.h"
#include "gnn/tape.h"

/// out += factor * in.
void layer_add(struct tape *tape, struct tensor in, float factor, struct tensor out);
/// Adds `in`, [rows][1], to one column of `out`.
void layer_add_column(struct tape *tape, struct tensor in, size_t column, struct tensor out);
/// Adds `bias`, [1][out.width], to every row.
void layer_add_bias(struct tape *tape, struct tensor bias, struct tensor out);
/// out += in x weights. weights: [in.width][out.width].
void layer_add_product(struct tape *tape, struct tensor in, struct tensor weights,
		       struct tensor out);
/// The same for an `out` of one column.
void layer_add_dot(struct tape *tape, struct tensor in, struct tensor weights, struct tensor out);
/// Along each link, out[to] += weight * in[from].
void layer_add_gathered(struct tape *tape, struct tensor in, const link_list *links,
			struct tensor out);

/// Returns `rows` rows, each the elementwise maximum of zero and the rows linked to it.
struct tensor layer_maximum(struct tape *tape, struct tensor in, const link_list *links,
			    size_t rows);

/// Returns its value at `x`, and sets its slope there.
typedef float curve(float x, float *out_slope);
/// From log odds to the logarithm of the probability.
curve curve_log_sigmoid;
/// Keeps small values apart and large ones small: a logarithm to either side of zero.
curve curve_squash;
struct tensor layer_curve(struct tape *tape, struct tensor in, curve *function);

/// Replaces negative values by zero, in place.
void layer_rectify(struct tape *tape, struct tensor tensor);
/// Returns a copy in which values are zero with probability `rate`, and the rest larger to match.
struct tensor layer_dropout(struct tape *tape, struct tensor in, float rate, struct random *random);
/// The same for whole rows. On a matrix of weights, this drops columns of what it multiplies.
struct tensor layer_drop_rows(struct tape *tape, struct tensor in, float rate,
			      struct random *random);
