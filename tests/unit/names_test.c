#include "support.h"

#include <string.h>

#include "symbols/names.h"

static void symbols_read_as_their_source_names(void **state)
{
	(void)state;
	static const struct {
		const char *symbol;
		const char *file;
		const char *name;
	} cases[] = {
		{"relax", "grid.c", "relax"},
		{"relax_", "grid.c", "relax_"},
		{"relax_", NULL, "relax_"},
		{"relax_", "grid.F90", "relax"},
		{"inner.3", "grid.f", "inner"},
		{"_ZN4Grid5relaxEi", NULL, "Grid::relax(int)"},
		{"__grid_MOD_relax", NULL, "grid::relax"},
		{"_QMgridPrelax", NULL, "grid::relax"},
		{"_QMgridFrelaxPinner", NULL, "grid::relax::inner"},
		{"_QFPinner", NULL, "inner"},
		{"_QQmain", NULL, "MAIN"},
		{"MAIN__", NULL, "MAIN"},
		{"_Quit", NULL, "_Quit"},
		{"_Z5sweepv._omp_fn.1", NULL, "sweep()._omp_fn.1"},
		{"_QMgridPrelax..omp_par", NULL, "grid::relax..omp_par"},
		{"_Z5sweepv@plt", NULL, "sweep()@plt"},
		{"_ZN4grid5relax17h0123456789abcdefE", NULL, "grid::relax"},
		{"_ZN4grid13Cell$LT$T$GT$3new17h0123456789abcdefE", NULL, "grid::Cell<T>::new"},
		{"_RNvNtCs1234_4grid5cells5relax", NULL, "grid::cells::relax"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		AUTO(memory_release) char *name = symbol_demangle(cases[i].symbol, cases[i].file);
		assert_string_equal(name, cases[i].name);
	}
}

static void clones_lead_to_their_original(void **state)
{
	(void)state;
	assert_int_equal(symbol_original_length("sum.constprop.0.isra.0"), 3);
	assert_int_equal(symbol_original_length("sum.partial"), 11);
	assert_int_equal(symbol_original_length("sum._omp_fn.0.cold"), 13);
	const char *rust = "_ZN24_$LT$grid..part..Cell$GT$3new17h0123456789abcdefE";
	assert_int_equal(symbol_original_length(rust), strlen(rust));
	assert_int_equal(symbol_piece_kind(rust), PIECE_WHOLE);
	assert_int_equal(symbol_piece_kind("sum.isra.0"), PIECE_WHOLE);
	assert_int_equal(symbol_piece_kind("sum.part.0.constprop.1"), PIECE_PART);
	assert_int_equal(symbol_piece_kind("sum.part.0.cold"), PIECE_COLD);
}

static void unified_constructors_lead_to_their_base_variant(void **state)
{
	(void)state;
	AUTO(memory_release) char *constructor = symbol_base_variant("_ZN3RC4C4Ei");
	AUTO(memory_release) char *destructor = symbol_base_variant("_ZN3BoxD4Ev");
	assert_string_equal(constructor, "_ZN3RC4C2Ei");
	assert_string_equal(destructor, "_ZN3BoxD2Ev");
	assert_null(symbol_base_variant("_ZN3RC4C1Ei"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_read_as_their_source_names),
		cmocka_unit_test(clones_lead_to_their_original),
		cmocka_unit_test(unified_constructors_lead_to_their_base_variant),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
