#include <math.h>

#include "cavity.h"

#define LID_SPEED 1.0
/// The share of the largest stable time step that is taken.
#define SAFETY 0.8

struct flow flow_new(const struct options *options)
{
	int n = options->cells;
	struct flow flow = {
		.n = n,
		.viscosity = LID_SPEED / options->reynolds,
		.scheme = options->scheme,
		.u = field_new(n),
		.v = field_new(n),
		.p = field_new(n),
		.next_u = field_new(n),
		.next_v = field_new(n),
		.divergence = field_new(n),
		.solver = poisson_new(n, options->solver, options->tolerance),
	};
	flow_apply_walls(&flow);
	return flow;
}

void flow_free(struct flow *flow)
{
	field_free(&flow->u);
	field_free(&flow->v);
	field_free(&flow->p);
	field_free(&flow->next_u);
	field_free(&flow->next_v);
	field_free(&flow->divergence);
	poisson_free(&flow->solver);
}

/// A wall lies halfway between a ghost cell and its neighbour. The faces on the walls stay zero.
void flow_apply_walls(struct flow *flow)
{
	int n = flow->n;
	for (int k = 1; k < n; k++) {
		AT(&flow->u, k, 0) = -AT(&flow->u, k, 1);
		AT(&flow->u, k, n + 1) = 2 * LID_SPEED - AT(&flow->u, k, n);
		AT(&flow->v, 0, k) = -AT(&flow->v, 1, k);
		AT(&flow->v, n + 1, k) = -AT(&flow->v, n, k);
	}
}

double flow_stable_step(const struct flow *flow)
{
	double h = 1.0 / flow->n;
	double speed = fmax(LID_SPEED, field_max_abs(&flow->u) + field_max_abs(&flow->v));
	double diffusion_rate = 4 * flow->viscosity / (h * h);
	if (flow->scheme == SCHEME_UPWIND)
		return SAFETY / (diffusion_rate + speed / h);
	return SAFETY * fmin(1 / diffusion_rate, 2 * flow->viscosity / (speed * speed));
}

static double second_differences(const struct field *f, int i, int j)
{
	return AT(f, i - 1, j) + AT(f, i + 1, j) + AT(f, i, j - 1) + AT(f, i, j + 1) -
	       4 * AT(f, i, j);
}

void flow_diffuse(struct flow *flow, double dt)
{
	int n = flow->n;
	double factor = dt * flow->viscosity * n * n;
	for (int j = 1; j <= n; j++)
		for (int i = 1; i < n; i++)
			AT(&flow->next_u, i, j) =
				AT(&flow->u, i, j) + factor * second_differences(&flow->u, i, j);
	for (int j = 1; j < n; j++)
		for (int i = 1; i <= n; i++)
			AT(&flow->next_v, i, j) =
				AT(&flow->v, i, j) + factor * second_differences(&flow->v, i, j);
}

/// The flux of momentum, u v, through the upper right corner of a cell.
static double corner_flux(const struct field *u, const struct field *v, int i, int j)
{
	return (AT(u, i, j) + AT(u, i, j + 1)) * (AT(v, i, j) + AT(v, i + 1, j)) / 4;
}

void flow_advect_central(struct flow *flow, double dt)
{
	const struct field *u = &flow->u;
	const struct field *v = &flow->v;
	int n = flow->n;
	for (int j = 1; j <= n; j++) {
		for (int i = 1; i < n; i++) {
			double east = (AT(u, i, j) + AT(u, i + 1, j)) / 2;
			double west = (AT(u, i - 1, j) + AT(u, i, j)) / 2;
			double across = corner_flux(u, v, i, j) - corner_flux(u, v, i, j - 1);
			AT(&flow->next_u, i, j) -= dt * n * (east * east - west * west + across);
		}
	}
	for (int j = 1; j < n; j++) {
		for (int i = 1; i <= n; i++) {
			double north = (AT(v, i, j) + AT(v, i, j + 1)) / 2;
			double south = (AT(v, i, j - 1) + AT(v, i, j)) / 2;
			double across = corner_flux(u, v, i, j) - corner_flux(u, v, i - 1, j);
			AT(&flow->next_v, i, j) -=
				dt * n * (north * north - south * south + across);
		}
	}
}

/// The change of `f` along the velocity (a, b), from the side that the flow comes from.
static double upwind_change(const struct field *f, int i, int j, double a, double b)
{
	double along_x = a > 0 ? AT(f, i, j) - AT(f, i - 1, j) : AT(f, i + 1, j) - AT(f, i, j);
	double along_y = b > 0 ? AT(f, i, j) - AT(f, i, j - 1) : AT(f, i, j + 1) - AT(f, i, j);
	return a * along_x + b * along_y;
}

static double mean_of_four(const struct field *f, int i, int j)
{
	return (AT(f, i, j) + AT(f, i + 1, j) + AT(f, i, j + 1) + AT(f, i + 1, j + 1)) / 4;
}

void flow_advect_upwind(struct flow *flow, double dt)
{
	const struct field *u = &flow->u;
	const struct field *v = &flow->v;
	int n = flow->n;
	for (int j = 1; j <= n; j++)
		for (int i = 1; i < n; i++)
			AT(&flow->next_u, i, j) -=
				dt * n *
				upwind_change(u, i, j, AT(u, i, j), mean_of_four(v, i, j - 1));
	for (int j = 1; j < n; j++)
		for (int i = 1; i <= n; i++)
			AT(&flow->next_v, i, j) -=
				dt * n *
				upwind_change(v, i, j, mean_of_four(u, i - 1, j), AT(v, i, j));
}

void flow_divergence(const struct flow *flow, double factor, struct field *out)
{
	int n = flow->n;
	for (int j = 1; j <= n; j++)
		for (int i = 1; i <= n; i++)
			AT(out, i, j) = factor * n *
					(AT(&flow->u, i, j) - AT(&flow->u, i - 1, j) +
					 AT(&flow->v, i, j) - AT(&flow->v, i, j - 1));
}

void flow_project(struct flow *flow, double dt)
{
	int n = flow->n;
	flow_divergence(flow, 1 / dt, &flow->divergence);
	poisson_solve(&flow->solver, &flow->p, &flow->divergence);
	for (int j = 1; j <= n; j++)
		for (int i = 1; i < n; i++)
			AT(&flow->u, i, j) -=
				dt * n * (AT(&flow->p, i + 1, j) - AT(&flow->p, i, j));
	for (int j = 1; j < n; j++)
		for (int i = 1; i <= n; i++)
			AT(&flow->v, i, j) -=
				dt * n * (AT(&flow->p, i, j + 1) - AT(&flow->p, i, j));
}

void flow_step(struct flow *flow, double dt)
{
	flow_diffuse(flow, dt);
	if (flow->scheme == SCHEME_UPWIND)
		flow_advect_upwind(flow, dt);
	else
		flow_advect_central(flow, dt);
	field_swap(&flow->u, &flow->next_u);
	field_swap(&flow->v, &flow->next_v);
	flow_project(flow, dt);
	flow_apply_walls(flow);
	flow->time += dt;
	flow->steps++;
}
