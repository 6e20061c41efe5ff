#include "translate/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "engine.h"
#include "kernel.h"
#include "translator.h"

enum {
	MOST_AREAS = 8192,
	FIRST_LOG_BYTES = 1 << 16,
};

static struct {
	const char *program;
	/// Followed by the log.
	struct count_header *header;
	/// The header's numbers are only copies of these: after a fork, it is still the parent's.
	uint64_t log_bytes;
	uint32_t slot_count;
	uint32_t thread_count;
	uint32_t running_threads;
	/// A mapping of the first page of the next unused area. The program may close every
	/// descriptor or lose the right to open the file, but mremap() can copy and lengthen a
	/// shared mapping.
	char *window;
	uint32_t next_area;
	uint32_t area_count;
	struct thread_state *free_threads;
} ledger = {.slot_count = COUNT_TOTAL_SLOT + 1};

static char *log_start(const struct count_header *header)
{
	return (char *)header + COUNT_LOG_OFFSET;
}

static int create_file(void)
{
	long pid = KERNEL_CALL(SYS_getpid);
	for (unsigned image = 0;; image++) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%s/%ld.%u" COUNT_FILE_SUFFIX, engine_folder(), pid,
			 image);
		long fd = KERNEL_CALL(SYS_open, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		// The program's umask may have taken the permissions that hotseat needs.
		if (fd >= 0)
			KERNEL_CALL(SYS_fchmod, fd, 0600);
		if (fd != -EEXIST)
			return (int)fd;
	}
}

/// Lifts a soft limit as far as it goes, and returns the limits as they were.
static struct rlimit lift_limit(int resource)
{
	struct rlimit limit = {0};
	KERNEL_CALL(SYS_getrlimit, resource, &limit);
	const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
	KERNEL_CALL(SYS_setrlimit, resource, &raised);
	return limit;
}

static const char *why_no_file(int fd)
{
	if (fd >= 0)
		return "`ulimit -f` or `ulimit -v` leaves no room for its counts";
	if (fd == -EMFILE)
		return "it had no descriptor left for the file of its counts";
	if (fd == -EACCES || fd == -ENOENT)
		return "hotseat's files are out of its reach, as after a change of user or root";
	return "the file for its counts could not be created";
}

/// Makes the file as long as its limits allow, and returns the number of areas in it.
static uint32_t lengthen_file(int fd)
{
	struct rlimit limit = lift_limit(RLIMIT_FSIZE);
	uint32_t area_count = MOST_AREAS;
	for (; area_count > 0; area_count /= 2) {
		uint64_t size_bytes = COUNT_AREAS_OFFSET + area_count * COUNT_AREA_BYTES;
		if (size_bytes <= limit.rlim_max && KERNEL_CALL(SYS_ftruncate, fd, size_bytes) == 0)
			break;
	}
	KERNEL_CALL(SYS_setrlimit, RLIMIT_FSIZE, &limit);
	return area_count;
}

void translator_refuse_for_room(void)
{
	engine_refuse("there is no room left for the counts in %s: free some, or set TMPDIR",
		      engine_folder());
}

/// The start of the log and of the slots is written before the engine catches SIGBUS.
static void claim_first_pages(int fd)
{
	if (KERNEL_CALL(SYS_fallocate, fd, 0, 0, FIRST_LOG_BYTES) == -ENOSPC ||
	    KERNEL_CALL(SYS_fallocate, fd, 0, COUNT_AREAS_OFFSET, PAGE_BYTES) == -ENOSPC)
		translator_refuse_for_room();
}

static void *map_file(int fd, uint64_t offset, size_t size_bytes)
{
	return kernel_address(KERNEL_CALL(SYS_mmap, engine_reserve(size_bytes), size_bytes,
					  PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
					  offset));
}

