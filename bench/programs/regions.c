// Does one empty thing many times. Usage: regions call|annotation|parallel|barrier COUNT
#include <hotseat.h>
#include <stdlib.h>
#include <string.h>

#define NOTHING() __asm__ volatile("nopl 0(%%rax, %%rax, 1)\n nop" : : : "memory")

__attribute__((noinline)) static void empty(void)
{
	NOTHING();
}

static void calls(long count)
{
	for (long i = 0; i < count; i++)
		empty();
}

static void annotations(long count)
{
	for (long i = 0; i < count; i++) {
		HOTSEAT_BEGIN("empty");
		NOTHING();
		HOTSEAT_END("empty");
	}
}

static void parallel_regions(long count)
{
	for (long i = 0; i < count; i++) {
#pragma omp parallel
		NOTHING();
	}
}

static void barriers(long count)
{
#pragma omp parallel
	for (long i = 0; i < count; i++) {
#pragma omp barrier
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "call") == 0)
		calls(count);
	else if (strcmp(argv[1], "annotation") == 0)
		annotations(count);
	else if (strcmp(argv[1], "parallel") == 0)
		parallel_regions(count);
	else
		barriers(count);
}
