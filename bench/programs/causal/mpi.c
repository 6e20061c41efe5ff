/// Two ranks with uneven work between reductions, for the causal benchmark. See work.h.
#include <mpi.h>

#include "work.h"

int main(int count, char **arguments)
{
	int rank;
	MPI_Init(&count, &arguments);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	read_arguments(count, arguments);
	for (int goes_on = 1; goes_on;) {
		if (rank == 0) {
			WORK("trailing", 1550)
			PROGRESS();
			goes_on = tally(0);
		} else {
			WORK("leading", 1200)
			WORK("rest", 800)
		}
		MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	}
	MPI_Finalize();
	return 0;
}