/// If there is no file to be had, the program runs on with the log in private memory.
static void start_file(void)
{
	bool is_forked = ledger.header != NULL;
	ledger.header = NULL;
	ledger.next_area = 0;
	struct rlimit descriptors = lift_limit(RLIMIT_NOFILE);
	int fd = create_file();
	KERNEL_CALL(SYS_setrlimit, RLIMIT_NOFILE, &descriptors);
	ledger.area_count = fd >= 0 ? lengthen_file(fd) : 0;
	if (ledger.area_count > 0) {
		claim_first_pages(fd);
		ledger.window = map_file(fd, COUNT_AREAS_OFFSET, PAGE_BYTES);
		ledger.header = ledger.window ? map_file(fd, 0, COUNT_AREAS_OFFSET) : NULL;
	}
	if (fd >= 0)
		KERNEL_CALL(SYS_close, fd);
	if (!ledger.header) {
		engine_note_uncounted("%s%s ran without being counted: %s",
				      is_forked ? "a forked child of " : "", ledger.program,
				      why_no_file(fd));
		ledger.area_count = 0;
		ledger.header = engine_map(COUNT_AREAS_OFFSET);
	}
	// Reading ahead would fill the page cache with the file's holes.
	KERNEL_CALL(SYS_madvise, ledger.header, COUNT_AREAS_OFFSET, MADV_RANDOM);
	*ledger.header = (struct count_header){
		.pid = (int32_t)KERNEL_CALL(SYS_getpid),
		.parent_pid = (int32_t)KERNEL_CALL(SYS_getppid),
		.start_ns = kernel_now_ns(),
		.slot_count = ledger.slot_count,
	};
}

static void publish_header(void)
{
	ledger_commit();
	__atomic_store_n(&ledger.header->magic, COUNT_MAGIC, __ATOMIC_RELEASE);
}

void ledger_open(const char *program, char *const *arguments)
{
	ledger.program = strdup(program);
	start_file();
	size_t text_bytes = strlen(program) + 1;
	uint32_t count = 0;
	for (; arguments[count]; count++)
		text_bytes += strlen(arguments[count]) + 1;
	struct count_command *command =
		ledger_append(COUNT_RECORD_COMMAND, sizeof(*command) + text_bytes);
	command->argument_count = count;
	char *text = stpcpy(command->text, program) + 1;
	for (uint32_t i = 0; i < count; i++)
		text = stpcpy(text, arguments[i]) + 1;
	publish_header();
}

void *ledger_append(uint32_t kind, size_t size_bytes)
{
	size_bytes = (size_bytes + COUNT_RECORD_ALIGNMENT - 1) & -(size_t)COUNT_RECORD_ALIGNMENT;
	if (COUNT_LOG_OFFSET + ledger.log_bytes + size_bytes > COUNT_AREAS_OFFSET)
		engine_refuse("the program's code and threads take more than 1 GiB to describe");
	struct count_record *record = (void *)(log_start(ledger.header) + ledger.log_bytes);
	*record = (struct count_record){.kind = kind, .size_bytes = (uint32_t)size_bytes};
	ledger.log_bytes += size_bytes;
	return record;
}

void ledger_commit(void)
{
	__atomic_store_n(&ledger.header->log_bytes, ledger.log_bytes, __ATOMIC_RELEASE);
}

uint32_t ledger_add_slots(uint32_t count)
{
	uint32_t first = ledger.slot_count;
	if (count > COUNT_MAX_SLOTS - first)
		engine_refuse("the program's code needs more than %lu counters", COUNT_MAX_SLOTS);
	ledger.slot_count += count;
	ledger.header->slot_count = ledger.slot_count;
	return first;
}

