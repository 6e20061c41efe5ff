#include "switch.h"
#include "thread.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

#define GUEST(number) %gs:THREAD_REGISTERS + 8 * number
#define EXIT_SIGNAL 0

.macro routine name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
.endm

.macro label name
	.globl \name
\name:
.endm

// Sets the base of fs to %rsi. Clobbers what a system call does, and %rdi.
.macro set_fs_base
	cmpb $0, cpu_has_fsgsbase(%rip)
	je 1f
	wrfsbase %rsi
	jmp 2f
1:	mov $ARCH_SET_FS, %edi
	mov $SYS_arch_prctl, %eax
	syscall
2:
.endm

.macro vector_state instruction
	mov %gs:THREAD_VECTOR_STATE, %rcx
	mov cpu_vector_components(%rip), %eax
	xor %edx, %edx
	\instruction (%rcx)
.endm

// Loads a system call's number from %rdi, and its arguments from the array at %rsi.
.macro syscall_arguments
	mov %rdi, %rax
	mov 0(%rsi), %rdi
	mov 16(%rsi), %rdx
	mov 24(%rsi), %r10
	mov 32(%rsi), %r8
	mov 40(%rsi), %r9
	mov 8(%rsi), %rsi
.endm

	.text

routine switch_enter
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, %gs:THREAD_ENGINE_STACK
	mov %rdi, %gs:THREAD_ENTRY
	mov %gs:THREAD_FS_BASE, %rsi
	set_fs_base
	vector_state xrstor64
	// From this store on, the signal handler steps the thread to an instruction boundary.
	// A signal that came before it is seen by the test.
	movb $1, %gs:THREAD_IN_CACHE
	cmpb $0, %gs:THREAD_SIGNAL_WAITING
	jne .Lturn_back
	pushq %gs:THREAD_FLAGS
	popfq
	.set number, 0
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov GUEST(number), %\register
	.set number, number + 1
	.endr
	jmp *%gs:THREAD_ENTRY
.Lturn_back:
	movb $0, %gs:THREAD_IN_CACHE
	movq $EXIT_SIGNAL, %gs:THREAD_EXIT_REASON
	jmp .Lresume_engine

routine switch_exit
	// This ends any stepping, before the trap flag could be saved as the program's.
	movb $0, %gs:THREAD_IN_CACHE
	.set number, 0
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov %\register, GUEST(number)
	.set number, number + 1
	.endr
	mov %gs:THREAD_ENGINE_STACK, %rsp
	pushfq
	popq %gs:THREAD_FLAGS
	vector_state xsave64
	cmpb $0, cpu_has_fsgsbase(%rip)
	je .Lresume_engine
	rdfsbase %rax
	mov %rax, %gs:THREAD_FS_BASE
.Lresume_engine:
	// C wants the direction and alignment-check flags clear. It does no floating-point
	// arithmetic here, so the program's rounding mode and x87 stack can stay.
	pushq $0
	popfq
	mov cpu_engine_fs_base(%rip), %rsi
	set_fs_base
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

routine switch_syscall
	syscall_arguments
label switch_syscall_check
	cmpb $0, %gs:THREAD_SIGNAL_WAITING
	jne switch_syscall_postpone
	syscall
label switch_syscall_done
	ret
label switch_syscall_postpone
	mov $SYSCALL_POSTPONED, %rax
	ret

routine switch_copy
	mov %rdx, %rcx
label switch_copy_access
	rep movsb
	mov $1, %eax
	ret
label switch_copy_failed
	xor %eax, %eax
	ret

routine switch_clone
	push %rbx
	push %r12
	mov %rdx, %rbx
	mov %rcx, %r12
	syscall_arguments
	syscall
	test %rax, %rax
	jz 1f
	pop %r12
	pop %rbx
	ret
1:	xor %ebp, %ebp
	mov %r12, %rdi
	call *%rbx
	ud2

routine switch_end_thread
	movb $0, (%rdi)
	mov %rsi, %rdi
	mov $SYS_exit, %eax
	syscall
	ud2

routine switch_to_context
	mov %rdi, %rsp
	jmp switch_signal_return

routine switch_signal_return
	mov $SYS_rt_sigreturn, %rax
	syscall
	ud2

	.section .note.GNU-stack, "", @progbits
