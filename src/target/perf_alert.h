/// Has each sample wake us at once, where otherwise they gather in the rings. A ring's watermark
/// cannot be changed, so this has the kernel send a signal.
#pragma once

#include "target/perf_group.h"

/// A zeroed alert is off. Use it from one thread, and only once the program has started, which
/// would otherwise inherit a blocked signal.
struct perf_alert {
	bool is_on;
	bool has_fd;
	/// Readable after a sample, while the alert is on.
	int fd;
};

void perf_alert_set(struct perf_alert *alert, const struct perf_group *group, bool is_on);
/// Call this when `fd` is readable.
void perf_alert_acknowledge(const struct perf_alert *alert);
void perf_alert_release(struct perf_alert *alert);
