/// Prints the messages and collectives of a trace, a line each, with the call that they are in.
///
///   dump_details FILE
#include <inttypes.h>
#include <stdio.h>

#include "profile/reader.h"

typedef VEC(uint32_t) call_stack;

static void print_communicator(const struct profile *profile, struct communicator_id id)
{
	const struct communicator *communicator = &profile->communicators.items[id.index];
	printf(" on %s%s%s key %" PRIx64, communicator->members,
	       communicator->remote_size ? "|" : "", communicator->remote_members,
	       communicator->key);
}

static void print_detail(const struct profile *profile, const char *call,
			 const struct event_detail *detail)
{
	static const char *const verbs[DETAIL_KIND_COUNT] = {
		[DETAIL_SEND] = "send",		[DETAIL_POST] = "post",
		[DETAIL_RECEIVE] = "receive",	[DETAIL_PROBE] = "probe",
		[DETAIL_COMPLETE] = "complete", [DETAIL_COLLECTIVE] = "collective",
		[DETAIL_CANCEL] = "cancel",
	};
	if (!verbs[detail->kind])
		return;
	printf("%s %s", call, verbs[detail->kind]);
	if (detail_form(detail->kind) == FORM_MESSAGE) {
		printf(" peer %d tag %d bytes %" PRIu64, (int)detail->message.peer,
		       (int)detail->message.tag, detail->message.bytes);
		print_communicator(profile, detail->message.communicator);
	} else if (detail->kind == DETAIL_COLLECTIVE) {
		printf(" root %d sent %" PRIu64 " received %" PRIu64, (int)detail->collective.root,
		       detail->collective.sent_bytes, detail->collective.received_bytes);
		print_communicator(profile, detail->collective.communicator);
	}
	puts("");
}

static void print_batch(const struct profile *profile, const struct event_batch *batch,
			call_stack *calls)
{
	const struct event_detail *detail = batch->details;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		if (code >= EVENT_ENTER)
			VEC_PUSH(calls, code - EVENT_ENTER);
		else if (code <= EVENT_ABANDON)
			calls->count--;
		else if (code == EVENT_DETAIL)
			print_detail(profile,
				     calls->count ? profile->functions.items[VEC_LAST(calls)].name
						  : "-",
				     detail++);
	}
}

int main(int argc, char **argv)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err =
		argc == 2 ? profile_reader_open(argv[1], &reader) : error_new("no file");
	if (err) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	AUTO(vec_release) VEC(call_stack) stacks = {0};
	for (struct event_batch batch; profile_reader_next(reader, &batch);) {
		while (stacks.count <= batch.thread.index)
			VEC_PUSH(&stacks, (call_stack){0});
		print_batch(profile_reader_profile(reader), &batch,
			    &stacks.items[batch.thread.index]);
	}
	VEC_FOREACH(stack, &stacks)
		vec_release(stack);
	return 0;
}
