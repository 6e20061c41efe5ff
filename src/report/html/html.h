/// A report as one HTML file that needs nothing else. web/data.js defines the data in it.
#pragma once

#include <stdio.h>

#include "report/exhibit.h"

struct html_options {
	/// "hotseat 0.1.0".
	const char *generator;
	bool no_source;
	/// Real paths of the folders from which the user has asked for source.
	const string_list *source_folders;
};

struct html_result {
	size_t size_bytes;
	/// Source files whose text is in the page.
	size_t source_files;
	/// Those that were not even looked for, as a profile is not the user's own.
	size_t distrusted_files;
};

/// The page is under 10 MB, whatever the exhibits hold. The caller checks the stream for errors.
struct html_result html_write(const struct exhibit *given, size_t count,
			      const struct html_options *options, FILE *out);
