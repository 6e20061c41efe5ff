#include <string.h>

#include "base/file.h"
#include "capture/call_purpose.h"
#include "ir/command_words.h"
#include "support.h"
#include "wire/capture.h"

static struct compiler_call *parse(const char *command, const char *folder)
{
	AUTO(string_list_release) string_list words = {0};
	command_split(command, &words);
	struct compiler_call *call = NULL;
	assert_ok(compiler_call_parse(words.items, folder, &call));
	return call;
}

static void values_of_options_are_not_sources(void **state)
{
	(void)state;
	AUTO(compiler_call_release)
	struct compiler_call *call = parse("ccache gcc -include a.c -MF b.c -Xlinker c.c -D d.c -w "
					   "'real one.c' -o e.c lib.a -I f.c -c",
					   "/project");
	assert_string_equal(call->compiler, "gcc");
	assert_int_equal(call->stage, STAGE_OBJECT);
	assert_int_equal(call->sources.count, 1);
	assert_string_equal(call->sources.items[0].path, "real one.c");
	assert_string_equal(call->output, "e.c");
	assert_int_equal(call->linker_inputs.count, 1);
	assert_string_equal(compiler_call_find(call, "-I")->value, "f.c");
	AUTO(memory_release) char *path = compiler_call_path(call, "./x.c");
	assert_string_equal(path, "/project/x.c");
}

static void a_source_has_the_language_that_the_driver_would_give_it(void **state)
{
	(void)state;
	static const struct {
		const char *command;
		struct compiler_source expected;
	} cases[] = {
		{"gcc x.c", {"x.c", LANGUAGE_C, true, false}},
		{"g++ x.c", {"x.c", LANGUAGE_CXX, true, false}},
		{"g++ -xc x.cc", {"x.cc", LANGUAGE_C, true, false}},
		{"gcc -x c++ -x none x.i", {"x.i", LANGUAGE_C, false, false}},
		{"gcc x.S -x c", {"x.S", LANGUAGE_ASSEMBLY, true, false}},
		{"gfortran x.F", {"x.F", LANGUAGE_FORTRAN, true, true}},
		{"gfortran x.f -ffree-form -cpp", {"x.f", LANGUAGE_FORTRAN, true, false}},
		{"gfortran -cpp -fpreprocessed x.F90", {"x.F90", LANGUAGE_FORTRAN, false, false}},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		AUTO(compiler_call_release)
		struct compiler_call *call = parse(cases[i].command, NULL);
		assert_int_equal(call->sources.count, 1);
		const struct compiler_source *source = &call->sources.items[0];
		assert_string_equal(source->path, cases[i].expected.path);
		assert_int_equal(source->language, cases[i].expected.language);
		assert_int_equal(source->needs_preprocessing,
				 cases[i].expected.needs_preprocessing);
		assert_int_equal(source->is_fixed_form, cases[i].expected.is_fixed_form);
	}
}

static void a_response_file_that_names_itself_is_an_error(void **state)
{
	(void)state;
	AUTO(scratch_folder_release) char *folder = NULL;
	assert_ok(scratch_folder_new(&folder));
	AUTO(memory_release) char *path = string_format("%s/loop", folder);
	assert_ok(file_replace(path, "@loop", strlen("@loop")));
	struct compiler_call *call = NULL;
	assert_error(compiler_call_parse((char *[]){"gcc", "@loop", NULL}, folder, &call),
		     "nest too deeply");
}

static void probes_and_queries_are_told_from_the_build(void **state)
{
	(void)state;
	static const struct {
		const char *command;
		const char *folder;
		enum call_purpose purpose;
	} cases[] = {
		{"gcc -MD -c x.c", "/b", PURPOSE_CODE},
		{"gcc -c conftest_runner.c", "/b", PURPOSE_CODE},
		{"gcc -o app -Wl,--whole-archive,libapp.a", "/b", PURPOSE_CODE},
		{"gcc -M -c x.c", "/b", PURPOSE_OTHER},
		{"gcc -v", "/b", PURPOSE_OTHER},
		{"gcc -Wl,--version", "/b", PURPOSE_OTHER},
		{"gcc conftest.c", "/b", PURPOSE_OTHER},
		{"gcc -c src.c", "/b/CMakeFiles/CMakeScratch/TryCompile-x", PURPOSE_OTHER},
		{"gcc -c /s/try.c -o CMakeFiles/cmTC_1a2b3.dir/try.c.o", "/b", PURPOSE_OTHER},
		{"gcc /b/meson-private/tmp1/testfile.c", "/b", PURPOSE_OTHER},
		{"aarch64-linux-gnu-gcc -c x.c", "/b", PURPOSE_FOREIGN_CODE},
		{"clang --target=wasm32 -c x.c", "/b", PURPOSE_FOREIGN_CODE},
		{"clang -target x86_64-pc-linux-gnu -m32 -m64 -c x.c", "/b", PURPOSE_CODE},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		AUTO(compiler_call_release)
		struct compiler_call *call = parse(cases[i].command, cases[i].folder);
		if (call_purpose_of(call, call->compiler) != cases[i].purpose)
			fail_msg("wrong purpose: %s", cases[i].command);
	}
}

static void compilers_are_told_from_their_companions(void **state)
{
	(void)state;
	assert_int_equal(driver_kind_of("x86_64-linux-gnu-g++-12"), DRIVER_GCC);
	assert_int_equal(driver_kind_of("clang-19"), DRIVER_CLANG);
	assert_int_equal(driver_kind_of("flang-new"), DRIVER_FLANG);
	static const char *const others[] = {"gcc-ar-12", "clang-tidy", "c++filt", "cc1",
					     "ccache",	  "",		"12"};
	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		assert_int_equal(driver_kind_of(others[i]), DRIVER_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_of_options_are_not_sources),
		cmocka_unit_test(a_source_has_the_language_that_the_driver_would_give_it),
		cmocka_unit_test(a_response_file_that_names_itself_is_an_error),
		cmocka_unit_test(probes_and_queries_are_told_from_the_build),
		cmocka_unit_test(compilers_are_told_from_their_companions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
