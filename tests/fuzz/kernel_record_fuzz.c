/// What the kernel says of a process, whose names and paths are the process's own choice: the
/// records of a perf ring, and the text of /proc/PID/maps.
#include <assert.h>
#include <string.h>

#include "target/memory_map.h"
#include "target/perf_decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool lies_within(struct cursor part, struct cursor whole)
{
	return part.size == 0 ||
	       (part.bytes >= whole.bytes && part.bytes + part.size <= whole.bytes + whole.size);
}

static void decode_samples(struct perf_record record)
{
	struct perf_source source = {0};
	struct perf_group group = {.sources = {.items = &source, .count = 1}};
	index_map_put(&group.by_id, 0, 0);
	record.header.type = PERF_RECORD_SAMPLE;
	perf_decode_time(&record);
	for (unsigned variant = 0; variant < 8; variant++) {
		group.samples_kernel = variant & 1;
		source.period = variant & 2;
		source.event = variant & 4 ? PERF_SOURCE_POINTS : 0;
		struct perf_sample sample;
		if (perf_decode_sample(&group, &record, &sample))
			assert(lies_within(sample.stack, record.body) &&
			       lies_within(sample.kernel_chain, record.body) &&
			       sample.stack.size <= sample.stack_limit_bytes);
	}
	struct perf_switch change;
	if (perf_decode_switch(&group, &record, &change))
		assert(change.source == 0 || change.source == NO_INDEX);
	index_map_release(&group.by_id);
}

static void decode_news(struct perf_record record, uint32_t type, uint16_t misc)
{
	record.header.type = type;
	record.header.misc = misc;
	perf_decode_time(&record);
	struct perf_news news;
	if (!perf_decode_news(&record, &news))
		return;
	if (type == PERF_RECORD_COMM)
		assert(strlen(news.name) < record.body.size);
	if (type == PERF_RECORD_MMAP2)
		assert(strlen(news.mapping.path) < record.body.size &&
		       strlen(news.mapping.build_id) < sizeof(news.build_id));
}

static void read_mappings(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer text = {0};
	buffer_puts(&text, "1000-2000 r-xp 0 08:01 ");
	buffer_append(&text, bytes, size);
	char *rest = (char *)buffer_text(&text);
	for (struct mapping_news mapping; mapping_news_next(&rest, &mapping);)
		assert(strlen(mapping.path) <= size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct perf_record record = {.body = cursor_over(bytes, size)};
	decode_samples(record);
	decode_news(record, PERF_RECORD_MMAP2, 0);
	decode_news(record, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);
	decode_news(record, PERF_RECORD_COMM, 0);
	decode_news(record, PERF_RECORD_FORK, 0);
	perf_decode_lost(&record);
	read_mappings(bytes, size);
	return 0;
}
