/// What the text report of a count says about its simulations, and about the parts that it covers.
#pragma once

#include "analysis/views.h"
#include "report/page.h"

/// Says which parts of the run were counted, unless all was.
void page_counted_parts(const struct page *page);

bool profile_has_simulation(const struct profile *profile);
/// Appends the functions with the most cycles, and their misses.
void page_simulated_functions(const struct page *page, const struct views *views);
/// Appends the whole run's misses and their rates, with the models that they come from.
void page_simulated_totals(const struct page *page, const struct views *views);
