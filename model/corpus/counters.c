/// Linked into a program that `hotseat-llvm instrument` made, and compiled with -DCOUNTER_COUNT=N.
///
/// Each thread of each process counts in a file of its own in the folder $HOTSEAT_COUNTS, which it
/// maps. So no count is lost to a race, nor to the way in which the process ends.
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE_BYTES (COUNTER_COUNT * sizeof(uint64_t))

static __thread uint64_t *counters;

/// Gives the thread fresh counters, at the address of its present ones if it has any.
static void map_counters(void)
{
	int saved_errno = errno;
	const char *folder = getenv("HOTSEAT_COUNTS");
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/XXXXXX", folder ? folder : ".");
	int fd = mkstemp(path);
	void *mapped = fd < 0 || ftruncate(fd, SIZE_BYTES) != 0
			       ? MAP_FAILED
			       : mmap(counters, SIZE_BYTES, PROT_READ | PROT_WRITE,
				      MAP_SHARED | (counters ? MAP_FIXED : 0), fd, 0);
	if (mapped == MAP_FAILED) {
		perror(path);
		abort();
	}
	close(fd);
	counters = mapped;
	errno = saved_errno;
}

__attribute__((constructor(101))) static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, map_counters);
}

uint64_t *hotseat_counters(void)
{
	if (__builtin_expect(!counters, 0))
		map_counters();
	return counters;
}
