#include "record/record.h"

#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "target/job.h"

#define FLUSH_PERIOD_NS NS_PER_S

struct recorder {
	const struct record_options *options;
	struct profile profile;
	struct profile_writer *writer;
	struct supervisor *supervisor;
	struct sampler *sampler;
	struct scribe *scribe;

	uint64_t start_ns;
	struct batch_filler filler;
	/// An attached process's, from before sampling began.
	struct task_status times_before;
};

static void recorder_release(struct recorder *recorder)
{
	// The scribe uses the sampler's modules, and the sampler still adds to the batch.
	scribe_release(&recorder->scribe);
	sampler_release(&recorder->sampler);
	supervisor_release(&recorder->supervisor);
	profile_writer_release(&recorder->writer);
	profile_release(&recorder->profile);
	batch_filler_release(&recorder->filler);
}

static struct sample_batch *complete_batch(struct recorder *recorder)
{
	struct sample_batch *batch = batch_filler_complete(&recorder->filler, recorder->sampler);
	batch->elapsed_ns = clock_now_ns() - recorder->start_ns;
	return batch;
}

/// Servers write a title over their arguments, as in "nginx: master process".
static bool is_title(pid_t pid, const char *first_word)
{
	AUTO(memory_release)
	char *path = string_format("/proc/%d/%s/%s", pid, *first_word == '/' ? "root" : "cwd",
				   first_word);
	return strchr(first_word, ' ') && !path_is_regular_file(path);
}

static void read_command_line(pid_t pid, string_list *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	pid_t thread = proc_living_thread(pid);
	proc_read(thread, "cmdline", &text);
	AUTO(memory_release) char *link = proc_executable_link(pid);
	char *executable = is_title(thread, buffer_text(&text)) ? realpath(link, NULL) : NULL;
	if (executable) {
		string_list_adopt(out, executable);
		return;
	}
	struct cursor in = cursor_over(text.bytes, text.size + 1);
	for (const char *word; cursor_left(&in) > 1 && cursor_string(&in, &word);)
		string_list_add(out, word);
}

