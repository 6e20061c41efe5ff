/// The threads of a Chrome trace: gathers their events, and then gives them out as batches.
#pragma once

#include "formats/import/import.h"
#include "formats/trace_events/scanner.h"
#include "formats/trace_events/spans.h"

struct tracks;

/// Makes them the source of the import's events. The import frees them.
struct tracks *tracks_new(struct import *import);

/// The ids are as the file has them: numbers, strings, or empty. Valid until the next call.
struct track_events *tracks_find(struct tracks *tracks, struct token pid, struct token tid);
void tracks_name_thread(struct tracks *tracks, struct token pid, struct token tid,
			const char *name);
void tracks_name_process(struct tracks *tracks, struct token pid, const char *name);

/// Call it once, after the last event. Returns false if there are no spans.
bool tracks_settle(struct tracks *tracks);
