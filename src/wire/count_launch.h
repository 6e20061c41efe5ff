/// How the counting engine is started, by hotseat and by itself at every exec.
///
/// The engine gets the program's own arguments. Its environment holds the two variables below and
/// then the program's variables, each behind COUNT_GUEST_PREFIX, which keeps LD_PRELOAD and its
/// like from acting on the engine.
#pragma once

#define COUNT_ENGINE_NAME "hotseat-count"
/// The absolute path of the folder for the settings and the raw files.
#define COUNT_FOLDER_VARIABLE "HOTSEAT_COUNT_FOLDER"
/// The path that would have been given to execve().
#define COUNT_PROGRAM_VARIABLE "HOTSEAT_COUNT_PROGRAM"
#define COUNT_GUEST_PREFIX '+'

/// In the folder: a line "PATH<tab>REASON" for each program that was executed natively.
#define COUNT_UNCOUNTED_FILE "uncounted"
/// In the folder, after a process id: one line on why the engine ended that process.
#define COUNT_REFUSED_SUFFIX ".refused"

enum {
	COUNT_EXIT_REFUSED = 125,
	COUNT_EXIT_CANNOT_RUN = 126,
	COUNT_EXIT_NOT_FOUND = 127,
};
