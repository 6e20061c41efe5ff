#include "target/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

#include "base/file.h"
#include "target/perf_event.h"

enum {
	CONTROL_PAGE_BYTES = 4096,
	FETCH_STEP_BYTES = 64,
	/// The registers, and the innermost frames.
	FETCHED_AHEAD_BYTES = 512,
	HAND_BACK_BYTES = 4096,
};

bool perf_ring_open(int cpu, size_t size_bytes, size_t wake_bytes, struct perf_ring *out)
{
	struct perf_event_attr attribute = {
		.size = sizeof(attribute),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.watermark = true,
		.wakeup_watermark = (uint32_t)wake_bytes,
		.use_clockid = true,
		.clockid = PERF_CLOCK,
	};
	int fd = perf_open(&attribute, 0, cpu);
	if (fd < 0)
		return false;
	void *memory = mmap(NULL, CONTROL_PAGE_BYTES + size_bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		// Over the limit on locked memory, the kernel says EPERM, as it does for a denial.
		int code = errno == EPERM ? ENOMEM : errno;
		fd_close(&fd);
		errno = code;
		return false;
	}
	*out = (struct perf_ring){.fd = fd, .control = memory, .size_bytes = size_bytes};
	return true;
}

void perf_ring_release(struct perf_ring *ring)
{
	if (ring->control) {
		munmap(ring->control, CONTROL_PAGE_BYTES + ring->size_bytes);
		fd_close(&ring->fd);
	}
	buffer_release(&ring->joined);
	*ring = (struct perf_ring){0};
}

void perf_ring_refresh(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool perf_ring_peek(struct perf_ring *ring, struct perf_record *out)
{
	if (ring->tail == ring->head)
		return false;
	// Records are multiples of 8 bytes, so a header is never split.
	const uint8_t *data = (const uint8_t *)ring->control + CONTROL_PAGE_BYTES;
	size_t start = ring->tail & (ring->size_bytes - 1);
	const uint8_t *bytes = data + start;
	memcpy(&out->header, bytes, sizeof(out->header));

	// After a copy of the stack, the next record is where no cache has it.
	if (out->header.size > FETCHED_AHEAD_BYTES && ring->tail + out->header.size != ring->head)
		for (size_t offset = 0; offset < FETCHED_AHEAD_BYTES; offset += FETCH_STEP_BYTES)
			__builtin_prefetch(data + ((start + out->header.size + offset) &
						   (ring->size_bytes - 1)));

	size_t before_end = ring->size_bytes - start;
	if (out->header.size > before_end) {
		ring->joined.size = 0;
		buffer_append(&ring->joined, bytes, before_end);
		buffer_append(&ring->joined, data, out->header.size - before_end);
		bytes = ring->joined.bytes;
	}
	out->body =
		cursor_over(bytes + sizeof(out->header), out->header.size - sizeof(out->header));
	return true;
}

void perf_ring_drop(struct perf_ring *ring, const struct perf_record *record)
{
	ring->tail += record->header.size;
	// The kernel writes to this cache line with every record, on another CPU.
	if (ring->tail % HAND_BACK_BYTES < record->header.size || ring->tail == ring->head)
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
