#include <errno.h>
#include <string.h>

#include "cavity.h"

void print_progress(const struct flow *flow, double rate_of_change)
{
	printf("t %6.2f  energy %.6f  enstrophy %.4f  drag %.4f  divergence %.1e  change %.1e\n",
	       flow->time, kinetic_energy(flow), enstrophy(flow), lid_drag(flow),
	       max_divergence(flow), rate_of_change);
}

void print_summary(const struct flow *flow)
{
	struct vortex vortex = primary_vortex(flow);
	printf("Re %g on %d x %d cells: time %.1f after %ld steps and %ld pressure iterations\n",
	       1 / flow->viscosity, flow->n, flow->n, flow->time, flow->steps,
	       flow->solver.iterations);
	printf("vortex at (%.3f, %.3f), stream function %.4f, strongest backflow %.4f\n", vortex.x,
	       vortex.y, vortex.stream_function, strongest_backflow(flow));
}

FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);
	if (!file)
		fail("cannot open %s: %s", path, strerror(errno));
	return file;
}

void close_file(FILE *file, const char *path)
{
	if (ferror(file) || fclose(file) != 0)
		fail("%s: %s", path, strerror(errno));
}

void write_vtk(const struct flow *flow, const char *path)
{
	int n = flow->n;
	FILE *file = open_file(path, "w");
	fprintf(file, "# vtk DataFile Version 3.0\ncavity\nASCII\nDATASET STRUCTURED_POINTS\n");
	fprintf(file, "DIMENSIONS %d %d 1\nORIGIN 0 0 0\nSPACING %g %g 1\n", n + 1, n + 1, 1.0 / n,
		1.0 / n);
	fprintf(file, "CELL_DATA %d\nSCALARS pressure double\nLOOKUP_TABLE default\n", n * n);
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			fprintf(file, "%g\n", AT(&flow->p, i, j));
	fprintf(file, "VECTORS velocity double\n");
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			fprintf(file, "%g %g 0\n",
				(AT(&flow->u, i - 1, j) + AT(&flow->u, i, j)) / 2,
				(AT(&flow->v, i, j - 1) + AT(&flow->v, i, j)) / 2);
	close_file(file, path);
}

void write_centre_lines(const struct flow *flow, const char *path)
{
	int n = flow->n;
	FILE *file = open_file(path, "w");
	fprintf(file, "position,u,v\n");
	for (int k = 1; k <= n; k++)
		fprintf(file, "%g,%g,%g\n", (k - 0.5) / n, AT(&flow->u, n / 2, k),
			AT(&flow->v, k, n / 2));
	close_file(file, path);
}

void save_checkpoint(const struct flow *flow, const char *path)
{
	FILE *file = open_file(path, "w");
	fprintf(file, "%d %ld %a\n", flow->n, flow->steps, flow->time);
	for (int j = 1; j <= flow->n; j++)
		for (int i = 1; i <= flow->n; i++)
			fprintf(file, "%a %a %a\n", AT(&flow->u, i, j), AT(&flow->v, i, j),
				AT(&flow->p, i, j));
	close_file(file, path);
}

void load_checkpoint(struct flow *flow, const char *path)
{
	FILE *file = open_file(path, "r");
	int n;
	if (fscanf(file, "%d %ld %la", &n, &flow->steps, &flow->time) != 3 || n != flow->n)
		fail("%s is not a checkpoint of %d cells a side", path, flow->n);
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			if (fscanf(file, "%la %la %la", &AT(&flow->u, i, j), &AT(&flow->v, i, j),
				   &AT(&flow->p, i, j)) != 3)
				fail("%s is cut short", path);
	close_file(file, path);
	flow_apply_walls(flow);
}
