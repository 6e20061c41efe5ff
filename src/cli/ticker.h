/// A line of progress for one long call that has no way to tell how far it is. A thread shows the
/// seconds as they pass. Nothing else may be printed meanwhile.
#pragma once

struct ticker;

/// Borrows `activity`. Returns NULL where there is no terminal to show it on.
struct ticker *ticker_start(const char *activity);
/// Clears the line. Accepts NULL.
void ticker_stop(struct ticker *ticker);
