/// Tells the modules of the program that is scored from the others in a recording.
#pragma once

#include "predict/predict.h"

/// How much a recorded module has in common with one of the program's, from least to most.
enum likeness {
	LIKENESS_NONE,
	/// The base name, but not the build id.
	LIKENESS_NAME,
	LIKENESS_BUILD,
};

struct own_module {
	/// Borrowed from the prediction.
	const char *path;
	/// Hexadecimal, or "" if it has none. IR and sources have none.
	char *build_id;
	/// A program, or IR or an object that may be part of one; not a shared library.
	bool is_program;
	/// The most that any recorded module had in common with it.
	enum likeness best;
};

/// The program and its libraries with IR.
typedef VEC(struct own_module) own_modules;

/// Guard the result with own_modules_release().
own_modules own_modules_of(const struct prediction *rows);
void own_modules_release(own_modules *modules);

/// Compares a recorded module with all of them, and keeps their `best` up to date.
enum likeness own_modules_compare(own_modules *modules, const char *path, const char *build_id);

/// Once all were compared: the likeness that a recorded program needs to count as this one. If
/// nothing is like it, any program may be another build of it.
enum likeness own_modules_needed_likeness(const own_modules *modules);

/// Once all were compared: the path of one that was recorded in another build only, or NULL.
const char *own_modules_other_build(const own_modules *modules);
