/// Asks hotseat how to patch a module, and waits for the answer.
#pragma once

#include <link.h>

#include "wire/trace_session.h"

/// Without an answer, the result asks for nothing.
struct plan_answer request_plan(const struct link_map *module);