/// Maps the thread's slots: the file's next area, or else private memory.
static void attach_area(struct thread_state *state)
{
	char *slots = (char *)state_slots(state);
	if (ledger.next_area < ledger.area_count &&
	    kernel_address(KERNEL_CALL(SYS_mremap, ledger.window, 0, COUNT_AREA_BYTES + PAGE_BYTES,
				       MREMAP_MAYMOVE | MREMAP_FIXED, slots))) {
		KERNEL_CALL(SYS_madvise, slots, COUNT_AREA_BYTES + PAGE_BYTES, MADV_RANDOM);
		ledger.window = slots + COUNT_AREA_BYTES;
		state->area = ledger.next_area++;
		return;
	}
	state->area = COUNT_NONE;
	if (!kernel_address(KERNEL_CALL(SYS_mmap, slots, COUNT_AREA_BYTES, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
					0)))
		engine_refuse("there is no memory for a thread's counters: raise `ulimit -v`");
}

struct thread_state *ledger_thread_new(void)
{
	struct thread_state *state = ledger.free_threads;
	if (state) {
		ledger.free_threads = state->next_free;
		*state = (struct thread_state){.area = state->area};
	} else {
		state = engine_map(SLOTS_OFFSET + COUNT_AREA_BYTES + PAGE_BYTES);
		attach_area(state);
	}
	ledger.running_threads++;
	return state;
}

void ledger_thread_start(struct thread_state *state)
{
	state->number = ledger.thread_count++;
	state->record = ledger_append(COUNT_RECORD_THREAD, sizeof(*state->record));
	state->record->pid = state->thread.pid;
	state->record->tid = state->thread.tid;
	state->record->area = state->area;
	ledger_thread_name(state);
	ledger_commit();
}

void ledger_thread_name(struct thread_state *state)
{
	if (state->record && KERNEL_CALL(SYS_gettid) == state->thread.tid)
		KERNEL_CALL(SYS_prctl, PR_GET_NAME, state->record->name);
}

static void store_slots(struct thread_state *state)
{
	const uint64_t *slots = state_slots(state);
	uint32_t count = 0;
	for (uint32_t slot = 0; slot < ledger.slot_count; slot++)
		count += slots[slot] != 0;
	struct count_thread_end *end = ledger_append(COUNT_RECORD_THREAD_END,
						     sizeof(*end) + count * sizeof(end->values[0]));
	end->thread = state->number;
	for (uint32_t slot = 0; end->value_count < count; slot++)
		if (slots[slot])
			end->values[end->value_count++] =
				(struct count_slot_value){slot, slots[slot]};
	ledger_commit();
}

void ledger_thread_end(struct thread_state *state)
{
	ledger_thread_name(state);
	if (state->record)
		store_slots(state);
	memset(state_slots(state), 0, ledger.slot_count * sizeof(uint64_t));
	state->next_free = ledger.free_threads;
	ledger.free_threads = state;
	ledger.running_threads--;
}

bool ledger_has_one_thread(void)
{
	return ledger.running_threads == 1;
}

bool translator_is_in_raw_file(struct thread *thread, const void *address)
{
	return (uintptr_t)address - (uintptr_t)ledger.header < COUNT_AREAS_OFFSET ||
	       (uintptr_t)address - (uintptr_t)state_slots(state_of(thread)) < COUNT_AREA_BYTES;
}

static void inherit_definitions(const struct count_header *parent)
{
	char *log = log_start(ledger.header);
	memcpy(log, log_start(parent), ledger.log_bytes);
	for (uint64_t offset = 0; offset < ledger.log_bytes;) {
		struct count_record *record = (void *)(log + offset);
		if (record->kind == COUNT_RECORD_THREAD || record->kind == COUNT_RECORD_THREAD_END)
			record->kind = COUNT_RECORD_VOID;
		offset += record->size_bytes;
	}
}

void ledger_fork(struct thread_state *state)
{
	struct count_header *parent = ledger.header;
	start_file();
	inherit_definitions(parent);
	KERNEL_CALL(SYS_munmap, parent, COUNT_AREAS_OFFSET);

	ledger.header->forked = 1;
	ledger.free_threads = NULL;
	ledger.thread_count = 0;
	ledger.running_threads = 1;
	attach_area(state);
	ledger_thread_start(state);
	publish_header();
}

void ledger_set_ending(enum count_ending ending)
{
	if (ledger.header)
		ledger.header->ending = ending;
}
