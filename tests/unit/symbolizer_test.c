#include "support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/file.h"
#include "symbols/line_reader.h"
#include "symbols/source_path.h"
#include "symbols/symbolizer.h"

static void append(const char *path, const char *text)
{
	AUTO(fd_close) int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, S_IRUSR | S_IWUSR);
	assert_true(fd_write_all(fd, text, strlen(text)));
}

static struct source_frame frame_at(struct symbolizer *symbolizer, uint64_t address)
{
	AUTO(vec_release) source_frame_list frames = {0};
	bool is_named = symbolizer_resolve(symbolizer, address, &frames);
	assert_int_equal(frames.count, 1);
	assert_int_equal(is_named, !strstr(frames.items[0].name, "+0x"));
	return frames.items[0];
}

#define assert_name(symbolizer, address, expected) \
	assert_string_equal(frame_at(symbolizer, address).name, expected)
#define assert_shortfall(symbolizer, text) \
	assert_non_null(strstr(symbolizer_shortfall(symbolizer), text))

static void a_perf_map_may_appear_and_grow(void **state)
{
	AUTO(fd_close) int root_fd = open(*state, O_PATH);
	AUTO(symbolizer_release)
	struct symbolizer *map = symbolizer_for_perf_map(root_fd, "/growing.map");
	assert_name(map, 0x1000, "[generated]+0x1000");
	assert_shortfall(map, "no /growing.map");

	append("growing.map", "1000 100 JS:*first app.js:3\n0x1040 0x10 sec");
	assert_name(map, 0x1040, "JS:*first app.js:3");
	append("growing.map", "ond\r\n");
	assert_name(map, 0x1040, "second");
	assert_name(map, 0x1050, "JS:*first app.js:3");
	assert_name(map, 0x1100, "[generated]+0x1100");
	assert_shortfall(map, "does not list all");
}

static void bad_lines_of_a_perf_map_are_passed_over(void **state)
{
	(void)state;
	AUTO(memory_release)
	char *endless = string_format("3000 10 %0*d\n", 3 * LINE_READER_MAX_BYTES, 0);
	append("bad.map", "rubbish\n-1 5 negative\n2000 ffffffffffffffff wraps\n");
	append("bad.map", endless);
	append("bad.map", "1000 10 good\n");
	AUTO(symbolizer_release) struct symbolizer *map = symbolizer_for_perf_map(-1, "bad.map");
	assert_name(map, 0x1000, "good");
	assert_name(map, 0x2000, "[generated]+0x2000");
	assert_name(map, 0x3000, "[generated]+0x3000");
	assert_shortfall(map, "cannot be read");
}

static void kernel_functions_end_where_they_must(void **state)
{
	(void)state;
	append("kallsyms", "0000000000000000 A fixed_percpu_data\n"
			   "0000000000010000 T __sched_text_start\n"
			   "0000000000010000 t __schedule\n"
			   "0000000000013000 t show\n"
			   "0000000000013100 t show\n"
			   "0000000000013200 t copy.constprop.0\n"
			   "0000000000014000 T _etext\n"
			   "0000000000020000 D jiffies\n"
			   "0000000000050100 t last\t[disk]\n"
			   "0000000000050000 t first\t[disk]\n"
			   "0000000000060000 d table\t[disk]\n");
	AUTO(symbolizer_release)
	struct symbolizer *kernel = symbolizer_for_kallsyms("kallsyms", NULL);
	assert_name(kernel, 0xffff, "[kernel]+0xffff");
	assert_name(kernel, 0x12fff, "__schedule");
	assert_name(kernel, 0x13200, "copy");
	assert_int_not_equal(frame_at(kernel, 0x13000).ordinal, frame_at(kernel, 0x13100).ordinal);
	assert_int_equal(frame_at(kernel, 0x13100).ordinal, frame_at(kernel, 0x13101).ordinal);
	assert_name(kernel, 0x14000, "[kernel]+0x14000");
	assert_name(kernel, 0x20000, "[kernel]+0x20000");
	assert_name(kernel, 0x500ff, "first");
	assert_name(kernel, 0x50100, "last");
	assert_name(kernel, 0x51000, "[kernel]+0x51000");
	assert_null(symbolizer_shortfall(kernel));
}

