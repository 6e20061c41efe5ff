/// What the compiler calls of one build report to `hotseat build`, through a file that they all
/// append to.
#pragma once

#include "base/error.h"
#include "base/string_table.h"

/// Names the file. Without it nothing is reported.
#define JOURNAL_VARIABLE "HOTSEAT_BUILD_JOURNAL"

enum journal_event {
	/// The detail says why the IR is approximate, if it is.
	JOURNAL_SOURCE_WITH_IR = 'i',
	/// The detail says why.
	JOURNAL_SOURCE_WITHOUT_IR = 'n',
	JOURNAL_LINKED = 'l',
	/// The command line asked to strip the file.
	JOURNAL_SYMBOLS_KEPT = 's',
	/// A configure probe, or a call that makes no code.
	JOURNAL_LEFT_ALONE = 'a',
};

/// `detail` may be NULL.
void journal_report(enum journal_event event, const char *path, const char *detail);

struct source_outcome {
	const char *path;
	bool has_ir;
	/// As in the event; never NULL.
	const char *detail;
};

struct build_summary {
	/// Each source once, however often it was compiled, by path. A failure outweighs a success.
	VEC(struct source_outcome) sources;
	/// The real paths of what was linked, in the order of their first links.
	struct string_table linked;
	size_t symbols_kept_count;
	size_t left_alone_count;

	struct string_table paths;
	struct string_table details;
};

/// `out` starts zeroed.
MUST_CHECK struct error *journal_read(const char *path, struct build_summary *out);
void build_summary_release(struct build_summary *summary);
