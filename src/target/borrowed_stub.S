// Copied into another process. It makes one system call, and then gives the thread back from the
// struct return_frame on its stack. A tracer that is alive never lets it get that far. No
// instruction here changes a flag.

#include <asm/unistd.h>

#define SIG_SETMASK 2
#define SIGNAL_SET_BYTES 8
#define RED_ZONE_BYTES 128

	.section .rodata
	.globl borrowed_stub, borrowed_stub_open, borrowed_stub_close, borrowed_stub_call
	.globl borrowed_stub_return, borrowed_stub_end
borrowed_stub:
borrowed_stub_open:
	syscall
	mov %rax, (%rsp)
	jmp borrowed_stub_return

borrowed_stub_close:
	movq $-1, (%rsp)
borrowed_stub_call:
	syscall

borrowed_stub_return:
	pop %rdi
	mov $__NR_close, %eax
	syscall

	mov $__NR_rt_sigprocmask, %eax
	mov $SIG_SETMASK, %edi
	mov %rsp, %rsi
	mov $0, %edx
	mov $SIGNAL_SET_BYTES, %r10d
	syscall
	pop %rax

	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	pop %\register
	.endr
	ret $RED_ZONE_BYTES
borrowed_stub_end:

	.section .note.GNU-stack, "", @progbits
