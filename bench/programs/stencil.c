/// stencil SIDE STEPS: Jacobi steps on a square grid, each a parallel loop that ends in a barrier.
/// The work is the same for any OMP_NUM_THREADS.
#include <stdio.h>
#include <stdlib.h>

static void relax(size_t side, const double *restrict from, double *restrict to)
{
#pragma omp parallel for schedule(static)
	for (size_t row = 1; row < side - 1; row++)
		for (size_t at = row * side + 1; at < (row + 1) * side - 1; at++)
			to[at] = (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]) /
				 4;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	size_t side = strtoul(argv[1], NULL, 10);
	size_t steps = strtoul(argv[2], NULL, 10);
	double *cells = malloc(2 * side * side * sizeof(*cells));
	if (!cells)
		return 1;
	for (size_t i = 0; i < 2 * side * side; i++)
		cells[i] = 1 + (double)(i % 7);
	double *grids[] = {cells, cells + side * side};
	for (size_t step = 0; step < steps; step++)
		relax(side, grids[step % 2], grids[(step + 1) % 2]);
	printf("%f\n", grids[steps % 2][side * side / 2]);
	free(cells);
	return 0;
}