static void describe_run(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct profile *profile = &recorder->profile;
	AUTO(string_list_release) string_list command = {0};
	string_list_add_all(&command, options->argv);
	if (!options->argv)
		read_command_line(options->sampler.pid, &command);
	const struct record_extension *extension = options->extension;
	profile_describe_run(profile, extension ? extension->kind : KIND_RECORD, command.items);
	struct job_membership job = job_detect();
	job_describe(&job, profile);

	for (size_t i = 0; i < options->sampler.event_count; i++) {
		const struct event_kind *event = options->sampler.events[i];
		profile_add_metric(profile,
				   (struct metric){event->name, event->unit, BASIS_SAMPLED});
	}
	profile_set_count(profile, FACT_PERIOD, options->sampler.period);
	if (options->sampler.off_cpu)
		profile_add_metric(profile,
				   (struct metric){METRIC_OFF_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	if (extension)
		extension->describe(extension->context, profile);

	sampler_method_describe(sampler_method(recorder->sampler), profile);
}

static struct sample_sink recording_sink(struct recorder *recorder)
{
	return (struct sample_sink){batch_filler_take, &recorder->filler};
}

static struct error *prepare(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct error *err = supervisor_new(&recorder->supervisor);
	if (err)
		return err;
	const struct record_extension *extension = options->extension;
	struct sample_sink sink =
		extension ? (struct sample_sink){extension->take, extension->context}
			  : recording_sink(recorder);
	err = sampler_new(&options->sampler, sink, recorder->supervisor, &recorder->sampler);
	if (err)
		return err;
	if (!options->argv)
		proc_task_status(options->sampler.pid, 0, &recorder->times_before);

	describe_run(recorder);
	err = profile_writer_open(options->output, &recorder->profile, &recorder->writer);
	if (err)
		return err;
	recorder->scribe = scribe_new(&recorder->profile, recorder->writer, options->debug_folders,
				      options->use_debuginfod);
	return NULL;
}

static bool is_over(const struct recorder *recorder)
{
	if (recorder->options->argv)
		return supervisor_program_end(recorder->supervisor) != NULL;
	return supervisor_was_interrupted(recorder->supervisor) ||
	       !sampler_has_process(recorder->sampler, recorder->options->sampler.pid);
}

static void sample(struct recorder *recorder)
{
	uint64_t duration_ns = recorder->options->duration_ns;
	uint64_t end_ns = duration_ns ? recorder->start_ns + duration_ns : UINT64_MAX;
	const struct record_extension *extension = recorder->options->extension;
	uint64_t flush_period_ns = extension ? extension->flush_period_ns : FLUSH_PERIOD_NS;
	uint64_t next_flush_ns = recorder->start_ns + flush_period_ns;
	sampler_begin(recorder->sampler);
	while (!is_over(recorder) && clock_now_ns() < end_ns) {
		uint64_t deadline_ns =
			extension ? extension->serve(extension->context, clock_now_ns()) : end_ns;
		sampler_run(recorder->sampler, MIN(deadline_ns, MIN(next_flush_ns, end_ns)));
		if (clock_now_ns() >= next_flush_ns) {
			scribe_offer(recorder->scribe, complete_batch(recorder));
			next_flush_ns = clock_now_ns() + flush_period_ns;
		}
	}
	if (extension)
		extension->end(extension->context);
}

/// What the kernel says that the program used while it was sampled, where that is known.
struct cpu_account {
	uint64_t user_ns;
	uint64_t system_ns;
};

static struct cpu_account read_account(const struct recorder *recorder)
{
	const struct program_end *end = supervisor_program_end(recorder->supervisor);
	if (end)
		return (struct cpu_account){end->user_ns, end->system_ns};

	const struct task_status *before = &recorder->times_before;
	pid_t pid = recorder->options->argv ? supervisor_program(recorder->supervisor)
					    : recorder->options->sampler.pid;
	// The account of a process that runs on lacks its descendants.
	struct task_status now;
	if (sampler_saw_several_processes(recorder->sampler) || !proc_task_status(pid, 0, &now) ||
	    now.user_ns < before->user_ns || now.system_ns < before->system_ns)
		return (struct cpu_account){0};
	return (struct cpu_account){now.user_ns - before->user_ns,
				    now.system_ns - before->system_ns};
}

static void note_account(struct profile *profile, struct cpu_account account)
{
	if (account.user_ns + account.system_ns == 0)
		return;
	profile_set_fact(profile,
			 (struct fact){.name = FACT_USER_NS, .number = (double)account.user_ns});
	profile_set_fact(profile, (struct fact){.name = FACT_SYSTEM_NS,
						.number = (double)account.system_ns});
}

static void note_end_of_program(struct recorder *recorder, size_t processes_left)
{
	struct profile *profile = &recorder->profile;
	const struct program_end *end = supervisor_program_end(recorder->supervisor);
	if (!end)
		return;
	profile_set_fact(profile, (struct fact){.name = FACT_EXIT_STATUS,
						.number = process_shell_status(end->wait_status)});
	// Ctrl-C is how a recording of a server ends, and does not cut it short.
	if (WIFSIGNALED(end->wait_status) && !supervisor_was_interrupted(recorder->supervisor))
		profile_set_count(profile, FACT_SIGNAL, WTERMSIG(end->wait_status));
	if (processes_left == 0)
		return;
	profile_set_count(profile, FACT_HAS_LEFT_RUNNING, 1);
	AUTO(memory_release)
	char *warning =
		string_format("the program left %zu process%s running, which is not sampled from "
			      "then on; attach with `hotseat %s -p PID`",
			      processes_left, processes_left == 1 ? "" : "es", profile->kind);
	profile_set_text(profile, FACT_WARNINGS, warning);
}

static struct error *finish(struct recorder *recorder)
{
	struct cpu_account account = read_account(recorder);
	size_t processes_left = sampler_finish(recorder->sampler);
	struct error *err = scribe_finish(recorder->scribe, complete_batch(recorder));
	if (err)
		return err;
	note_account(&recorder->profile, account);
	note_end_of_program(recorder, processes_left);
	const struct record_extension *extension = recorder->options->extension;
	const struct record_ending ending = {
		.profile = &recorder->profile,
		.writer = recorder->writer,
		.scribe = recorder->scribe,
		.sampler = recorder->sampler,
		.supervisor = recorder->supervisor,
		.program_end = supervisor_program_end(recorder->supervisor),
		.processes_left = processes_left,
	};
	err = extension ? extension->conclude(extension->context, &ending) : NULL;
	return err ? err : profile_writer_finish(recorder->writer);
}

struct error *record_run(const struct record_options *options, struct record_outcome *out)
{
	*out = (struct record_outcome){.stage = RECORD_NOT_BEGUN};
	AUTO(recorder_release) struct recorder recorder = {.options = options};
	struct error *err = prepare(&recorder);
	if (err)
		return err;

	options->on_ready(options, sampler_method(recorder.sampler));
	if (options->extension)
		options->extension->begin(options->extension->context, recorder.sampler,
					  recording_sink(&recorder));
	recorder.start_ns = clock_now_ns();
	const struct process_options program = {.argv = options->argv,
						.stdin_fd = options->stdin_fd};
	err = options->argv ? supervisor_start(recorder.supervisor, program) : NULL;
	out->stage = err ? RECORD_START_FAILED : RECORD_MADE;
	if (err) {
		profile_writer_withdraw(recorder.writer);
		return err;
	}

	sample(&recorder);
	err = finish(&recorder);
	// The duration may have ended before the program does.
	if (options->argv)
		out->exit_status = process_shell_status(
			supervisor_await_end(recorder.supervisor)->wait_status);
	return err;
}
