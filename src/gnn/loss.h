/// How wrong the network's outputs are for one program.
#pragma once

#include "gnn/example.h"
#include "gnn/network.h"

/// Returns the loss, and adds its derivatives to the gradients of `outputs`.
double loss_measure(const struct gnn_example *example, struct network_outputs outputs);
