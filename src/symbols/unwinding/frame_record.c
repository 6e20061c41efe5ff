#include "symbols/unwinding/frame_record.h"

#include "symbols/machine_code.h"
#include "symbols/unwinding/unwind_rules.h"

enum {
	LARGEST_BELIEVED_FRAME_BYTES = 16 * 1024
};

static bool may_follow_generated_call(const struct stack_memory *memory, uint64_t runtime_addr)
{
	uint8_t before[LONGEST_CALL_BYTES];
	return !memory->read_code ||
	       !memory->read_code(memory->process_context, runtime_addr - sizeof(before),
				  sizeof(before), before) ||
	       machine_bytes_end_with_call(before, sizeof(before));
}

static bool could_be_return_address(const struct frame_state *state,
				    const struct address_space *space, uint64_t runtime_addr)
{
	// A call comes before it, in the same mapping.
	const struct code_mapping *mapping = address_space_find(space, runtime_addr - 1);
	if (mapping && mapping->table)
		return unwind_table_is_return_address(mapping->table,
						      runtime_addr - mapping->load_bias);
	return mapping && may_follow_generated_call(state->memory, runtime_addr);
}

/// A stub may pop its return address while it rearranges arguments.
static bool has_return_address_in_register(const struct frame_state *state,
					   const struct address_space *space)
{
	for (unsigned number = 0; number < UNWIND_RIP; number++)
		if (((state->known & ~state->saved) >> number & 1) &&
		    could_be_return_address(state, space, state->values[number]))
			return true;
	return false;
}

bool frame_record_is_own(struct frame_state *state, const struct address_space *space, bool in_call)
{
	uint64_t rsp = state->values[UNWIND_RSP];
	uint64_t rbp;
	if (!frame_state_register(state, UNWIND_RBP, &rbp))
		return false;
	if (rbp - rsp > LARGEST_BELIEVED_FRAME_BYTES || (rbp - rsp) % WORD_BYTES != 0 ||
	    (!in_call && has_return_address_in_register(state, space)))
		return frame_state_stop(state, UNWIND_NO_RULE);

	uint64_t word;
	for (uint64_t place = rsp; place <= rbp; place += WORD_BYTES) {
		if (!frame_state_read(state, place, &word))
			return false;
		if (could_be_return_address(state, space, word))
			return frame_state_stop(state, UNWIND_NO_RULE);
	}
	if (!frame_state_read(state, rbp + WORD_BYTES, &word))
		return false;
	// Reading the code of every generated caller would cost a system call a frame.
	const struct code_mapping *caller = address_space_find(space, word);
	return (caller && !caller->table) || could_be_return_address(state, space, word) ||
	       frame_state_stop(state, UNWIND_NO_RULE);
}
