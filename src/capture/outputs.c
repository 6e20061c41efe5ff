#include "capture/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/bitcode_object.h"
#include "capture/driver_step.h"
#include "capture/elf_edit.h"
#include "capture/journal.h"
#include "capture/link_inputs.h"

static char *object_path(const struct compiler_call *call, const struct compiler_source *source)
{
	if (call->output)
		return string_copy(call->output);
	const char *name = path_base_name(source->path);
	const char *suffix = strrchr(name, '.');
	int stem_length = (int)(suffix ? (size_t)(suffix - name) : strlen(name));
	return string_format("%.*s.o", stem_length, name);
}

static const char *linked_path(const struct compiler_call *call)
{
	return call->output ? call->output : "a.out";
}

string_list outputs_list(const struct compiler_call *call)
{
	string_list paths = {0};
	if (call->stage != STAGE_OBJECT) {
		string_list_add(&paths, linked_path(call));
		return paths;
	}
	VEC_FOREACH(source, &call->sources)
		if (source->language != LANGUAGE_HEADER)
			string_list_adopt(&paths, object_path(call, source));
	return paths;
}

static struct error *finish_object(struct compilation *job, size_t source_index, const char *object)
{
	AUTO(buffer_release) struct buffer record = {0};
	bool is_bitcode = bitcode_object_detect_file(object);
	compilation_write_record(job, source_index, is_bitcode ? NULL : object, &record);
	if (is_bitcode)
		return bitcode_object_add_records(object, cursor_over(record.bytes, record.size));
	struct error *err =
		job->command.patch_point_option ? elf_edit_finish_patch_points(object) : NULL;
	return err ? err : elf_edit_add_records(object, cursor_over(record.bytes, record.size));
}

static bool was_written_after(const char *path, const struct timespec *time)
{
	struct stat info;
	return stat(path, &info) == 0 && clock_ns_of(info.st_mtim) > clock_ns_of(*time);
}

struct error *outputs_finish_objects(struct compilation *job, const struct timespec *written_after)
{
	struct error *last_error = NULL;
	for (size_t i = 0; i < job->irs.count; i++) {
		const struct compiler_source *source = &job->call->sources.items[i];
		AUTO(memory_release) char *object = object_path(job->call, source);
		if (source->language == LANGUAGE_HEADER ||
		    (written_after && !was_written_after(object, written_after)))
			continue;
		struct error *err = finish_object(job, i, object);
		if (!err)
			continue;
		journal_report(JOURNAL_SOURCE_WITHOUT_IR, job->irs.items[i].source, err->message);
		error_free(last_error);
		last_error = err;
	}
	return last_error;
}

/// Where the driver's own objects are not to be had, the linked file shows what was inlined.
static void write_linked_sources(struct compilation *job, const char *linked, struct buffer *out)
{
	size_t object_count = 0;
	for (size_t i = 0; i < job->irs.count; i++) {
		if (job->call->sources.items[i].language == LANGUAGE_HEADER)
			continue;
		AUTO(memory_release)
		char *object = driver_step_object_path(job->scratch, object_count++);
		compilation_write_record(job, i, access(object, R_OK) == 0 ? object : linked, out);
	}
}

struct error *outputs_finish_link(struct compilation *job)
{
	const char *path = linked_path(job->call);
	AUTO(memory_release) char *real_path = realpath(path, NULL);
	journal_report(JOURNAL_LINKED, real_path ? real_path : path, NULL);
	if (job->command.keeps_symbols)
		journal_report(JOURNAL_SYMBOLS_KEPT, path, NULL);
	// An output in another format, as with --oformat binary, has no place for IR.
	AUTO(elf_file_release) struct elf_file *output = NULL;
	error_free(elf_file_open(path, &output));
	if (!output)
		return NULL;

	AUTO(buffer_release) struct buffer records = {0};
	write_linked_sources(job, path, &records);
	AUTO(link_findings_release)
	struct link_findings findings = link_inputs_examine(job->call, output, job->scratch);
	buffer_append(&records, findings.records.bytes, findings.records.size);

	bool made_code = findings.has_gcc_lto || job->irs.count > 0;
	struct error *err = made_code && job->command.patch_point_option
				    ? elf_edit_finish_patch_points(path)
				    : NULL;
	if (err || records.size == 0)
		return err;
	return elf_edit_add_records(path, cursor_over(records.bytes, records.size));
}
