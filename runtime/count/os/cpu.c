#include "cpu.h"

#include "kernel.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>

enum {
	LEGACY_COMPONENTS = 0x03,
	VECTOR_COMPONENTS = 0xe7,
	LEAF_XSAVE = 0xd,
	X87_CONTROL_INITIAL = 0x37f,
	MXCSR_INITIAL = 0x1f80,
	MXCSR_DEFINED_BITS = 0xffff,
};

uint32_t cpu_vector_components;
uint32_t cpu_vector_bytes;
bool cpu_has_fsgsbase;
uint64_t cpu_engine_fs_base;

uint64_t cpu_enabled_components(void)
{
	uint32_t low, high;
	__asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (uint64_t)high << 32 | low;
}

bool cpu_init(void)
{
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE))
		return false;
	cpu_vector_components = cpu_enabled_components() & VECTOR_COMPONENTS;
	cpu_vector_bytes = offsetof(struct _xstate, ymmh);
	if (cpu_vector_components != LEGACY_COMPONENTS) {
		int last = 31 - __builtin_clz(cpu_vector_components);
		unsigned size, offset;
		__cpuid_count(LEAF_XSAVE, last, size, offset, ecx, edx);
		cpu_vector_bytes = offset + size;
	}
	cpu_has_fsgsbase = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	cpu_engine_fs_base = cpu_fs_base();
	return cpu_vector_bytes <= VECTOR_STATE_BYTES;
}

uint64_t cpu_fs_base(void)
{
	uint64_t base = 0;
	if (cpu_has_fsgsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		KERNEL_CALL(SYS_arch_prctl, ARCH_GET_FS, &base);
	return base;
}

void cpu_set_fs_base(uint64_t base)
{
	if (cpu_has_fsgsbase)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		KERNEL_CALL(SYS_arch_prctl, ARCH_SET_FS, base);
}

void vector_state_reset(void *state)
{
	struct _xstate *area = state;
	memset(area, 0, cpu_vector_bytes);
	area->fpstate.cwd = X87_CONTROL_INITIAL;
	area->fpstate.mxcsr = MXCSR_INITIAL;
}

void vector_state_sanitise(void *state, bool extended)
{
	struct _xstate *area = state;
	uint64_t present = extended ? area->xstate_hdr.xstate_bv : LEGACY_COMPONENTS;
	area->xstate_hdr = (struct _xsave_hdr){.xstate_bv = present & cpu_vector_components};
	area->fpstate.mxcsr &= MXCSR_DEFINED_BITS;
}
