// The listener that counts the visits to a struct hotseat_point (%rdi). It is copied into images.
// A point of Fortran's serves all names, so the visit's name (%rsi, with its length in %rdx) may
// have to match a hash, as name_hash() in listener.c makes it.

#include "accel/rewriting/listener_code.h"

	.section .rodata
	.globl listener_code, listener_code_end
listener_code:
	endbr64
	// At LISTENER_SWITCH_OFFSET. It becomes a nop while visits are counted.
	ret

	mov LISTENER_WANTED_OFFSET(%rdi), %rax
	test %rax, %rax
	jz .Lcount

	mov $1, %ecx
	jmp .Lnext_byte
.Lhash_byte:
	imul $LISTENER_HASH_FACTOR, %rcx, %rcx
	movzbl (%rsi,%rdx), %r8d
	add %r8, %rcx
.Lnext_byte:
	dec %rdx
	jns .Lhash_byte
	cmp %rcx, %rax
	jne .Ldone

.Lcount:
	lock incq LISTENER_COUNT_OFFSET(%rdi)
.Ldone:
	ret
listener_code_end:

	.section .note.GNU-stack, "", @progbits
