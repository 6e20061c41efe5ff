/// Takes the place of the C library's backtrace(), to leave the return stubs out of it.

#include "kernel.h"
#include "stubs.h"

/// glibc's other name for its own.
int __backtrace(void **frames, int capacity);
__attribute__((visibility("default"))) int backtrace(void **frames, int capacity);

/// Enough for most callers, who may be handling a signal on a small stack.
enum {
	FRAMES_ON_STACK = 200
};

int backtrace(void **frames, int capacity)
{
	if (capacity <= 0)
		return 0;

	// Each of the program's frames may have two of a stub's, and so may the first frame, which
	// is this function.
	int raw_capacity = capacity < INT32_MAX / 3 ? 3 * (capacity + 1) : INT32_MAX;
	size_t raw_bytes = (size_t)raw_capacity * sizeof(void *);
	void *on_stack[FRAMES_ON_STACK];
	void **raw = raw_capacity <= FRAMES_ON_STACK ? on_stack : kernel_map(0, raw_bytes);
	if (!raw)
		return __backtrace(frames, capacity);

	int raw_count = __backtrace(raw, raw_capacity);
	int own = 0;
	while (own < raw_count && stub_is_frame((uintptr_t)raw[own]))
		own++;
	int count = 0;
	for (int i = own + 1; i < raw_count && count < capacity; i++)
		if (!stub_is_frame((uintptr_t)raw[i]))
			frames[count++] = raw[i];
	if (raw != on_stack)
		KERNEL_CALL(SYS_munmap, raw, raw_bytes);
	return count;
}
