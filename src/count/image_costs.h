/// Works out the costs of a process image from the slots of its threads.
#pragma once

#include "count/site_table.h"

/// `instructions`, as the profile's first metric.
#define INSTRUCTIONS ((struct metric_id){0})

struct ordered_block {
	uint64_t runtime_addr;
	uint32_t index;
};

/// Borrows the image and the table.
struct image_costs {
	const struct raw_image *image;
	struct site_table *sites;
	/// By mapping. The module is NULL until some code of it is looked up.
	struct code_mapping *mappings;
	/// By rising address.
	VEC(struct ordered_block) order;
	/// By block: whether any edge calls it, and where its instructions start in `runs`.
	bool *is_called;
	size_t *first_runs;

	/// By block and instruction: how often it ran, in the thread that was added last.
	VEC(uint64_t) runs;
	/// By site: its place among the costs plus one, while a thread is being added.
	VEC(uint32_t) places;
};

struct image_costs image_costs_begin(const struct raw_image *image, struct site_table *sites);
/// Appends the thread's instructions and calls.
void image_costs_add_thread(struct image_costs *work, struct thread_id thread,
			    const uint64_t *slots, cost_list *out);
/// The site of one of a block's instructions.
struct site_id image_costs_site(struct image_costs *work, uint32_t block, uint32_t position);
/// The sites at both ends of an edge that is not plain. Returns false if no call stands for it.
MUST_CHECK bool image_costs_call(struct image_costs *work, const struct count_edge *edge,
				 struct cost *out);
void image_costs_release(struct image_costs *work);
