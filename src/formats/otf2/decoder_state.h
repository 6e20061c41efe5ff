/// What the parts of the OTF2 decoder share.
#pragma once

#include <otf2/otf2.h>

#include "base/buffer.h"
#include "base/index_map.h"
#include "formats/archive/stream.h"

struct decoded_location {
	OTF2_LocationRef id;
	uint64_t event_count;
	/// Its table of ids is damaged, without which its events mean nothing.
	bool is_unusable;
};

struct decoder {
	int out_fd;
	struct buffer out;
	/// Where the last record starts in `out`. It is held back, as it may be half of one.
	size_t last_record;
	/// The library's first complaint since this was cleared.
	char *complaint;
	VEC(struct decoded_location) locations;
	struct index_map location_by_id;

	/// Only the time of a location's first event is wanted.
	bool is_probing;
	uint64_t earliest_time;
	/// Of the location at hand.
	bool is_cut;
	uint64_t last_time;
	uint64_t passed_events;
};

void decoder_put(struct decoder *decoder, enum stream_kind kind, const uint64_t *numbers,
		 size_t count, const char *text);
#define DECODER_PUT(decoder, kind, text, ...)                       \
	decoder_put(decoder, kind, (const uint64_t[]){__VA_ARGS__}, \
		    sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text)

/// Both take a `struct decoder` as their data. The caller deletes them.
OTF2_GlobalDefReaderCallbacks *decoder_definition_callbacks(void);
OTF2_EvtReaderCallbacks *decoder_event_callbacks(void);
