/// Goes through the records of a perf.data file in the order in which they are stored, and unpacks
/// those that are compressed.
#pragma once

#include <linux/perf_event.h>
#include <zstd.h>

#include "base/buffer.h"
#include "formats/perf/fields.h"

/// Beyond those that <linux/perf_event.h> has had since Linux 5.1.
enum {
	RECORD_DEFERRED_CHAIN = 22,
	/// These are perf's own.
	RECORD_ATTRIBUTES = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_HARDWARE_TRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_2 = 83,
	/// No type is near this, so one beyond it is a sign of damage.
	RECORD_TYPE_LIMIT = 256,
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct fields body;
};

/// Returns false, and takes nothing, unless a whole record is next.
static inline bool perf_record_take(struct fields *in, struct perf_record *out)
{
	struct perf_event_header header;
	if (fields_left(in) < sizeof(header))
		return false;
	const uint8_t *start = in->in.bytes + in->in.offset;
	memcpy(&header, start, sizeof(header));
	if (in->is_swapped)
		header = (struct perf_event_header){__builtin_bswap32(header.type),
						    __builtin_bswap16(header.misc),
						    __builtin_bswap16(header.size)};
	if (header.size < sizeof(header) || header.size > fields_left(in))
		return false;
	out->type = header.type;
	out->misc = header.misc;
	out->body =
		fields_over(start + sizeof(header), header.size - sizeof(header), in->is_swapped);
	in->in.offset += header.size;
	return true;
}

/// Set `stored`, and zero the rest.
struct record_walk {
	struct fields stored;
	/// Why it ended before the end of `stored`, or NULL.
	const char *damage;
	bool is_over_limit;

	/// All compressed records are one stream, and what they hold may lie in two of them.
	ZSTD_DCtx *decompressor;
	ZSTD_inBuffer packed;
	bool may_have_more;
	struct buffer window;
	struct fields unpacked;
	uint64_t unpacked_bytes;
};

/// The record is valid until the next call. Returns false at the end, or at damage.
MUST_CHECK bool record_walk_next(struct record_walk *walk, struct perf_record *out);
/// Passes over samples that come next, sooner than taking them would. Returns how many.
uint64_t record_walk_pass_samples(struct record_walk *walk);
void record_walk_release(struct record_walk *walk);
