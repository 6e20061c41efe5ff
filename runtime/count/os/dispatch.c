#include "dispatch.h"

#include "engine.h"
#include "identity.h"
#include "layout.h"
#include "mappings.h"
#include "notices.h"
#include "signal_delivery.h"
#include "signal_state.h"
#include "switch.h"
#include "syscalls.h"
#include "translator.h"

enum {
	XGETBV_BYTES = 3
};

#define VSYSCALL_PAGE UINT64_C(0xffffffffff600000)

static void raise_translation_fault(struct thread *thread, const struct translation *translation)
{
	uint64_t address = translation->fault_address;
	if (translation->fault == TRANSLATION_UNDEFINED_OPCODE) {
		signal_raise_fault(thread, SIGILL, ILL_ILLOPN, thread->pc);
		return;
	}
	if (page_floor(address) == VSYSCALL_PAGE)
		notice_refuse_at(address, "the vsyscall page", "link with glibc 2.14 or later");
	engine_lock();
	int code = mappings_find(address) ? SEGV_ACCERR : SEGV_MAPERR;
	engine_unlock();
	signal_raise_fault(thread, SIGSEGV, code, address);
}

static void run_translated_code(struct thread *thread)
{
	struct translation translation = translator_find(thread);
	if (!translation.entry) {
		raise_translation_fault(thread, &translation);
		return;
	}
	switch_enter(translation.entry);
	translator_left_cache(thread);
	switch (thread->exit_reason) {
	case EXIT_SYSCALL:
		thread->task->syscall_due = true;
		break;
	case EXIT_CPUID:
		identity_cpuid(thread);
		break;
	case EXIT_XGETBV:
		if (!identity_xgetbv(thread)) {
			thread->pc -= XGETBV_BYTES;
			signal_raise_fault(thread, SIGSEGV, SI_KERNEL, 0);
		}
		break;
	}
}

void dispatch_run(struct thread *thread)
{
	translator_thread_start(thread);
	signal_mask_resume(thread->task);
	for (;;) {
		if (thread->signal_waiting)
			signal_deliver(thread);
		else if (thread->task->syscall_due)
			syscall_make(thread);
		else
			run_translated_code(thread);
	}
}
