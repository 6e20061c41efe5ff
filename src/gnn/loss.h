/// How wrong the network's outputs are for one program.
#pragma once

#include "gnn/example.h"
#include "gnn/tape.h"

/// Returns the loss, and adds its derivatives to the gradients of `outputs`, which is
/// [functions][OUTPUT_COUNT].
double loss_measure(const struct gnn_example *example, struct tensor outputs);
