#include "gnn/matrix.h"

enum {
	LANES = 8,
	/// A tile of the output stays in eight vector registers.
	TILE_ROWS = 4,
	TILE_VECTORS = 2,
	TILE_COLUMNS = TILE_VECTORS * LANES,
	/// Rows of the right matrix that are taken together, so that they stay in the cache.
	PANEL_DEPTH = 128,
};

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

/// One tile, whose first row and column are those of `left`, `right` and `out`.
__attribute__((always_inline)) static inline void
add_tile(struct matrix_view left, const float *right, size_t width, float *out)
{
	lanes sums[TILE_ROWS][TILE_VECTORS];
	for (size_t i = 0; i < TILE_ROWS; i++)
		for (size_t v = 0; v < TILE_VECTORS; v++)
			sums[i][v] = *(const lanes *)(out + i * width + v * LANES);
	for (size_t k = 0; k < left.columns; k++)
		for (size_t i = 0; i < TILE_ROWS; i++) {
			float factor = left.values[i * left.row_step + k * left.column_step];
			for (size_t v = 0; v < TILE_VECTORS; v++)
				sums[i][v] +=
					factor * *(const lanes *)(right + k * width + v * LANES);
		}
	for (size_t i = 0; i < TILE_ROWS; i++)
		for (size_t v = 0; v < TILE_VECTORS; v++)
			*(lanes *)(out + i * width + v * LANES) = sums[i][v];
}

VECTORISED static void add_panel(struct matrix_view left, const float *restrict right, size_t width,
				 float *restrict out)
{
	size_t tiled_rows = left.rows - left.rows % TILE_ROWS;
	size_t tiled_columns = width - width % TILE_COLUMNS;
	for (size_t i = 0; i < tiled_rows; i += TILE_ROWS) {
		struct matrix_view strip = left;
		strip.values += i * left.row_step;
		for (size_t j = 0; j < tiled_columns; j += TILE_COLUMNS)
			add_tile(strip, right + j, width, out + i * width + j);
	}

	// What the tiles left over, at the right and at the bottom.
	for (size_t i = 0; i < left.rows; i++) {
		size_t first = i < tiled_rows ? tiled_columns : 0;
		for (size_t k = 0; first < width && k < left.columns; k++) {
			float factor = left.values[i * left.row_step + k * left.column_step];
			for (size_t j = first; j < width; j++)
				out[i * width + j] += factor * right[k * width + j];
		}
	}
}

void matrix_add_product(struct matrix_view left, const float *right, size_t width, float *out)
{
	for (size_t k = 0; k < left.columns; k += PANEL_DEPTH) {
		struct matrix_view panel = left;
		panel.values += k * left.column_step;
		panel.columns = left.columns - k < PANEL_DEPTH ? left.columns - k : PANEL_DEPTH;
		add_panel(panel, right + k * width, width, out);
	}
}
