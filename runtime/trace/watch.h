/// The C library's ways of leaving a call, a stack or a program other than by returning.
#pragma once

#include "wire/trace_event.h"

/// Runs just before the watched function does.
void watch_notice(enum wire_watch watch, uintptr_t *return_slot, const void *first_argument);
