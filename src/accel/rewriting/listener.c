#include "accel/rewriting/listener.h"

#include <assert.h>
#include <hotseat.h>
#include <string.h>

#include "accel/rewriting/listener_code.h"
#include "base/file.h"
#include "target/live_code.h"
#include "target/proc.h"

enum {
	OPCODE_RET = 0xc3,
	OPCODE_NOP = 0x90,
};

static_assert(LISTENER_WANTED_OFFSET == offsetof(struct hotseat_point, notes[0]) &&
		      LISTENER_COUNT_OFFSET == offsetof(struct hotseat_point, notes[1]),
	      "the assembler cannot read the structure");

static size_t code_bytes(void)
{
	return (size_t)(listener_code_end - listener_code);
}

void listener_append_code(struct buffer *out)
{
	buffer_append(out, listener_code, code_bytes());
}

bool listener_is_ours(pid_t tid, uint64_t code_runtime_addr)
{
	AUTO(memory_release) uint8_t *code = memory_new(code_bytes(), 1);
	if (proc_read_memory(tid, code_runtime_addr, code_bytes(), code) != code_bytes())
		return false;
	if (code[LISTENER_SWITCH_OFFSET] == OPCODE_NOP)
		code[LISTENER_SWITCH_OFFSET] = OPCODE_RET;
	return memcmp(code, listener_code, code_bytes()) == 0;
}

static uint64_t name_hash(const char *name)
{
	uint64_t hash = 1;
	for (size_t i = strlen(name); i-- > 0;)
		hash = hash * LISTENER_HASH_FACTOR + (uint8_t)name[i];
	return hash;
}

void listener_set_counting(pid_t pid, uint64_t point_runtime_addr, const char *only_name,
			   bool counts)
{
	AUTO(fd_close) int memory = live_code_open(pid);
	uint64_t code_runtime_addr;
	if (!live_code_read(memory, point_runtime_addr + offsetof(struct hotseat_point, listener),
			    &code_runtime_addr, sizeof(code_runtime_addr)) ||
	    !listener_is_ours(proc_living_thread(pid), code_runtime_addr))
		return;
	const uint64_t wanted = only_name ? name_hash(only_name) : 0;
	const uint8_t opcode = counts ? OPCODE_NOP : OPCODE_RET;
	live_code_write(memory, point_runtime_addr + LISTENER_WANTED_OFFSET, &wanted,
			sizeof(wanted));
	live_code_write(memory, code_runtime_addr + LISTENER_SWITCH_OFFSET, &opcode,
			sizeof(opcode));
}

bool listener_read_visits(pid_t tid, uint64_t point_runtime_addr, uint64_t *out)
{
	return proc_read_memory(tid, point_runtime_addr + LISTENER_COUNT_OFFSET, sizeof(*out),
				out) == sizeof(*out);
}
