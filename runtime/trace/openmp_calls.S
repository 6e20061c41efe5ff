#include "openmp_calls.h"

// How many of the remaining arguments go in registers.
#define IN_REGISTERS 4

	.text

	.globl openmp_call
	.hidden openmp_call
	.type openmp_call, @function
openmp_call:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %rdi, %r11
	mov %rsi, %rdi
	mov %rdx, %rsi

	// Copy all of them to the stack, with room to pop the first ones even if there are fewer.
	lea 8 * IN_REGISTERS(, %rcx, 8), %rax
	sub %rax, %rsp
	and $-16, %rsp
	jrcxz 2f
1:	mov -8(%r8, %rcx, 8), %rax
	mov %rax, -8(%rsp, %rcx, 8)
	dec %rcx
	jnz 1b
2:
.irp register, rdx, rcx, r8, r9
	pop %\register
.endr
	xor %eax, %eax
	call *%r11
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size openmp_call, . - openmp_call

	.globl task_stubs
	.hidden task_stubs
	.type task_stubs, @function
	.balign TASK_STUB_BYTES
task_stubs:
	.cfi_startproc
	.set index, 0
.rept TASK_STUB_COUNT
	endbr64
	mov $index, %edx
	jmp openmp_run_task
	.balign TASK_STUB_BYTES, 0xcc
	.set index, index + 1
.endr
	.cfi_endproc
	.size task_stubs, . - task_stubs

	.section .note.GNU-stack, "", @progbits
