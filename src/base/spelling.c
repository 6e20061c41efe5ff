#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	LONGEST_WORD = 63,
	LETTERS_A_MISTAKE = 3,
	SHORTEST_BEGINNING = 2,
};

static bool are_alike(char left, char right)
{
	return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/// The fewest letters to insert, delete, replace or swap with their neighbours.
static size_t edit_distance(const char *left, const char *right)
{
	size_t left_length = strlen(left);
	size_t right_length = strlen(right);
	// Between the first i letters of one and the first j of the other.
	uint8_t distances[LONGEST_WORD + 1][LONGEST_WORD + 1];
	for (size_t i = 0; i <= left_length; i++) {
		for (size_t j = 0; j <= right_length; j++) {
			if (i == 0 || j == 0) {
				distances[i][j] = (uint8_t)(i + j);
				continue;
			}
			int best = distances[i - 1][j - 1] + !are_alike(left[i - 1], right[j - 1]);
			best = MIN(best, MIN(distances[i - 1][j], distances[i][j - 1]) + 1);
			if (i > 1 && j > 1 && are_alike(left[i - 1], right[j - 2]) &&
			    are_alike(left[i - 2], right[j - 1]))
				best = MIN(best, distances[i - 2][j - 2] + 1);
			distances[i][j] = (uint8_t)best;
		}
	}
	return distances[left_length][right_length];
}

void spelling_offer(struct spelling_guess *guess, const char *known)
{
	size_t length = strlen(guess->typed);
	if (length > LONGEST_WORD || strlen(known) > LONGEST_WORD)
		return;
	bool is_beginning = length >= SHORTEST_BEGINNING && text_starts_with(known, guess->typed);
	size_t distance = is_beginning ? 1 : edit_distance(guess->typed, known);
	bool is_close = is_beginning || distance * LETTERS_A_MISTAKE <= length;
	if (is_close && (!guess->word || distance < guess->distance))
		*guess = (struct spelling_guess){guess->typed, known, distance};
}
