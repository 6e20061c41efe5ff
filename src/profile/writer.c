#include "profile/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/cost_codec.h"
#include "profile/definitions.h"
#include "profile/event_codec.h"
#include "profile/origin.h"
#include "profile/output_file.h"
#include "profile/stack_codec.h"

struct profile_writer {
	char *path;
	struct output_file file;
	/// The errno of the write that failed, or 0.
	int failure;
	const struct profile *profile;
	struct definitions_written written;
	struct event_encoder events;
	struct stack_encoder stacks;
	size_t sites_written;
	weight_list weights;
	struct chunk_builder chunks;
};

struct error *profile_writer_open(const char *path, const struct profile *profile,
				  struct profile_writer **out)
{
	AUTO(profile_writer_release) struct profile_writer *writer = memory_new(1, sizeof(*writer));
	writer->path = string_copy(path);
	writer->file.fd = -1;
	writer->profile = profile;

	buffer_puts(&writer->chunks.out, FORMAT_MAGIC);
	buffer_u32(&writer->chunks.out, FORMAT_VERSION);
	definitions_encode(profile, &writer->written, &writer->chunks);
	struct error *err = output_file_start(path, &writer->chunks.out, &writer->file);
	if (err)
		return err;
	writer->chunks.out.size = 0;
	origin_encode(writer->file.fd, &writer->chunks);
	*out = TAKE(writer);
	return NULL;
}

static struct error *failure_so_far(const struct profile_writer *writer)
{
	if (!writer->failure)
		return NULL;
	errno = writer->failure;
	return error_hint(error_errno("cannot write %s", writer->path),
			  "the file opens as far as it goes; make room, or choose another with -o");
}

static struct error *write_chunks(struct profile_writer *writer)
{
	struct buffer *out = &writer->chunks.out;
	if (!writer->failure && !fd_write_all(writer->file.fd, out->bytes, out->size))
		writer->failure = errno;
	out->size = 0;
	return failure_so_far(writer);
}

struct error *profile_writer_flush(struct profile_writer *writer)
{
	definitions_encode(writer->profile, &writer->written, &writer->chunks);
	stack_encoder_drain(&writer->stacks, writer->profile, &writer->chunks);
	sites_encode(writer->profile, &writer->sites_written, &writer->chunks);
	weights_drain(&writer->weights, &writer->chunks);
	event_encoder_drain(&writer->events, &writer->chunks);
	return write_chunks(writer);
}

/// Takes the first `count` events off `rest`, which has more.
static struct event_batch split_batch(struct event_batch *rest, size_t count)
{
	struct event_batch first = *rest;
	first.count = count;
	rest->count -= count;
	rest->codes += count;
	rest->times_ns += count;
	if (rest->detail_count == 0)
		return first;

	first.detail_count = 0;
	for (size_t i = 0; i < count; i++)
		first.detail_count += first.codes[i] == EVENT_DETAIL;
	rest->detail_count -= first.detail_count;
	rest->details += first.detail_count;
	return first;
}

struct error *profile_writer_events(struct profile_writer *writer, const struct event_batch *batch)
{
	struct error *err = failure_so_far(writer);
	struct event_batch rest = *batch;
	while (!err && rest.count > 0) {
		size_t room = EVENTS_PER_CHUNK - event_encoder_count(&writer->events);
		struct event_batch part = rest;
		if (rest.count > room)
			part = split_batch(&rest, room);
		else
			rest.count = 0;
		event_encoder_add(&writer->events, &part);
		if (part.count == room)
			err = profile_writer_flush(writer);
	}
	return err;
}

struct error *profile_writer_weights(struct profile_writer *writer, const struct weight *weights,
				     size_t count)
{
	for (size_t i = 0; !writer->failure && i < count; i++)
		VEC_PUSH(&writer->weights, weights[i]);
	return failure_so_far(writer);
}

struct error *profile_writer_costs(struct profile_writer *writer, const cost_list *costs)
{
	struct error *err = profile_writer_flush(writer);
	if (err)
		return err;
	costs_encode(costs->items, costs->count, &writer->chunks);
	return write_chunks(writer);
}

struct error *profile_writer_finish(struct profile_writer *writer)
{
	struct error *err = profile_writer_flush(writer);
	if (err)
		return err;
	chunk_begin(&writer->chunks, CHUNK_END, 0);
	chunk_end(&writer->chunks);
	err = write_chunks(writer);
	if (err)
		return err;

	// A network file system reports a full disk only when a descriptor is closed.
	int copy = fcntl(writer->file.fd, F_DUPFD_CLOEXEC, 0);
	if (copy >= 0 && close(copy) != 0)
		writer->failure = errno;
	return failure_so_far(writer);
}

void profile_writer_withdraw(struct profile_writer *writer)
{
	output_file_withdraw(&writer->file);
}

void profile_writer_close(struct profile_writer *writer)
{
	output_file_release(&writer->file);
	event_encoder_release(&writer->events);
	stack_encoder_release(&writer->stacks);
	vec_release(&writer->weights);
	chunk_builder_release(&writer->chunks);
	free(writer->path);
	free(writer);
}
