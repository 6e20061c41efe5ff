/// Reads perf.data: a file, a pipe, and a pipe with compressed records.
#include <linux/perf_event.h>

#include "formats/perf/data_reader.h"
#include "formats/perf/records.h"
#include "importing.h"

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})
#define MAGIC UINT64_C(0x32454c4946524550)
#define KERNEL UINT64_C(0xffffffff81000000)
#define IDS UINT64_C(0x700000007)
/// "/a" and "app".
#define PATH 0x612f
#define NAME 0x707061

enum {
	HEADER_BYTES = 104,
	ATTRIBUTE_BYTES = sizeof(struct perf_event_attr),
	FEATURE_HOST = 3,
	LAYOUT_COUNT = 3,
};

static void put_record(struct buffer *out, uint32_t type, uint16_t misc, const void *body,
		       size_t size)
{
	struct perf_event_header header = {type, misc, sizeof(header) + size};
	buffer_append(out, &header, sizeof(header));
	buffer_append(out, body, size);
}

/// Event 1 has chains and reads its group, and event 2 has copies of the stack.
static struct perf_event_attr attributes_of(uint64_t id)
{
	const uint64_t rbp_rsp_rip = 0x1c0;
	return (struct perf_event_attr){
		.size = ATTRIBUTE_BYTES,
		.config = id,
		.sample_period = 10,
		.sample_id_all = true,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME |
			       (id == 1 ? PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN
					: PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER),
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
		.sample_regs_user = rbp_rsp_rip,
	};
}

static void put_records(struct buffer *out)
{
	const uint16_t user = PERF_RECORD_MISC_USER;
	put_record(out, PERF_RECORD_COMM, user, WORDS(IDS, NAME, IDS, 1, 1));
	put_record(out, PERF_RECORD_MMAP, user, WORDS(IDS, 0x1000, 0x1000, 0, PATH, IDS, 2, 1));
	put_record(out, PERF_RECORD_FORK, user, WORDS(IDS + 1, IDS + 1, 3, IDS, 3, 1));
	put_record(out, PERF_RECORD_MMAP2, user | PERF_RECORD_MISC_MMAP_BUILD_ID,
		   WORDS(IDS, 0x1800, 0x1000, 0, 20, 1, 2, 0, PATH, IDS, 5, 2));
	put_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
		   WORDS(1, KERNEL, IDS, 4, 2, 100, 1, 50, 2, 5, PERF_CONTEXT_KERNEL, KERNEL,
			 PERF_CONTEXT_USER, 0x1010, 0x1900));
	put_record(out, PERF_RECORD_SAMPLE, user,
		   WORDS(2, 0x1900, IDS, 6, PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x7000, 0x1900, 16, 0,
			 0x1010, 16));
	put_record(out, RECORD_DEFERRED_CHAIN, user, WORDS(9, 1, 0x1010, IDS, 7, 1));
	put_record(out, PERF_RECORD_LOST, 0, WORDS(1, 3, IDS, 8, 1));
}

static void put_pipe(struct buffer *out, const struct buffer *records, bool is_compressed)
{
	buffer_append(out, WORDS(MAGIC, 16));
	for (uint64_t id = 1; id <= 2; id++) {
		struct {
			struct perf_event_attr attributes;
			uint64_t id;
		} event = {attributes_of(id), id};
		put_record(out, RECORD_ATTRIBUTES, 0, &event, sizeof(event));
	}
	put_record(out, RECORD_FEATURE, 0, WORDS(FEATURE_HOST, (uint64_t)NAME << 32 | 4));
	put_record(out, RECORD_EVENT_UPDATE, 0, WORDS(2, 1, NAME));
	put_record(out, RECORD_BUILD_ID, 0, WORDS(1, 2, 3, (uint64_t)PATH << 32));
	uint8_t packed[1024];
	if (is_compressed)
		put_record(out, RECORD_COMPRESSED, 0, packed,
			   ZSTD_compress(packed, sizeof(packed), records->bytes, records->size, 1));
	else
		buffer_append(out, records->bytes, records->size);
}

static void put_file(struct buffer *out, const struct buffer *records)
{
	const uint64_t entry_bytes = ATTRIBUTE_BYTES + 16;
	const uint64_t table = HEADER_BYTES + 16;
	const uint64_t data = table + 2 * entry_bytes;
	buffer_append(out, WORDS(MAGIC, HEADER_BYTES, entry_bytes, table, 2 * entry_bytes, data,
				 records->size, 0, 0, 1 << FEATURE_HOST, 0, 0, 0, 1, 2));
	for (uint64_t id = 1; id <= 2; id++) {
		struct perf_event_attr attributes = attributes_of(id);
		buffer_append(out, &attributes, sizeof(attributes));
		buffer_append(out, WORDS(HEADER_BYTES + 8 * (id - 1), 8));
	}
	buffer_append(out, records->bytes, records->size);
	buffer_append(out, WORDS(data + records->size + 16, 8, (uint64_t)NAME << 32 | 4));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer records = {0};
	AUTO(buffer_release) struct buffer valid = {0};
	put_records(&records);
	unsigned layout = size > 0 ? data[0] / 2 % LAYOUT_COUNT : 0;
	if (layout == 0)
		put_file(&valid, &records);
	else
		put_pipe(&valid, &records, layout == 2);
	fuzz_format(&perf_data_format, cursor_over(valid.bytes, valid.size),
		    cursor_over(data, size));
	return 0;
}
