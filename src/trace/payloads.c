#include "trace/payloads.h"

struct payloads {
	struct recording *recording;
	const struct tick_clock *clock;
};

struct payloads *payloads_new(struct recording *recording, const struct tick_clock *clock)
{
	struct payloads *payloads = memory_new(1, sizeof(*payloads));
	*payloads = (struct payloads){.recording = recording, .clock = clock};
	return payloads;
}

void payloads_free(struct payloads *payloads)
{
	free(payloads);
}

void payloads_decode(struct payloads *payloads, struct thread_id thread,
		     const struct payload *payload)
{
	(void)payloads;
	(void)thread;
	switch (payload->kind) {
	case PAYLOAD_MPI:
	case PAYLOAD_KIND_COUNT:
		break;
	}
}

void payloads_finish(struct payloads *payloads)
{
	(void)payloads;
}
