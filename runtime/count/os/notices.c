#include "notices.h"

#include "engine.h"
#include "kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	/// Kept free of other notices.
	REFUSAL_SLOTS = 16
};

static struct count_notices *notices;

bool notices_open(const char *folder)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", folder, COUNT_NOTICES_FILE);
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return false;
	notices = kernel_address(KERNEL_CALL(SYS_mmap, engine_reserve(sizeof(*notices)),
					     sizeof(*notices), PROT_READ | PROT_WRITE,
					     MAP_SHARED | MAP_FIXED, fd));
	close(fd);
	return notices != NULL;
}

__attribute__((format(printf, 2, 0))) static struct count_notice *
post_list(enum count_notice_kind kind, const char *format, va_list arguments)
{
	if (!notices)
		return NULL;
	atomic_fetch_add(&notices->totals[kind], 1);
	uint32_t usable = COUNT_NOTICE_SLOTS - (kind == COUNT_NOTICE_REFUSED ? 0 : REFUSAL_SLOTS);
	uint32_t slot = atomic_load(&notices->slots_taken);
	do {
		if (slot >= usable)
			return NULL;
	} while (!atomic_compare_exchange_weak(&notices->slots_taken, &slot, slot + 1));
	struct count_notice *notice = &notices->slots[slot];
	notice->pid = (int32_t)KERNEL_CALL(SYS_getpid);
	vsnprintf(notice->text, sizeof(notice->text), format, arguments);
	atomic_store(&notice->kind, kind);
	return notice;
}

__attribute__((format(printf, 2, 3))) static struct count_notice *post(enum count_notice_kind kind,
								       const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct count_notice *notice = post_list(kind, format, arguments);
	va_end(arguments);
	return notice;
}

void engine_refuse(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	post_list(COUNT_NOTICE_REFUSED, format, arguments);
	va_end(arguments);
	_exit(COUNT_EXIT_REFUSED);
}

void notice_refuse_at(uint64_t address, const char *what, const char *reason)
{
	struct code_region region;
	engine_lock();
	if (!code_region_find(address, &region) || !region.path)
		engine_refuse("cannot count %s at %#" PRIx64 ": %s", what, address, reason);
	engine_refuse("cannot count %s at %#" PRIx64 " (%s+%#" PRIx64 "): %s", what, address,
		      region.path, region.file_offset + address - region.start, reason);
}

void engine_note_uncounted(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	post_list(COUNT_NOTICE_UNCOUNTED, format, arguments);
	va_end(arguments);
}

struct count_notice *notice_native_program(const char *path, const char *reason)
{
	return post(COUNT_NOTICE_UNCOUNTED, "%s ran without being counted: %s", path, reason);
}

void notice_withdraw(struct count_notice *notice)
{
	if (notices)
		atomic_fetch_sub(&notices->totals[COUNT_NOTICE_UNCOUNTED], 1);
	if (!notice)
		return;
	atomic_store(&notice->kind, COUNT_NOTICE_NONE);
	uint32_t slot = (uint32_t)(notice - notices->slots), taken_if_last = slot + 1;
	atomic_compare_exchange_strong(&notices->slots_taken, &taken_if_last, slot);
}

void notice_cannot_run(const char *path, int error)
{
	post(COUNT_NOTICE_REFUSED, "cannot run %s: %s", path, strerror(error));
	_exit(error == ENOENT ? COUNT_EXIT_NOT_FOUND : COUNT_EXIT_CANNOT_RUN);
}
