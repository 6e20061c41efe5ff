#include "predict/prediction_cache.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/file.h"
#include "ir/record.h"
#include "predict/libraries.h"
#include "predict/model_notes.h"

static void encode_real(struct buffer *out, double value)
{
	buffer_append(out, &value, sizeof(value));
}

void prediction_encode(const struct prediction *prediction, struct buffer *out)
{
	VEC_FOREACH(function, &prediction->functions) {
		buffer_string(out, function->module);
		buffer_string(out, function->symbol);
		buffer_string(out, function->unit);
		buffer_string(out, function->name);
		buffer_string(out, function->file ? function->file : "");
		buffer_u32(out, function->line);
		buffer_u32(out, function->table_index);
		buffer_u64(out, function->size_bytes);
		buffer_u8(out, function->source == PREDICTED_BY_SIZE);
		encode_real(out, function->share);
		encode_real(out, function->total_share);
		encode_real(out, function->calls);
	}
}

static bool decode_text(struct cursor *in, struct prediction *prediction, const char **out)
{
	if (!cursor_string(in, out))
		return false;
	*out = string_table_keep(&prediction->strings, *out);
	return true;
}

static bool decode_function(struct cursor *in, struct prediction *prediction)
{
	struct predicted_function function = {0};
	uint8_t is_by_size;
	if (!decode_text(in, prediction, &function.module) ||
	    !decode_text(in, prediction, &function.symbol) ||
	    !decode_text(in, prediction, &function.unit) ||
	    !decode_text(in, prediction, &function.name) ||
	    !decode_text(in, prediction, &function.file) || !cursor_u32(in, &function.line) ||
	    !cursor_u32(in, &function.table_index) || !cursor_u64(in, &function.size_bytes) ||
	    !cursor_u8(in, &is_by_size) || !cursor_copy(in, sizeof(double), &function.share) ||
	    !cursor_copy(in, sizeof(double), &function.total_share) ||
	    !cursor_copy(in, sizeof(double), &function.calls))
		return false;
	if (!*function.file)
		function.file = NULL;
	function.source = is_by_size ? PREDICTED_BY_SIZE : PREDICTED_BY_MODEL;
	prediction->by_size_count += is_by_size != 0;
	VEC_PUSH(&prediction->functions, function);
	return true;
}

struct prediction *prediction_decode(struct cursor in)
{
	AUTO(prediction_release) struct prediction *prediction = memory_new(1, sizeof(*prediction));
	do {
		if (!decode_function(&in, prediction))
			return NULL;
	} while (cursor_left(&in) > 0);
	return TAKE(prediction);
}

static bool append_contents(struct buffer *key, const char *path)
{
	AUTO(buffer_release) struct buffer contents = {0};
	AUTO(error_release) struct error *err = file_read(path, &contents);
	buffer_printf(key, "%016" PRIx64 "\n", XXH3_64bits(contents.bytes, contents.size));
	return !err;
}

/// The build id is not enough: `strip` and `objcopy` keep it.
static bool append_binary(struct buffer *key, const struct elf_file *file)
{
	AUTO(memory_release) char *path = realpath(elf_file_path(file), NULL);
	struct stat info;
	if (!path || stat(path, &info) != 0)
		return false;
	buffer_printf(key, "%s %s %ld %ld.%ld\n", path, elf_file_build_id(file), info.st_size,
		      info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
	return *elf_file_build_id(file) || append_contents(key, path);
}

static bool append_libraries(struct buffer *key, const struct elf_file *file)
{
	AUTO(linked_libraries_release) struct linked_libraries libraries = {0};
	AUTO(error_release) struct error *err = linked_libraries_find(file, &libraries);
	VEC_FOREACH(path, &libraries.paths) {
		AUTO(elf_file_release) struct elf_file *library = NULL;
		error_free(elf_file_open(*path, &library));
		struct cursor ir;
		if (library && elf_file_section(library, IR_SECTION_NAME, &ir) &&
		    !append_binary(key, library))
			return false;
	}
	return !err;
}

static bool append_input(struct buffer *key, const char *path, bool with_libraries)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	return file && append_binary(key, file) && (!with_libraries || append_libraries(key, file));
}

static bool append_model(struct buffer *key, const char *path)
{
	// A pipe can be read only once.
	return path_is_regular_file(path) && append_contents(key, path);
}

/// Returns false if something cannot be identified.
static bool make_key(const struct predict_inputs *inputs, const char *model_path,
		     struct buffer *key)
{
	buffer_puts(key, "prediction\n");
	bool is_whole = append_input(key, "/proc/self/exe", false) &&
			(!model_path || append_model(key, model_path));
	for (char *const *path = inputs->paths; *path && is_whole; path++)
		is_whole = append_input(key, *path, true);
	return is_whole;
}

static struct prediction *load(const char *key)
{
	AUTO(buffer_release) struct buffer entry = {0};
	return cache_load(key, &entry) ? prediction_decode(cursor_over(entry.bytes, entry.size))
				       : NULL;
}

static struct error *predict_afresh(const struct predict_inputs *inputs, const char *model_path,
				    struct selection_rule rule, struct prediction **out)
{
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	struct error *err = model_open(model_path, &model);
	return err ? err : predict(inputs, model, rule, out);
}

struct error *predict_cached(const struct predict_inputs *inputs, const char *model_path,
			     struct selection_rule rule, struct prediction **out)
{
	AUTO(buffer_release) struct buffer key = {0};
	if (!make_key(inputs, model_path, &key))
		return predict_afresh(inputs, model_path, rule, out);

	struct prediction *prediction = load(buffer_text(&key));
	AUTO(fd_close) int lock = prediction ? -1 : cache_lock(buffer_text(&key));
	if (!prediction)
		prediction = load(buffer_text(&key));
	if (prediction) {
		prediction_select(prediction, rule);
		*out = prediction;
		return NULL;
	}

	struct error *err = predict_afresh(inputs, model_path, rule, out);
	if (err || (*out)->helper_stopped)
		return err;
	AUTO(buffer_release) struct buffer entry = {0};
	prediction_encode(*out, &entry);
	cache_store(buffer_text(&key), entry.bytes, entry.size);
	return NULL;
}
