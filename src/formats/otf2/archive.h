/// Writes a trace as an OTF2 archive, which Vampir, ViTE and Scalasca's tools open. It is built
/// only where the OTF2 library is installed, and HOTSEAT_HAS_OTF2 is then defined.
#pragma once

#include "base/error.h"
#include "profile/events.h"

/// What got into the archive, and what did not as it was.
struct archive_counts {
	uint64_t calls;
	uint64_t messages;
	/// Calls that were still open at the end, and were closed at their thread's last time.
	uint64_t open_calls;
	/// Calls that ended by an exception, a jump or an estimate, and look like any other.
	uint64_t odd_endings;
	/// Collectives of a kind that OTF2 lacks.
	uint64_t plain_collectives;
	/// Parts of parallel regions that are marked as regions, but not as the work of a team.
	uint64_t teamless_parts;
};

struct archive_writer;

/// The anchor file is `output` if that ends in .otf2 and there is room beside it, and otherwise
/// traces.otf2 in that folder. An archive that is there is replaced when the new one is whole.
/// Borrows the profile, which is complete.
MUST_CHECK struct error *archive_writer_open(const char *output, const struct profile *profile,
					     struct archive_writer **out);
/// Takes events as a reader gives them. After a failure it writes no more, and returns false.
bool archive_writer_add(struct archive_writer *writer, const struct event_batch *batch);
/// No thread that has had events so far gets any more. This frees their memory and descriptors.
void archive_writer_end_threads(struct archive_writer *writer);
/// Writes the definitions, and puts the archive in its place. Returns the first failure of all.
MUST_CHECK struct error *archive_writer_finish(struct archive_writer *writer,
					       struct archive_counts *out);
/// The path of the anchor file.
const char *archive_writer_anchor(const struct archive_writer *writer);
/// Throws away an archive that was not finished.
void archive_writer_free(struct archive_writer *writer);
DEFINE_RELEASE(archive_writer, archive_writer_free)
