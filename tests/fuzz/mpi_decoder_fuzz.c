/// Whatever the MPI wrappers' payloads hold, the file that comes of them reads without damage.
#include <assert.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "profile/facts.h"
#include "profile/reader.h"
#include "trace/mpi_decoder.h"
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

	struct mpi_decoder *decoder = mpi_decoder_new(&recording);
	struct payload payload = {.kind = PAYLOAD_MPI, .function = {NO_INDEX}};
	for (uint8_t thread; cursor_u8(&in, &thread) && read_payload(&in, &payload);)
		mpi_decoder_add(decoder, (struct thread_id){thread % THREAD_COUNT}, &payload);
	mpi_decoder_finish(decoder);
	mpi_decoder_free(decoder);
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
