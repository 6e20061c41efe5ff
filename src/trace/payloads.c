#include "trace/payloads.h"

#include "trace/counters.h"
#include "trace/mpi_decoder.h"
#include "wire/openmp_step.h"

struct payloads {
	struct recording *recording;
	struct counter_set *counters;
	struct mpi_decoder *mpi;
};

struct payloads *payloads_new(struct recording *recording, struct counter_set *counters)
{
	struct payloads *payloads = memory_new(1, sizeof(*payloads));
	*payloads = (struct payloads){.recording = recording, .counters = counters};
	payloads->mpi = mpi_decoder_new(recording);
	return payloads;
}

void payloads_free(struct payloads *payloads)
{
	mpi_decoder_free(payloads->mpi);
	free(payloads);
}

static void decode_openmp(struct recording *recording, struct thread_id thread,
			  const struct payload *payload)
{
	static const enum detail_kind kinds[OPENMP_STEP_COUNT] = {
		[OPENMP_FORK] = DETAIL_FORK,
		[OPENMP_JOIN] = DETAIL_JOIN,
		[OPENMP_WORK_BEGIN] = DETAIL_TEAM_BEGIN,
		[OPENMP_WORK_END] = DETAIL_TEAM_END,
		[OPENMP_BARRIER_END] = DETAIL_BARRIER,
		[OPENMP_TASK_END] = DETAIL_TASK,
	};
	const uint64_t *values = payload->values;
	if (values[OPENMP_VALUE_STEP] >= OPENMP_STEP_COUNT)
		return;
	struct event_detail detail = {
		.kind = kinds[values[OPENMP_VALUE_STEP]],
		.team = {.instance = values[OPENMP_VALUE_INSTANCE],
			 .member = values[OPENMP_VALUE_MEMBER],
			 .size = values[OPENMP_VALUE_SIZE]},
	};
	recording_add_detail(recording, thread, payload->time_ns, &detail);
}

void payloads_decode(struct payloads *payloads, struct thread_id thread,
		     const struct payload *payload)
{
	switch (payload->kind) {
	case PAYLOAD_OPENMP:
		decode_openmp(payloads->recording, thread, payload);
		break;
	case PAYLOAD_COUNTERS:
		counter_set_decode(payloads->counters, thread, payload);
		break;
	case PAYLOAD_MPI:
		mpi_decoder_add(payloads->mpi, thread, payload);
		break;
	case PAYLOAD_KIND_COUNT:
		break;
	}
}

void payloads_finish(struct payloads *payloads)
{
	mpi_decoder_finish(payloads->mpi);
}
