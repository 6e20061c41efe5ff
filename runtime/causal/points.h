/// Counts the visits to progress points. The listeners may run on a goroutine's small stack.
#pragma once

#include <stddef.h>

#include "wire/causal.h"

/// Finds a point, or makes it. Never NULL.
struct causal_point *point_named(const char *name, size_t length);
/// Listens to each struct hotseat_point between two addresses.
void points_connect(uintptr_t start, uintptr_t end);
