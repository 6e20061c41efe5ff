/// The simulators' records and slots in a raw file, which the program can write over.
#include <string.h>

#include "count/simulated_costs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	SLOT_COUNT = 400,
	INSTRUCTION_COUNT = 3,
	RECORD_KINDS = COUNT_RECORD_UNSEARCHED - COUNT_RECORD_SIMULATION + 1,
	MOST_RECORD_WORDS = 6,
	/// Numbers that are small enough to be positions, events, blocks and slots.
	SMALL_MASK = 0x0103,
};

static uint8_t take_byte(struct cursor *in)
{
	uint8_t byte = 0;
	return cursor_u8(in, &byte) ? byte : 0;
}

/// Each record is an allocation of its own, so that a read past its end is caught.
static struct count_record *take_record(struct cursor *in)
{
	uint32_t size_bytes = (1 + take_byte(in) % MOST_RECORD_WORDS) * COUNT_RECORD_ALIGNMENT;
	struct count_record *record = memory_new(1, size_bytes);
	uint8_t choice = take_byte(in);
	*record =
		(struct count_record){COUNT_RECORD_SIMULATION + choice % RECORD_KINDS, size_bytes};
	uint32_t *numbers = (uint32_t *)(record + 1);
	for (size_t i = 0; i < (size_bytes - sizeof(*record)) / sizeof(*numbers); i++)
		if (cursor_u32(in, &numbers[i]) && choice <= INT8_MAX)
			numbers[i] &= SMALL_MASK;
	return record;
}

static void add_costs(const struct raw_image *image, uint64_t *slots)
{
	AUTO(profile_release) struct profile profile = {0};
	struct simulation_options options = {.simulates_caches = true, .simulates_branches = true};
	AUTO(simulation_release) struct simulation simulation = {.options = &options};
	AUTO(site_table_release) struct site_table sites = {.profile = &profile};
	AUTO(image_costs_release) struct image_costs work = image_costs_begin(image, &sites);
	AUTO(vec_release) cost_list costs = {0};
	simulated_costs_add_image(&simulation, image);
	image_costs_add_thread(&work, (struct thread_id){0}, slots, &costs);
	simulated_costs_add_thread(&simulation, &work, (struct thread_id){0}, slots, &costs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	AUTO(memory_release) struct count_mapping *mapping = memory_new(1, sizeof(*mapping) + 1);
	mapping->end = UINT32_MAX;
	AUTO(memory_release)
	struct count_block *block = memory_new(1, sizeof(*block) + 2 * (size_t)INSTRUCTION_COUNT);
	block->parent = COUNT_NONE;
	block->instruction_count = INSTRUCTION_COUNT;
	memset(block->lengths, 1, INSTRUCTION_COUNT);
	// These two have passed the checks that a plain count needs, and may lack the further
	// slots.
	struct count_edge edge = {.slot = SLOT_COUNT - 2 - take_byte(&in),
				  .executed = INSTRUCTION_COUNT,
				  .kind = COUNT_EDGE_CALL};
	struct count_frame frame = {.slot = SLOT_COUNT - SLOTS_OF(struct count_open_call) -
					    take_byte(&in)};

	AUTO(raw_image_release)
	struct raw_image image = {.header.slot_count = SLOT_COUNT, .program = ""};
	VEC_PUSH(&image.mappings, mapping);
	VEC_PUSH(&image.blocks, block);
	VEC_PUSH(&image.edges, &edge);
	VEC_PUSH(&image.frames, &frame);
	AUTO(memory_release) uint64_t *slots = memory_new(SLOT_COUNT, sizeof(*slots));
	uint64_t step = take_byte(&in);
	for (size_t i = 0; i < SLOT_COUNT; i++)
		slots[i] = i * step;
	while (cursor_left(&in) > 0)
		VEC_PUSH(&image.simulation_records, take_record(&in));

	add_costs(&image, slots);
	VEC_FOREACH(record, &image.simulation_records)
		free((void *)*record);
	return 0;
}
