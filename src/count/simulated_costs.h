/// Reads what the simulators left in a raw file. Records that make no sense are skipped.
#pragma once

#include "count/image_costs.h"
#include "count/simulation.h"

/// Notes the names that the image's records give.
void simulated_costs_add_image(struct simulation *simulation, const struct raw_image *image);

/// Appends the costs of the thread that was last given to image_costs_add_thread(), to a list that
/// has only what that gave. It changes the slots.
void simulated_costs_add_thread(struct simulation *simulation, struct image_costs *work,
				struct thread_id thread, uint64_t *slots, cost_list *costs);
