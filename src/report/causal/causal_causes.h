/// Why a profile of `hotseat causal` has no gain to show.
#pragma once

#include "analysis/causal/curves.h"
#include "base/error.h"

struct empty_cause {
	/// A word for JSON, or NULL if the profile has gains.
	const char *name;
	/// The cause and the next step, unless it has gains.
	struct error *explanation;
};

/// Guard the result with empty_cause_release().
struct empty_cause empty_cause_find(const struct profile *profile, const struct curves *curves);
void empty_cause_release(struct empty_cause *cause);
