#include "target/thread_kind.h"

#include <sys/syscall.h>

enum thread_kind thread_kind_of_call(long system_call)
{
	switch (system_call) {
	case -1:
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		return THREAD_RUNNING;
	case SYS_clock_nanosleep:
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_pause:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_restart_syscall:
	case SYS_select:
	case SYS_wait4:
	case SYS_waitid:
		return THREAD_ASLEEP;
	default:
		return THREAD_FRAGILE;
	}
}

bool call_only_moves_data(long system_call)
{
	switch (system_call) {
	case SYS_fallocate:
	case SYS_fdatasync:
	case SYS_fsync:
	case SYS_ftruncate:
	case SYS_msync:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_read:
	case SYS_readv:
	case SYS_sync:
	case SYS_sync_file_range:
	case SYS_syncfs:
	case SYS_write:
	case SYS_writev:
		return true;
	default:
		return false;
	}
}
