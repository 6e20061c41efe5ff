/// The one data model. A `struct profile` holds definitions only, and so stays small; the records
/// that refer to them (weights, costs, events) stream through a writer or a reader.
#pragma once

#include <stdbool.h>

#include "base/string_table.h"
#include "profile/experiments.h"

enum metric_basis {
	BASIS_EXACT,
	BASIS_SAMPLED,
	BASIS_ESTIMATED,
	BASIS_PREDICTED,
	BASIS_COUNT,
};

/// The metric of a trace: nanoseconds between events.
#define METRIC_WALL_TIME "wall-time"
/// Metrics of a recording: nanoseconds on a CPU, and blocked.
#define METRIC_CPU_TIME "cpu-time"
#define METRIC_OFF_CPU_TIME "off-cpu-time"
/// The first metric of a count.
#define METRIC_INSTRUCTIONS "instructions"
#define UNIT_NS "ns"
#define UNIT_COUNT "count"

/// What `struct profile` has as its `kind`.
#define KIND_TRACE "trace"
#define KIND_RECORD "record"
#define KIND_COUNT "count"
#define KIND_SCHED "sched"

struct metric {
	const char *name;
	const char *unit;
	enum metric_basis basis;
};

struct module {
	const char *path;
	/// Hexadecimal, or "".
	const char *build_id;
};

/// The path of the module that kernel frames are in.
#define KERNEL_MODULE_PATH "[kernel]"
/// A function that stands for blocked time whose place is not known.
#define BRIEF_WAITS_NAME "[brief waits]"

/// False for a shared library, going by its name, and for what is no file.
bool module_is_program(const struct module *module);

struct function {
	struct module_id module;
	/// The linkage name.
	const char *symbol;
	/// The name for people.
	const char *name;
	/// "" if unknown.
	const char *file;
	/// 0 if unknown.
	uint32_t line;
	/// Tells apart the functions of a module that agree in all of the above; usually 0.
	uint32_t ordinal;
};

/// A place in a function.
struct frame {
	struct function_id function;
	/// Of the instruction or the call; "" and 0 if unknown.
	const char *file;
	uint32_t line;
	/// The function is inlined into the next frame outwards.
	bool inlined;
};

/// A stack is its innermost frame and the stack of that frame's caller, which has a lower id.
struct stack {
	/// Or STACK_ROOT, or STACK_CUT.
	struct stack_id parent;
	struct frame_id frame;
};

enum {
	MAX_INSTRUCTION_BYTES = 15
};

/// An instruction that was counted, or called.
struct code_site {
	/// As the module's file has it. For generated code, where it was in the process.
	uint64_t address;
	/// Its function is the one whose machine code has the instruction. Its line may be one of a
	/// function that was inlined there.
	struct frame_id frame;
	/// 0 if the bytes are not known.
	uint8_t length;
	uint8_t bytes[MAX_INSTRUCTION_BYTES];
};

struct thread {
	uint32_t pid;
	uint32_t tid;
	const char *name;
	/// The base name of the program that the process was running.
	const char *program;
};

/// The files of a job mean the same communicator if they agree in its key and its groups, which
/// for an intercommunicator are the other way round on the other side.
struct communicator {
	/// Tells apart communicators with the same groups.
	uint64_t key;
	/// "" if it has none.
	const char *name;
	/// Its ranks in the job, as rank_list_format() writes them.
	const char *members;
	/// The same for the remote group of an intercommunicator, and otherwise "".
	const char *remote_members;
	/// Set by the profile: the sizes of the two groups.
	uint32_t size;
	uint32_t remote_size;
};

/// What a fact is about.
enum fact_subject {
	FACT_OF_RUN,
	FACT_OF_FUNCTION,
	FACT_OF_THREAD,
	FACT_OF_MODULE,
	FACT_SUBJECT_COUNT,
};

/// A named value about the run or one of its parts: a count of losses, a predicted share.
struct fact {
	enum fact_subject subject;
	/// The function's, thread's or module's index; 0 for the run.
	uint32_t index;
	const char *name;
	double number;
	/// NULL for a fact that is a number.
	const char *text;
	/// Set by the profile: its `fact_revision` when the fact last changed.
	uint64_t revision;
};

/// A zeroed profile is empty. Its strings belong to it.
struct profile {
	/// The command that made it, such as "trace".
	const char *kind;
	/// The measured command line.
	string_list command;

