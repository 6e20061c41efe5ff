/// Writes the rank files of a simulated job, whose waits are known by construction. Every file has
/// the command "generated".
///
///   generate_job FOLDER RANKS STEPS [NAME=VALUE...]
///
/// In each step a rank calls `relax`, which calls `cell` a few times; exchanges a message with both
/// neighbours in a ring by MPI_Irecv, MPI_Isend and MPI_Waitall; and calls `norm`. Some steps end
/// in MPI_Allreduce. It prints the number of events, and the nanoseconds of waiting in all.
///
///   slow=RANK     takes `delay` longer in `relax` in each step
///   delay=NS      default 100000
///   cells=N       calls of `cell` in each step; default 4
///   reduce=N      the steps from one MPI_Allreduce to the next; default 5
///   jitter=NS     the most that chance adds to `relax`; default 0
///   hosts=N       clocks. The nth is n times `offset` ahead, and n times `drift` fast; default 1
///   offset=NS
///   drift=PPM
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "profile/communicators.h"
#include "profile/facts.h"
#include "profile/writer.h"

enum function_name {
	MAIN,
	RELAX,
	CELL,
	NORM,
	INIT,
	IRECV,
	ISEND,
	WAITALL,
	ALLREDUCE,
	FINALIZE,
	FUNCTION_COUNT,
};

enum {
	CELL_NS = 150,
	GAP_NS = 40,
	RELAX_NS = 200000,
	NORM_NS = 20000,
	CALL_NS = 500,
	LATENCY_NS = 2000,
	INIT_NS = 1000000,
	MESSAGE_BYTES = 4096,
	BATCH_EVENTS = 4096,
	SIDES = 2,
};

struct shape {
	uint64_t ranks, steps, slow, delay, cells, reduce, jitter, hosts, offset, drift;
};

/// True times, by step and then by rank.
struct schedule {
	struct shape shape;
	/// When `relax` ends and the exchange begins, and when MPI_Waitall returns.
	uint64_t *exchange_ns;
	uint64_t *resume_ns;
	/// By step: when the last rank reaches MPI_Allreduce. One more is for MPI_Finalize.
	uint64_t *last_ns;
	uint64_t waiting_ns;
};

struct rank_file {
	const struct schedule *schedule;
	uint32_t rank;
	struct profile_writer *writer;
	uint64_t now_ns;
	uint64_t request;
	uint64_t events;
	struct event_batch batch;
	uint32_t codes[BATCH_EVENTS];
	uint64_t times_ns[BATCH_EVENTS];
	struct event_detail details[BATCH_EVENTS];
};

static void check(struct error *err)
{
	if (!err)
		return;
	fprintf(stderr, "generate_job: %s\n", err->message);
	exit(1);
}

static uint32_t neighbour(const struct shape *shape, uint64_t rank, unsigned side)
{
	return (rank + (side ? 1 : shape->ranks - 1)) % shape->ranks;
}

static bool reduces(const struct shape *shape, uint64_t step)
{
	return (step + 1) % shape->reduce == 0;
}

static uint64_t relax_ns(const struct shape *shape, uint64_t step, uint64_t rank)
{
	uint64_t hash = (step * shape->ranks + rank + 1) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 31) * 0xbf58476d1ce4e5b9 >> 20;
	return RELAX_NS + shape->cells * (CELL_NS + GAP_NS) + hash % (shape->jitter + 1) +
	       (rank == shape->slow ? shape->delay : 0);
}

/// The latest moment at which a neighbour starts its send to this rank.
static uint64_t last_send_ns(const struct shape *shape, const uint64_t *exchange_ns, uint64_t rank)
{
	uint64_t latest_ns = 0;
	for (unsigned side = 0; side < SIDES; side++)
		latest_ns = MAX(latest_ns, exchange_ns[neighbour(shape, rank, side)] +
						   (uint64_t)(SIDES + !side) * CALL_NS);
	return latest_ns;
}

/// Everyone waits for the last.
static uint64_t gather(struct schedule *schedule, uint64_t *now_ns)
{
	uint64_t last_ns = 0;
	for (uint64_t rank = 0; rank < schedule->shape.ranks; rank++)
		last_ns = MAX(last_ns, now_ns[rank]);
	for (uint64_t rank = 0; rank < schedule->shape.ranks; rank++) {
		schedule->waiting_ns += last_ns - now_ns[rank];
		now_ns[rank] = last_ns + LATENCY_NS;
	}
	return last_ns;
}

