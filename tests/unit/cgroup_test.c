#include "support.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "target/cgroup.h"

static const char mounts[] =
	"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
	"30 22 0:26 / /cg/unified rw shared:4 - cgroup2 cgroup2 rw\n"
	"31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
	"32 22 0:28 /box /cg/the\\040cpu rw shared:5 master:1 - cgroup cgroup rw,cpu,cpuacct\n";

static void assert_folder(const char *groups, const char *expected)
{
	AUTO(cgroup_place_release) struct cgroup_place place;
	assert_int_equal(cgroup_locate(groups, mounts, &place), expected != NULL);
	if (expected)
		assert_string_equal(place.folder, expected);
}

static void a_group_is_found_in_the_mount_of_its_controller(void **state)
{
	(void)state;
	assert_folder("0::/a/b\n", "/cg/unified/a/b");
	assert_folder("0::/\n", "/cg/unified");
	assert_folder("3:cpuset:/x\n2:cpu,cpuacct:/box/job\n0::/a\n", "/cg/the cpu/job");
	assert_folder("2:cpu,cpuacct:/box\n", "/cg/the cpu");
	assert_folder("2:cpu,cpuacct:/boxes\n", NULL);
	assert_folder("0::/../other\n", NULL);
	assert_folder("", NULL);
}

static void put_file(const char *top, const char *name, const char *text)
{
	AUTO(memory_release) char *path = string_format("%s/%s", top, name);
	AUTO(memory_release) char *folder = path_folder(path);
	mkdir(folder, S_IRWXU);
	assert_ok(file_replace(path, text, strlen(text)));
}

static double quota_of(const char *top, const char *groups)
{
	AUTO(memory_release)
	char *both = string_format("1 0 0:1 / %s rw - cgroup2 none rw\n"
				   "2 0 0:2 / %s rw - cgroup none rw,cpu\n",
				   top, top);
	AUTO(cgroup_place_release) struct cgroup_place place;
	assert_true(cgroup_locate(groups, both, &place));
	return cgroup_quota_cores(&place);
}

static void the_tightest_quota_up_the_tree_holds_in_both_versions(void **state)
{
	(void)state;
	AUTO(scratch_folder_release) char *top = NULL;
	assert_ok(scratch_folder_new(&top));
	put_file(top, "a/cpu.max", "150000 100000\n");
	put_file(top, "a/b/cpu.max", "max 100000\n");
	put_file(top, "a/b/c/cpu.max", "400000 100000\n");
	assert_true(quota_of(top, "0::/a/b/c\n") == 1.5);
	assert_true(quota_of(top, "0::/\n") == 0);

	put_file(top, "a/cpu.cfs_quota_us", "-1\n");
	put_file(top, "a/cpu.cfs_period_us", "100000\n");
	put_file(top, "a/b/cpu.cfs_quota_us", "25000\n");
	put_file(top, "a/b/cpu.cfs_period_us", "50000\n");
	assert_true(quota_of(top, "1:cpu:/a\n") == 0);
	assert_true(quota_of(top, "1:cpu:/a/b/c\n") == 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_group_is_found_in_the_mount_of_its_controller),
		cmocka_unit_test(the_tightest_quota_up_the_tree_holds_in_both_versions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
