/// The code that counts the visits to an annotation, inside the program. A listener can never be
/// taken away again, so it lies in an image, and does nothing while it is not counting.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/// Appends the machine code of an idle listener.
void listener_append_code(struct buffer *out);
bool listener_is_ours(pid_t tid, uint64_t code_runtime_addr);

/// These take the address of a struct hotseat_point. The first does nothing unless its listener is
/// one of ours, from this start or an earlier one. `only_name` may be NULL, to count every visit.
void listener_set_counting(pid_t pid, uint64_t point_runtime_addr, const char *only_name,
			   bool counts);
bool listener_read_visits(pid_t tid, uint64_t point_runtime_addr, uint64_t *out);
