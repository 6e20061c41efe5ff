#include "symbols/loose_name.h"

#include "support.h"

enum {
	MAX_SYMBOLS = 8
};

/// The lists end with NULL. `expected` has, for each of LLVM's symbols, the index of GCC's.
static void assert_pairs(const char *const *llvm, const char *const *gcc, const uint32_t *expected)
{
	struct loose_symbol left[MAX_SYMBOLS] = {0};
	struct loose_symbol right[MAX_SYMBOLS] = {0};
	size_t left_count = 0;
	size_t right_count = 0;
	for (; llvm[left_count]; left_count++)
		left[left_count].symbol = llvm[left_count];
	for (; gcc[right_count]; right_count++)
		right[right_count].symbol = gcc[right_count];
	loose_name_pair(left, left_count, right, right_count);
	for (size_t i = 0; i < left_count; i++)
		assert_int_equal(left[i].partner, expected[i]);
}

#define SYMBOLS(...) ((const char *[]){__VA_ARGS__, NULL})

static void fortran_procedures_pair_by_module_before_bare_name(void **state)
{
	(void)state;
	assert_pairs(SYMBOLS("_QMaFhostPinit", "_QMaPinit", "_QMbPinit", "_QQmain", "_QMaPinlined"),
		     SYMBOLS("__b_MOD_init", "MAIN__", "__a_MOD_init", "init.3"),
		     (uint32_t[]){3, 2, 0, 1, NO_INDEX});
}

static void constructor_variants_pair_but_the_deleting_destructor_is_apart(void **state)
{
	(void)state;
	assert_pairs(SYMBOLS("_ZN1AC2Ei", "_ZN1AD2Ev", "_ZN1AD0Ev", "_ZL4nameB5cxx11v"),
		     SYMBOLS("_ZN1AD0Ev", "_ZL4namev", "_ZN1AC1Ei"),
		     (uint32_t[]){2, NO_INDEX, 0, 1});
}

static void lambdas_pair_in_source_order_whatever_clang_numbers_them(void **state)
{
	(void)state;
	// The two bodies were inlined, and only run<lambda> is left of each.
	assert_pairs(SYMBOLS("_Z3runIZ4hostvE3$_0EvT_", "_Z3runIZ4hostvE3$_1EvT_",
			     "_ZZ4hostvENK3$_1clEv", "_ZZ4hostvENK3$_0clEv"),
		     SYMBOLS("_Z3runIZ4hostvEUlvE_EvT_", "_Z3runIZ4hostvEUlvE0_EvT_"),
		     (uint32_t[]){1, 0, NO_INDEX, NO_INDEX});
}

static void openmp_bodies_pair_in_order_within_their_function(void **state)
{
	(void)state;
	assert_pairs(SYMBOLS("f.omp_outlined", "f.omp_outlined.omp.reduction.reduction_func",
			     "f.omp_outlined.4", "_QMaPg..omp_par"),
		     SYMBOLS("__a_MOD_g._omp_fn.0", "f._omp_fn.1", "f._omp_fn.2"),
		     (uint32_t[]){1, NO_INDEX, 2, 0});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fortran_procedures_pair_by_module_before_bare_name),
		cmocka_unit_test(constructor_variants_pair_but_the_deleting_destructor_is_apart),
		cmocka_unit_test(lambdas_pair_in_source_order_whatever_clang_numbers_them),
		cmocka_unit_test(openmp_bodies_pair_in_order_within_their_function),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
