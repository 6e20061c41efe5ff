/// The code and the stacks of a stopped child, in the form that the unwinder takes them.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "symbols/unwinder.h"

struct live_module {
	struct elf_file *file;
	struct unwind_table *table;
	uint64_t load_bias;
};

struct live_process {
	pid_t pid;
	struct address_space space;
	VEC(struct live_module) modules;
};

/// The module with code at an address, which may have been mapped just now. The first is the
/// lowest. Valid until the next call.
const struct live_module *live_process_module(struct live_process *process, uint64_t runtime_addr);
uint64_t live_process_word(const struct live_process *process, uint64_t runtime_addr);
/// As with a sample from the kernel, nothing just below rsp can be read.
struct unwind_result live_process_unwind(const struct live_process *process,
					 const struct user_regs_struct *registers, uint32_t known,
					 code_location_list *frames);
void live_process_release(struct live_process *process);
