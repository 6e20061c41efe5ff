// Copied into instrumented images, where indirect calls go through it. It counts the pair of site
// and target in a hash table, and jumps to the target. It changes only the flags, and never moves
// the stack pointer, so a signal handler can unwind from any instruction.
//
// On entry %rdi is the target, and the site has left its own %rdi in the red zone.

#include "accel/rewriting/call_recorder.h"

#define TARGET -8(%rsp)
#define SITE_RDI (CALL_SITE_RDI_OFFSET + 8)(%rsp)
#define SAVED(index) (-24 - 8 * (index))(%rsp)

	.section .rodata
	.balign 8
	.globl call_recorder, call_recorder_end
call_recorder:
.Lstart:
	mov %rdi, TARGET
	mov %rax, SAVED(0)
	mov %rcx, SAVED(1)
	mov %rdx, SAVED(2)

	// The key is the site's number plus 1, above the target's distance, or 0 if it is too far.
	lea .Lstart(%rip), %rax
	sub %rax, %rdi
	movslq %edi, %rax
	cmp %rax, %rdi
	je 1f
	xor %edi, %edi
1:	mov %edi, %edi
	mov (%rsp), %rax
	mov CALL_SITE_NUMBER_OFFSET(%rax), %eax
	inc %eax
	shl $32, %rax
	or %rax, %rdi

	movabs $0x9e3779b97f4a7c15, %rdx
	imul %rdi, %rdx
	shr $40, %rdx
	and .Lmask(%rip), %rdx
	shl $4, %rdx
	lea .Lstart(%rip), %rax
	add .Ltable_distance(%rip), %rax
	add %rax, %rdx
	mov $CALL_RECORDER_PROBES, %ecx

2:	add $16, %rdx
	mov (%rdx), %rax
	test %rax, %rax
	jnz 3f
	lock cmpxchg %rdi, (%rdx)
	je 4f
3:	cmp %rax, %rdi
	je 4f
	dec %ecx
	jnz 2b
	// The first slot counts the calls for which there was no room.
	lea .Lstart(%rip), %rdx
	add .Ltable_distance(%rip), %rdx

4:	incq 8(%rdx)
	mov SAVED(2), %rdx
	mov SAVED(1), %rcx
	mov SAVED(0), %rax
	mov SITE_RDI, %rdi
	jmp *TARGET

	// A struct call_recorder_settings.
	.balign 8
.Ltable_distance:
	.quad 0
.Lmask:
	.quad 0
call_recorder_end:

	.section .note.GNU-stack, "", @progbits
