#include "profile/communicators.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "profile/format.h"

/// `count` ranks, from `first` upwards.
struct rank_run {
	uint32_t first;
	uint32_t count;
	uint32_t stride;
};

static struct rank_run leading_run(const uint32_t *ranks, size_t count)
{
	struct rank_run run = {.first = ranks[0], .count = 1, .stride = 1};
	if (count < 2 || ranks[1] <= ranks[0])
		return run;
	run.stride = ranks[1] - ranks[0];
	while (run.count < count && ranks[run.count] == ranks[run.count - 1] + run.stride)
		run.count++;
	// Any two ranks are a stride apart, and the second may start a better run.
	if (run.count == 2 && run.stride > 1)
		run.count = 1;
	return run;
}

char *rank_list_format(const uint32_t *ranks, size_t count)
{
	AUTO(buffer_release) struct buffer text = {0};
	for (size_t done = 0; done < count;) {
		struct rank_run run = leading_run(ranks + done, count - done);
		buffer_printf(&text, "%s%u", done ? "," : "", run.first);
		done += run.count;
		if (run.count > 1)
			buffer_printf(&text, "-%u", ranks[done - 1]);
		if (run.count > 1 && run.stride > 1)
			buffer_printf(&text, ":%u", run.stride);
	}
	return string_copy(buffer_text(&text));
}

static bool take_number(const char **text, uint32_t *out)
{
	const char *start = *text;
	for (*out = 0; **text >= '0' && **text <= '9' && *out < MAX_RANKS; ++*text)
		*out = 10 * *out + (uint32_t)(**text - '0');
	return *text > start && *out < MAX_RANKS;
}

static bool take_sign(const char **text, char sign)
{
	bool found = **text == sign;
	*text += found;
	return found;
}

/// Takes a run and the comma after it.
static bool take_run(const char **text, struct rank_run *out)
{
	*out = (struct rank_run){.stride = 1};
	if (!take_number(text, &out->first))
		return false;
	uint32_t last = out->first;
	if (take_sign(text, '-') && (!take_number(text, &last) || last < out->first))
		return false;
	if (take_sign(text, ':') && (!take_number(text, &out->stride) || out->stride == 0))
		return false;
	out->count = (last - out->first) / out->stride + 1;
	return take_sign(text, ',') == (**text != '\0');
}

bool rank_text_count(const char *text, uint32_t *out)
{
	uint32_t count = 0;
	for (struct rank_run run; *text; count += run.count)
		if (!take_run(&text, &run) || count + run.count > MAX_RANKS)
			return false;
	*out = count;
	return true;
}

rank_list rank_list_parse(const char *text)
{
	rank_list ranks = {0};
	for (struct rank_run run; *text && take_run(&text, &run);)
		for (uint32_t i = 0; i < run.count; i++)
			VEC_PUSH(&ranks, run.first + i * run.stride);
	return ranks;
}

bool communicator_count_groups(struct communicator *communicator)
{
	return rank_text_count(communicator->members, &communicator->size) &&
	       rank_text_count(communicator->remote_members, &communicator->remote_size) &&
	       communicator->size > 0;
}

static const char *keep(struct profile *profile, const char *text)
{
	return string_table_keep(&profile->strings, text ? text : "");
}

struct communicator_id profile_add_communicator(struct profile *profile,
						struct communicator communicator)
{
	communicator.name = keep(profile, communicator.name);
	communicator.members = keep(profile, communicator.members);
	communicator.remote_members = keep(profile, communicator.remote_members);
	__attribute__((unused)) bool valid = communicator_count_groups(&communicator);
	assert(valid);
	VEC_PUSH(&profile->communicators, communicator);
	return (struct communicator_id){profile->communicators.count - 1};
}

uint32_t *communicator_identities(const struct profile *profile)
{
	uint32_t *ids = indices_new(profile->communicators.count);
	AUTO(string_table_release) struct string_table keys = {0};
	AUTO(memory_release) uint32_t *first_by_key = indices_new(profile->communicators.count);
	for (uint32_t i = 0; i < profile->communicators.count; i++) {
		const struct communicator *side = &profile->communicators.items[i];
		bool in_order = strcmp(side->members, side->remote_members) < 0;
		AUTO(memory_release)
		char *key = string_format("%" PRIx64 " %s %s", side->key,
					  in_order ? side->members : side->remote_members,
					  in_order ? side->remote_members : side->members);
		uint32_t *first = &first_by_key[string_table_intern(&keys, key)];
		if (*first == NO_INDEX)
			*first = i;
		ids[i] = *first;
	}
	return ids;
}
