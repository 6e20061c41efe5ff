/// What the kernel says of a process, whose names and paths are the process's own choice: the
/// records of a perf ring, and the texts of maps, stat and status in /proc.
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "target/memory_map.h"
#include "target/perf_decode.h"
#include "target/proc.h"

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

static void read_own_status(const uint8_t *bytes, size_t size)
{
	char name[16];
	AUTO(memory_release) char *text = string_copy_prefix((const char *)bytes, size);
	pid_t pid = getpid();
	uint64_t start_ticks = proc_stat_number(pid, STAT_START_TICKS);
	snprintf(name, sizeof(name), "%s", text);
	prctl(PR_SET_NAME, name);

	struct task_status status;
	bool is_read = proc_task_status(pid, pid, &status);
	assert(is_read && strcmp(status.name, name) == 0 && status.state == 'R');
	assert(proc_stat_number(pid, STAT_START_TICKS) == start_ticks);
	assert(proc_status_number(pid, "Tgid") == (uint64_t)pid);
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
	read_own_status(bytes, size);
	return 0;
}
