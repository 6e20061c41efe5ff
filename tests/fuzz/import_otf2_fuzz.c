/// Reads whatever the OTF2 library may make of an archive. The library itself runs in a process
/// of its own, which may fail in any way.
#include "formats/archive/otf2_reader.h"
#include "formats/archive/stream.h"
#include "importing_events.h"

/// Each number is below 128, and so is its own varint.
#define PUT(out, kind, text, ...) \
	put(out, kind, text, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put(struct buffer *out, enum stream_kind kind, const char *text, const uint8_t *numbers,
		size_t count)
{
	buffer_u32(out, 2 + count + strlen(text) + 1);
	buffer_u8(out, kind);
	buffer_u8(out, count);
	buffer_append(out, numbers, count);
	buffer_string(out, text);
}

static void put_definitions(struct buffer *out)
{
	PUT(out, STREAM_CLOCK, "", 100);
	PUT(out, STREAM_CREATOR, "hotseat", 0);
	PUT(out, STREAM_STRING, "f", 0);
	PUT(out, STREAM_STRING, "MPI_Wait", 1);
	PUT(out, STREAM_STRING, "[hotseat]", 2);
	PUT(out, STREAM_NODE, "", 0, 0);
	for (uint8_t i = 0; i < 3; i++) {
		PUT(out, STREAM_PROCESS, "", i, 0, 0);
		PUT(out, STREAM_LOCATION, "", i, 0, i);
		PUT(out, STREAM_REGION, "", i, i, i, 0, 0, 1, i == 1);
	}
	PUT(out, STREAM_GROUP, "", 0, GROUP_OF_LOCATIONS, GROUP_DEFINES_RANKS, 0, 1);
	PUT(out, STREAM_GROUP, "", 1, GROUP_OF_RANKS, GROUP_FOR_OTHER, 0);
	PUT(out, STREAM_GROUP, "", 2, GROUP_OF_RANKS, GROUP_FOR_OTHER, 1);
	PUT(out, STREAM_COMMUNICATOR, "", 0, 0, 0);
	PUT(out, STREAM_COMMUNICATOR, "", 1, 0, 1, 2);
	PUT(out, STREAM_COUNTER, "", 0, 0, 0);
	PUT(out, STREAM_COUNTER_SET, "", 0, 0);
	PUT(out, STREAM_ORIGIN, "", 1);
}

static void put_rank(struct buffer *out, uint8_t rank)
{
	PUT(out, STREAM_BEGIN_LOCATION, "", rank);
	PUT(out, STREAM_READING, "", 1, 0, 5);
	PUT(out, STREAM_ENTER, "", 1, 0);
	PUT(out, STREAM_ENTER, "", 2 + 4 * rank, 1);
	PUT(out, STREAM_REQUEST, "", 7, 1);
	PUT(out, STREAM_REQUEST, "", 7, 3);
	PUT(out, STREAM_SEND, "", 7, 0, 1 - rank, 9, 8, 2);
	PUT(out, STREAM_RECEIVE, "", 8, 0, 1 - rank, 9, 8, 1);
	PUT(out, STREAM_SEND_COMPLETE, "", 8, 2);
	PUT(out, STREAM_COLLECTIVE, "", 9, 1, 0, COLLECTIVE_BCAST, 4, 4, 3);
	PUT(out, STREAM_LEAVE, "", 9, 1);
	PUT(out, STREAM_ENTER, "", 10, 2);
	PUT(out, STREAM_LEAVE, "", 11, 2);
	PUT(out, STREAM_LEAVE, "", 12, 0);
	PUT(out, STREAM_END_LOCATION, "", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer valid = {0};
	put_definitions(&valid);
	put_rank(&valid, 0);
	put_rank(&valid, 1);
	PUT(&valid, STREAM_END, "", 0);
	fuzz_trace_format(&otf2_stream_format, cursor_over(valid.bytes, valid.size),
			  cursor_over(data, size));
	return 0;
}
