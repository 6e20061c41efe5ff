// The first byte of the injected runtime. It may be called between any two of the program's
// instructions, so it keeps the flags.
	.section .text.entry, "ax"
	.globl injected_entry
	.hidden injected_entry
injected_entry:
	pushfq
	cld
	call injected_start
	popfq
	ret

	.section .note.GNU-stack, "", @progbits
