/// How the counting engine is started, by hotseat and by itself at every exec.
///
/// The engine gets the program's own arguments. Its environment holds the variables below and
/// then the program's variables, each behind COUNT_GUEST_PREFIX, which keeps LD_PRELOAD and its
/// like from acting on the engine. Every other variable without the prefix is a setting, which
/// the engine can read with getenv() and hands on to the next.
#pragma once

#include <stdint.h>

#define COUNT_ENGINE_NAME "hotseat-count"
/// The absolute path of the folder for the settings and the raw files.
#define COUNT_FOLDER_VARIABLE "HOTSEAT_COUNT_FOLDER"
/// The path that would have been given to execve().
#define COUNT_PROGRAM_VARIABLE "HOTSEAT_COUNT_PROGRAM"
/// Optional: an open descriptor of the program, for when its path does not survive the exec.
#define COUNT_DESCRIPTOR_VARIABLE "HOTSEAT_COUNT_DESCRIPTOR"
/// Optional: the program's soft and hard RLIMIT_AS, which the engine itself could not live within.
#define COUNT_ADDRESS_LIMIT_VARIABLE "HOTSEAT_COUNT_ADDRESS_LIMIT"
/// Optional: if set, the program sees the real processor.
#define COUNT_NATIVE_CPU_VARIABLE "HOTSEAT_COUNT_NATIVE_CPU"
#define COUNT_GUEST_PREFIX '+'

/// In the folder: a struct count_notices, which the first engine creates. Every process has it
/// mapped, and so can write to it even after giving up its privileges or its descriptors.
#define COUNT_NOTICES_FILE "notices"

enum {
	COUNT_EXIT_REFUSED = 125,
	COUNT_EXIT_CANNOT_RUN = 126,
	COUNT_EXIT_NOT_FOUND = 127,
	COUNT_NOTICE_SLOTS = 63,
	COUNT_NOTICE_TEXT_BYTES = 504,
};

enum count_notice_kind {
	/// Unfinished or withdrawn.
	COUNT_NOTICE_NONE,
	/// The engine ended the process, with one of the statuses above.
	COUNT_NOTICE_REFUSED,
	/// A program or process ran without being counted.
	COUNT_NOTICE_UNCOUNTED,
	COUNT_NOTICE_KINDS
};

struct count_notice {
	/// An enum count_notice_kind, stored last.
	_Atomic uint32_t kind;
	int32_t pid;
	/// A message for the user, which may quote any bytes of a path.
	char text[COUNT_NOTICE_TEXT_BYTES];
};

struct count_notices {
	/// By kind, including the notices for which no slot was left.
	_Atomic uint32_t totals[COUNT_NOTICE_KINDS];
	_Atomic uint32_t slots_taken;
	struct count_notice slots[COUNT_NOTICE_SLOTS];
};
