#include "accel/live/mapper.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/borrowed_thread.h"
#include "target/descriptor.h"
#include "target/live_code.h"
#include "target/memory_file.h"
#include "target/memory_map.h"

/// Each call waits for a processor twice. On a busy machine the rest is left for another pause.
#define PAUSE_BUDGET_NS (6 * NS_PER_MS)
enum {
	MOST_ATTEMPTS = 40,
	COPIED_BYTES = 256 * 1024,
};

struct mapper {
	const struct member *member;
	const struct memory_map *map;
	struct mapping_order *order;
	uint64_t room_runtime_addr;
	int file;
	struct stat file_info;
	/// The path leads to the same file for the process.
	bool is_visible;
	struct borrowed_thread thread;
	uint64_t deadline_ns;
	/// 0 or -errno.
	long result;
	/// Our descriptor of the copy, if the process has one.
	int copy;
};

/// Returns NULL unless the segment is mapped already.
static const struct memory_region *earlier_mapping(const struct mapper *mapper,
						   const struct image_segment *segment)
{
	const struct mapping_order *order = mapper->order;
	uint64_t start = order->load_bias + segment->elf_vaddr;
	const struct memory_region *region = memory_map_find(mapper->map, start);
	bool is_ours = !order->floating_bytes && region &&
		       strstr(region->path, path_base_name(order->path)) &&
		       region->file_offset + (start - region->start) == segment->file_offset &&
		       start + segment->size_bytes <= region->end;
	return is_ours ? region : NULL;
}

static long map(struct mapper *mapper, uint64_t runtime_addr, const struct image_segment *segment,
		int flags, long fd)
{
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS] = {runtime_addr,
						     segment->size_bytes,
						     (uint64_t)segment->protection,
						     (uint64_t)(MAP_PRIVATE | flags),
						     (uint64_t)fd,
						     segment->file_offset};
	return borrowed_thread_call(&mapper->thread, SYS_mmap, arguments);
}

static void unmap(struct mapper *mapper, uint64_t runtime_addr, uint64_t size_bytes)
{
	borrowed_thread_call(&mapper->thread, SYS_munmap,
			     (uint64_t[SYSTEM_CALL_ARGUMENTS]){runtime_addr, size_bytes});
}

static long map_segment(struct mapper *mapper, const struct image_segment *segment, long fd)
{
	const struct mapping_order *order = mapper->order;
	uint64_t wanted = order->load_bias + segment->elf_vaddr;
	long got = map(mapper, wanted, segment,
		       order->floating_bytes ? MAP_FIXED : MAP_FIXED_NOREPLACE, fd);
	if (got < 0 || (uint64_t)got == wanted)
		return MIN(got, 0);
	// Before Linux 4.17, the address is only a hint.
	unmap(mapper, (uint64_t)got, segment->size_bytes);
	return -EEXIST;
}

static long map_floating(struct mapper *mapper, long fd)
{
	struct mapping_order *order = mapper->order;
	struct image_segment zeros = {.size_bytes = order->floating_bytes,
				      .protection = PROT_READ | PROT_WRITE};
	long result = map(mapper, 0, &zeros, MAP_ANONYMOUS, -1);
	if (result < 0)
		return result;
	order->load_bias = (uint64_t)result;
	for (size_t i = 0; i < order->segment_count && result >= 0; i++)
		result = map_segment(mapper, &order->segments[i], fd);
	if (result < 0)
		unmap(mapper, order->load_bias, order->floating_bytes);
	return MIN(result, 0);
}

/// A failure unmaps what this call has mapped.
static long map_segments(struct mapper *mapper, long fd)
{
	const struct mapping_order *order = mapper->order;
	if (order->floating_bytes)
		return map_floating(mapper, fd);
	bool has_mapped = false;
	for (size_t i = 0; i < order->segment_count; i++) {
		if (earlier_mapping(mapper, &order->segments[i]))
			continue;
		if (has_mapped && clock_now_ns() > mapper->deadline_ns)
			return -EAGAIN;
		long result = map_segment(mapper, &order->segments[i], fd);
		has_mapped = true;
		if (result == 0)
			continue;
		while (i-- > 0)
			if (!earlier_mapping(mapper, &order->segments[i]))
				unmap(mapper, order->load_bias + order->segments[i].elf_vaddr,
				      order->segments[i].size_bytes);
		return result;
	}
	return 0;
}

