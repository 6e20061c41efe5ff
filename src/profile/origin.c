#include "profile/origin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/definitions.h"
#include "profile/reader.h"

/// NULL unless it is a regular file. A file system that keeps no birth times leaves the inode.
static char *describe_file(int fd, const char *path, uid_t *owner_out)
{
	struct statx info;
	if (statx(fd, path, AT_EMPTY_PATH, STATX_TYPE | STATX_UID | STATX_INO | STATX_BTIME,
		  &info) != 0 ||
	    !S_ISREG(info.stx_mode))
		return NULL;
	struct statx_timestamp birth =
		info.stx_mask & STATX_BTIME ? info.stx_btime : (struct statx_timestamp){0};
	*owner_out = info.stx_uid;
	return string_format("%" PRIu64 "@%" PRId64 ".%09u", (uint64_t)info.stx_ino,
			     (int64_t)birth.tv_sec, birth.tv_nsec);
}

void origin_encode(int fd, struct chunk_builder *builder)
{
	uid_t owner;
	AUTO(memory_release) char *origin = describe_file(fd, "", &owner);
	AUTO(profile_release) struct profile note = {0};
	profile_set_text(&note, FACT_ORIGIN, origin);
	definitions_encode(&note, &(struct definitions_written){.run = true}, builder);
}

bool profile_file_is_own(const char *path)
{
	uid_t owner;
	AUTO(memory_release) char *origin = describe_file(AT_FDCWD, path, &owner);
	// Root's profiles are what `sudo hotseat record` leaves behind.
	if (!origin || (owner != geteuid() && owner != 0))
		return false;
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release) struct error *err = profile_reader_open(path, &reader);
	if (err)
		return false;
	profile_reader_read_ahead(reader);
	const char *recorded =
		profile_text(profile_reader_profile(reader), FACT_OF_RUN, 0, FACT_ORIGIN);
	return recorded && strcmp(recorded, origin) == 0;
}
