// Makes as many calls as its argument says to a function that does next to nothing.
#include <stdio.h>
#include <stdlib.h>

long step(long value);

__attribute__((noipa)) long step(long value)
{
	return 3 * value + 1;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0;
	unsigned long sum = 0;
	for (long i = 0; i < count; i++)
		sum += step(i);
	printf("%lu\n", sum);
}