	VEC(struct metric) metrics;
	VEC(struct module) modules;
	VEC(struct function) functions;
	VEC(struct frame) frames;
	VEC(struct stack) stacks;
	VEC(struct code_site) sites;
	VEC(struct thread) threads;
	VEC(struct communicator) communicators;
	VEC(struct fact) facts;
	struct experiments experiments;

	/// Counts the changes to facts.
	uint64_t fact_revision;

	struct string_table strings;
	/// What identifies each module and each function, in the order of their ids.
	struct string_table module_keys;
	struct string_table function_keys;
	/// The same for communicators, in a profile that others are merged into.
	struct string_table communicator_keys;
	struct index_map fact_by_key;
	/// By function. A function's frames mostly come together, so its own small map is in the
	/// cache.
	VEC(struct function_frames {
		uint32_t first;
		struct index_map others;
	}) function_frames;
	/// Has those of the first `indexed_stacks` stacks that do not follow their parents.
	struct index_map stack_by_key;
	size_t indexed_stacks;
};

void profile_release(struct profile *profile);

/// Names the run, and records the machine and the date.
void profile_describe_run(struct profile *profile, const char *kind, char *const *command);

/// Drops the command line and all facts, so that the definitions and experiments can serve a new
/// run.
void profile_forget_run(struct profile *profile);

/// Whether both command lines are the same, but for the name of the program.
bool profile_has_same_arguments(const struct profile *one, const struct profile *other);

/// These copy their strings. Equal modules and equal functions get one id.
struct metric_id profile_add_metric(struct profile *profile, struct metric metric);
struct module_id profile_intern_module(struct profile *profile, struct module module);
struct function_id profile_intern_function(struct profile *profile, struct function function);
struct thread_id profile_add_thread(struct profile *profile, struct thread thread);

/// The index is NO_INDEX if there is none of that name.
struct metric_id profile_find_metric(const struct profile *profile, const char *name);

/// Replaces any fact with the same subject, index and name.
void profile_set_fact(struct profile *profile, struct fact fact);
/// Sets a fact about the run. A count of 0 and a NULL text are left out.
void profile_set_count(struct profile *profile, const char *name, uint64_t count);
void profile_set_text(struct profile *profile, const char *name, const char *text);
void profile_set_function_number(struct profile *profile, struct function_id function,
				 const char *name, double number);
/// Returns NULL if there is no such fact.
const struct fact *profile_find_fact(const struct profile *profile, enum fact_subject subject,
				     uint32_t index, const char *name);
/// The fact's number, or 0 if there is no such fact.
double profile_number(const struct profile *profile, enum fact_subject subject, uint32_t index,
		      const char *name);
/// The same as a whole number. What is negative, not a number or beyond 2^63 gives 0.
uint64_t profile_count(const struct profile *profile, enum fact_subject subject, uint32_t index,
		       const char *name);
/// The fact's text, or NULL if there is no such fact or it is a number.
const char *profile_text(const struct profile *profile, enum fact_subject subject, uint32_t index,
			 const char *name);

/// What follows FACT_CONDITION in the name, or NULL if the fact is no condition of the run.
const char *fact_condition_label(const struct fact *fact);

/// True if the function was patched in or out while the program ran, so that calls are missing.
bool function_is_partly_traced(const struct profile *profile, struct function_id function);

/// True of a region that was only counted from some time on.
bool function_is_muted(const struct profile *profile, struct function_id function);

/// False if a trace missed calls of functions that were patched, or ended before the program did.
bool profile_has_all_calls(const struct profile *profile);

/// The last name that the thread is known to have had.
const char *profile_thread_name(const struct profile *profile, struct thread_id thread);

/// Adds a line to FACT_WARNINGS, unless it is there.
PRINTF_LIKE(2, 3) void profile_add_warning(struct profile *profile, const char *format, ...);
/// The lines of FACT_WARNINGS. Guard the result with string_list_release().
string_list profile_warnings(const struct profile *profile);

/// "trace", "recording" or "count": what to call the profile in a sentence.
const char *profile_noun(const struct profile *profile);

/// Whether it is the sum of several files.
bool profile_is_merged(const struct profile *profile);
/// Why the profile does not cover the whole run, or NULL if it does. The caller frees it.
char *profile_cut_short_reason(const struct profile *profile);
