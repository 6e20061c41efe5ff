/// The settings for one process, in the format of hce-wae's configuration file.
#pragma once

#include <stdbool.h>

#include "accel/state.h"
#include "base/buffer.h"
#include "base/error.h"

enum {
	ACCEL_LONGEST_PERIOD_S = 600,
	ACCEL_CONFIG_MOST_BYTES = 1 << 16,
};

/// A zeroed one sets nothing. Paths are absolute.
struct accel_config {
	/// The program that a running BINARY.inst was made from.
	char *origin_exe;
	char *snapshot_folder;
	char *progress;
	/// 0 unless the stop strategy is a period.
	unsigned period_s;
	/// The stop strategy is run-times.
	bool runs_once;
};

/// An example that sets every key, or has it in a comment.
extern const char accel_config_template[];

/// Relative paths start at `folder`. Errors start with the number of the line.
MUST_CHECK struct error *accel_config_parse(const char *text, const char *folder,
					    struct accel_config *out);
MUST_CHECK struct error *accel_config_read(const char *path, struct accel_config *out);
/// Appends text that parses to the same settings.
void accel_config_format(const struct accel_config *config, struct buffer *out);
/// Reads what was stored for a process. If nothing was, *out stays zeroed.
MUST_CHECK struct error *accel_config_load(const struct accel_state *state,
					   struct accel_config *out);
MUST_CHECK struct error *accel_config_store(const struct accel_config *config,
					    const struct accel_state *state);
void accel_config_release(struct accel_config *config);
