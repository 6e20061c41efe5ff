/// The event whose samples tell how much work a thread gets done.
#pragma once

#include "target/perf_event.h"

/// `text` is "NAME", "NAME:PERIOD" or "none". NULL gives instructions where they can be sampled,
/// and otherwise none.
MUST_CHECK struct error *work_event_choose(const char *text, struct periodic_event *out);
