/// Emits the code between an exit and its target, and redirects the exit to it. It needs the lock.
#pragma once

#include "translate/places.h"
#include "translate/plt.h"

/// Copies the destination, which has no root, into the tree of a direct exit.
struct block *edges_add_child(struct exit *exit, const struct destination *to);
/// Adds an edge to the destination's root, and translates that if need be.
struct edge *edges_add(struct exit *exit, struct destination *to, enum count_edge_kind kind);

/// Adds one edge for a call to a PLT stub and the stub's jump to `function`. Should the stub's
/// pointer change, a new exit is taken instead, to the stub itself.
void edges_add_through_stub(struct exit *exit, enum count_edge_kind kind, struct destination *to,
			    const struct plt_stub *stub, struct destination *function);

/// Makes an edge lead to the engine, because its target is forgotten.
void edges_break(struct edge *edge);
/// Makes it lead to a root.
void edges_join(struct edge *edge, struct block *root);

/// A return counts its block before it takes an exit.
static inline bool exit_is_counted(const struct exit *exit)
{
	return exit->kind == EXIT_KIND_LANDING || exit->kind == EXIT_KIND_STRAY_RETURN;
}
