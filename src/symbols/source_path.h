/// One spelling for each source file, however the compiler came to it.
#pragma once

/// `name` as a path without "." and ".." in it. A relative name is taken from `folder`, which may
/// be NULL. The caller frees the result.
char *source_path(const char *folder, const char *name);
