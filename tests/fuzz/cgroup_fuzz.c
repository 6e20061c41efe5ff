/// The texts of /proc/PID/cgroup and of mountinfo, whose paths are anyone's choice.
#include <assert.h>
#include <string.h>

#include "base/memory.h"
#include "target/cgroup.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void locate(const char *groups, const char *mounts)
{
	AUTO(cgroup_place_release) struct cgroup_place place;
	if (cgroup_locate(groups, mounts, &place))
		assert(place.mount_length <= strlen(place.folder));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer input = {0};
	buffer_append(&input, bytes, size);
	const char *text = buffer_text(&input);
	AUTO(memory_release) char *places = string_format("1 0 0:1 %s - cgroup2 none rw\n", text);
	AUTO(memory_release) char *options = string_format("1 0 0:1 / /m rw - cgroup%s", text);
	locate(text, "1 0 0:1 /a /m rw - cgroup2 none rw\n2 0 0:2 / /n rw - cgroup none cpu\n");
	locate("0::/a/b\n", places);
	locate("1:cpu:/a\n", options);
	locate("0::/\n", text);
	return 0;
}
