/// Groups of ranks that exchange messages.
#pragma once

#include "profile/profile.h"

/// Ranks of the job, in the order of their ranks in a group.
typedef VEC(uint32_t) rank_list;

/// Writes ranks as `struct communicator` has them: "0-3,8-14:2,7". Equal lists give equal texts.
/// The caller frees the result.
char *rank_list_format(const uint32_t *ranks, size_t count);
/// How many ranks the text lists. Returns false if it is malformed, or goes beyond MAX_RANKS.
MUST_CHECK bool rank_text_count(const char *text, uint32_t *out);
/// The ranks of a text that rank_text_count() accepts. Guard the result with vec_release().
rank_list rank_list_parse(const char *text);

/// Sets the sizes of the groups. Returns false if a text is not valid, or there are no members.
MUST_CHECK bool communicator_count_groups(struct communicator *communicator);
/// Copies the strings, and counts the groups, which must be valid. Each call gives a new id.
struct communicator_id profile_add_communicator(struct profile *profile,
						struct communicator communicator);

/// By communicator: its own id, or for an intercommunicator the lowest of those of its two sides.
/// The caller frees the result.
uint32_t *communicator_identities(const struct profile *profile);

/// How many ranks a peer or a root is one of.
static inline uint32_t communicator_peer_count(const struct communicator *communicator)
{
	return communicator->remote_size ? communicator->remote_size : communicator->size;
}
