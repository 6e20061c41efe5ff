/// The matrix product, where the network spends most of its time.
#pragma once

#include <stddef.h>

/// Compiles a function for AVX2 as well as for any x86-64; the loader picks one.
#define VECTORISED __attribute__((target_clones("avx2", "default")))

/// A matrix whose element (i, j) is values[i * row_step + j * column_step], so that it can be
/// the transpose of a stored one.
struct matrix_view {
	const float *values;
	size_t rows;
	size_t columns;
	size_t row_step;
	size_t column_step;
};

/// out += left x right. right: [left.columns][width]; out: [left.rows][width].
/// Fastest when `width` is a multiple of 16.
void matrix_add_product(struct matrix_view left, const float *right, size_t width, float *out);
