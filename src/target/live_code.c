#include "target/live_code.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/proc.h"

/// `cmp $imm32, %eax` is five bytes long whatever follows this one, and changes only the flags,
/// which mean nothing at a function's entry.
static const uint8_t compare_opcode = 0x3d;

int live_code_open(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/mem", proc_living_thread(pid));
	return open(path, O_RDWR | O_CLOEXEC);
}

bool live_code_read(int memory, uint64_t runtime_addr, void *out, size_t size)
{
	return pread(memory, out, size, (off_t)runtime_addr) == (ssize_t)size;
}

bool live_code_write(int memory, uint64_t runtime_addr, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, (off_t)runtime_addr) == (ssize_t)size;
}

enum live_state live_entry_state(int memory, const struct live_entry *entry)
{
	uint8_t bytes[PATCH_BYTES];
	if (!live_code_read(memory, entry->runtime_addr, bytes, PATCH_BYTES))
		return LIVE_UNKNOWN;
	if (memcmp(bytes, entry->jump, PATCH_BYTES) == 0)
		return LIVE_PATCHED;
	if (memcmp(bytes, entry->original, PATCH_BYTES) == 0 ||
	    (entry->is_nop && bytes[0] == compare_opcode))
		return LIVE_UNPATCHED;
	return LIVE_UNKNOWN;
}

/// Interrupts each processor that runs a registered process. The return from an interrupt is
/// serialising, so none goes on with bytes that it fetched before (Intel SDM volume 3, "Handling
/// Self- and Cross-Modifying Code").
static bool serialise_processors(void)
{
	return syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) == 0;
}

bool live_entry_toggle(int memory, const struct live_entry *entry, bool is_wanted)
{
	if (!live_code_write(memory, entry->runtime_addr, &compare_opcode, 1))
		return false;
	return !is_wanted || (serialise_processors() &&
			      live_code_write(memory, entry->runtime_addr + 1, entry->jump + 1,
					      PATCH_BYTES - 1) &&
			      serialise_processors() &&
			      live_code_write(memory, entry->runtime_addr, entry->jump, 1));
}

bool live_entry_replace(int memory, const struct live_entry *entry, bool is_wanted)
{
	return live_code_write(memory, entry->runtime_addr,
			       is_wanted ? entry->jump : entry->original, PATCH_BYTES);
}
