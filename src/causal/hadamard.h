/// Hadamard matrices by Paley's construction. Apart from a column of ones, which is left out here,
/// each column is true in half of the rows, and any two are true together in a quarter.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/// The least order, or number of rows, that has so many columns. It has one column fewer than rows.
size_t hadamard_order(size_t columns);
bool hadamard_entry(size_t order, size_t row, size_t column);
