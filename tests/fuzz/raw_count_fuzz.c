/// Reads the engine's raw file, which the counted program can write over, and makes costs of it.
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/cost_set.h"
#include "base/file.h"
#include "count/simulated_costs.h"
#include "count/simulated_metrics.h"
#include "mutation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	SLOTS = 64,
	/// Room after a record's fixed part.
	TAIL_BYTES = 32,
	NOP = 0x90,
};

static void add_record(struct buffer *log, uint32_t kind, const void *fixed, size_t fixed_bytes,
		       const char *tail)
{
	size_t size = (fixed_bytes + TAIL_BYTES) / COUNT_RECORD_ALIGNMENT * COUNT_RECORD_ALIGNMENT;
	uint8_t *place = memset(buffer_reserve(log, size), 0, size);
	memcpy(place, fixed, fixed_bytes);
	memcpy(place, &(struct count_record){kind, size}, sizeof(struct count_record));
	memcpy(place + fixed_bytes, tail, strlen(tail) + 1);
	log->size += size;
}

static struct buffer valid_log(void)
{
	struct buffer log = {0};
	add_record(&log, COUNT_RECORD_COMMAND, &(struct count_command){0},
		   offsetof(struct count_command, text), "app");
	for (uint32_t i = 0; i < 2; i++) {
		add_record(&log, COUNT_RECORD_MAPPING, &(struct count_mapping){0},
			   offsetof(struct count_mapping, path), i ? "" : "[gone]");
		struct count_block block = {
			.address = NOP, .mapping = i, .parent = i - 1, .instruction_count = 2};
		add_record(&log, COUNT_RECORD_BLOCK, &block, offsetof(struct count_block, lengths),
			   "\1\2\220\146\220");
		add_record(&log, COUNT_RECORD_THREAD, &(struct count_thread){0},
			   sizeof(struct count_thread), "");
	}
	for (uint32_t kind = COUNT_EDGE_PLAIN; kind <= COUNT_EDGE_SIGNAL; kind++) {
		struct count_edge edge = {.block = kind % 2,
					  .callee = 1,
					  .slot = 4 * kind + 4,
					  .executed = 2,
					  .kind = kind};
		add_record(&log, COUNT_RECORD_EDGE, &edge, sizeof(edge), "");
	}
	add_record(&log, COUNT_RECORD_REPEAT, &(struct count_repeat){.slot = 2},
		   sizeof(struct count_repeat), "");
	add_record(&log, COUNT_RECORD_FRAME, &(struct count_frame){.slot = SLOTS / 2},
		   sizeof(struct count_frame), "");
	add_record(&log, COUNT_RECORD_THREAD_END, &(struct count_thread_end){.value_count = 1},
		   sizeof(struct count_thread_end), "\4");
	for (uint32_t kind = COUNT_RECORD_SUMMARY; kind <= COUNT_RECORD_UNSEARCHED; kind++)
		add_record(&log, kind, &(uint64_t[SLOTS / 2]){0}, sizeof(uint64_t[SLOTS / 2]), "");
	return log;
}

static int write_file(const struct buffer *log)
{
	struct count_header header = {
		.magic = COUNT_MAGIC, .log_bytes = log->size, .slot_count = SLOTS};
	uint64_t slots[SLOTS];
	for (size_t i = 0; i < SLOTS; i++)
		slots[i] = SLOTS - i;
	int fd = memfd_create("raw", MFD_CLOEXEC);
	if (pwrite(fd, &header, sizeof(header), 0) < 0 ||
	    pwrite(fd, log->bytes, log->size, COUNT_LOG_OFFSET) < 0 ||
	    pwrite(fd, slots, sizeof(slots), COUNT_AREAS_OFFSET) < 0)
		abort();
	return fd;
}

static void convert(int fd, const struct raw_image *image)
{
	AUTO(profile_release) struct profile profile = {0};
	struct simulation_options options = {.simulates_caches = true, .simulates_branches = true};
	AUTO(simulation_release) struct simulation simulation = {.options = &options};
	profile_add_metric(&profile, (struct metric){METRIC_INSTRUCTIONS, UNIT_COUNT, BASIS_EXACT});
	simulated_metrics_define(&options, &profile);
	simulated_costs_add_image(&simulation, image);

	AUTO(site_table_release) struct site_table sites = {.profile = &profile};
	AUTO(image_costs_release) struct image_costs work = image_costs_begin(image, &sites);
	AUTO(cost_set_release) struct cost_set sums = {0};
	VEC_FOREACH(thread, &image->threads) {
		uint64_t slots[SLOTS];
		AUTO(vec_release) cost_list costs = {0};
		if (!raw_thread_read_slots(fd, image, thread, slots))
			continue;
		image_costs_add_thread(&work, (struct thread_id){0}, slots, &costs);
		simulated_costs_add_thread(&simulation, &work, (struct thread_id){0}, slots,
					   &costs);
		cost_set_add(&sums, &profile, &costs);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer log = valid_log();
	apply_changes(&log, cursor_over(data, size));
	AUTO(fd_close) int fd = write_file(&log);
	AUTO(raw_image_release) struct raw_image image = {0};
	AUTO(error_release) struct error *err = raw_image_read(fd, &image);
	assert(size > 0 || !err);
	if (!err)
		convert(fd, &image);
	return 0;
}
