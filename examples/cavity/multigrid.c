#include <stdlib.h>

#include "cavity.h"

enum {
	COARSEST_CELLS = 2,
	COARSEST_SWEEPS = 8,
	SMOOTHING_SWEEPS = 2,
};

struct level *multigrid_new(int n)
{
	if (n <= COARSEST_CELLS)
		return NULL;
	struct level *level = malloc(sizeof(*level));
	if (!level)
		fail("out of memory");
	level->residual = field_new(n);
	level->source = field_new(n / 2);
	level->correction = field_new(n / 2);
	level->coarser = multigrid_new(n / 2);
	return level;
}

void multigrid_free(struct level *level)
{
	if (!level)
		return;
	multigrid_free(level->coarser);
	field_free(&level->residual);
	field_free(&level->source);
	field_free(&level->correction);
	free(level);
}

void multigrid_restrict(const struct field *fine, struct field *coarse)
{
	for (int j = 1; j <= coarse->n; j++)
		for (int i = 1; i <= coarse->n; i++)
			AT(coarse, i, j) =
				(AT(fine, 2 * i - 1, 2 * j - 1) + AT(fine, 2 * i, 2 * j - 1) +
				 AT(fine, 2 * i - 1, 2 * j) + AT(fine, 2 * i, 2 * j)) /
				4;
}

/// Adds the bilinear interpolation of `coarse`, whose ghost cells must be set.
void multigrid_prolong(const struct field *coarse, struct field *fine)
{
	for (int j = 1; j <= fine->n; j++) {
		int near_j = (j + 1) / 2;
		int far_j = j % 2 ? near_j - 1 : near_j + 1;
		for (int i = 1; i <= fine->n; i++) {
			int near_i = (i + 1) / 2;
			int far_i = i % 2 ? near_i - 1 : near_i + 1;
			double near_row =
				3 * AT(coarse, near_i, near_j) + AT(coarse, far_i, near_j);
			double far_row = 3 * AT(coarse, near_i, far_j) + AT(coarse, far_i, far_j);
			AT(fine, i, j) += (3 * near_row + far_row) / 16;
		}
	}
}

void multigrid_solve_coarsest(struct field *p, const struct field *source)
{
	for (int sweep = 0; sweep < COARSEST_SWEEPS; sweep++)
		poisson_relax(p, source, 1);
	field_remove_mean(p);
}

/// One V-cycle.
void multigrid_cycle(struct level *level, struct field *p, const struct field *source)
{
	if (!level) {
		multigrid_solve_coarsest(p, source);
		return;
	}
	for (int sweep = 0; sweep < SMOOTHING_SWEEPS; sweep++)
		poisson_relax(p, source, 1);

	poisson_residual(p, source, &level->residual);
	multigrid_restrict(&level->residual, &level->source);
	field_fill(&level->correction, 0);
	multigrid_cycle(level->coarser, &level->correction, &level->source);
	field_mirror_edges(&level->correction);
	multigrid_prolong(&level->correction, p);

	for (int sweep = 0; sweep < SMOOTHING_SWEEPS; sweep++)
		poisson_relax(p, source, 1);
}
