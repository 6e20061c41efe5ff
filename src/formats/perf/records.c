#include "formats/perf/records.h"

enum {
	/// Room for the largest record, and small enough to stay in the cache.
	WINDOW_BYTES = 256 * 1024,
	MAX_RECORD_BYTES = UINT16_MAX,
	/// Stack copies that are mostly empty shrink a few thousand times.
	MAX_EXPANSION = 10000,
	PREFETCH_BYTES = 2048,
	CACHE_LINE_BYTES = 64,
};
#define FREE_UNPACKED_BYTES (UINT64_C(64) << 20)

static bool stop(struct record_walk *walk, const char *damage)
{
	walk->damage = damage;
	return false;
}

/// Moves what is left of the window to its start, and fills the rest.
static bool unpack_more(struct record_walk *walk)
{
	size_t left = fields_left(&walk->unpacked);
	if (left >= MAX_RECORD_BYTES)
		return stop(walk, "a compressed record is corrupt");
	if (!walk->decompressor) {
		walk->decompressor = ZSTD_createDCtx();
		buffer_reserve(&walk->window, WINDOW_BYTES);
	}
	if (!walk->decompressor)
		return stop(walk, "there is no memory to decompress it");
	memmove(walk->window.bytes, walk->window.bytes + walk->unpacked.in.offset, left);
	ZSTD_outBuffer room = {walk->window.bytes, WINDOW_BYTES, left};
	if (ZSTD_isError(ZSTD_decompressStream(walk->decompressor, &room, &walk->packed)))
		return stop(walk, "a compressed record is corrupt");
	walk->may_have_more = walk->packed.pos < walk->packed.size || room.pos == room.size;
	walk->unpacked = fields_over(room.dst, room.pos, walk->stored.is_swapped);
	walk->unpacked_bytes += room.pos - left;
	walk->is_over_limit =
		walk->unpacked_bytes > FREE_UNPACKED_BYTES + MAX_EXPANSION * walk->stored.in.offset;
	return !walk->is_over_limit ||
	       stop(walk, "it grows more than 10,000 times when it is decompressed");
}

static void begin_unpacking(struct record_walk *walk, struct perf_record record)
{
	uint64_t size_bytes = record.type == RECORD_COMPRESSED_2 ? fields_u64(&record.body)
								 : fields_left(&record.body);
	struct fields packed = fields_take(&record.body, size_bytes, 1);
	walk->packed = (ZSTD_inBuffer){packed.in.bytes, packed.in.size, 0};
	walk->may_have_more = true;
	if (record.body.has_failed)
		walk->damage = "a compressed record is corrupt";
}

/// Two kinds of record are followed by more than their size says.
static uint64_t trailing_bytes(struct perf_record record)
{
	if (record.type == RECORD_TRACING_DATA)
		return fields_u32(&record.body);
	return record.type == RECORD_HARDWARE_TRACE ? fields_u64(&record.body) : 0;
}

/// A usual record has one or two lines of the cache.
static inline void prefetch_ahead(const struct fields *in)
{
	if (fields_left(in) <= PREFETCH_BYTES + CACHE_LINE_BYTES)
		return;
	__builtin_prefetch(in->in.bytes + in->in.offset + PREFETCH_BYTES);
	__builtin_prefetch(in->in.bytes + in->in.offset + PREFETCH_BYTES + CACHE_LINE_BYTES);
}

static bool take_stored(struct record_walk *walk, struct perf_record *out)
{
	struct fields *in = &walk->stored;
	if (fields_left(in) == 0)
		return fields_left(&walk->unpacked) > 0 &&
		       stop(walk, "it ends within a compressed record");
	size_t start = in->in.offset;
	prefetch_ahead(in);
	if (!perf_record_take(in, out))
		return stop(walk, "a record is cut short or corrupt");
	if (out->type >= RECORD_ATTRIBUTES)
		fields_take(in, trailing_bytes(*out), 1);
	if (LIKELY(out->type > 0 && out->type < RECORD_TYPE_LIMIT && !in->has_failed))
		return true;
	in->in.offset = start;
	return stop(walk, "a record is cut short or corrupt");
}

static uint64_t pass_samples(struct fields *in)
{
	uint64_t count = 0;
	struct fields rest = *in;
	size_t passed = rest.in.offset;
	for (struct perf_record record;
	     perf_record_take(&rest, &record) && record.type == PERF_RECORD_SAMPLE; count++) {
		passed = rest.in.offset;
		prefetch_ahead(&rest);
	}
	in->in.offset = passed;
	return count;
}

uint64_t record_walk_pass_samples(struct record_walk *walk)
{
	bool is_unpacking = walk->may_have_more || fields_left(&walk->unpacked) > 0;
	return walk->damage ? 0 : pass_samples(is_unpacking ? &walk->unpacked : &walk->stored);
}

bool record_walk_next(struct record_walk *walk, struct perf_record *out)
{
	while (!walk->damage) {
		if (fields_left(&walk->unpacked) > 0 && perf_record_take(&walk->unpacked, out))
			return (out->type > 0 && out->type < RECORD_TYPE_LIMIT) ||
			       stop(walk, "a compressed record is corrupt");
		if (walk->may_have_more) {
			unpack_more(walk);
			continue;
		}
		if (!take_stored(walk, out))
			return false;
		if (out->type != RECORD_COMPRESSED && out->type != RECORD_COMPRESSED_2)
			return true;
		begin_unpacking(walk, *out);
	}
	return false;
}

void record_walk_release(struct record_walk *walk)
{
	ZSTD_freeDCtx(walk->decompressor);
	buffer_release(&walk->window);
}
