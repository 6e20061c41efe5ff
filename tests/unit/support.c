#include "support.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

static _Noreturn void fail_at(const char *file, int line)
{
	_fail(file, line);
	abort();
}

void check_ok(struct error *err, const char *file, int line)
{
	if (!err)
		return;
	print_error("unexpected error: %s\n", err->message);
	fail_at(file, line);
}

void check_error(struct error *err, const char *text, const char *file, int line)
{
	if (!err || !(strstr(err->message, text) || (err->hint && strstr(err->hint, text)))) {
		print_error("expected an error with \"%s\", got: %s\n", text,
			    err ? err->message : "success");
		fail_at(file, line);
	}
	error_free(err);
}

uint64_t test_random(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed ^ *seed >> 32) % limit;
}

int enter_scratch_folder(void **state)
{
	assert_ok(scratch_folder_new((char **)state));
	return chdir(*state);
}

int leave_scratch_folder(void **state)
{
	scratch_folder_release((char **)state);
	return chdir("/");
}
