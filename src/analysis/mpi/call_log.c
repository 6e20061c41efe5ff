#include "analysis/mpi/call_log.h"

#include "analysis/mpi/log_builder.h"
#include "base/relay.h"
#include "profile/ranks.h"

/// Carries events from the thread that reads them to the one that writes the log.
struct log_feed {
	struct log_builder *builder;
	struct relay *relay;
	size_t defined_functions;
};

enum parcel_kind {
	PARCEL_FUNCTION,
	PARCEL_EVENTS,
	PARCEL_END_OF_FILE,
};

/// For events, their times follow, then their details, and then their codes.
struct parcel {
	enum parcel_kind kind;
	enum activity_role role;
	uint32_t pid;
	struct thread_id thread;
	size_t count;
	size_t detail_count;
};

static size_t parcel_bytes(const struct parcel *parcel)
{
	return relay_round_up(sizeof(*parcel) +
			      parcel->count * (sizeof(uint64_t) + sizeof(uint32_t)) +
			      parcel->detail_count * sizeof(struct event_detail));
}

static struct event_batch parcel_events(const struct parcel *parcel)
{
	const uint64_t *times_ns = (const void *)(parcel + 1);
	const struct event_detail *details = (const void *)(times_ns + parcel->count);
	const uint32_t *codes = (const void *)(details + parcel->detail_count);
	return (struct event_batch){parcel->thread, parcel->count,	  codes,
				    times_ns,	    parcel->detail_count, details};
}

static void take_parcels(void *builder, const uint8_t *records, size_t size_bytes)
{
	for (size_t offset = 0; offset < size_bytes;) {
		const struct parcel *parcel = (const void *)(records + offset);
		struct event_batch batch = parcel_events(parcel);
		if (parcel->kind == PARCEL_FUNCTION)
			log_builder_define(builder, parcel->role);
		else if (parcel->kind == PARCEL_EVENTS)
			log_builder_add(builder, parcel->pid, &batch);
		else
			log_builder_end_file(builder);
		offset += parcel_bytes(parcel);
	}
}

/// Returns the room that follows it.
static void *send_parcel(struct log_feed *feed, struct parcel parcel)
{
	struct parcel *sent = buffer_extend(relay_next(feed->relay), parcel_bytes(&parcel));
	*sent = parcel;
	return sent + 1;
}

static enum activity_role role_of(const struct profile *profile, struct function_id function)
{
	const char *name = profile->functions.items[function.index].name;
	if (!function_is_mpi(profile, function))
		return ROLE_WORK;
	if (strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0)
		return ROLE_MPI_INIT;
	return strcmp(name, "MPI_Finalize") == 0 ? ROLE_MPI_FINALIZE : ROLE_MPI;
}

void call_log_add(struct call_log *log, const struct profile *profile,
		  const struct event_batch *batch)
{
	if (!log->feed) {
		log->feed = memory_new(1, sizeof(*log->feed));
		log->feed->builder = log_builder_new(log);
		log->feed->relay = relay_new(take_parcels, log->feed->builder);
	}
	struct log_feed *feed = log->feed;
	while (feed->defined_functions < profile->functions.count) {
		struct function_id function = {feed->defined_functions++};
		send_parcel(feed,
			    (struct parcel){PARCEL_FUNCTION, .role = role_of(profile, function)});
	}
	void *room = send_parcel(
		feed, (struct parcel){PARCEL_EVENTS,
				      .pid = profile->threads.items[batch->thread.index].pid,
				      .thread = batch->thread, .count = batch->count,
				      .detail_count = batch->detail_count});
	room = mempcpy(room, batch->times_ns, batch->count * sizeof(*batch->times_ns));
	if (batch->detail_count > 0)
		room = mempcpy(room, batch->details, batch->detail_count * sizeof(*batch->details));
	memcpy(room, batch->codes, batch->count * sizeof(*batch->codes));
}

void call_log_end_file(struct call_log *log)
{
	if (log->feed)
		send_parcel(log->feed, (struct parcel){.kind = PARCEL_END_OF_FILE});
}

void call_log_finish(struct call_log *log)
{
	if (!log->feed)
		return;
	call_log_end_file(log);
	relay_finish(log->feed->relay);
	log_builder_free(log->feed->builder);
	free(TAKE(log->feed));
}

void call_log_release(struct call_log *log)
{
	call_log_finish(log);
	VEC_FOREACH(thread, &log->threads)
		reel_release(&thread->reel);
	vec_release(&log->threads);
	vec_release(&log->activities);
	spool_release(&log->spool);
}
