/// Objects that are LLVM bitcode, as clang and flang write with -flto. They have no sections, so
/// their records sit in a top-level block of their own, which LLVM's readers skip.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

bool bitcode_object_detect(struct cursor contents);
bool bitcode_object_detect_file(const char *path);
MUST_CHECK struct error *bitcode_object_add_records(const char *path, struct cursor records);
/// Finds the stored records, with their padding.
bool bitcode_object_records(struct cursor contents, struct cursor *out);
