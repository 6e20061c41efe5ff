/// A thread that tells the engine, for each module that starts to run, where its parts begin.
#pragma once

#include "count/part_marks.h"

struct part_server;

/// Listens in the engine's folder. `parts` is the server's until it is stopped.
MUST_CHECK struct error *part_server_start(const char *folder, part_list *parts,
					   struct debug_search places, struct part_server **out);
/// Ends the thread and frees the server.
void part_server_stop(struct part_server *server);
