/// An uneven parallel region after a serial stretch, for the causal benchmark. See work.h.
#include <omp.h>

#include "work.h"

int main(int count, char **arguments)
{
	read_arguments(count, arguments);
	for (;;) {
		WORK("serial", 600)
#pragma omp parallel num_threads(2)
		if (omp_get_thread_num() == 0) {
			WORK("leading", 2000)
		} else {
			WORK("trailing", 1400)
		}
		visit();
	}
}
