#include "support.h"

#include <glob.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/file.h"

static int use_empty_cache(void **state)
{
	char *folder;
	assert_ok(scratch_folder_new(&folder));
	*state = folder;
	unsetenv(CACHE_VARIABLE);
	return setenv("XDG_CACHE_HOME", folder, true) | chdir(folder);
}

static int remove_cache(void **state)
{
	scratch_folder_release((char **)state);
	return 0;
}

static bool holds(const char *key, const char *text)
{
	AUTO(buffer_release) struct buffer entry = {0};
	return cache_load(key, &entry) && strcmp(buffer_text(&entry), text) == 0;
}

static char *only_entry(void)
{
	glob_t found;
	assert_int_equal(glob("hotseat/entries/*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	char *path = string_copy(found.gl_pathv[0]);
	globfree(&found);
	return path;
}

static void an_entry_is_private_and_found_by_its_key(void **state)
{
	(void)state;
	cache_store("key", "old", 3);
	cache_store("key", "new", 3);
	assert_true(holds("key", "new"));
	assert_false(holds("other key", "new"));

	AUTO(memory_release) char *path = only_entry();
	struct stat info;
	assert_int_equal(stat(path, &info), 0);
	assert_int_equal(info.st_mode & (S_IRWXG | S_IRWXO), 0);

	setenv(CACHE_VARIABLE, "off", true);
	assert_false(holds("key", "new"));
}

static void a_damaged_entry_is_not_found(void **state)
{
	(void)state;
	cache_store("key", "text", 4);
	AUTO(memory_release) char *path = only_entry();
	AUTO(buffer_release) struct buffer whole = {0};
	AUTO(buffer_release) struct buffer entry = {0};
	assert_ok(file_read(path, &whole));
	for (size_t i = 0; i < whole.size; i++) {
		assert_ok(file_replace(path, whole.bytes, i));
		assert_false(cache_load("key", &entry));
		whole.bytes[i] ^= 1;
		assert_ok(file_replace(path, whole.bytes, whole.size));
		assert_false(cache_load("key", &entry));
		whole.bytes[i] ^= 1;
	}
}

static void the_least_recently_used_make_room(void **state)
{
	(void)state;
	const char *filler = "hotseat/entries/filler";
	cache_store("used", "text", 4);
	AUTO(memory_release) char *used = only_entry();
	assert_ok(file_replace(filler, "", 0));
	assert_int_equal(truncate(filler, CACHE_TOTAL_BYTES), 0);
	assert_int_equal(utimes(used, (struct timeval[]){{1, 0}, {1, 0}}), 0);
	assert_int_equal(utimes(filler, (struct timeval[]){{2, 0}, {2, 0}}), 0);
	assert_true(holds("used", "text"));

	cache_store("new", "text", 4);
	assert_int_not_equal(access(filler, F_OK), 0);
	assert_true(holds("used", "text") && holds("new", "text"));
}

static void a_limit_on_file_size_ends_nothing(void **state)
{
	(void)state;
	struct rlimit old;
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2, old.rlim_max}), 0);
	cache_store("key", "text", 4);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &old), 0);
	assert_false(holds("key", "text"));
}

static void nothing_is_made_in_the_home_of_another_user(void **state)
{
	assert_int_equal(mkdir("home", S_IRWXU), 0);
	if (chown("home", geteuid() + 1, -1) != 0)
		skip(); // Only root can give a folder away.
	AUTO(memory_release) char *cache = string_format("%s/home/.cache", (char *)*state);
	assert_int_equal(setenv("XDG_CACHE_HOME", cache, true) | setenv("HOME", *state, true), 0);
	cache_store("key", "text", 4);
	assert_true(holds("key", "text"));
	assert_int_not_equal(access(cache, F_OK), 0);
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, use_empty_cache, remove_cache)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CACHE_TEST(an_entry_is_private_and_found_by_its_key),
		CACHE_TEST(a_damaged_entry_is_not_found),
		CACHE_TEST(the_least_recently_used_make_room),
		CACHE_TEST(nothing_is_made_in_the_home_of_another_user),
		CACHE_TEST(a_limit_on_file_size_ends_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