static struct schedule simulate(struct shape shape)
{
	struct schedule schedule = {
		shape,
		.exchange_ns = memory_new(shape.steps * shape.ranks, sizeof(uint64_t)),
		.resume_ns = memory_new(shape.steps * shape.ranks, sizeof(uint64_t)),
		.last_ns = memory_new(shape.steps + 1, sizeof(uint64_t)),
	};
	AUTO(memory_release) uint64_t *now_ns = memory_new(shape.ranks, sizeof(*now_ns));
	for (uint64_t rank = 0; rank < shape.ranks; rank++)
		now_ns[rank] = INIT_NS;
	for (uint64_t step = 0; step < shape.steps; step++) {
		uint64_t *exchange_ns = &schedule.exchange_ns[step * shape.ranks];
		for (uint64_t rank = 0; rank < shape.ranks; rank++)
			exchange_ns[rank] = now_ns[rank] + relax_ns(&shape, step, rank);
		for (uint64_t rank = 0; rank < shape.ranks; rank++) {
			uint64_t wait_ns = exchange_ns[rank] + (uint64_t)2 * SIDES * CALL_NS;
			uint64_t ready_ns = MAX(wait_ns, last_send_ns(&shape, exchange_ns, rank));
			schedule.waiting_ns += ready_ns - wait_ns;
			schedule.resume_ns[step * shape.ranks + rank] = ready_ns + LATENCY_NS;
			now_ns[rank] = ready_ns + LATENCY_NS + NORM_NS;
		}
		if (reduces(&shape, step))
			schedule.last_ns[step] = gather(&schedule, now_ns);
	}
	schedule.last_ns[shape.steps] = gather(&schedule, now_ns);
	return schedule;
}

static void flush(struct rank_file *file)
{
	check(profile_writer_events(file->writer, &file->batch));
	file->events += file->batch.count;
	file->batch = (struct event_batch){
		.codes = file->codes, .times_ns = file->times_ns, .details = file->details};
}

static void put(struct rank_file *file, uint32_t code)
{
	const struct shape *shape = &file->schedule->shape;
	uint64_t host = file->rank % shape->hosts;
	file->codes[file->batch.count] = code;
	file->times_ns[file->batch.count++] =
		file->now_ns + host * shape->offset + file->now_ns * host * shape->drift / 1000000;
	if (file->batch.count == BATCH_EVENTS)
		flush(file);
}

static void put_detail(struct rank_file *file, struct event_detail detail)
{
	file->details[file->batch.detail_count++] = detail;
	put(file, EVENT_DETAIL);
}

static void leave_at(struct rank_file *file, uint64_t time_ns)
{
	file->now_ns = time_ns;
	put(file, EVENT_LEAVE);
}

static struct event_detail message(const struct rank_file *file, enum detail_kind kind,
				   unsigned side, uint64_t request)
{
	return (struct event_detail){
		kind, .message = {.peer = neighbour(&file->schedule->shape, file->rank, side),
				  .tag = kind == DETAIL_SEND ? side : !side,
				  .bytes = MESSAGE_BYTES,
				  .request = request}};
}

static void put_exchange(struct rank_file *file, uint64_t resume_ns)
{
	uint64_t first = file->request + 1;
	for (unsigned i = 0; i < 2 * SIDES; i++) {
		put(file, EVENT_ENTER + (i < SIDES ? IRECV : ISEND));
		put_detail(file, message(file, i < SIDES ? DETAIL_POST : DETAIL_SEND, i % SIDES,
					 ++file->request));
		leave_at(file, file->now_ns + CALL_NS);
	}
	put(file, EVENT_ENTER + WAITALL);
	file->now_ns = resume_ns;
	for (unsigned side = 0; side < SIDES; side++) {
		put_detail(file, message(file, DETAIL_RECEIVE, side, first + side));
		put_detail(file,
			   (struct event_detail){DETAIL_COMPLETE, .request = first + SIDES + side});
	}
	put(file, EVENT_LEAVE);
}

static void put_step(struct rank_file *file, uint64_t step)
{
	const struct schedule *schedule = file->schedule;
	size_t at = step * schedule->shape.ranks + file->rank;
	put(file, EVENT_ENTER + RELAX);
	for (uint64_t i = 0; i < schedule->shape.cells; i++) {
		file->now_ns += GAP_NS;
		put(file, EVENT_ENTER + CELL);
		leave_at(file, file->now_ns + CELL_NS);
	}
	leave_at(file, schedule->exchange_ns[at]);
	put_exchange(file, schedule->resume_ns[at]);
	put(file, EVENT_ENTER + NORM);
	leave_at(file, file->now_ns + NORM_NS);
	if (!reduces(&schedule->shape, step))
		return;
	put(file, EVENT_ENTER + ALLREDUCE);
	put_detail(file, (struct event_detail){DETAIL_COLLECTIVE,
					       .collective = {.kind = COLLECTIVE_ALLREDUCE,
							      .root = DETAIL_ANY,
							      .sent_bytes = sizeof(double),
							      .received_bytes = sizeof(double)}});
	leave_at(file, schedule->last_ns[step] + LATENCY_NS);
}

