#include "profile/reader.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "profile/cost_codec.h"
#include "profile/definitions.h"
#include "profile/event_codec.h"
#include "profile/facts.h"
#include "profile/stack_codec.h"

#define NOT_A_PROFILE_HINT "`hotseat trace`, `record` and `count` write profiles, named *.hot"

struct profile_reader {
	/// If it has a profile, none of the rest is used.
	struct record_source source;
	FILE *stream;
	char *name;
	struct profile profile;
	bool stopped;
	uint64_t offset;
	uint64_t chunk_offset;
	uint64_t checksum;
	struct buffer payload;
	struct chunk_table table;
	/// `table` is a chunk of events.
	bool in_events;
	/// The weights or the costs of the last chunk are still to be given.
	bool has_weights;
	bool has_costs;
	struct event_decoder events;
	struct stack_decoder stacks;
	struct weight_decoder weights;
	struct cost_decoder costs;
};

static bool read_bytes(struct profile_reader *reader, size_t size, void *out)
{
	size_t got = fread(out, 1, size, reader->stream);
	reader->offset += got;
	return got == size;
}

static uint64_t find_end_offset(struct profile_reader *reader)
{
	struct stat info;
	if (fstat(fileno(reader->stream), &info) == 0 && S_ISREG(info.st_mode))
		return (uint64_t)info.st_size > reader->offset ? (uint64_t)info.st_size
							       : reader->offset;
	char ignored[BUFSIZ];
	while (read_bytes(reader, sizeof(ignored), ignored))
		continue;
	return reader->offset;
}

static void set_run_fact(struct profile_reader *reader, const char *name, double number,
			 const char *text)
{
	profile_set_fact(&reader->profile,
			 (struct fact){.name = name, .number = number, .text = text});
}

/// Ends reading at the current chunk. `problem` completes "the chunk at byte N ...".
static void stop_at_chunk(struct profile_reader *reader, const char *problem)
{
	uint64_t unread = find_end_offset(reader) - reader->chunk_offset;
	AUTO(memory_release)
	char *damage = string_format("the chunk at byte %s of %s %s (%s byte%s unread)",
				     text_count(reader->chunk_offset).text, reader->name, problem,
				     text_count(unread).text, text_plural(unread));
	set_run_fact(reader, FACT_DAMAGE, 0, damage);
	set_run_fact(reader, FACT_UNREAD_BYTES, (double)unread, NULL);
	reader->stopped = true;
}

static void stop_at_short_read(struct profile_reader *reader)
{
	AUTO(memory_release) char *text = NULL;
	if (ferror(reader->stream)) {
		text = string_format("cannot be read: %s", strerror(errno));
		stop_at_chunk(reader, text);
	} else if (reader->offset > reader->chunk_offset) {
		stop_at_chunk(reader, "is incomplete");
	} else {
		text = string_format("%s has no end marker", reader->name);
		set_run_fact(reader, FACT_DAMAGE, 0, text);
		reader->stopped = true;
	}
}

/// Reads the next chunk into `payload`, or stops the reader.
static bool load_chunk(struct profile_reader *reader, uint32_t *type)
{
	struct chunk_header header;
	reader->chunk_offset = reader->offset;
	if (!read_bytes(reader, sizeof(header), &header)) {
		stop_at_short_read(reader);
		return false;
	}
	if (header.size_bytes > MAX_CHUNK_BYTES) {
		stop_at_chunk(reader, "is corrupt");
		return false;
	}
	reader->payload.size = 0;
	uint8_t *payload = buffer_reserve(&reader->payload, header.size_bytes);
	if (!read_bytes(reader, header.size_bytes, payload)) {
		stop_at_short_read(reader);
		return false;
	}
	reader->payload.size = header.size_bytes;
	reader->checksum =
		chunk_checksum(reader->checksum, header.type, payload, header.size_bytes);
	if (reader->checksum != header.checksum) {
		stop_at_chunk(reader, "is corrupt");
		return false;
	}
	*type = header.type;
	return true;
}

static void stop_at_end_marker(struct profile_reader *reader)
{
	char extra;
	reader->stopped = true;
	reader->chunk_offset = reader->offset;
	if (read_bytes(reader, 1, &extra))
		stop_at_chunk(reader, "follows the end marker");
}

static bool is_known_type(uint32_t type)
{
	return type == CHUNK_EVENTS || type == CHUNK_STACKS || type == CHUNK_WEIGHTS ||
	       type == CHUNK_SITES || type == CHUNK_COSTS || definitions_have_type(type);
}

