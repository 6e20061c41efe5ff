/// Opens a profile of any format, which it tells by content.
#pragma once

#include "formats/import/import.h"

/// hotseat's own files too, gzipped or not. `path` may be a pipe, or STANDARD_INPUT. The watcher is
/// used only during this call, in which most formats are read to their end. The error's system_code
/// is ENODATA if the file is sound, but empty.
MUST_CHECK struct error *import_open(const char *path, struct input_watcher watcher,
				     struct profile_reader **out);
/// The same for an input, which it takes over.
MUST_CHECK struct error *import_adopt(struct input *input, const char *path,
				      struct profile_reader **out);
/// The format of a regular file, from its head alone. NULL for hotseat's own, and for what is
/// unknown.
const struct import_format *import_identify(const char *path);

/// For those who recognise text: takes the next line of a head that is not blank, without its
/// ending. The last one may be cut.
MUST_CHECK bool head_next_line(struct cursor *head, struct cursor *out);
bool head_starts_with(struct cursor head, const char *prefix);
