/// Stacks and weights to and from the columns of CHUNK_STACKS and CHUNK_WEIGHTS.
///
/// A frame has few callees, so a stack's frame is stored as its position among those that have
/// followed its parent's frame so far. Encoder and decoder each keep these lists.
#pragma once

#include "profile/chunk.h"
#include "profile/stacks.h"

/// Start with a zeroed one.
struct stack_encoder {
	/// How many of the profile's stacks are written.
	size_t written;
	/// From a context and a frame to the frame's position among the context's callees.
	struct index_map positions;
	/// By context.
	VEC(uint32_t) callee_counts;
	uint32_t highest_callee;
};

/// Appends chunks with the stacks that are new in the profile.
void stack_encoder_drain(struct stack_encoder *encoder, const struct profile *profile,
			 struct chunk_builder *builder);
void stack_encoder_release(struct stack_encoder *encoder);

typedef VEC(struct frame_id) frame_id_list;

/// Start with a zeroed one.
struct stack_decoder {
	/// By context.
	VEC(frame_id_list) callees;
	uint32_t highest_callee;
};

/// Adds the chunk's stacks to the profile. Returns false at the first that is not valid.
MUST_CHECK bool stack_decoder_read(struct stack_decoder *decoder, struct chunk_table *table,
				   struct profile *profile);
void stack_decoder_release(struct stack_decoder *decoder);

/// Appends the weights as chunks, and empties the list.
void weights_drain(weight_list *weights, struct chunk_builder *builder);

/// Start with a zeroed one.
struct weight_decoder {
	/// Of the chunk that was read last.
	weight_list weights;
	/// Of all samples and values so far.
	uint64_t sum;
};

/// Returns false if any weight of the chunk is not valid.
MUST_CHECK bool weight_decoder_read(struct weight_decoder *decoder, struct chunk_table *table,
				    const struct profile *profile);
void weight_decoder_release(struct weight_decoder *decoder);
