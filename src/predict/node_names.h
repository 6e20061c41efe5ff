/// Which function of the IR each node of the graph is.
#pragma once

#include "predict/call_graph.h"

struct node_name {
	/// NULL for a node without IR.
	const char *symbol;
	/// The base name of its source if only this source sees the function, else "".
	const char *file;
	/// Its IR does not do all that the source does.
	bool is_approximate;
};

/// Returns one name for each node, for the caller to free. The program's rows own the strings.
struct node_name *node_names_make(const struct program *program, const struct call_graph *calls);
