#include <math.h>

#include "cavity.h"

double kinetic_energy(const struct flow *flow)
{
	return (field_dot(&flow->u, &flow->u) + field_dot(&flow->v, &flow->v)) / 2 / flow->n /
	       flow->n;
}

double max_divergence(const struct flow *flow)
{
	struct field divergence = field_new(flow->n);
	flow_divergence(flow, 1, &divergence);
	double largest = field_max_abs(&divergence);
	field_free(&divergence);
	return largest;
}

double vorticity_at(const struct flow *flow, int i, int j)
{
	return flow->n * (AT(&flow->v, i + 1, j) - AT(&flow->v, i, j) - AT(&flow->u, i, j + 1) +
			  AT(&flow->u, i, j));
}

void stream_function(const struct flow *flow, struct field *out)
{
	field_fill(out, 0);
	for (int j = 1; j <= flow->n; j++)
		for (int i = 1; i <= flow->n; i++)
			AT(out, i, j) = AT(out, i, j - 1) + AT(&flow->u, i, j) / flow->n;
}

double enstrophy(const struct flow *flow)
{
	double sum = 0;
	for (int j = 1; j < flow->n; j++)
		for (int i = 1; i < flow->n; i++)
			sum += pow(vorticity_at(flow, i, j), 2);
	return sum / 2 / flow->n / flow->n;
}

double lid_drag(const struct flow *flow)
{
	double shear = 0;
	for (int i = 1; i < flow->n; i++)
		shear += AT(&flow->u, i, flow->n + 1) - AT(&flow->u, i, flow->n);
	return flow->viscosity * shear;
}

/// The least u on the vertical centre line.
double strongest_backflow(const struct flow *flow)
{
	double least = 0;
	for (int j = 1; j <= flow->n; j++)
		least = fmin(least, AT(&flow->u, flow->n / 2, j));
	return least;
}

/// Where the parabola through three equally spaced values has its vertex, from the middle one.
static double vertex_offset(double before, double middle, double after)
{
	double curvature = before - 2 * middle + after;
	return curvature > 0 ? (before - after) / (2 * curvature) : 0;
}

struct vortex primary_vortex(const struct flow *flow)
{
	struct field psi = field_new(flow->n);
	stream_function(flow, &psi);
	int x = 1;
	int y = 1;
	for (int j = 1; j < flow->n; j++) {
		for (int i = 1; i < flow->n; i++) {
			if (AT(&psi, i, j) < AT(&psi, x, y)) {
				x = i;
				y = j;
			}
		}
	}
	double least = AT(&psi, x, y);
	struct vortex vortex = {
		.x = (x + vertex_offset(AT(&psi, x - 1, y), least, AT(&psi, x + 1, y))) / flow->n,
		.y = (y + vertex_offset(AT(&psi, x, y - 1), least, AT(&psi, x, y + 1))) / flow->n,
		.stream_function = least,
	};
	field_free(&psi);
	return vortex;
}

void check_stability(const struct flow *flow)
{
	if (!field_is_finite(&flow->u) || !field_is_finite(&flow->v) || !field_is_finite(&flow->p))
		fail("the solution blew up before time %g", flow->time);
}
