/// Sites and costs to and from the columns of CHUNK_SITES and CHUNK_COSTS.
#pragma once

#include "profile/chunk.h"
#include "profile/costs.h"

/// Appends chunks with the profile's sites from *written on, and advances that.
void sites_encode(const struct profile *profile, size_t *written, struct chunk_builder *builder);
/// Adds the chunk's sites to the profile. Returns false at the first that is not valid.
MUST_CHECK bool sites_decode(struct chunk_table *table, struct profile *profile);

/// Appends chunks. Costs take the least room in order of thread, metric and site.
void costs_encode(const struct cost *costs, size_t count, struct chunk_builder *builder);

/// Start with a zeroed one.
struct cost_decoder {
	/// Of the chunk that was read last.
	cost_list costs;
	/// Of all values so far.
	uint64_t sum;
};

/// Returns false if any cost of the chunk is not valid.
MUST_CHECK bool cost_decoder_read(struct cost_decoder *decoder, struct chunk_table *table,
				  const struct profile *profile);
void cost_decoder_release(struct cost_decoder *decoder);
