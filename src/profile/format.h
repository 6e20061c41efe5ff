/// The numbers of the file format, which docs/file-format.md describes. They never change.
#pragma once

#include <stdint.h>

#define FORMAT_MAGIC "\x89HOTSEAT"

enum {
	FORMAT_MAGIC_BYTES = sizeof(FORMAT_MAGIC) - 1,
	/// Raised only by a change that an older reader would misread.
	FORMAT_VERSION = 1,
	/// The magic and the version.
	FORMAT_HEADER_BYTES = FORMAT_MAGIC_BYTES + sizeof(uint32_t),
};

enum chunk_type {
	CHUNK_RUN = 1,
	CHUNK_END = 2,
	CHUNK_METRICS = 3,
	CHUNK_MODULES = 4,
	CHUNK_FUNCTIONS = 5,
	CHUNK_THREADS = 6,
	CHUNK_FACTS = 7,
	CHUNK_EVENTS = 8,
	CHUNK_FRAMES = 9,
	CHUNK_STACKS = 10,
	CHUNK_WEIGHTS = 11,
	CHUNK_COMMUNICATORS = 12,
	CHUNK_SITES = 13,
	CHUNK_COSTS = 14,
	CHUNK_POINTS = 15,
	CHUNK_WINDOWS = 16,
	CHUNK_MARKS = 17,
	CHUNK_SLICES = 18,
	CHUNK_LINE_TIMES = 19,
	CHUNK_OUTSIDE_WAITS = 20,
};

/// Starts every chunk. `size_bytes` of payload follow.
struct chunk_header {
	uint32_t type;
	uint32_t size_bytes;
	uint64_t checksum;
};

enum column_codec {
	CODEC_RAW,
	CODEC_ZSTD,
};

/// The tags of the columns of CHUNK_EVENTS.
enum event_column {
	EVENT_COLUMN_SPANS,
	EVENT_COLUMN_CODES,
	EVENT_COLUMN_LARGE_CODES,
	EVENT_COLUMN_STEPS,
	EVENT_COLUMN_LARGE_STEPS,
	EVENT_COLUMN_DETAIL_IDS,
	EVENT_COLUMN_DETAIL_BYTES,
	EVENT_COLUMN_DETAIL_SERIALS,
	EVENT_COLUMN_DETAIL_COUNTS,
	EVENT_COLUMN_COUNT,
};

/// The tags of the columns of CHUNK_STACKS.
enum stack_column {
	STACK_COLUMN_PARENTS,
	STACK_COLUMN_CALLEES,
	STACK_COLUMN_NEW_CALLEES,
	STACK_COLUMN_COUNT,
};

/// The tags of the columns of CHUNK_WEIGHTS.
enum weight_column {
	WEIGHT_COLUMN_METRICS,
	WEIGHT_COLUMN_THREADS,
	WEIGHT_COLUMN_STACKS,
	WEIGHT_COLUMN_SAMPLES,
	WEIGHT_COLUMN_VALUES,
	WEIGHT_COLUMN_COUNT,
};

/// The tags of the columns of CHUNK_SITES.
enum site_column {
	SITE_COLUMN_FRAMES,
	SITE_COLUMN_GAPS,
	SITE_COLUMN_LENGTHS,
	SITE_COLUMN_CODE,
	SITE_COLUMN_COUNT,
};

/// The tags of the columns of CHUNK_COSTS.
enum cost_column {
	COST_COLUMN_THREADS,
	COST_COLUMN_SITES,
	COST_COLUMN_CALLEES,
	COST_COLUMN_METRICS,
	COST_COLUMN_VALUES,
	COST_COLUMN_COUNT,
};

enum {
	/// In a column of bytes: the value is this plus the next number of the column of large
	/// ones.
	LARGE_VALUE = 255
};

// What a reader accepts.
enum {
	/// Of a chunk's payload, and of each of its columns once decompressed.
	MAX_CHUNK_BYTES = 64 << 20,
	MAX_METRICS = 64,
	/// Of each of modules, functions, frames, threads, communicators and facts.
	MAX_DEFINITIONS = 1 << 24,
	MAX_RANKS = 1 << 20,
	MAX_STACKS = 1 << 27,
	MAX_WEIGHTS_PER_CHUNK = 1 << 16,
	MAX_SITES = 1 << 27,
	MAX_COSTS_PER_CHUNK = 1 << 16,
	/// Over all threads at one time.
	MAX_OPEN_CALLS = 1 << 25,
};
/// A little over two years.
#define MAX_TIME_NS (UINT64_C(1) << 56)
/// Of the samples and values of all weights together, and of the values of all costs.
#define MAX_WEIGHT_SUM (UINT64_C(1) << 62)