static long map_file(struct mapper *mapper)
{
	long fd = borrowed_thread_open(&mapper->thread, SYS_open, mapper->order->path,
				       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return fd;
	struct foreign_file file;
	bool is_same = foreign_file_find(mapper->thread.thread->tid, (int)fd, &file) &&
		       file.device == mapper->file_info.st_dev &&
		       file.inode == mapper->file_info.st_ino;
	long result = is_same ? map_segments(mapper, fd) : -ENOENT;
	borrowed_thread_close(&mapper->thread, fd);
	return result;
}

/// The copy is filled after the pause.
static long map_empty_copy(struct mapper *mapper)
{
	AUTO(memory_release) char *name = memory_file_name(mapper->order->path);
	long fd = borrowed_thread_open(&mapper->thread, SYS_memfd_create, name, MFD_CLOEXEC);
	if (fd < 0)
		return fd;
	struct foreign_file file;
	errno = ENOENT;
	if (foreign_file_find(mapper->thread.thread->tid, (int)fd, &file))
		mapper->copy = foreign_file_open(&file, O_RDWR);
	// Only a file in memory has seals.
	long result = mapper->copy >= 0 && fcntl(mapper->copy, F_GET_SEALS) >= 0 &&
				      ftruncate(mapper->copy, mapper->file_info.st_size) == 0
			      ? map_segments(mapper, fd)
			      : -errno;
	borrowed_thread_close(&mapper->thread, fd);
	if (result < 0)
		fd_close(&mapper->copy);
	return result;
}

/// A call with a signal mask of its own would restart under the thread's usual mask.
static bool may_have_own_mask(const struct stopped_thread *thread)
{
	return thread->system_call == SYS_rt_sigsuspend || thread->system_call == SYS_ppoll ||
	       thread->system_call == SYS_pselect6 || thread->system_call == SYS_epoll_pwait;
}

static bool borrow_any(struct mapper *mapper, struct process_pause *pause)
{
	for (int is_last_resort = 0; is_last_resort <= 1; is_last_resort++)
		VEC_FOREACH(thread, &pause->threads)
			if (may_have_own_mask(thread) == is_last_resort &&
			    borrowed_thread_begin(thread, mapper->member->memory,
						  mapper->room_runtime_addr, &mapper->thread))
				return true;
	return false;
}

static void map_paused(void *context, struct process_pause *pause)
{
	struct mapper *mapper = context;
	if (!borrow_any(mapper, pause))
		return;
	mapper->deadline_ns = pause->began_ns + PAUSE_BUDGET_NS;
	mapper->result = mapper->is_visible ? map_file(mapper) : -ENOENT;
	if (mapper->result < 0 && mapper->result != -EEXIST && mapper->result != -EAGAIN)
		mapper->result = map_empty_copy(mapper);
	borrowed_thread_end(&mapper->thread);
}

static bool write_segment(const struct mapper *mapper, const struct image_segment *segment)
{
	AUTO(memory_release) uint8_t *bytes = memory_new(COPIED_BYTES, 1);
	uint64_t start = mapper->order->load_bias + segment->elf_vaddr;
	for (uint64_t done = 0; done < segment->size_bytes; done += COPIED_BYTES) {
		ssize_t got =
			pread(mapper->file, bytes, MIN(segment->size_bytes - done, COPIED_BYTES),
			      (off_t)(segment->file_offset + done));
		if (got < 0 ||
		    !live_code_write(mapper->member->memory, start + done, bytes, (size_t)got))
			return false;
	}
	return true;
}

static bool fill_copies(const struct mapper *mapper)
{
	for (off_t done = 0; mapper->copy >= 0 && done < mapper->file_info.st_size;)
		if (sendfile(mapper->copy, mapper->file, &done, COPIED_BYTES) <= 0)
			return false;
	for (size_t i = 0; i < mapper->order->segment_count; i++) {
		// An earlier attempt may not have filled its copy. Under mlockall(), writable pages
		// became the process's own while they were still empty.
		const struct image_segment *segment = &mapper->order->segments[i];
		const struct memory_region *earlier = earlier_mapping(mapper, segment);
		bool may_be_empty =
			earlier ? earlier->inode != mapper->file_info.st_ino
				: mapper->copy >= 0 && (segment->protection & PROT_WRITE);
		if (may_be_empty && !write_segment(mapper, segment))
			return false;
	}
	return true;
}

static struct error *refusal(const struct mapper *mapper)
{
	pid_t pid = mapper->member->pid;
	errno = (int)-mapper->result;
	if (errno == EAGAIN)
		return error_hint(
			error_new("no thread of process %d was free to load code", pid),
			"try again when it is not stopped, or in the middle of a long write");
	if (errno == EEXIST)
		return error_hint(error_new("process %d has taken the place of the new code", pid),
				  "try again, and another place is chosen");
	return error_hint(
		error_errno("process %d cannot map the new code", pid),
		"it needs a free descriptor and address space, and the right to map code");
}

static struct error *map_when_possible(struct mapper *mapper)
{
	mapper->result = -EAGAIN;
	for (unsigned attempt = 0; attempt < MOST_ATTEMPTS && mapper->result == -EAGAIN;
	     attempt++) {
		// The last attempt may have mapped something.
		AUTO(memory_map_release) struct memory_map map = {0};
		if (attempt > 0)
			member_rest(attempt);
		if (!memory_map_read(mapper->member->tid, &map))
			return member_ended(mapper->member->pid);
		mapper->map = &map;
		struct error *err = member_pause(mapper->member, map_paused, mapper);
		if (!err && mapper->result == 0 && !fill_copies(mapper))
			err = error_errno("cannot copy the new code into process %d",
					  mapper->member->pid);
		mapper->map = NULL;
		fd_close(&mapper->copy);
		if (err)
			return err;
	}
	return mapper->result < 0 ? refusal(mapper) : NULL;
}

struct error *member_map(const struct member *member, const struct loaded_modules *loaded,
			 struct mapping_order *order)
{
	AUTO(fd_close) int file = open(order->path, O_RDONLY | O_CLOEXEC);
	struct mapper mapper = {
		.member = member,
		.order = order,
		.room_runtime_addr = loaded_modules_find_room(loaded, BORROWED_STUB_BYTES),
		.file = file,
		.copy = -1,
	};
	if (file < 0 || fstat(file, &mapper.file_info) != 0)
		return error_errno("cannot read %s", order->path);
	// To touch a page beyond the end of the file would be fatal.
	for (size_t i = 0; i < order->segment_count; i++)
		if (order->segments[i].file_offset + order->segments[i].size_bytes >
		    roundup((uint64_t)mapper.file_info.st_size, IMAGE_PAGE_BYTES))
			return error_new("%s is cut short", order->path);
	if (!mapper.room_runtime_addr)
		return error_new("process %d has no unused bytes of code to load from",
				 member->pid);

	AUTO(memory_release)
	char *seen = string_format("/proc/%d/root%s", member->tid, order->path);
	mapper.is_visible = file_is_same(seen, order->path);
	return map_when_possible(&mapper);
}
