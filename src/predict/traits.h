/// A few numbers that say what kind of program this is, to see whether a model knows its kind.
#pragma once

struct program;
struct call_graph;
struct estimates;

enum trait {
	TRAIT_FUNCTIONS,
	/// IR instructions in the mean function.
	TRAIT_FUNCTION_SIZE,
	/// The rest are shares, from 0 to 1. Of the functions:
	TRAIT_WITHOUT_IR,
	TRAIT_WITHOUT_CODE,
	TRAIT_UNREACHED,
	/// Of the instructions:
	TRAIT_IN_LOOPS,
	/// Of the call sites:
	TRAIT_POINTER_CALLS,
	/// 1 for a library, and 0 for a program.
	TRAIT_WITHOUT_MAIN,
	TRAIT_COUNT,
};

struct traits {
	float values[TRAIT_COUNT];
};

struct traits traits_measure(const struct program *program, const struct call_graph *calls,
			     const struct estimates *estimates);

/// If a value is well outside the range of the training programs, says so in a phrase for the
/// caller to free. Otherwise returns NULL.
char *trait_describe_if_unusual(enum trait trait, float value, float least, float most);
