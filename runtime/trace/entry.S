// The way into and out of a traced function. Every register but the flags is preserved, since an
// optimised caller may know which ones its callee leaves alone. Calls and returns stay paired, so
// the processor predicts each return.

#include "stub_layout.h"

#define DW_EH_PE_pcrel_sdata4 0x1b
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_const1s 0x09
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_plus 0x22
#define DW_OP_shl 0x24
#define DW_OP_ge 0x2a
#define DW_OP_lit(n) (0x30 + (n))
#define DW_OP_breg(n) (0x70 + (n))
#define DW_OP_deref_size 0x94
#define DWARF_RSP 7
#define DWARF_R11 11
#define DWARF_RIP 16

#define SAVED_BYTES 72
// Where a stub's instructions end.
#define STUB_PUSH_END 10
#define STUB_JUMP_END 15
// How far above the caller's stack pointer the CFAs of a stub's two frames are.
#define FIRST_CFA_OFFSET 2
#define SECOND_CFA_OFFSET 4

// A DWARF expression of 13 bytes: the address that the current stub's instruction ending at `end`
// refers to. It adds the displacement, which is positive, to the end of the instruction.
#define TARGET_OF(end) DW_OP_breg(DWARF_RIP), 0, DW_OP_const1s, 256 - STUB_BYTES, DW_OP_and, \
	DW_OP_lit(end), DW_OP_plus, DW_OP_dup, DW_OP_lit(4), DW_OP_minus, DW_OP_deref_size, 4, \
	DW_OP_plus

.macro save_scratch_registers
.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.cfi_adjust_cfa_offset 8
.endr
.endm

.macro restore_scratch_registers
.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.cfi_adjust_cfa_offset -8
.endr
.endm

	.text

// A thunk jumps here with three words on the stack: where the function goes on, its code for
// hook_enter(), and the caller's return address. Words just below the stack pointer are in the
// red zone, which signals leave alone.
	.globl entry_hook
	.hidden entry_hook
	.type entry_hook, @function
	.balign 64
entry_hook:
	.cfi_startproc
	.cfi_def_cfa_offset 24
	endbr64
	save_scratch_registers
	mov %rdi, %rdx
	mov SAVED_BYTES + 8(%rsp), %edi
	lea SAVED_BYTES + 16(%rsp), %rsi
	call hook_enter
	mov %rax, SAVED_BYTES + 8(%rsp)
	test %rax, %rax
	restore_scratch_registers
	jz 1f
	// Drop the return address: the stub knows it, and calls the function in the caller's place.
	add $24, %rsp
	.cfi_def_cfa_offset 0
	notrack jmp *-16(%rsp)
	.cfi_def_cfa_offset 24
1:	add $16, %rsp
	.cfi_def_cfa_offset 8
	notrack jmp *-16(%rsp)
	.cfi_endproc
	.size entry_hook, . - entry_hook

// An unwinder sees two frames for each stub, and neither takes up any stack. The first finds the real
// return address; the second has the personality routine that notices an exception passing.
//
// Unwinders tell frames apart by an address on the stack, and abort if they take one of these for a
// caller that catches. libgcc goes by the CFA, so both have CFAs just above the caller's stack
// pointer. LLVM's libunwind goes by the stack pointer of frames with a personality, which is why
// there are two: the first frame's is the caller's, and only the second's can differ.
	.globl stub_code
	.hidden stub_code
	.type stub_code, @function
	.balign 64
stub_code:
	.cfi_startproc
	// CFA = rsp + FIRST_CFA_OFFSET, plus 8 once the stub has pushed.
	.cfi_escape DW_CFA_def_cfa_expression, 11, DW_OP_breg(DWARF_RSP), FIRST_CFA_OFFSET, \
		DW_OP_breg(DWARF_RIP), 0, DW_OP_lit(STUB_BYTES - 1), DW_OP_and, \
		DW_OP_lit(STUB_PUSH_END), DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
	// The second frame gets the real return address in r11. It is the operand of the push.
	.cfi_escape DW_CFA_expression, DWARF_R11, 13, TARGET_OF(STUB_PUSH_END)
	// The second frame's code ends where the stub's jump leads.
	.cfi_escape DW_CFA_val_expression, DWARF_RIP, 15, TARGET_OF(STUB_JUMP_END), \
		DW_OP_lit(1), DW_OP_minus
	.set index, 0
.rept STUB_COUNT
	call *-24(%rsp)
	push stub_returns + 8 * index(%rip)
	{disp32} jmp return_hook
	int3
	.set index, index + 1
.endr
	.cfi_endproc
	.size stub_code, . - stub_code

// Never runs.
	.type stub_second_frame, @function
stub_second_frame:
	.cfi_startproc
	.cfi_personality DW_EH_PE_pcrel_sdata4, hook_unwind
	.cfi_def_cfa_offset SECOND_CFA_OFFSET - FIRST_CFA_OFFSET
	.cfi_escape DW_CFA_val_expression, DWARF_RSP, 2, DW_OP_lit(SECOND_CFA_OFFSET), DW_OP_minus
	.cfi_register DWARF_RIP, DWARF_R11
	.skip STUB_BYTES, 0xcc
	.cfi_endproc
	.size stub_second_frame, . - stub_second_frame

// A stub jumps here with the real return address back in its place.
	.type return_hook, @function
return_hook:
	.cfi_startproc
	save_scratch_registers
	lea SAVED_BYTES(%rsp), %rdi
	call hook_return
	restore_scratch_registers
	ret
	.cfi_endproc
	.size return_hook, . - return_hook

	.section .note.GNU-stack, "", @progbits