static void assert_kernel_name(const char *list, const char *boot_id, uint64_t address,
			       const char *expected)
{
	assert_ok(file_replace("kallsyms", list, strlen(list)));
	AUTO(symbolizer_release)
	struct symbolizer *kernel = symbolizer_for_kallsyms("kallsyms", boot_id);
	assert_name(kernel, address, expected);
}

static void only_the_kernels_own_code_is_cached_and_only_for_one_boot(void **state)
{
	assert_int_equal(setenv("XDG_CACHE_HOME", *state, true) | unsetenv(CACHE_VARIABLE), 0);
	const char *before = "100 T _stext\n200 T old\n300 T _etext\n900 t old_read\t[disk]\n";
	const char *after = "100 T _stext\n200 T new\n300 T _etext\n900 t new_read\t[disk]\n";
	const char *hidden = "0 T _stext\n0 T new\n0 T _etext\n";
	assert_kernel_name(before, "first boot", 0x200, "old");
	assert_kernel_name(after, "first boot", 0x200, "old");
	assert_kernel_name(after, "first boot", 0x900, "new_read");
	assert_kernel_name(hidden, "first boot", 0x200, "[kernel]+0x200");
	assert_kernel_name(after, "second boot", 0x200, "new");
}

static void hidden_kernel_addresses_are_a_shortfall(void **state)
{
	(void)state;
	append("hidden", "0000000000000000 T schedule\n0000000000000000 T read\n");
	AUTO(symbolizer_release)
	struct symbolizer *kernel = symbolizer_for_kallsyms("hidden", NULL);
	assert_name(kernel, 0x10, "[kernel]+0x10");
	assert_shortfall(kernel, "kptr_restrict");
}

static void the_vdso_is_named_from_memory(void **state)
{
	(void)state;
	void *loaded = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (!loaded)
		skip(); // The kernel provides no vDSO.
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	AUTO(elf_file_release) struct elf_file *file = NULL;
	assert_ok(elf_file_open_memory(image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr),
				       "[vdso]", &file));

	struct debug_search search = {.path = "[vdso]", .root_fd = -1};
	AUTO(symbolizer_release) struct symbolizer *vdso = symbolizer_for_file(file, &search);
	assert_name(vdso, (uintptr_t)dlsym(loaded, "__vdso_clock_gettime") - (uintptr_t)image,
		    "clock_gettime");
	assert_null(symbolizer_shortfall(vdso));
}

static void check_path(const char *folder, const char *name, const char *expected)
{
	AUTO(memory_release) char *path = source_path(folder, name);
	assert_string_equal(path, expected);
}

static void a_source_has_one_spelling(void **state)
{
	check_path("/absent/build", "../src//./a.c", "/absent/src/a.c");
	check_path("/absent", "/src/a.c", "/src/a.c");
	check_path("./lib", "../../a.c", "../a.c");
	check_path(NULL, "/../a.c", "/a.c");

	assert_int_equal(
		mkdir("usr", S_IRWXU) | mkdir("usr/bin", S_IRWXU) | symlink("usr/bin", "bin"), 0);
	AUTO(memory_release) char *real = realpath(*state, NULL);
	AUTO(memory_release) char *expected = string_format("%s/usr/include/a.h", real);
	check_path(*state, "bin/../include/a.h", expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_perf_map_may_appear_and_grow),
		cmocka_unit_test(bad_lines_of_a_perf_map_are_passed_over),
		cmocka_unit_test(kernel_functions_end_where_they_must),
		cmocka_unit_test(only_the_kernels_own_code_is_cached_and_only_for_one_boot),
		cmocka_unit_test(hidden_kernel_addresses_are_a_shortfall),
		cmocka_unit_test(the_vdso_is_named_from_memory),
		cmocka_unit_test(a_source_has_one_spelling),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
