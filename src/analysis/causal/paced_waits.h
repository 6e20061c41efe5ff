/// Finds a sleep or I/O that is part of every visit. It keeps its length when everything else is
/// slowed, so its share of the time falls. That of a wait for another thread, or of a thread that
/// sleeps all day, does not.
#pragma once

#include "base/estimate.h"
#include "profile/profile.h"

/// The largest share of the plain time that one thread spends in such a wait, or 0. `slowdown` is
/// that of the windows to compare with, and `stretch` the factor by which they raised the cost.
struct estimate paced_wait_share(const struct experiments *experiments, uint32_t slowdown,
				 double stretch);

/// True if the program waited for the outside world before the experiments, and hardly does in
/// their plain windows. It is then working off what it fell behind by while it was slowed.
/// `saved_share` is the share by which the cost in those windows is lower than it was before.
bool has_vanished_wait(const struct experiments *experiments, double saved_share);
