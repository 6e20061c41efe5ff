/// planted_imbalance RANK: a halo exchange in which that rank spends longer in refine_mesh(). Each
/// rank prints its number and its seconds in that function, by its own clock.
///
/// The work is sleep, so that the answer holds with more ranks than CPUs.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	STEPS = 20,
	HALO_CELLS = 1000,
	SMOOTHING_US = 20000,
	REFINING_US = 5000,
	PLANTED_US = 60000,
};

__attribute__((noinline)) static void smooth_field(void)
{
	usleep(SMOOTHING_US);
	__asm__ volatile("");
}

__attribute__((noinline)) static void refine_mesh(int is_slow)
{
	usleep(REFINING_US + (is_slow ? PLANTED_US : 0));
	__asm__ volatile("");
}

__attribute__((noinline)) static void exchange_halo(int rank, int size)
{
	static double outgoing[HALO_CELLS], incoming[HALO_CELLS];
	MPI_Sendrecv(outgoing, HALO_CELLS, MPI_DOUBLE, (rank + 1) % size, 0, incoming, HALO_CELLS,
		     MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, incoming, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	double refining_s = 0;
	for (int step = 0; step < STEPS; step++) {
		smooth_field();
		double start_s = MPI_Wtime();
		refine_mesh(rank == atoi(argv[1]));
		refining_s += MPI_Wtime() - start_s;
		exchange_halo(rank, size);
	}
	printf("%d %f\n", rank, refining_s);
	return MPI_Finalize();
}