static void define(struct profile *profile, const struct shape *shape, uint32_t rank)
{
	static const char *const names[FUNCTION_COUNT] = {
		"main",	     "relax",	  "cell",	 "norm",	  "MPI_Init",
		"MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize",
	};
	profile_describe_run(profile, KIND_TRACE, (char *[]){"generated", NULL});
	profile_add_metric(profile, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	AUTO(memory_release) char *host = string_format("host%" PRIu64, rank % shape->hosts);
	profile_set_text(profile, FACT_HOST, host);
	profile_set_text(profile, FACT_CLOCK, host);
	profile_set_count(profile, FACT_CPU_COUNT, shape->ranks);
	profile_set_text(profile, FACT_JOB, "generated");
	profile_set_count(profile, FACT_RANK_COUNT, shape->ranks);
	profile_set_fact(profile, (struct fact){.name = FACT_RANK, .number = rank});
	for (uint32_t i = 0; i < FUNCTION_COUNT; i++) {
		bool is_mpi = i >= INIT;
		struct module_id module = profile_intern_module(
			profile, (struct module){is_mpi ? "[mpi]" : "/generated", ""});
		profile_intern_function(profile,
					(struct function){module, names[i], names[i], "", 0, 0});
		profile_set_fact(profile, (struct fact){FACT_OF_FUNCTION, i,
							is_mpi ? FACT_REGION : FACT_PATCHED, 1,
							.text = is_mpi ? REGION_LABEL_MPI : NULL});
	}
	profile_add_thread(profile,
			   (struct thread){1000 + rank, 1000 + rank, "generated", "generated"});
	AUTO(memory_release) char *members = string_format("0-%" PRIu64, shape->ranks - 1);
	profile_add_communicator(
		profile, (struct communicator){.name = "MPI_COMM_WORLD", .members = members});
}

/// Returns the number of events.
static uint64_t write_rank(const char *folder, const struct schedule *schedule, uint32_t rank)
{
	AUTO(profile_release) struct profile profile = {0};
	define(&profile, &schedule->shape, rank);
	AUTO(memory_release) char *path = string_format("%s/rank-%u.hot", folder, rank);
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	check(profile_writer_open(path, &profile, &writer));
	AUTO(memory_release) struct rank_file *file = memory_new(1, sizeof(*file));
	*file = (struct rank_file){schedule, rank, .writer = writer};
	flush(file);

	put(file, EVENT_ENTER + MAIN);
	put(file, EVENT_ENTER + INIT);
	leave_at(file, INIT_NS);
	for (uint64_t step = 0; step < schedule->shape.steps; step++)
		put_step(file, step);
	put(file, EVENT_ENTER + FINALIZE);
	leave_at(file, schedule->last_ns[schedule->shape.steps] + LATENCY_NS);
	put(file, EVENT_LEAVE);
	flush(file);
	profile_set_fact(&profile, (struct fact){.name = FACT_EXIT_STATUS});
	profile_set_count(&profile, FACT_ELAPSED_NS, file->now_ns);
	check(profile_writer_finish(writer));
	return file->events;
}

static void set_option(struct shape *shape, char *word)
{
	const struct {
		const char *name;
		uint64_t *value;
	} options[] = {
		{"slow", &shape->slow},	    {"delay", &shape->delay},	{"cells", &shape->cells},
		{"reduce", &shape->reduce}, {"jitter", &shape->jitter}, {"hosts", &shape->hosts},
		{"offset", &shape->offset}, {"drift", &shape->drift},
	};
	const char *name = strsep(&word, "=");
	for (size_t i = 0; word && i < ARRAY_LENGTH(options); i++) {
		if (strcmp(name, options[i].name) == 0) {
			*options[i].value = strtoull(word, NULL, 10);
			return;
		}
	}
	check(error_new("unknown option %s", name));
}

int main(int argc, char **argv)
{
	if (argc < 4)
		check(error_new("usage: generate_job FOLDER RANKS STEPS [NAME=VALUE...]"));
	struct shape shape = {strtoull(argv[2], NULL, 10),
			      strtoull(argv[3], NULL, 10),
			      .slow = UINT64_MAX,
			      .delay = 100000,
			      .cells = 4,
			      .reduce = 5,
			      .hosts = 1};
	for (int i = 4; i < argc; i++)
		set_option(&shape, argv[i]);
	if (shape.ranks == 0 || shape.reduce == 0 || shape.hosts == 0)
		check(error_new("the ranks, reduce and hosts must be above 0"));
	if (mkdir(argv[1], ACCESSPERMS) != 0)
		check(error_errno("cannot create %s", argv[1]));

	struct schedule schedule = simulate(shape);
	uint64_t events = 0;
	for (uint32_t rank = 0; rank < shape.ranks; rank++)
		events += write_rank(argv[1], &schedule, rank);
	printf("%" PRIu64 " %" PRIu64 "\n", events, schedule.waiting_ns);
	free(schedule.exchange_ns);
	free(schedule.resume_ns);
	free(schedule.last_ns);
	return 0;
}
