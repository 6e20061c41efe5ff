#include <asm/unistd.h>

#define SI_CODE 8
#define LAST_POLL_CODE 6

	.text
	.hidden signal_entry, signal_return

// The handler of pthread_cancel() unwinds the stack, and no unwinder knows an injected runtime. So
// that handler is jumped to, with no frame of ours left.
	.globl signal_entry
	.type signal_entry, @function
signal_entry:
	mov SI_CODE(%rsi), %eax
	dec %eax
	cmp $LAST_POLL_CODE, %eax
	jb tick_take

	push %rdi
	push %rsi
	push %rdx
	mov %rdx, %rdi
	call signal_pass_on
	pop %rdx
	pop %rsi
	pop %rdi
	test %rax, %rax
	jz 1f
	jmp *%rax
1:	ret
	.size signal_entry, . - signal_entry

// Unwinders know a signal's frame by exactly these bytes, if no rules cover them.
	nop
	.globl signal_return
	.type signal_return, @function
signal_return:
	movq $__NR_rt_sigreturn, %rax
	syscall
	.size signal_return, . - signal_return

	.section .note.GNU-stack, "", @progbits
