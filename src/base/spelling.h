/// Guesses which of some known words a mistyped one was meant to be.
#pragma once

#include <stddef.h>

/// Set `typed`, zero the rest, and offer it each known word.
struct spelling_guess {
	const char *typed;
	/// The first of the closest, borrowed; or NULL while none is close.
	const char *word;
	size_t distance;
};

/// A word is close if few letters differ, or if what was typed is its beginning.
void spelling_offer(struct spelling_guess *guess, const char *known);
