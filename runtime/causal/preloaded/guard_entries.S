// Each of these shows its arguments to guards_check(), and jumps to the C library's function with
// the registers and the stack as they came. So syscall() may even clone or return twice.

	.set function_count, 0
	.macro GUARD name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	mov $function_count, %r11d
	jmp check_and_go_on
	.cfi_endproc
	.size \name, . - \name
	.set function_count, function_count + 1
	.endm

	.text
	GUARD syscall
	GUARD prctl
	GUARD setrlimit
	GUARD setrlimit64
	GUARD prlimit
	GUARD prlimit64

	.type check_and_go_on, @function
check_and_go_on:
	.cfi_startproc
	.irp register, rax, r9, r8, rcx, rdx, rsi, rdi
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov %r11, %rdi
	mov %rsp, %rsi
	call guards_check
	mov %rax, %r11
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *%r11
	.cfi_endproc
	.size check_and_go_on, . - check_and_go_on

	.section .note.GNU-stack, "", @progbits
