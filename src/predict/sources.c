#include "predict/sources.h"

#include <jansson.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "ir/command_words.h"
#include "ir/frontend.h"

static struct error *add_command(struct source_jobs *jobs, const string_list *command,
				 const char *folder)
{
	struct compiler_call *call;
	struct error *err = compiler_call_parse(command->items, folder, &call);
	if (err)
		return err;
	VEC_PUSH(&jobs->calls, call);
	VEC_FOREACH(source, &call->sources) {
		// A precompiled header's code is in the sources that use it.
		if (source->language == LANGUAGE_HEADER)
			continue;
		AUTO(memory_release) char *written = compiler_call_path(call, source->path);
		AUTO(memory_release) char *real_path = realpath(written, NULL);
		size_t known = jobs->paths.strings.count;
		const char *path = string_table_keep(&jobs->paths, real_path ? real_path : written);
		if (jobs->paths.strings.count > known)
			VEC_PUSH(&jobs->list,
				 (struct source_job){.call = call, .source = source, .path = path});
	}
	return NULL;
}

struct error *source_jobs_add_file(struct source_jobs *jobs, const char *path, char *const *options)
{
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, "cc");
	string_list_add(&command, "-c");
	if (options)
		string_list_add_all(&command, options);
	string_list_adopt(&command, string_format("%s%s", path[0] == '-' ? "./" : "", path));
	return add_command(jobs, &command, NULL);
}

static struct error *add_entry(struct source_jobs *jobs, const json_t *entry,
			       const char *database_folder)
{
	AUTO(string_list_release) string_list command = {0};
	size_t index;
	const json_t *argument;
	json_array_foreach(json_object_get(entry, "arguments"), index, argument)
	{
		if (!json_is_string(argument))
			return error_new("an argument is not a string");
		string_list_add(&command, json_string_value(argument));
	}
	const char *line = json_string_value(json_object_get(entry, "command"));
	if (command.count == 0 && line)
		command_split(line, &command);
	const char *folder = json_string_value(json_object_get(entry, "directory"));
	if (command.count == 0 || !folder)
		return error_new("it needs a \"directory\", and \"arguments\" or a \"command\"");

	AUTO(memory_release)
	char *absolute = folder[0] == '/' ? string_copy(folder)
					  : string_format("%s/%s", database_folder, folder);
	return add_command(jobs, &command, absolute);
}

struct error *source_jobs_add_database(struct source_jobs *jobs, const char *path)
{
	AUTO(buffer_release) struct buffer bytes = {0};
	struct error *err = file_read(path, &bytes);
	if (err)
		return err;
	const char *text = buffer_text(&bytes);
	size_t start =
		text_starts_with(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0;
	json_error_t fault;
	json_auto_t *database = json_loadb(text + start, bytes.size - start, 0, &fault);
	if (!database)
		return error_hint(
			error_new("%s:%d: not valid JSON: %s", path, fault.line, fault.text),
			"have the build write it again");
	if (json_array_size(database) == 0)
		return error_hint(error_new("%s is not a list of compile commands", path),
				  "`cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` writes one");

	AUTO(memory_release) char *written_folder = path_folder(path);
	AUTO(memory_release) char *folder = realpath(written_folder, NULL);
	if (!folder)
		return error_errno("cannot read %s", written_folder);
	for (size_t i = 0; i < json_array_size(database); i++) {
		err = add_entry(jobs, json_array_get(database, i), folder);
		if (err)
			return error_wrap(err, "%s: entry %zu", path, i + 1);
	}
	return NULL;
}

/// One attempt at each job that is not done, shared among threads.
struct round {
	struct source_jobs *jobs;
	const char *work_folder;
	const struct inputs *inputs;
	atomic_size_t *done_count;
	/// A Fortran source was compiled, whose modules may be what another one lacked.
	atomic_bool made_modules;
};

static void attempt(struct round *round, struct source_job *job)
{
	error_free(job->failure);
	enum source_language language = job->source->language;
	if (language == LANGUAGE_C || language == LANGUAGE_CXX || language == LANGUAGE_FORTRAN) {
		struct frontend_job request = {
			.call = job->call,
			.source = job->source,
			.work_folder = round->work_folder,
			.output = job->output,
		};
		job->failure = frontend_run(&request, &job->omissions);
	} else {
		job->failure = error_new("it is not a C, C++ or Fortran source");
	}
	job->is_done = !job->failure || language != LANGUAGE_FORTRAN;
	*round->done_count += job->is_done;
	if (!job->failure && language == LANGUAGE_FORTRAN)
		round->made_modules = true;
}

static void attempt_if_undone(void *context, size_t index, bool is_own_thread)
{
	struct round *round = context;
	if (!round->jobs->list.items[index].is_done)
		attempt(round, &round->jobs->list.items[index]);
	if (is_own_thread)
		inputs_report_progress(round->inputs, "compiling", *round->done_count,
				       round->jobs->list.count);
}

static void add_module(struct inputs *inputs, struct source_job *job)
{
	const char *path = string_table_keep(&inputs->strings, job->path);
	struct source_module module = {.subject = path, .container = path, .binary = NO_INDEX};
	if (job->failure) {
		if (!job->failure->hint && !job->failure->system_code)
			job->failure = error_hint(
				job->failure,
				"give the options that it needs after --, or use compile_commands.json");
		else if (!job->failure->hint && error_shortage_remedy(job->failure))
			job->failure =
				error_hint(job->failure, "%s", error_shortage_remedy(job->failure));
		inputs_note_problem(inputs, &module, TAKE(job->failure));
	} else {
		module.ir_path = job->output;
		module.problem =
			job->omissions ? string_table_keep(&inputs->strings, job->omissions) : NULL;
	}
	VEC_PUSH(&inputs->modules, module);
}

struct error *source_jobs_run(struct source_jobs *jobs, struct inputs *inputs)
{
	if (jobs->list.count == 0)
		return NULL;
	const char *work_folder = NULL;
	struct error *err = inputs_scratch_path(inputs, &work_folder);
	if (!err && mkdir(work_folder, S_IRWXU) != 0)
		err = error_errno("cannot create %s", work_folder);
	for (size_t i = 0; !err && i < jobs->list.count; i++)
		err = inputs_scratch_path(inputs, &jobs->list.items[i].output);
	if (err)
		return err;

	atomic_size_t done_count = 0;
	for (bool again = true; again && done_count < jobs->list.count;) {
		struct round round = {.jobs = jobs,
				      .work_folder = work_folder,
				      .inputs = inputs,
				      .done_count = &done_count};
		parallel_run(jobs->list.count, attempt_if_undone, &round);
		again = round.made_modules;
	}
	VEC_FOREACH(job, &jobs->list)
		add_module(inputs, job);
	return NULL;
}

void source_jobs_release(struct source_jobs *jobs)
{
	VEC_FOREACH(job, &jobs->list) {
		error_free(job->failure);
		free(job->omissions);
	}
	VEC_FOREACH(call, &jobs->calls)
		compiler_call_free(*call);
	vec_release(&jobs->list);
	vec_release(&jobs->calls);
	string_table_release(&jobs->paths);
}
