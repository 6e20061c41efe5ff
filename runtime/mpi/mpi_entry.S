#include "mpi_entry.h"

#define REGISTER_ARGUMENTS 6
#define STACK_ARGUMENTS (MPI_MAX_ARGUMENTS - REGISTER_ARGUMENTS)

	.text
	.globl mpi_entries
	.hidden mpi_entries
	.type mpi_entries, @function
	.balign MPI_ENTRY_BYTES
mpi_entries:
	.cfi_startproc
	.set entry, 0
.rept MPI_ENTRY_COUNT
	endbr64
	mov $entry, %eax
	jmp .Lgather_arguments
	.balign MPI_ENTRY_BYTES
	.set entry, entry + 1
.endr

// An odd number of words also aligns the stack for the call.
.Lgather_arguments:
.rept STACK_ARGUMENTS
	push 8 * STACK_ARGUMENTS(%rsp)
	.cfi_adjust_cfa_offset 8
.endr
.irp register, r9, r8, rcx, rdx, rsi, rdi
	push %\register
	.cfi_adjust_cfa_offset 8
.endr
	mov %eax, %edi
	mov %rsp, %rsi
	call mpi_dispatch
	add $8 * MPI_MAX_ARGUMENTS, %rsp
	.cfi_adjust_cfa_offset -8 * MPI_MAX_ARGUMENTS
	ret
	.cfi_endproc
	.size mpi_entries, . - mpi_entries

	.section .note.GNU-stack, "", @progbits
