/// What must hold of a process before code is loaded into it.
#pragma once

#include "accel/live/family.h"

/// The first obstacle that can have come up since live_check(), or that a worker has of its own.
MUST_CHECK struct error *member_check(const struct member *member);
/// New code is made from the file, so it would undo what anyone has changed in the running code.
MUST_CHECK struct error *member_check_code(const struct family *family, const struct member *member,
					   const struct elf_file *executable);
