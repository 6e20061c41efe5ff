#include "count/count.h"

#include <poll.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "count/conditions.h"
#include "count/engine_folder.h"
#include "count/harvest.h"
#include "profile/facts.h"
#include "target/job.h"
#include "target/supervisor.h"
#include "wire/count_launch.h"

enum {
	/// How often to look for processes that have ended, and how long signals may wait for that.
	HARVEST_PERIOD_MS = 200,
};

/// Asks personality() for the present value.
#define PERSONALITY_QUERY 0xffffffff

struct counter {
	const struct count_options *options;
	struct profile *profile;
	char *engine;
	struct engine_folder folder;
	struct supervisor *supervisor;
	struct simulation simulation;
	struct harvest harvest;
};

static void counter_release(struct counter *counter)
{
	profile_writer_release(&counter->harvest.writer);
	harvest_release(&counter->harvest);
	simulation_release(&counter->simulation);
	if (!counter->options->supervisor)
		supervisor_release(&counter->supervisor);
	engine_folder_release(&counter->folder);
	free(counter->engine);
}

static void describe_run(const struct counter *counter)
{
	struct profile *profile = counter->profile;
	profile_describe_run(profile, KIND_COUNT, counter->options->argv);
	struct job_membership job = job_detect();
	job_describe(&job, profile);
	profile_add_metric(profile, (struct metric){METRIC_INSTRUCTIONS, UNIT_COUNT, BASIS_EXACT});
	conditions_describe(profile, counter->options->is_cpu_native);
}

static struct error *prepare(struct counter *counter)
{
	struct error *err = process_private_file(COUNT_ENGINE_NAME, &counter->engine);
	if (!err && !counter->supervisor)
		err = supervisor_new(&counter->supervisor);
	if (!err)
		err = engine_folder_create(&counter->folder);
	if (err)
		return err;
	counter->harvest.folder = counter->folder.path;
	counter->harvest.simulation = &counter->simulation;
	describe_run(counter);
	err = simulation_start(&counter->simulation, counter->folder.path, counter->profile);
	if (err)
		return err;
	return profile_writer_open(counter->options->output, counter->profile,
				   &counter->harvest.writer);
}

static struct error *start_engine(struct counter *counter)
{
	AUTO(string_list_release) string_list environment = {0};
	string_list_adopt(&environment,
			  string_format(COUNT_FOLDER_VARIABLE "=%s", counter->folder.path));
	string_list_adopt(&environment,
			  string_format(COUNT_PROGRAM_VARIABLE "=%s", counter->options->program));
	if (counter->options->is_cpu_native)
		string_list_add(&environment, COUNT_NATIVE_CPU_VARIABLE "=1");
	for (char *const *variable = environ; variable && *variable; variable++)
		string_list_adopt(&environment,
				  string_format("%c%s", COUNT_GUEST_PREFIX, *variable));
	// Where this is denied, the engine still places the program's memory itself.
	personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE);
	struct process_options process = counter->options->streams;
	process.argv = counter->options->argv;
	process.path = counter->engine;
	process.environment = environment.items;
	return supervisor_start(counter->supervisor, process);
}

static const struct program_end *await_program(struct counter *counter)
{
	struct supervisor *supervisor = counter->supervisor;
	struct pollfd signals = {.fd = supervisor_fd(supervisor), .events = POLLIN};
	for (bool is_idle = true;;) {
		poll(&signals, 1, is_idle ? HARVEST_PERIOD_MS : 0);
		supervisor_handle_signals(supervisor);
		if (supervisor_program_end(supervisor))
			return supervisor_program_end(supervisor);
		is_idle = harvest_ended(&counter->harvest, HARVEST_PERIOD_MS * NS_PER_MS);
	}
}

struct error *count_run(const struct count_options *options, struct profile *profile,
			struct cost_set *sums, struct count_outcome *out)
{
	*out = (struct count_outcome){0};
	AUTO(counter_release)
	struct counter counter = {
		.options = options,
		.profile = profile,
		.supervisor = options->supervisor,
		.simulation = {.options = options->simulation,
			       .debug_places = {.root_fd = -1,
						.folders = options->debug_folders,
						.use_debuginfod = options->use_debuginfod}},
		.folder.lock_fd = -1,
		.harvest = {.sites = {.profile = profile,
				      .debug_folders = options->debug_folders,
				      .use_debuginfod = options->use_debuginfod},
			    .sums = sums},
	};
	struct error *err = prepare(&counter);
	if (err)
		return err;
	uint64_t start_ns = clock_now_ns();
	if ((err = start_engine(&counter))) {
		profile_writer_withdraw(counter.harvest.writer);
		return err;
	}

	int wait_status = await_program(&counter)->wait_status;
	profile_set_count(profile, FACT_ELAPSED_NS, clock_now_ns() - start_ns);
	out->has_run = true;
	out->exit_status = process_shell_status(wait_status);
	profile_set_fact(profile,
			 (struct fact){.name = FACT_EXIT_STATUS, .number = out->exit_status});
	if (WIFSIGNALED(wait_status))
		profile_set_count(profile, FACT_SIGNAL, WTERMSIG(wait_status));

	harvest_finish(&counter.harvest);
	cost_set_settle(sums, profile);
	simulation_finish(&counter.simulation, profile);
	out->refusal = engine_folder_read_notices(&counter.folder,
						  supervisor_program(counter.supervisor), profile);
	if (out->refusal && profile->threads.count == 0)
		profile_writer_withdraw(counter.harvest.writer);
	return profile_writer_finish(counter.harvest.writer);
}
