/// Incompressible flow in a unit square whose lid slides to the right at unit speed.
///
/// Finite differences on a staggered grid: pressure at the centre of cell (i, j), u on its right
/// face and v on its upper face. Each step advances the momentum explicitly, and then projects the
/// velocity onto a field without divergence by solving a Poisson equation for the pressure.
#pragma once

#include <stdbool.h>
#include <stdio.h>

/// n by n values, indexed from 1, inside a ring of ghost cells.
struct field {
	int n;
	double *values;
};

#define AT(field, i, j) ((field)->values[(j) * ((field)->n + 2) + (i)])

struct field field_new(int n);
void field_free(struct field *field);
void field_fill(struct field *field, double value);
void field_copy(struct field *to, const struct field *from);
void field_swap(struct field *a, struct field *b);
void field_add_scaled(struct field *to, double factor, const struct field *from);
void field_scale_and_add(struct field *to, double factor, const struct field *from);
double field_dot(const struct field *a, const struct field *b);
double field_rms(const struct field *field);
double field_max_abs(const struct field *field);
double field_max_difference(const struct field *a, const struct field *b);
double field_mean(const struct field *field);
void field_remove_mean(struct field *field);
/// Gives each wall a zero normal derivative.
void field_mirror_edges(struct field *field);
bool field_is_finite(const struct field *field);

enum solver_kind {
	SOLVER_MULTIGRID,
	SOLVER_CG,
	SOLVER_SOR,
	SOLVER_JACOBI,
};

enum scheme {
	SCHEME_CENTRAL,
	SCHEME_UPWIND,
};

struct options {
	int cells;
	double reynolds;
	double end_time;
	double tolerance;
	enum solver_kind solver;
	enum scheme scheme;
	bool verbose;
	const char *vtk_path;
	const char *csv_path;
	const char *save_path;
	const char *restart_path;
};

struct options options_default(void);
void options_usage(FILE *out);
double options_number(const char *text, double least, double most);
enum solver_kind options_solver(const char *name);
enum scheme options_scheme(const char *name);
void options_parse(int argc, char **argv, struct options *options);
void options_check(const struct options *options);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/// One grid of the multigrid hierarchy.
struct level {
	struct field correction;
	struct field source;
	struct field residual;
	struct level *coarser;
};

struct level *multigrid_new(int n);
void multigrid_free(struct level *level);
void multigrid_restrict(const struct field *fine, struct field *coarse);
void multigrid_prolong(const struct field *coarse, struct field *fine);
void multigrid_solve_coarsest(struct field *p, const struct field *source);
void multigrid_cycle(struct level *level, struct field *p, const struct field *source);

/// Solves laplacian(p) = source, with no flux through the walls.
struct poisson {
	enum solver_kind kind;
	double tolerance;
	struct field residual;
	struct field direction;
	struct field product;
	struct level *levels;
	long iterations;
};

struct poisson poisson_new(int n, enum solver_kind kind, double tolerance);
void poisson_free(struct poisson *solver);
void poisson_apply(struct field *p, struct field *out);
void poisson_residual(struct field *p, const struct field *source, struct field *out);
/// One red-black sweep. `weight` is 1 for Gauss-Seidel, and more for over-relaxation.
void poisson_relax(struct field *p, const struct field *source, double weight);
bool poisson_converged(struct poisson *solver, struct field *p, const struct field *source);
/// Each of these improves `p`, and returns the iterations that it took.
int poisson_multigrid(struct poisson *solver, struct field *p, const struct field *source);
int poisson_cg(struct poisson *solver, struct field *p, const struct field *source);
int poisson_sor(struct poisson *solver, struct field *p, const struct field *source);
int poisson_jacobi(struct poisson *solver, struct field *p, const struct field *source);
void poisson_solve(struct poisson *solver, struct field *p, const struct field *source);

struct flow {
	int n;
	double viscosity;
	enum scheme scheme;
	double time;
	long steps;
	struct field u;
	struct field v;
	struct field p;
	struct field next_u;
	struct field next_v;
	struct field divergence;
	struct poisson solver;
};

struct flow flow_new(const struct options *options);
void flow_free(struct flow *flow);
void flow_apply_walls(struct flow *flow);
double flow_stable_step(const struct flow *flow);
void flow_diffuse(struct flow *flow, double dt);
void flow_advect_central(struct flow *flow, double dt);
void flow_advect_upwind(struct flow *flow, double dt);
void flow_divergence(const struct flow *flow, double factor, struct field *out);
void flow_project(struct flow *flow, double dt);
void flow_step(struct flow *flow, double dt);

struct vortex {
	double x;
	double y;
	double stream_function;
};

double kinetic_energy(const struct flow *flow);
double max_divergence(const struct flow *flow);
/// These two are at the upper right corner of each cell.
double vorticity_at(const struct flow *flow, int i, int j);
void stream_function(const struct flow *flow, struct field *out);
double enstrophy(const struct flow *flow);
double lid_drag(const struct flow *flow);
double strongest_backflow(const struct flow *flow);
struct vortex primary_vortex(const struct flow *flow);
void check_stability(const struct flow *flow);

void print_progress(const struct flow *flow, double rate_of_change);
void print_summary(const struct flow *flow);
FILE *open_file(const char *path, const char *mode);
void close_file(FILE *file, const char *path);
void write_vtk(const struct flow *flow, const char *path);
void write_centre_lines(const struct flow *flow, const char *path);
void save_checkpoint(const struct flow *flow, const char *path);
void load_checkpoint(struct flow *flow, const char *path);
