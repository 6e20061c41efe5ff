#include "memory_calls.h"

#include "engine.h"
#include "huge_pages.h"
#include "layout.h"
#include "mappings.h"
#include "memory_limits.h"
#include "paths.h"
#include "simulate/simulation.h"

#include <errno.h>
#include <sys/shm.h>

enum {
	ACCESS_BITS = PROT_READ | PROT_WRITE | PROT_EXEC,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
};

static uint64_t first_break;
static uint64_t current_break;

/// The translator must be able to read what the program may only execute.
static int readable_if_executable(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

long memory_map(uint64_t address, uint64_t size, int protection, int flags, int fd, uint64_t offset)
{
	engine_lock();
	if (!address && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)))
		address = mappings_free_place(page_ceiling(size));
	long result = -ENOMEM;
	// A fixed mapping nearly always replaces a part of another.
	if ((flags & MAP_FIXED) || address_limit_allows(size))
		result = KERNEL_CALL(SYS_mmap, address, size, readable_if_executable(protection),
				     flags, fd, offset);
	if (result >= 0 && !memory_lock_new(result, size)) {
		memory_unmap(result, size);
		result = -EAGAIN;
	}
	if (result >= 0) {
		huge_pages_offer(result, page_ceiling(size), protection, flags);
		bool is_code_file = (protection & PROT_EXEC) && !(flags & MAP_ANONYMOUS);
		mappings_add((struct mapping){
			.start = result,
			.end = result + page_ceiling(size),
			.path = is_code_file ? path_of_descriptor(fd) : NULL,
			.file_offset = offset,
			.protection = protection & ACCESS_BITS,
			.shared = (flags & MAP_TYPE) == MAP_SHARED ||
				  (flags & MAP_TYPE) == MAP_SHARED_VALIDATE,
		});
	}
	engine_unlock();
	return result;
}

long memory_unmap(uint64_t address, uint64_t size)
{
	engine_lock();
	long result = KERNEL_CALL(SYS_munmap, address, size);
	if (result == 0)
		mappings_remove(address, address + page_ceiling(size));
	engine_unlock();
	return result;
}

/// mprotect() stops at the first hole, and what it did up to there stays done.
static uint64_t first_hole(uint64_t start, uint64_t end)
{
	const struct mapping *mapping;
	while (start < end && (mapping = mappings_find(start)))
		start = mapping->end;
	return start;
}

long memory_protect(uint64_t address, uint64_t size, int protection, int key)
{
	engine_lock();
	long result = KERNEL_CALL(key == -1 ? SYS_mprotect : SYS_pkey_mprotect, address, size,
				  readable_if_executable(protection), key);
	uint64_t end = address + page_ceiling(size);
	if (result == -ENOMEM && first_hole(address, end) < end) {
		mappings_protect(address, first_hole(address, end), protection & ACCESS_BITS);
	} else if (result == 0) {
		const struct mapping *stack = mappings_find(address);
		if ((protection & PROT_GROWSDOWN) && stack)
			address = stack->start;
		mappings_protect(address, end, protection & ACCESS_BITS);
	}
	engine_unlock();
	return result;
}

/// Like MREMAP_MAYMOVE, but to a place of our choosing.
static long resize_or_move(uint64_t address, uint64_t size, uint64_t new_size)
{
	long result = KERNEL_CALL(SYS_mremap, address, size, new_size, 0);
	if (result != -ENOMEM)
		return result;
	long place = KERNEL_CALL(SYS_mmap, mappings_free_place(page_ceiling(new_size)), new_size,
				 PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1);
	if (place < 0)
		return KERNEL_CALL(SYS_mremap, address, size, new_size, MREMAP_MAYMOVE);
	result = KERNEL_CALL(SYS_mremap, address, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED,
			     place);
	if (result < 0)
		KERNEL_CALL(SYS_munmap, place, new_size);
	return result;
}

long memory_remap(uint64_t address, uint64_t size, uint64_t new_size, int flags,
		  uint64_t new_address)
{
	engine_lock();
	long result;
	if (new_size > size && !address_limit_allows(new_size - size))
		result = -ENOMEM;
	else if (flags == MREMAP_MAYMOVE)
		result = resize_or_move(address, size, new_size);
	else
		result = KERNEL_CALL(SYS_mremap, address, size, new_size, flags, new_address);
	const struct mapping *old = mappings_find(address);
	if (result >= 0 && old) {
		struct mapping moved = *old;
		moved.file_offset += address - old->start;
		moved.start = result;
		moved.end = result + page_ceiling(new_size);
		if (flags & MREMAP_DONTUNMAP)
			mappings_discard_code(address, address + page_ceiling(size));
		else if (size > 0)
			mappings_remove(address, address + page_ceiling(size));
		mappings_add(moved);
		if (new_size > size)
			huge_pages_note_growth(address, result, new_size);
		simulation_note_move(address, result,
				     page_ceiling(size < new_size ? size : new_size));
	}
	engine_unlock();
	return result;
}

long memory_advise(uint64_t address, uint64_t size, int advice)
{
	long result = KERNEL_CALL(SYS_madvise, address, size, advice);
	if (result == 0 && advice == MADV_DONTNEED) {
		engine_lock();
		mappings_discard_code(address, address + page_ceiling(size));
		engine_unlock();
	}
	return result;
}

long memory_attach(int segment, uint64_t address, int flags)
{
	struct shmid_ds status = {0};
	long result = KERNEL_CALL(SYS_shmctl, segment, IPC_STAT, &status);
	if (result < 0)
		return result;
	engine_lock();
	result = KERNEL_CALL(SYS_shmat, segment, address, flags);
	if (result >= 0)
		mappings_add((struct mapping){
			.start = result,
			.end = result + page_ceiling(status.shm_segsz),
			.protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
				      (flags & SHM_EXEC ? PROT_EXEC : 0),
			.shared = true,
		});
	engine_unlock();
	return result;
}

long memory_detach(uint64_t address)
{
	engine_lock();
	long result = KERNEL_CALL(SYS_shmdt, address);
	// mprotect() may have cut the segment into pieces, whose offsets show that they belong.
	const struct mapping *piece;
	uint64_t end = address;
	while (result == 0 && (piece = mappings_find(end)) && piece->shared &&
	       piece->file_offset == end - address)
		end = piece->end;
	if (end > address)
		mappings_remove(address, end);
	engine_unlock();
	return result;
}

void memory_set_first_break(uint64_t address)
{
	first_break = current_break = address;
}

static bool move_break(uint64_t address)
{
	if (address < first_break || address >= LAYOUT_USER_END)
		return false;
	uint64_t old_end = page_ceiling(current_break);
	uint64_t new_end = page_ceiling(address);
	if (new_end > old_end)
		return memory_map(old_end, new_end - old_end, PROT_READ | PROT_WRITE,
				  ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (long)old_end;
	return new_end == old_end || memory_unmap(new_end, old_end - new_end) == 0;
}

long memory_break(uint64_t address)
{
	engine_lock();
	if (move_break(address))
		current_break = address;
	long result = (long)current_break;
	engine_unlock();
	return result;
}
