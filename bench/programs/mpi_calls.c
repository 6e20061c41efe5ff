/// Prints the CPU time in nanoseconds of a fruitless poll, and of a message from one rank to
/// itself.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum {
	POLLS = 5000000,
	MESSAGES = 300000
};

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(void)
{
	int outgoing = 0, incoming, flag, index;
	MPI_Request request;
	MPI_Init(NULL, NULL);
	MPI_Irecv(&incoming, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
	double start_ns = now_ns();
	for (int i = 0; i < POLLS; i++)
		MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
	double polled_ns = now_ns();
	for (int i = 0; i < MESSAGES; i++) {
		MPI_Send(&outgoing, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		if (i + 1 < MESSAGES)
			MPI_Irecv(&incoming, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
	}
	printf("%f %f\n", (polled_ns - start_ns) / POLLS, (now_ns() - polled_ns) / MESSAGES);
	return MPI_Finalize();
}
