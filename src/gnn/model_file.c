/// The model file. Numbers are little-endian, and floats are IEEE single precision.
///
///     8 bytes     "HOTMODEL"
///     u32         the format's version
///     4 x u32     the schema: version, then region, function and call widths
///     4 x u32     the shape: region, call and function states, then region rounds
///     u32         the number of networks
///     floats      centre and factor of each input column, for regions, functions and calls
///     floats      each network's weights, and then those of as many edge-free networks
///     u64, bytes  the size of the appendix, and the appendix; both are left out if it is empty
///     u64         XXH3 of all that comes before
#include <math.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/file.h"
#include "gnn/ensemble.h"

#define MAGIC "HOTMODEL"

enum {
	MAGIC_BYTES = sizeof(MAGIC) - 1,
	FORMAT_VERSION = 2,
	HEADER_FIELDS = 9,
};

extern const uint8_t gnn_builtin_start[];
extern const uint8_t gnn_builtin_end[];

struct header_field {
	const char *name;
	uint32_t *value;
	uint32_t least;
	uint32_t most;
};

struct header {
	struct header_field fields[HEADER_FIELDS];
};

static struct header header_of(struct gnn_model *model)
{
	struct network_shape *shape = &model->shape;
	return (struct header){{
		{"feature version", &shape->schema.version, 0, UINT32_MAX},
		{"number of region features", &shape->schema.region_width, 0, NETWORK_MAX_WIDTH},
		{"number of function features", &shape->schema.function_width, 0,
		 NETWORK_MAX_WIDTH},
		{"number of call features", &shape->schema.call_width, 0, NETWORK_MAX_WIDTH},
		{"region state width", &shape->region_state, 1, NETWORK_MAX_WIDTH},
		{"call state width", &shape->call_state, 1, NETWORK_MAX_WIDTH},
		{"function state width", &shape->function_state, 1, NETWORK_MAX_WIDTH},
		{"number of region rounds", &shape->region_rounds, 0, NETWORK_MAX_ROUNDS},
		{"number of networks", &model->network_count, 1, GNN_MAX_NETWORKS},
	}};
}

static size_t weight_count(const struct gnn_model *model)
{
	return GNN_ENSEMBLES * model->network_count * network_weight_count(model->shape);
}

void gnn_model_encode(const struct gnn_model *model, struct buffer *out)
{
	size_t start = out->size;
	buffer_append(out, MAGIC, MAGIC_BYTES);
	buffer_u32(out, FORMAT_VERSION);
	struct gnn_model copy = *model;
	struct header header = header_of(&copy);
	for (size_t i = 0; i < HEADER_FIELDS; i++)
		buffer_u32(out, *header.fields[i].value);
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		buffer_append(out, model->scales.columns[kind].items,
			      model->scales.columns[kind].count * sizeof(struct column_scale));
	buffer_append(out, model->weights, weight_count(model) * sizeof(float));
	if (model->appendix.size > 0) {
		buffer_u64(out, model->appendix.size);
		buffer_append(out, model->appendix.bytes, model->appendix.size);
	}
	buffer_u64(out, XXH3_64bits(out->bytes + start, out->size - start));
}

/// Checks the magic, the version and the checksum, and finds what lies between the last two.
static struct error *open_envelope(struct cursor file, struct cursor *contents)
{
	char magic[MAGIC_BYTES];
	if (!cursor_copy(&file, MAGIC_BYTES, magic) || memcmp(magic, MAGIC, MAGIC_BYTES) != 0)
		return error_hint(error_new("not a hotseat model"), "`hotseat train` writes one");

	uint32_t version;
	uint64_t checksum;
	if (!cursor_u32(&file, &version) || cursor_left(&file) < sizeof(checksum))
		return error_hint(error_new("the model is cut short"), "copy or train it again");
	if (version > FORMAT_VERSION)
		return error_hint(
			error_new("the model has format %u, and this hotseat reads up to %d",
				  version, FORMAT_VERSION),
			"use a newer hotseat, or train the model again with this one");
	if (version < FORMAT_VERSION)
		return error_hint(
			error_new("the model has format %u, which is of an older network", version),
			"train it again, or use the built-in model");
	if (!cursor_slice(&file, cursor_left(&file) - sizeof(checksum), contents) ||
	    !cursor_u64(&file, &checksum) ||
	    checksum != XXH3_64bits(file.bytes, file.size - sizeof(checksum)))
		return error_hint(
			error_new("the model is damaged or cut short: its checksum is wrong"),
			"copy or train it again");
	return NULL;
}

static struct error *read_header(struct cursor *in, struct gnn_model *model)
{
	struct header header = header_of(model);
	for (size_t i = 0; i < HEADER_FIELDS; i++) {
		struct header_field field = header.fields[i];
		if (!cursor_u32(in, field.value))
			return error_new("the model ends before its %s", field.name);
		if (*field.value < field.least || *field.value > field.most)
			return error_new("the model's %s is %u, not between %u and %u", field.name,
					 *field.value, field.least, field.most);
	}
	return NULL;
}

static bool read_finite(struct cursor *in, float *out)
{
	return cursor_copy(in, sizeof(*out), out) && isfinite(*out);
}

static bool read_numbers(struct cursor *in, struct gnn_model *model)
{
	for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
		for (size_t k = 0; k < input_width(model->shape.schema, kind); k++) {
			struct column_scale scale;
			if (!read_finite(in, &scale.centre) || !read_finite(in, &scale.factor))
				return false;
			VEC_PUSH(&model->scales.columns[kind], scale);
		}

	size_t count = weight_count(model);
	if (cursor_left(in) < count * sizeof(float))
		return false;
	model->weights = memory_new(count, sizeof(float));
	for (size_t i = 0; i < count; i++)
		if (!read_finite(in, &model->weights[i]))
			return false;
	return true;
}

static bool read_appendix(struct cursor *in, struct gnn_model *model)
{
	if (cursor_left(in) == 0)
		return true;
	uint64_t size;
	struct cursor bytes;
	if (!cursor_u64(in, &size) || size != cursor_left(in) || !cursor_slice(in, size, &bytes))
		return false;
	gnn_model_set_appendix(model, bytes);
	return true;
}

struct error *gnn_model_decode(const void *bytes, size_t size, struct gnn_model **out)
{
	struct cursor in = {0};
	struct error *err = open_envelope(cursor_over(bytes, size), &in);
	if (err)
		return err;

	AUTO(gnn_model_release) struct gnn_model *model = memory_new(1, sizeof(*model));
	err = read_header(&in, model);
	if (!err && !(read_numbers(&in, model) && read_appendix(&in, model)))
		err = error_new("the model's weights are not finite, or do not fit its shape");
	if (err)
		return error_hint(err, "train it again");
	*out = TAKE(model);
	return NULL;
}

struct error *gnn_model_load(const char *path, struct gnn_model **out)
{
	if (!path)
		return gnn_model_decode(gnn_builtin_start,
					(uintptr_t)gnn_builtin_end - (uintptr_t)gnn_builtin_start,
					out);

	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return error_hint(err, "omit --model to use the built-in one");
	err = gnn_model_decode(file.bytes, file.size, out);
	return err ? error_wrap(err, "%s", path) : NULL;
}
