#include <string.h>

#include "base/go_name.h"
#include "report/layout.h"
#include "support.h"

static void assert_shortened(const char *name, size_t width, const char *expected)
{
	AUTO(memory_release) char *shortened = layout_name(name, width);
	assert_string_equal(shortened, expected);
}

static void names_lose_their_least_telling_parts_first(void **state)
{
	(void)state;
	assert_shortened("Grid::relax(int) const", 22, "Grid::relax(int) const");
	assert_shortened("Grid::relax(int) const", 21, "Grid::relax");
	assert_shortened("g(std::vector<int>&)._omp_fn.0", 20, "g._omp_fn.0");
	assert_shortened("(anonymous namespace)::step(void (*)(int))", 20, "step");
	assert_shortened("std::function<void (Token*)>::operator()(Token*) const", 40,
			 "std::function<void (...)>::operator()");
	assert_shortened("Count<Node, (Policy)2>::release(bool)", 30, "Count<Node, 2>::release");
	assert_shortened("find<LongTypeName>::{unnamed type}::next", 35,
			 "find<...>::{unnamed type}::next");
	assert_shortened("std::__cxx11::list<int>::clear()", 25, "std::list<int>::clear");
	assert_shortened("Token::text[abi:cxx11](int)", 20, "Token::text");
	assert_shortened("step__1::run(int)", 15, "step__1::run");
	assert_shortened("Sum<double>::add(double, double)", 20, "Sum<double>::add");
	assert_shortened("It<int*, V<int> > std::partition<It<int*>, main::{lambda(int)#1}>(int)",
			 30, "std::partition<...>");
	assert_shortened("a_very_long_name_of_a_function", 15, "a_ve...function");
}

static void a_long_procedure_outlasts_its_module(void **state)
{
	(void)state;
	assert_shortened("second_stage::band_to_full_real", 22, "...::band_to_full_real");
	assert_shortened("second_stage::band_to_full_real", 20, "band_to_full_real");
	assert_shortened("second_stage::band_to_full_real", 15, "band...ull_real");
	assert_shortened("a_long_name_of_a_module::add", 18, "a_lon...odule::add");
}

static void go_names_keep_their_package_and_method(void **state)
{
	(void)state;
	assert_shortened("compress/flate.(*compressor).deflate", 34, "flate.(*compressor).deflate");
	assert_shortened("a.org/b/cart.(*List[[]a.org/b.Item]).Add", 25, "cart.(*List[...]).Add");
	assert_shortened("GET /shop/cart.html", 15, "GET ...art.html");
	AUTO(memory_release)
	char *name = go_name_of_symbol(
		"cart.Map[go.shape.int,go.shape.struct { a struct {}; b int }].func1");
	assert_string_equal(name, "cart.Map[int,struct {...}].func1");
}

static void operators_keep_their_brackets(void **state)
{
	(void)state;
	assert_shortened("Field::operator()(int, int) const", 20, "Field::operator()");
	assert_shortened("Ptr<LongTypeName>::operator->() const", 21, "Ptr<...>::operator->");
	assert_shortened("bool operator< <LongTypeName>(A, B)", 20, "operator< <...>");
	assert_shortened("Box<LongTypeName>::operator bool()", 24, "Box<...>::operator bool");
	assert_shortened("double relax<double>():3 [omp closing barrier]", 36,
			 "relax<...>:3 [omp closing barrier]");
}

static void any_text_fits_and_stays_valid(void **state)
{
	(void)state;
	const char *const pieces[] = {"(", ")", "<", ">", " ", "operator", "é", "\xff", "::", "x"};
	uint64_t seed = 1;
	for (int round = 0; round < 5000; round++) {
		AUTO(buffer_release) struct buffer name = {0};
		for (uint64_t left = test_random(&seed, 30); left > 0; left--)
			buffer_puts(&name, pieces[test_random(&seed, ARRAY_LENGTH(pieces))]);
		size_t width = 4 + test_random(&seed, 30);
		AUTO(memory_release) char *shortened = layout_name(buffer_text(&name), width);
		assert_true(strlen(shortened) <= width);
		AUTO(buffer_release) struct buffer printable = {0};
		text_append_printable(&printable, shortened);
		assert_string_equal(buffer_text(&printable), shortened);
	}
}

static void only_nothing_and_everything_look_so(void **state)
{
	(void)state;
	assert_string_equal(layout_percent(0).text, "0%");
	assert_string_equal(layout_percent(1e-9).text, "<0.1%");
	assert_string_equal(layout_percent(0.1234).text, "12.3%");
	assert_string_equal(layout_percent(0.99999).text, "99.9%");
	assert_string_equal(layout_percent(1).text, "100%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_their_least_telling_parts_first),
		cmocka_unit_test(a_long_procedure_outlasts_its_module),
		cmocka_unit_test(go_names_keep_their_package_and_method),
		cmocka_unit_test(operators_keep_their_brackets),
		cmocka_unit_test(any_text_fits_and_stays_valid),
		cmocka_unit_test(only_nothing_and_everything_look_so),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
