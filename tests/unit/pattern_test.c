#include "support.h"

#include "base/pattern.h"
#include "causal/scope.h"

static bool matches(const char *text, const char *name, struct pattern_module module)
{
	AUTO(pattern_set_release) struct pattern_set set = {0};
	pattern_set_add(&set, text);
	bool matched = pattern_set_match(&set, module, "_Zsymbol", name);
	assert_int_equal(set.patterns.items[0].matched, matched);
	return matched;
}

static void a_name_may_be_written_in_full_or_in_part(void **state)
{
	(void)state;
	static const struct {
		const char *pattern;
		const char *name;
		bool expected;
	} cases[] = {
		{"_Zsymbol", "Grid::relax(int)", true},
		{"Grid::relax(int)", "Grid::relax(int)", true},
		{"Grid::relax", "Grid::relax(int)", true},
		{"relax", "Grid::relax(int)", true},
		{"Grid::*", "Grid::relax(int)", true},
		{"Grid", "Grid::relax(int)", false},
		{"lax", "Grid::relax(int)", false},
		{"int", "Grid::relax(int)", false},
		{"Grid::relax", "std::vector<int> ns::Grid<a::b>::relax<2>(int) const", true},
		{"relax", "(anonymous namespace)::relax[abi:cxx11]()", true},
		{"relax(int)", "void ns::Grid<int>::relax(int) const", true},
		{"Grid::relax(int)", "ns::Grid<int>::relax(int)", true},
		{"Grid<int>::relax", "ns::Grid<int>::relax(int)", true},
		{"Grid<a::b>::relax(c::d)", "ns::Grid<a::b>::relax(c::d)", true},
		{"Grid<long>::relax", "ns::Grid<int>::relax(int)", false},
		{"relax(long)", "ns::Grid<int>::relax(int)", false},
		{"d*)", "ns::Grid::relax(c::d)", false},
		{"operator()(int)", "Grid::operator()(int)", true},
		{"operator[]", "Grid::operator[](unsigned long)", true},
		{"operator()", "Grid::operator()(int)", true},
		{"relax", "relax(int)::{lambda()#1}::operator()() const", false},
		{"relax", "relax(int)._omp_fn.0", false},
		{"relax*", "relax(int)._omp_fn.0", true},
		{"relax", "grid::relax", true},
		{"omp*", "relax.omp_outlined", false},
		{"a*", "relax.avx2", false},
		{"a*", "relax.arch_x86_64_v3.1", false},
		{"default", "relax.default", false},
		{"local*", "relax.localalias", false},
		{"relax", "relax.sse4_2", true},
		{"relax", "relax.resolver", true},
		{"0", "inner.0", false},
		{"resolver", "main.resolver", true},
		{"resolver", "example.com/net.resolver", true},
		{"Add", "example.com/shop/cart.(*List).Add", true},
		{"List.Add", "example.com/shop/cart.(*List).Add", true},
		{"(*List).Add", "example.com/shop/cart.(*List).Add", true},
		{"cart.(*List).*", "example.com/shop/cart.(*List).Add", true},
		{"shop/cart.*", "example.com/shop/cart.(*List).Add", true},
		{"(*List).Add", "example.com/shop/cart.(*WishList).Add", false},
		{"List", "example.com/shop/cart.(*List).Add", false},
		{"com*", "example.com/shop/cart.(*List).Add", false},
		{"Add", "example.com/shop/cart.(*List).Add.func1", false},
		{"Add.func1", "example.com/shop/cart.(*List).Add.func1", true},
		{"cart.Map", "cart.Map[[]int,example.com/shop.Item]", true},
		{"Map[...]", "cart.Map[[]int,example.com/shop.Item]", true},
		{"Map[int]", "cart.Map[int]", true},
		{"Item*", "cart.Map[[]int,example.com/shop.Item]", false},
	};
	struct pattern_module program = {.base_name = "solver"};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		if (matches(cases[i].pattern, cases[i].name, program) != cases[i].expected)
			fail_msg("%s against %s", cases[i].pattern, cases[i].name);
}

static void a_system_library_has_to_be_named(void **state)
{
	(void)state;
	struct pattern_module library = {.base_name = "libz.so.1", .must_be_named = true};
	assert_false(matches("*", "deflate", library));
	assert_false(matches("deflate@libc*", "deflate", library));
	assert_true(matches("deflate@libz*", "deflate", library));
}

static void only_whole_folder_names_make_a_library_the_systems(void **state)
{
	(void)state;
	const struct scope usual = {0};
	assert_false(scope_has_module(&usual, "/lib64/libm.so.6", false));
	assert_false(scope_has_module(&usual, "/usr/local/lib/libz.so", false));
	assert_true(scope_has_module(&usual, "/library/app/libsolver.so", false));
	assert_true(scope_has_module(&usual, "/usr/libreoffice/libcalc.so", false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_may_be_written_in_full_or_in_part),
		cmocka_unit_test(a_system_library_has_to_be_named),
		cmocka_unit_test(only_whole_folder_names_make_a_library_the_systems),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
