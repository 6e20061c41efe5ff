/// What the sampler gives: whole stacks, as addresses in modules.
#pragma once

#include "symbols/unwinder.h"
#include "target/proc.h"

static inline bool code_location_equals(struct code_location left, struct code_location right)
{
	return left.address == right.address && left.module == right.module;
}

/// The only frame of blocked time that no look could find the place of.
#define BRIEF_WAITS_LOCATION ((struct code_location){.module = NO_INDEX, .address = UINT64_MAX - 1})

enum module_kind {
	MODULE_FILE,
	/// All the code of one process that comes from no file.
	MODULE_GENERATED,
	MODULE_KERNEL,
};

/// It never changes once made, and stays until the sampler is freed, so another thread may read it.
struct sampled_module {
	enum module_kind kind;
	/// As its process sees it, or a name in brackets.
	char *path;
	/// NULL if there is none, or it could not be read. The sampler goes on using its libelf
	/// handle.
	struct elf_file *file;
	/// The root folder of its process, or -1.
	int root_fd;
	/// For generated code, the process's id as it knows it.
	pid_t own_pid;
	/// For generated code, the earlier module that its process got a copy of by fork, or
	/// NO_INDEX.
	uint32_t forked_from;
};

/// A thread, for as long as it runs one program.
struct sampled_thread {
	/// Numbered from 0, and never used again.
	uint32_t serial;
	/// Changes with `name`.
	uint32_t revision;
	pid_t pid;
	pid_t tid;
	char name[TASK_NAME_BYTES];
	char program[TASK_NAME_BYTES];
};

struct sample {
	const struct sampled_thread *thread;
	/// Index in the events that were asked for. The one after the last is time off the CPU.
	uint32_t metric;
	/// How many samples had this stack, and what they stand for together.
	uint64_t count;
	uint64_t value;
	/// Innermost first. Modules are indices in the sampler's.
	const struct code_location *frames;
	size_t frame_count;
	enum unwind_end end;
};

/// The sample is valid during the call only.
struct sample_sink {
	void (*take)(void *context, const struct sample *sample);
	void *context;
};

/// For programs in which a tracer has put its own return addresses on the stack.
struct return_finder {
	/// Returns the address that one in `module` stands for: itself, unless it is the tracer's.
	uint64_t (*find)(void *context, const struct sampled_thread *thread,
			 const struct sampled_module *module, uint64_t load_bias,
			 uint64_t runtime_addr);
	void *context;
};

/// A process whose threads are all stopped.
struct paused_process {
	/// The frames of all of them: every place at which they will go on, if no stack is cut.
	code_location_list frames;
	bool stacks_are_whole;
};

struct pause_action {
	void (*run)(void *context, const struct paused_process *process);
	void *context;
};

struct sampler_counts {
	uint64_t lost_samples;
	uint64_t lost_records;
	uint64_t lost_switch_records;
	uint64_t throttles;
	/// Samples that were given the stack of a stop, and those stops.
	uint64_t deep_samples;
	uint64_t deep_stops;
};
