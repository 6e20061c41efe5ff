/// Remembers what Zydis made of each *shape*: an instruction's bytes before its displacement and
/// immediates. A program has a few thousand, and decoding is the largest part of translating it.
/// It needs the lock.
#pragma once

#include "translate/decode.h"

enum {
	SHAPES_BYTES = 12 << 20
};

/// `memory` is zeroed, and has SHAPES_BYTES.
void shapes_init(void *memory);
/// Completes an instruction whose `address`, `bytes` and `available` are set, if its shape is
/// known.
bool shapes_recall(struct instruction *instruction);
/// Takes note of a valid instruction that shapes_recall() did not know.
void shapes_remember(const struct instruction *instruction);
