#include <math.h>

#include "cavity.h"

enum {
	STEPS_BETWEEN_CHECKS = 100
};

/// The flow is steady once no velocity changes faster than this.
#define STEADY_RATE 1e-6

static void simulate(struct flow *flow, const struct options *options)
{
	while (flow->time < options->end_time) {
		double dt = flow_stable_step(flow);
		flow_step(flow, dt);
		if (flow->steps % STEPS_BETWEEN_CHECKS != 0)
			continue;

		check_stability(flow);
		// After a step, the spare fields hold the velocities from before it.
		double rate = fmax(field_max_difference(&flow->u, &flow->next_u),
				   field_max_difference(&flow->v, &flow->next_v)) /
			      dt;
		if (options->verbose)
			print_progress(flow, rate);
		if (rate < STEADY_RATE)
			break;
	}
	check_stability(flow);
}

int main(int argc, char **argv)
{
	struct options options = options_default();
	options_parse(argc, argv, &options);
	options_check(&options);

	struct flow flow = flow_new(&options);
	if (options.restart_path)
		load_checkpoint(&flow, options.restart_path);
	simulate(&flow, &options);

	print_summary(&flow);
	if (options.vtk_path)
		write_vtk(&flow, options.vtk_path);
	if (options.csv_path)
		write_centre_lines(&flow, options.csv_path);
	if (options.save_path)
		save_checkpoint(&flow, options.save_path);
	flow_free(&flow);
	return 0;
}
