/// How often each block of a program's graph ran, and each edge was taken, from a file of block
/// labels. model/corpus/README.md has the format.
#pragma once

#include "predict/program_graph.h"

/// A zeroed one stands for a program without block labels.
struct block_counts {
	/// [graph.functions]: false for a hub, for approximate IR, and for a function whose IR is
	/// not the one that was counted. Their counts are 0, as are those of one that never ran.
	bool *is_known;
	/// [control.blocks]: a function's first block has its calls.
	double *blocks;
	/// [control.flows]: those out of a block add up to its count, unless a call in it did not
	/// return, or returned twice.
	double *flows;
	/// Rows that are not applied, since no function has their name and shape, or several do.
	size_t left_out_count;
	/// Of those, the rows of a function that has another shape now.
	size_t stale_count;
};

/// Guard *out with block_counts_release().
MUST_CHECK struct error *block_counts_load(const char *path, const struct program_graph *program,
					   struct block_counts *out);
MUST_CHECK struct error *block_counts_parse(const void *bytes, size_t size,
					    const struct program_graph *program,
					    struct block_counts *out);
void block_counts_release(struct block_counts *counts);
