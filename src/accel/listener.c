#include "accel/listener.h"

#include <hotseat.h>
#include <string.h>

#include "base/file.h"
#include "target/live_code.h"
#include "target/proc.h"

enum {
	COUNT_OFFSET = offsetof(struct hotseat_point, notes[1]),
	/// One byte turns counting on and off, so threads may be running it meanwhile.
	SWITCH_OFFSET = 4,
	OPCODE_RET = 0xc3,
	PREFIX_LOCK = 0xf0,
};

// clang-format off
static const uint8_t IDLE_CODE[] = {
	0xf3, 0x0f, 0x1e, 0xfa,         // endbr64
	OPCODE_RET,                     // ret, or lock
	0x48, 0xff, 0x47, COUNT_OFFSET, // incq COUNT_OFFSET(%rdi)
	OPCODE_RET,
};
// clang-format on

void listener_append_code(struct buffer *out)
{
	buffer_append(out, IDLE_CODE, sizeof(IDLE_CODE));
}

bool listener_is_ours(pid_t tid, uint64_t code_runtime_addr)
{
	uint8_t code[sizeof(IDLE_CODE)];
	if (proc_read_memory(tid, code_runtime_addr, sizeof(code), code) != sizeof(code))
		return false;
	if (code[SWITCH_OFFSET] == PREFIX_LOCK)
		code[SWITCH_OFFSET] = OPCODE_RET;
	return memcmp(code, IDLE_CODE, sizeof(code)) == 0;
}

void listener_set_counting(pid_t pid, uint64_t point_runtime_addr, bool counts)
{
	AUTO(fd_close) int memory = live_code_open(pid);
	uint64_t code_runtime_addr;
	const uint8_t byte = counts ? PREFIX_LOCK : OPCODE_RET;
	if (live_code_read(memory, point_runtime_addr + offsetof(struct hotseat_point, listener),
			   &code_runtime_addr, sizeof(code_runtime_addr)) &&
	    listener_is_ours(proc_living_thread(pid), code_runtime_addr))
		live_code_write(memory, code_runtime_addr + SWITCH_OFFSET, &byte, sizeof(byte));
}

bool listener_read_visits(pid_t tid, uint64_t point_runtime_addr, uint64_t *out)
{
	return proc_read_memory(tid, point_runtime_addr + COUNT_OFFSET, sizeof(*out), out) ==
	       sizeof(*out);
}
