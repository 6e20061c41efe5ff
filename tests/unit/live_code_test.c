/// Toggles patches in another process as fast as it can, while that process's threads run them.
#include "support.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "target/live_code.h"

enum {
	PAGE_BYTES = 4096,
	CODE_BYTES = 8 * PAGE_BYTES,
	THREADS = 3,
	/// One for each way in which five bytes can lie across the end of a page, or before it.
	ENTRIES = PATCH_BYTES,
	LEAST_ROUNDS = 2000,
	TARGET_OFFSET = CODE_BYTES - 64,
	INT3 = 0xcc,
};
enum result {
	UNPATCHED,
	PATCHED,
	RESULT_COUNT,
};

static const uint8_t nop[PATCH_BYTES] = {0x0f, 0x1f, 0x44, 0, 0};
static uint8_t *code;
/// Shared with the child: by entry, the results that it has seen.
static atomic_bool (*seen)[RESULT_COUNT];

static size_t entry_offset(size_t index)
{
	return (index + 1) * PAGE_BYTES - (index + 1);
}

static void write_return(size_t offset, enum result result)
{
	const uint8_t move_and_return[] = {0xb8, result, 0, 0, 0, 0xc3};
	memcpy(code + offset, move_and_return, sizeof(move_and_return));
}

/// A torn jump would land among the traps, or outside the mapping.
static void make_code(void)
{
	code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(code, INT3, CODE_BYTES);
	for (size_t i = 0; i < ENTRIES; i++) {
		memcpy(code + entry_offset(i), nop, PATCH_BYTES);
		write_return(entry_offset(i) + PATCH_BYTES, UNPATCHED);
	}
	for (size_t i = 0; i < 2; i++)
		write_return(i * TARGET_OFFSET, PATCHED);
	assert_int_equal(mprotect(code, CODE_BYTES, PROT_READ | PROT_EXEC), 0);
}

__attribute__((no_sanitize("undefined"))) static void *call_for_ever(void *unused)
{
	for (size_t i = 0;; i = (i + 1) % ENTRIES) {
		uint32_t result = ((uint32_t (*)(void))(code + entry_offset(i)))();
		if (result >= RESULT_COUNT)
			abort();
		if (!seen[i][result])
			seen[i][result] = true;
	}
	return unused;
}

static pid_t start_callers(void)
{
	pid_t child = fork();
	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	// cmocka's handlers would have the child go on with the tests.
	signal(SIGSEGV, SIG_DFL);
	signal(SIGILL, SIG_DFL);
	pthread_t thread;
	for (int i = 1; i < THREADS; i++)
		pthread_create(&thread, NULL, call_for_ever, NULL);
	call_for_ever(NULL);
	return 0;
}

/// The jump goes forwards and backwards in turn, so that every byte of its operand changes.
static struct live_entry entry_for(size_t index, size_t round)
{
	struct live_entry entry = {.runtime_addr = (uintptr_t)code + entry_offset(index),
				   .jump = {PATCH_OPCODE},
				   .is_nop = true};
	int32_t distance = (int32_t)(round % 2 * TARGET_OFFSET - entry_offset(index) - PATCH_BYTES);
	memcpy(entry.original, nop, PATCH_BYTES);
	memcpy(entry.jump + 1, &distance, sizeof(distance));
	return entry;
}

static bool all_were_seen(void)
{
	for (size_t i = 0; i < ENTRIES; i++)
		if (!seen[i][UNPATCHED] || !seen[i][PATCHED])
			return false;
	return true;
}

static void toggle_all(int memory, size_t round, bool is_wanted)
{
	for (size_t i = 0; i < ENTRIES; i++) {
		struct live_entry entry = entry_for(i, round);
		assert_true(live_entry_toggle(memory, &entry, is_wanted));
		assert_int_equal(live_entry_state(memory, &entry),
				 is_wanted ? LIVE_PATCHED : LIVE_UNPATCHED);
	}
}

static void running_threads_never_see_a_torn_patch(void **state)
{
	(void)state;
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) != 0) {
		print_message("this kernel has no expedited membarrier\n");
		skip();
	}
	make_code();
	seen = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = start_callers();
	AUTO(fd_close) int memory = live_code_open(child);
	for (size_t round = 0; round < LEAST_ROUNDS || !all_were_seen(); round++) {
		toggle_all(memory, round, true);
		toggle_all(memory, round, false);
	}
	int status = 0;
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	assert_int_equal(WTERMSIG(status), SIGKILL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(running_threads_never_see_a_torn_patch),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
