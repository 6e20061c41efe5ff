/// Runs the OTF2 library over an archive. Only in a build that has the library.
#pragma once

/// Writes the records of archive/stream.h. Call it in a process that does nothing else afterwards.
void archive_decode(const char *anchor_path, int out_fd);