static void read_chunk(struct profile_reader *reader)
{
	uint32_t type;
	reader->in_events = false;
	reader->weights.weights.count = 0;
	if (!load_chunk(reader, &type))
		return;

	struct cursor payload = cursor_over(reader->payload.bytes, reader->payload.size);
	if (type == CHUNK_END) {
		stop_at_end_marker(reader);
	} else if (!is_known_type(type)) {
		double so_far =
			profile_number(&reader->profile, FACT_OF_RUN, 0, FACT_UNKNOWN_CHUNKS);
		set_run_fact(reader, FACT_UNKNOWN_CHUNKS, so_far + 1, NULL);
	} else if (!chunk_table_unpack(&reader->table, payload)) {
		stop_at_chunk(reader, "has a malformed column");
	} else if (type == CHUNK_EVENTS) {
		reader->in_events = true;
	} else if (type == CHUNK_STACKS) {
		if (!stack_decoder_read(&reader->stacks, &reader->table, &reader->profile))
			stop_at_chunk(reader, "has a stack that is not valid");
	} else if (type == CHUNK_WEIGHTS) {
		if (!weight_decoder_read(&reader->weights, &reader->table, &reader->profile))
			stop_at_chunk(reader, "has a weight that is not valid");
		reader->has_weights = reader->weights.weights.count > 0;
	} else if (type == CHUNK_SITES) {
		if (!sites_decode(&reader->table, &reader->profile))
			stop_at_chunk(reader, "has an instruction that is not valid");
	} else if (type == CHUNK_COSTS) {
		if (!cost_decoder_read(&reader->costs, &reader->table, &reader->profile))
			stop_at_chunk(reader, "has a cost that is not valid");
		reader->has_costs = reader->costs.costs.count > 0;
	} else if (!definitions_decode(type, &reader->table, &reader->profile)) {
		stop_at_chunk(reader, "has a definition that is not valid");
	}
}

static struct error *read_header(struct profile_reader *reader)
{
	char magic[FORMAT_MAGIC_BYTES];
	uint32_t version;
	bool whole = read_bytes(reader, sizeof(magic), magic) &&
		     read_bytes(reader, sizeof(version), &version);
	if (ferror(reader->stream))
		return error_errno("cannot read %s", reader->name);
	if (reader->offset == 0)
		return error_hint(error_new("%s is empty", reader->name), NOT_A_PROFILE_HINT);
	if (!whole || memcmp(magic, FORMAT_MAGIC, sizeof(magic)) != 0)
		return error_hint(error_new("%s is not a hotseat profile", reader->name),
				  NOT_A_PROFILE_HINT);
	if (version != FORMAT_VERSION)
		return error_hint(error_new("%s has format version %u, and this hotseat reads %d",
					    reader->name, version, FORMAT_VERSION),
				  "open it with the hotseat that wrote it, or a newer one");
	return NULL;
}

struct error *profile_reader_adopt(FILE *stream, const char *name, struct profile_reader **out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = memory_new(1, sizeof(*reader));
	reader->stream = stream;
	reader->name = string_copy(name);
	struct error *err = read_header(reader);
	if (err)
		return err;

	read_chunk(reader);
	if (!reader->profile.kind) {
		const char *damage = profile_text(&reader->profile, FACT_OF_RUN, 0, FACT_DAMAGE);
		return error_hint(error_new("nothing can be read from %s: %s", name,
					    damage ? damage : "it does not describe a run"),
				  "copy the file again, or repeat the run");
	}
	*out = TAKE(reader);
	return NULL;
}

struct error *profile_reader_open(const char *path, struct profile_reader **out)
{
	FILE *stream = fopen(path, "rbe");
	if (!stream)
		return error_errno("cannot open %s", path);
	return profile_reader_adopt(stream, path, out);
}

struct profile_reader *profile_reader_over(struct record_source source)
{
	struct profile_reader *reader = memory_new(1, sizeof(*reader));
	reader->source = source;
	reader->stopped = true;
	return reader;
}

const struct profile *profile_reader_profile(const struct profile_reader *reader)
{
	return reader->source.profile ? reader->source.profile : &reader->profile;
}

static bool has_events(const struct profile_reader *reader)
{
	return reader->in_events && reader->table.row_count > 0;
}

void profile_reader_read_ahead(struct profile_reader *reader)
{
	while (!reader->stopped && !has_events(reader) && !reader->has_weights &&
	       !reader->has_costs)
		read_chunk(reader);
}

bool profile_reader_next_records(struct profile_reader *reader, struct profile_records *out)
{
	*out = (struct profile_records){0};
	if (reader->source.profile)
		return reader->source.next(reader->source.context, out);
	profile_reader_read_ahead(reader);
	if (reader->stopped)
		return false;
	if (reader->has_weights) {
		reader->has_weights = false;
		out->weights = &reader->weights.weights;
		return true;
	}
	if (reader->has_costs) {
		reader->has_costs = false;
		out->costs = &reader->costs.costs;
		return true;
	}

	const char *problem =
		event_decoder_next(&reader->events, &reader->table, &reader->profile, &out->events);
	if (problem)
		stop_at_chunk(reader, problem);
	return !problem;
}

bool profile_reader_next(struct profile_reader *reader, struct event_batch *out)
{
	for (struct profile_records records; profile_reader_next_records(reader, &records);) {
		if (!records.weights && !records.costs) {
			*out = records.events;
			return true;
		}
	}
	return false;
}

weight_list *profile_reader_next_weights(struct profile_reader *reader)
{
	for (struct profile_records records; profile_reader_next_records(reader, &records);)
		if (records.weights)
			return records.weights;
	return NULL;
}

uint64_t profile_reader_offset(const struct profile_reader *reader)
{
	return reader->source.profile ? reader->source.offset(reader->source.context)
				      : reader->offset;
}

void profile_reader_close(struct profile_reader *reader)
{
	if (reader->source.profile)
		reader->source.close(reader->source.context);
	else
		fclose(reader->stream);
	free(reader->name);
	profile_release(&reader->profile);
	buffer_release(&reader->payload);
	chunk_table_release(&reader->table);
	event_decoder_release(&reader->events);
	stack_decoder_release(&reader->stacks);
	weight_decoder_release(&reader->weights);
	cost_decoder_release(&reader->costs);
	free(reader);
}
