// Copied into another process, with a struct stub_data behind it. It changes no flag and does not
// touch the thread's stack, which may be a goroutine's.

#include <asm/unistd.h>

#define PROT_READ_WRITE 3
#define MAP_PRIVATE_ANONYMOUS 0x22
#define SHM_RDONLY_REMAP_EXEC 0150000
#define WORD(index) (injection_stub_end + 8 * (index))(%rip)

	.section .rodata
	.balign 8
	.globl injection_stub, injection_stub_end
injection_stub:
	mov $__NR_mmap, %eax
	mov $0, %edi
	mov WORD(1), %rsi
	mov $PROT_READ_WRITE, %edx
	mov $MAP_PRIVATE_ANONYMOUS, %r10d
	mov $-1, %r8
	mov %rdi, %r9
	syscall
	lea (%rax, %rsi), %r8

	mov %rax, %rsi
	mov $__NR_shmat, %eax
	mov WORD(0), %edi
	mov $SHM_RDONLY_REMAP_EXEC, %edx
	syscall

	// Only if both worked are the two results the same.
	not %rsi
	lea 1(%rax, %rsi), %rcx
	jrcxz 1f
	jmp 2f
1:	mov %r8, %rsp
	mov WORD(2), %rdi
	mov WORD(3), %rsi
	mov WORD(4), %rdx
	call *%rax

2:	.set index, 5
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rsp
	mov WORD(index), %\register
	.set index, index + 1
	.endr
	jmp *WORD(index)
	.balign 8
injection_stub_end:

	.section .note.GNU-stack, "", @progbits
