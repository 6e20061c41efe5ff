// What a counted program gets in place of the kernel's vDSO. That one reads a clock again if it was
// updated meanwhile, and differs from kernel to kernel, so its counts would not repeat.
#include <sys/syscall.h>

	.macro passed_on name, number
	.globl __vdso_\name
	.type __vdso_\name, @function
__vdso_\name:
	.cfi_startproc
	mov $\number, %eax
	syscall
	ret
	.cfi_endproc
	.size __vdso_\name, . - __vdso_\name
	.endm

	.text
	passed_on clock_gettime, SYS_clock_gettime
	passed_on clock_getres, SYS_clock_getres
	passed_on gettimeofday, SYS_gettimeofday
	passed_on time, SYS_time
	passed_on getcpu, SYS_getcpu

	.section .note.GNU-stack, "", @progbits
