/// Says in a profile which parts of the run were counted, and why any was not.
#pragma once

#include "count/simulation.h"

void part_notes_write(const struct simulation_options *options,
		      const struct part_findings *findings, struct profile *profile);
