#include "identity.h"

#include "cpu.h"

#include <cpuid.h>
#include <string.h>

struct answer {
	uint32_t eax, ebx, ecx, edx;
};

#define ANY_SUBLEAF UINT32_MAX
#define LEAF_EXTENDED UINT32_C(0x80000000)
#define LEAF_EXTENDED_FEATURES (LEAF_EXTENDED + 1)
#define LEAF_FIRST_BRAND (LEAF_EXTENDED + 2)
#define LEAF_LAST_BRAND (LEAF_EXTENDED + 4)

enum {
	LEAF_FEATURES = 1,
	LEAF_MORE_FEATURES = 7,
	LEAF_XSAVE = 0xd,
	/// x87, SSE and AVX.
	HASWELL_COMPONENTS = 7,
	/// The features that stand for instructions, which the real processor must have too.
	INSTRUCTION_FEATURES = bit_SSE3 | bit_PCLMUL | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B |
			       bit_SSE4_1 | bit_SSE4_2 | bit_MOVBE | bit_POPCNT | bit_AES |
			       bit_AVX | bit_F16C | bit_RDRND,
	MORE_INSTRUCTION_FEATURES = bit_BMI | bit_AVX2 | bit_BMI2 | bit_RDSEED,
	EXTENDED_INSTRUCTION_FEATURES = bit_LAHF_LM | bit_LZCNT,
	/// Room for every component up to the protection keys.
	LEAST_XSAVE_BYTES = 2696,
};

// The features and caches are those that Valgrind reports, so that the C library picks the same
// routines and thresholds under both. Leaves that are not listed are zero.
static const struct {
	uint32_t leaf, subleaf;
	struct answer answer;
} haswell[] = {
	{0, ANY_SUBLEAF, {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
	{LEAF_FEATURES, ANY_SUBLEAF, {0x306c3, 0x02100800, 0x7ffafbff, 0xbfebfbff}},
	// Descriptors of the TLBs, then the caches: 32 KiB twice, 256 KiB and 8 MiB.
	{2, ANY_SUBLEAF, {0x76036301, 0x00f0b6ff, 0, 0x00c10000}},
	{4, 0, {0x1c004121, 0x01c0003f, 0x3f, 0}},
	{4, 1, {0x1c004122, 0x01c0003f, 0x3f, 0}},
	{4, 2, {0x1c004143, 0x01c0003f, 0x1ff, 0}},
	{4, 3, {0x1c03c163, 0x03c0003f, 0x1fff, 6}},
	// MONITOR, and power management.
	{5, ANY_SUBLEAF, {0x40, 0x40, 3, 0x42120}},
	{6, ANY_SUBLEAF, {0x77, 2, 9, 0}},
	{LEAF_MORE_FEATURES, 0, {0, 0x427aa, 0, 0}},
	// Performance counters, and the topology: four cores of two threads.
	{0xa, ANY_SUBLEAF, {0x07300803, 0, 0, 0x603}},
	{0xb, 0, {1, 2, 0x100, 2}},
	{0xb, 1, {4, 8, 0x201, 2}},
	{LEAF_XSAVE, 0, {HASWELL_COMPONENTS, LEAST_XSAVE_BYTES, LEAST_XSAVE_BYTES, 0}},
	{LEAF_XSAVE, 2, {0x100, 0x240, 0, 0}},
	{LEAF_EXTENDED, ANY_SUBLEAF, {LEAF_EXTENDED + 8, 0, 0, 0}},
	{LEAF_EXTENDED_FEATURES, ANY_SUBLEAF, {0, 0, 0x21, 0x2c100800}},
	// The second-level cache, the invariant time stamp, and the widths of addresses.
	{LEAF_EXTENDED + 6, ANY_SUBLEAF, {0, 0, 0x01006040, 0}},
	{LEAF_EXTENDED + 7, ANY_SUBLEAF, {0, 0, 0, 0x100}},
	{LEAF_EXTENDED + 8, ANY_SUBLEAF, {0x3027, 0, 0, 0}},
};

static const char brand[3 * sizeof(struct answer)] = "Haswell, as presented by hotseat count";

static bool is_native;

void identity_init(bool native)
{
	is_native = native;
}

static struct answer real_answer(uint32_t leaf, uint32_t subleaf)
{
	struct answer real;
	__cpuid_count(leaf, subleaf, real.eax, real.ebx, real.ecx, real.edx);
	return real;
}

static struct answer haswell_answer(uint32_t leaf, uint32_t subleaf)
{
	struct answer answer = {0};
	if (leaf >= LEAF_FIRST_BRAND && leaf <= LEAF_LAST_BRAND)
		memcpy(&answer, brand + (leaf - LEAF_FIRST_BRAND) * sizeof(answer), sizeof(answer));
	for (size_t i = 0; i < sizeof(haswell) / sizeof(haswell[0]); i++)
		if (haswell[i].leaf == leaf &&
		    (haswell[i].subleaf == subleaf || haswell[i].subleaf == ANY_SUBLEAF))
			answer = haswell[i].answer;
	return answer;
}

static struct answer fixed_answer(uint32_t leaf, uint32_t subleaf)
{
	struct answer answer = haswell_answer(leaf, subleaf);
	if (leaf == LEAF_FEATURES) {
		answer.ecx &= real_answer(leaf, 0).ecx | ~INSTRUCTION_FEATURES;
	} else if (leaf == LEAF_MORE_FEATURES) {
		answer.ebx &= real_answer(leaf, 0).ebx | ~MORE_INSTRUCTION_FEATURES;
	} else if (leaf == LEAF_EXTENDED_FEATURES) {
		answer.ecx &= real_answer(leaf, 0).ecx | ~EXTENDED_INSTRUCTION_FEATURES;
	} else if (leaf == LEAF_XSAVE && subleaf == 0) {
		// XSAVE runs on the real processor, which must not write past the program's buffer.
		uint32_t real_bytes = real_answer(leaf, 0).ebx;
		if (real_bytes > answer.ebx)
			answer.ebx = answer.ecx = real_bytes;
	}
	return answer;
}

void identity_cpuid(struct thread *thread)
{
	uint64_t *registers = thread->registers;
	uint32_t leaf = (uint32_t)registers[GUEST_RAX];
	uint32_t subleaf = (uint32_t)registers[GUEST_RCX];
	struct answer answer = is_native ? real_answer(leaf, subleaf) : fixed_answer(leaf, subleaf);
	registers[GUEST_RAX] = answer.eax;
	registers[GUEST_RBX] = answer.ebx;
	registers[GUEST_RCX] = answer.ecx;
	registers[GUEST_RDX] = answer.edx;
}

bool identity_xgetbv(struct thread *thread)
{
	uint32_t selector = (uint32_t)thread->registers[GUEST_RCX];
	if (selector > 1)
		return false;
	// Register 1 has the components in use, and may overstate them.
	uint64_t components = cpu_enabled_components();
	if (!is_native)
		components &= HASWELL_COMPONENTS;
	thread->registers[GUEST_RAX] = (uint32_t)components;
	thread->registers[GUEST_RDX] = components >> 32;
	return true;
}
