#include "trace/stub_returns.h"

#include "trace/session.h"

/// Returns 0 if the process has gone.
static uint64_t read_return(struct stub_returns *returns, const struct sampled_thread *thread,
			    uint64_t load_bias, uint32_t stub)
{
	uint64_t key = index_pair(thread->serial, stub);
	uint32_t index = index_map_get(&returns->by_thread_and_stub, key);
	if (index != NO_INDEX)
		return returns->addresses.items[index];

	uint64_t address = 0;
	uint64_t place = load_bias + returns->live->stub_returns_elf_vaddr + stub * sizeof(address);
	if (proc_read_memory(thread->tid, place, sizeof(address), &address) != sizeof(address))
		return 0;
	index_map_put(&returns->by_thread_and_stub, key, (uint32_t)returns->addresses.count);
	VEC_PUSH(&returns->addresses, address);
	return address;
}

static uint64_t find(void *context, const struct sampled_thread *thread,
		     const struct sampled_module *module, uint64_t load_bias, uint64_t runtime_addr)
{
	struct stub_returns *returns = context;
	uint64_t stub =
		(runtime_addr - load_bias - returns->live->stub_code_elf_vaddr) / RETURN_STUB_BYTES;
	if (stub >= MAX_RETURN_STUBS || !session_is_runtime(module->path))
		return runtime_addr;
	uint64_t address = returns->live->stub_returns[stub];
	return address == STUB_RETURN_DIFFERS
		       ? read_return(returns, thread, load_bias, (uint32_t)stub)
		       : address;
}

struct return_finder stub_returns_finder(struct stub_returns *returns)
{
	return (struct return_finder){.find = find, .context = returns};
}

void stub_returns_release(struct stub_returns *returns)
{
	index_map_release(&returns->by_thread_and_stub);
	vec_release(&returns->addresses);
}
