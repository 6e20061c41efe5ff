/// System calls, made directly. The C library's wrappers would set errno, use vector registers and
/// be cancellation points, and the program may have replaced them. Failures are negative errnos.
#pragma once

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

enum {
	PAGE_BYTES = 4096,
	LARGEST_ERRNO = 4095
};

#define NS_PER_S UINT64_C(1000000000)

static inline long kernel_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	long result;
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

#define KERNEL_CALL_PADDED(number, a, b, c, d, e, f, ...) \
	kernel_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/// Takes a system call's number and up to six arguments.
#define KERNEL_CALL(...) KERNEL_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/// The address that a system call returned, or NULL if it failed.
static inline void *kernel_address(long result)
{
	return result < 0 && result >= -LARGEST_ERRNO ? NULL : (void *)result;
}

/// Maps zeroed memory, near `hint` if possible. Returns NULL on failure.
static inline void *kernel_map(uintptr_t hint, size_t size)
{
	return kernel_address(KERNEL_CALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/// Attaches a System V segment. Returns NULL on failure.
static inline void *kernel_attach(int32_t segment)
{
	return kernel_address(KERNEL_CALL(SYS_shmat, segment));
}

/// Returns the mask to give to kernel_restore_signals().
static inline uint64_t kernel_block_signals(void)
{
	const uint64_t all_signals = UINT64_MAX;
	uint64_t blocked = 0;
	KERNEL_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &all_signals, &blocked, sizeof(blocked));
	return blocked;
}

static inline void kernel_restore_signals(uint64_t blocked)
{
	KERNEL_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof(blocked));
}

static inline uint64_t kernel_clock_ns(clockid_t clock)
{
	struct timespec now = {0};
	KERNEL_CALL(SYS_clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t kernel_now_ns(void)
{
	return kernel_clock_ns(CLOCK_MONOTONIC);
}

/// Sleeps while *word is `expected`, for `longest_ns` (under a second) at most, and returns for how
/// long. Time for which the process was stopped, as by Ctrl-Z, does not count.
static inline uint64_t kernel_wait_for(_Atomic uint32_t *word, uint32_t expected,
				       uint64_t longest_ns)
{
	const struct timespec timeout = {.tv_nsec = (long)longest_ns};
	uint64_t start_ns = kernel_now_ns();
	KERNEL_CALL(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
	uint64_t elapsed_ns = kernel_now_ns() - start_ns;
	return elapsed_ns < longest_ns ? elapsed_ns : longest_ns;
}

#define KERNEL_SHORT_WAIT_NS (NS_PER_S / 100)

static inline uint64_t kernel_wait(_Atomic uint32_t *word, uint32_t expected)
{
	return kernel_wait_for(word, expected, KERNEL_SHORT_WAIT_NS);
}
