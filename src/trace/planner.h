/// Answers the processes' questions about how to patch their modules. Each file is planned once.
#pragma once

#include "trace/choice.h"
#include "trace/nesting.h"
#include "trace/session.h"

struct planner;

/// Borrows its arguments.
struct planner *planner_new(struct trace_choice *choice, struct recording *recording);
void planner_free(struct planner *planner);
DEFINE_RELEASE(planner, planner_free)

/// Grows as modules are planned.
const site_list *planner_sites(const struct planner *planner);
void planner_answer_requests(struct planner *planner, struct session *session);
/// Notes in the profile which functions the processes have patched, or have failed to.
void planner_note_outcomes(struct planner *planner);
