/// Shows a metric that can be negative, which the profile keeps as an increase and a decrease.
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/// "-1.20 ms": the one less the other.
struct short_text layout_net_value(const struct metric *metric, uint64_t increase,
				   uint64_t decrease);
/// Its share of `whole`, which like pprof's is the sum of all magnitudes.
struct short_text layout_net_percent(uint64_t increase, uint64_t decrease, uint64_t whole);
