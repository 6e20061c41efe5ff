/// Whatever the payloads of a program's wrappers hold, the file that comes of them reads without
/// damage.
#include <assert.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "profile/facts.h"
#include "profile/reader.h"
#include "trace/counters.h"
#include "trace/payloads.h"
#include "wire/mpi_step.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	THREAD_COUNT = 2,
	RECORD_HALVES = sizeof(struct mpi_record) / sizeof(int32_t),
};

/// Each half of a value is one signed byte, so that keys and ranks often coincide.
static bool read_payload(struct cursor *in, struct payload *out)
{
	int8_t small[RECORD_HALVES];
	int32_t halves[RECORD_HALVES];
	if (!cursor_copy(in, sizeof(small), small))
		return false;
	for (size_t i = 0; i < RECORD_HALVES; i++)
		halves[i] = small[i] / 2;
	memcpy(out->values, halves, sizeof(halves));
	out->values[0] = (uint8_t)small[0] % (MPI_STEP_COUNT + 1);
	return true;
}

static void write_trace(const char *path, struct cursor in)
{
	AUTO(profile_release) struct profile profile = {0};
	profile_describe_run(&profile, KIND_TRACE, (char *[]){"fuzz", NULL});
	for (uint32_t i = 0; i < THREAD_COUNT; i++)
		profile_add_thread(&profile, (struct thread){i, i, "thread", "fuzz"});
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	struct error *err = profile_writer_open(path, &profile, &writer);
	assert(!err);
	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	AUTO(recording_release)
	struct recording recording = {.profile = &profile, .writer = writer, .analysis = analysis};

	struct counter_choice choice = {0};
	err = counter_choice_add(&choice, "page-faults");
	assert(!err);
	struct counter_plan plan = {0};
	struct counter_set *counters = counter_set_new(&choice, &plan, &recording);
	struct payloads *payloads = payloads_new(&recording, counters);
	struct payload payload = {.count = MAX_PAYLOAD_VALUES, .function = {NO_INDEX}};
	for (uint8_t source; cursor_u8(&in, &source) && read_payload(&in, &payload);) {
		payload.kind = source / THREAD_COUNT % PAYLOAD_KIND_COUNT;
		payloads_decode(payloads, (struct thread_id){source % THREAD_COUNT}, &payload);
	}
	payloads_finish(payloads);
	payloads_free(payloads);
	counter_set_free(counters);
	recording_finish(&recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(fd_close) int fd = memfd_create("trace", 0);
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);
	write_trace(path, cursor_over(bytes, size));

	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	assert(!err);
	for (struct event_batch batch; profile_reader_next(reader, &batch);)
		continue;
	assert(!profile_find_fact(profile_reader_profile(reader), FACT_OF_RUN, 0, FACT_DAMAGE));
	return 0;
}
