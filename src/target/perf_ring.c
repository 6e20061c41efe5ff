#include "target/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "base/file.h"
#include "target/perf_event.h"
#include "target/perf_spill.h"

enum {
	CONTROL_PAGE_BYTES = 4096,
	FETCH_STEP_BYTES = 64,
	/// The registers, and the innermost frames.
	FETCHED_AHEAD_BYTES = 512,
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
	int fd = perf_open_aside(&attribute, 0, cpu);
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

uint64_t perf_ring_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_copy(const struct perf_ring *ring, uint64_t position, size_t size, uint8_t *out)
{
	const uint8_t *data = (const uint8_t *)ring->control + CONTROL_PAGE_BYTES;
	size_t start = position & (ring->size_bytes - 1);
	size_t before_end = MIN(size, ring->size_bytes - start);
	memcpy(out, data + start, before_end);
	memcpy(out + before_end, data, size - before_end);
}

void perf_ring_hand_back(struct perf_ring *ring, uint64_t tail)
{
	ring->tail = tail;
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

void perf_ring_refresh(struct perf_ring *ring)
{
	if (ring->spill)
		perf_spill_refresh(ring);
	else
		ring->head = perf_ring_head(ring);
}

bool perf_ring_peek(struct perf_ring *ring, struct perf_record *out)
{
	if (ring->spill)
		return perf_spill_peek(ring->spill, out);
	if (ring->tail == ring->head)
		return false;
	// Records are multiples of 8 bytes, so a header is never split.
	const uint8_t *data = (const uint8_t *)ring->control + CONTROL_PAGE_BYTES;
	size_t start = ring->tail & (ring->size_bytes - 1);
	const uint8_t *bytes = data + start;
	memcpy(&out->header, bytes, sizeof(out->header));

	// The next record is a whole copy of the stack away, where no cache has it.
	if (ring->tail + out->header.size != ring->head)
		for (size_t offset = 0; offset < FETCHED_AHEAD_BYTES; offset += FETCH_STEP_BYTES)
			__builtin_prefetch(data + ((start + out->header.size + offset) &
						   (ring->size_bytes - 1)));

	if (out->header.size > ring->size_bytes - start) {
		perf_ring_copy(ring, ring->tail, out->header.size,
			       buffer_reserve(&ring->joined, out->header.size));
		bytes = ring->joined.bytes;
	}
	out->body =
		cursor_over(bytes + sizeof(out->header), out->header.size - sizeof(out->header));
	return true;
}

void perf_ring_drop(struct perf_ring *ring, const struct perf_record *record)
{
	if (ring->spill)
		perf_spill_drop(ring->spill, record);
	else
		perf_ring_hand_back(ring, ring->tail + record->header.size);
}
