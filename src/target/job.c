#include "target/job.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "target/proc.h"

/// Slurm's batch, external and interactive steps have ids above this.
#define LAST_SLURM_STEP UINT32_C(0xfffffff0)
/// Hydra, MPICH's launcher, names a job nowhere but on its proxies' command lines.
#define HYDRA_PROXY "hydra_pmi_proxy"
#define HYDRA_ADDRESS_OPTION "--control-port"

enum {
	MAX_VARIABLES = 4
};

/// The variables of one kind of launcher.
struct launcher {
	const char *rank;
	/// Of these, the first that is set counts.
	const char *rank_count[MAX_VARIABLES];
	const char *ranks_on_host[MAX_VARIABLES];
	/// Those that are set name the job together.
	const char *names[MAX_VARIABLES];
	bool may_be_batch_script;
};

/// Innermost first: mpirun inside a Slurm allocation passes on variables that are not about it.
static const struct launcher launchers[] = {
	{
		.rank = "OMPI_COMM_WORLD_RANK",
		.rank_count = {"OMPI_COMM_WORLD_SIZE"},
		.ranks_on_host = {"OMPI_COMM_WORLD_LOCAL_SIZE"},
		.names = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
	},
	{
		.rank = "PMI_RANK",
		.rank_count = {"PMI_SIZE"},
		.ranks_on_host = {"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE"},
		.names = {"PMI_JOBID", "PMI_KVSNAME", "I_MPI_HYDRA_UUID", "FLUX_JOB_ID"},
	},
	{
		.rank = "PMIX_RANK",
		.rank_count = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
		.names = {"PMIX_NAMESPACE"},
	},
	{
		.rank = "SLURM_PROCID",
		.rank_count = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
		.may_be_batch_script = true,
	},
};

static bool read_number(const char *variable, uint64_t limit, uint32_t *out)
{
	const char *text = getenv(variable);
	uint64_t number;
	if (!text || !text_parse_count(text, limit, &number))
		return false;
	*out = (uint32_t)number;
	return true;
}

/// Returns 0 if none of the variables is a count.
static uint32_t first_count(const char *const variables[MAX_VARIABLES])
{
	uint32_t count = 0;
	for (size_t i = 0; i < MAX_VARIABLES && variables[i] && count == 0; i++)
		read_number(variables[i], MAX_RANKS, &count);
	return count;
}

static bool find_slurm_step(uint32_t *out)
{
	return read_number("SLURM_STEP_ID", LAST_SLURM_STEP, out) ||
	       read_number("SLURM_STEPID", LAST_SLURM_STEP, out);
}

/// A batch script has a rank and a number of tasks too, but runs only once. It has no step, and all
/// of the job's variables. A task in a container may have been given only its rank and the number.
static bool is_slurm_task(void)
{
	uint32_t step;
	return find_slurm_step(&step) ||
	       !(getenv("SLURM_STEP_ID") || getenv("SLURM_STEPID") || getenv("SLURM_JOB_NODELIST"));
}

/// The variable is like "128(x3),64". Returns its largest count, or 0.
static uint32_t slurm_ranks_on_host(void)
{
	unsigned long most = 0;
	for (const char *item = getenv("SLURM_STEP_TASKS_PER_NODE"); item;
	     item = strchr(item, ',')) {
		item += *item == ',';
		unsigned long count = strtoul(item, NULL, 10);
		if (count > most && count <= MAX_RANKS)
			most = count;
	}
	return (uint32_t)most;
}

static uint32_t count_ranks_on_host(const struct launcher *launcher, uint32_t rank_count)
{
	uint32_t count = first_count(launcher->ranks_on_host);
	if (count == 0)
		count = slurm_ranks_on_host();
	if (count > 0)
		return count;
	uint32_t cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	return rank_count > 0 && rank_count < cpu_count ? rank_count : cpu_count;
}

static void append_hydra_address(struct buffer *name)
{
	struct task_status status;
	pid_t pid = getppid();
	while (pid > 0 && proc_task_status(pid, 0, &status) &&
	       strcmp(status.name, HYDRA_PROXY) != 0)
		pid = status.parent;

	AUTO(buffer_release) struct buffer command = {0};
	if (pid == 0 || !proc_read(pid, "cmdline", &command))
		return;
	struct cursor words = cursor_over(command.bytes, command.size);
	for (const char *word; cursor_string(&words, &word);)
		if (strcmp(word, HYDRA_ADDRESS_OPTION) == 0 && cursor_string(&words, &word))
			buffer_string(name, word);
}

static void append_variable(struct buffer *name, const char *variable)
{
	const char *value = getenv(variable);
	if (value && *value)
		buffer_string(name, value);
}

/// Takes one source only: Slurm's step, for one, differs between the hosts of an mpirun.
static void find_name(const struct launcher *launcher, struct buffer *name)
{
	append_variable(name, JOB_VARIABLE);
	if (name->size > 0)
		return;
	for (size_t i = 0; i < MAX_VARIABLES && launcher->names[i]; i++)
		append_variable(name, launcher->names[i]);
	if (name->size == 0)
		append_hydra_address(name);
	uint32_t step;
	if (name->size == 0 && find_slurm_step(&step)) {
		append_variable(name, "SLURM_JOB_ID");
		buffer_u32(name, step);
	}
}

static struct job_membership read_job(const struct launcher *launcher, uint32_t rank)
{
	uint32_t rank_count = first_count(launcher->rank_count);
	if (rank_count == 1 || (rank_count > 0 && rank >= rank_count) ||
	    (launcher->may_be_batch_script && !is_slurm_task()))
		return (struct job_membership){0};

	AUTO(buffer_release) struct buffer name = {0};
	find_name(launcher, &name);
	return (struct job_membership){
		.is_parallel = true,
		.rank = rank,
		.rank_count = rank_count,
		.ranks_on_host = count_ranks_on_host(launcher, rank_count),
		.id = XXH3_64bits_withSeed(name.bytes, name.size, rank_count),
		.is_anonymous = name.size == 0,
	};
}

struct job_membership job_detect(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
		uint32_t rank;
		if (read_number(launchers[i].rank, MAX_RANKS - 1, &rank))
			return read_job(&launchers[i], rank);
	}
	return (struct job_membership){0};
}

void job_describe(const struct job_membership *job, struct profile *profile)
{
	if (!job->is_parallel)
		return;
	AUTO(memory_release) char *id = string_format("%016" PRIx64, job->id);
	profile_set_text(profile, FACT_JOB, id);
	profile_set_fact(profile, (struct fact){.name = FACT_RANK, .number = job->rank});
	profile_set_count(profile, FACT_RANK_COUNT, job->rank_count);
}

bool job_is_launcher(pid_t pid)
{
	static const char *const prefixes[] = {"mpirun", "mpiexec", HYDRA_PROXY, "slurmstepd"};
	static const char *const names[] = {"orterun", "orted", "prterun", "prted", "prte"};
	struct task_status status;
	return proc_task_status(pid, 0, &status) &&
	       (TEXT_STARTS_WITH_ANY(status.name, prefixes) || TEXT_IS_ONE_OF(status.name, names));
}
