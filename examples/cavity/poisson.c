#include <math.h>

#include "cavity.h"

enum {
	MAX_CYCLES = 100,
	MAX_ITERATIONS = 1000000,
	SWEEPS_BETWEEN_CHECKS = 10,
};

/// Undamped, Jacobi's method never loses the chequerboard mode.
#define JACOBI_WEIGHT 0.9

struct poisson poisson_new(int n, enum solver_kind kind, double tolerance)
{
	struct poisson solver = {.kind = kind, .tolerance = tolerance, .residual = field_new(n)};
	if (kind == SOLVER_MULTIGRID)
		solver.levels = multigrid_new(n);
	if (kind == SOLVER_CG) {
		solver.direction = field_new(n);
		solver.product = field_new(n);
	}
	return solver;
}

void poisson_free(struct poisson *solver)
{
	field_free(&solver->residual);
	field_free(&solver->direction);
	field_free(&solver->product);
	multigrid_free(solver->levels);
}

static double neighbours(const struct field *p, int i, int j)
{
	return AT(p, i - 1, j) + AT(p, i + 1, j) + AT(p, i, j - 1) + AT(p, i, j + 1);
}

void poisson_apply(struct field *p, struct field *out)
{
	int n = p->n;
	field_mirror_edges(p);
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			AT(out, i, j) = (neighbours(p, i, j) - 4 * AT(p, i, j)) * n * n;
}

void poisson_residual(struct field *p, const struct field *source, struct field *out)
{
	int n = p->n;
	field_mirror_edges(p);
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			AT(out, i, j) =
				AT(source, i, j) - (neighbours(p, i, j) - 4 * AT(p, i, j)) * n * n;
}

void poisson_relax(struct field *p, const struct field *source, double weight)
{
	int n = p->n;
	double h2 = 1.0 / n / n;
	for (int colour = 0; colour < 2; colour++) {
		field_mirror_edges(p);
		for (int j = 1; j <= n; j++) {
			for (int i = 1 + (j + colour) % 2; i <= n; i += 2) {
				double balanced = (neighbours(p, i, j) - h2 * AT(source, i, j)) / 4;
				AT(p, i, j) += weight * (balanced - AT(p, i, j));
			}
		}
	}
}

bool poisson_converged(struct poisson *solver, struct field *p, const struct field *source)
{
	poisson_residual(p, source, &solver->residual);
	return field_rms(&solver->residual) < solver->tolerance;
}

int poisson_multigrid(struct poisson *solver, struct field *p, const struct field *source)
{
	for (int cycles = 0; cycles < MAX_CYCLES; cycles++) {
		if (poisson_converged(solver, p, source))
			return cycles;
		multigrid_cycle(solver->levels, p, source);
	}
	fail("multigrid does not converge");
}

int poisson_cg(struct poisson *solver, struct field *p, const struct field *source)
{
	struct field *residual = &solver->residual;
	poisson_residual(p, source, residual);
	field_remove_mean(residual);
	field_copy(&solver->direction, residual);
	double square = field_dot(residual, residual);
	for (int iterations = 0; iterations < MAX_ITERATIONS; iterations++) {
		if (sqrt(square) / p->n < solver->tolerance)
			return iterations;
		poisson_apply(&solver->direction, &solver->product);
		double length = square / field_dot(&solver->direction, &solver->product);
		field_add_scaled(p, length, &solver->direction);
		field_add_scaled(residual, -length, &solver->product);
		double old_square = square;
		square = field_dot(residual, residual);
		field_scale_and_add(&solver->direction, square / old_square, residual);
	}
	fail("conjugate gradients do not converge");
}

int poisson_sor(struct poisson *solver, struct field *p, const struct field *source)
{
	double weight = 2 / (1 + sin(M_PI / p->n));
	for (int sweeps = 0; sweeps < MAX_ITERATIONS; sweeps++) {
		if (sweeps % SWEEPS_BETWEEN_CHECKS == 0 && poisson_converged(solver, p, source))
			return sweeps;
		poisson_relax(p, source, weight);
	}
	fail("over-relaxation does not converge");
}

int poisson_jacobi(struct poisson *solver, struct field *p, const struct field *source)
{
	for (int sweeps = 0; sweeps < MAX_ITERATIONS; sweeps++) {
		if (poisson_converged(solver, p, source))
			return sweeps;
		field_add_scaled(p, -JACOBI_WEIGHT / 4 / p->n / p->n, &solver->residual);
	}
	fail("Jacobi's method does not converge");
}

void poisson_solve(struct poisson *solver, struct field *p, const struct field *source)
{
	switch (solver->kind) {
	case SOLVER_MULTIGRID:
		solver->iterations += poisson_multigrid(solver, p, source);
		break;
	case SOLVER_CG:
		solver->iterations += poisson_cg(solver, p, source);
		break;
	case SOLVER_SOR:
		solver->iterations += poisson_sor(solver, p, source);
		break;
	case SOLVER_JACOBI:
		solver->iterations += poisson_jacobi(solver, p, source);
		break;
	}
	// Walls on all sides fix the pressure only up to a constant.
	field_remove_mean(p);
}
