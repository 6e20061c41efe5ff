#include "target/thread_state.h"

#include <linux/rseq.h>
#include <stddef.h>
#include <sys/ptrace.h>

#include "target/proc.h"

/// PTRACE_GET_RSEQ_CONFIGURATION, which older headers lack.
#define GET_RSEQ_CONFIGURATION 0x420f

static bool is_in_call(const struct user_regs_struct *registers)
{
	return (long)registers->orig_rax >= 0;
}

bool thread_awaits_restart(const struct user_regs_struct *registers)
{
	long code = -(long)registers->rax;
	return is_in_call(registers) && code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK;
}

bool thread_may_be_in_sequence(pid_t tid, const struct user_regs_struct *registers)
{
	struct {
		uint64_t runtime_addr;
		uint32_t others[4];
	} area = {0};
	uint64_t sequence = 0;
	if (!is_in_call(registers) &&
	    ptrace(GET_RSEQ_CONFIGURATION, tid, sizeof(area), &area) > 0 && area.runtime_addr)
		proc_read_memory(tid, area.runtime_addr + offsetof(struct rseq, rseq_cs),
				 sizeof(sequence), &sequence);
	return sequence != 0;
}
