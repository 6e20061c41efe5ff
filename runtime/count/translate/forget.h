/// Drops the translations of code that has changed. Their counts stay. It needs the lock.
///
/// A thread that is in a forgotten tree runs on to its next edge. A tree has no loops, so that is
/// no worse than the instructions that a processor has already fetched.
#pragma once

#include "translate/block.h"

/// Notes a new block. With `by_page`, a change to its own pages forgets it, and otherwise a change
/// anywhere in its origin.
void forget_watch(struct block *block, bool by_page);

void forget_tree(struct block *root);
void forget_range(uint64_t start, uint64_t end);
