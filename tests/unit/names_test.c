#include "support.h"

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
	assert_int_equal(symbol_piece_kind("sum.isra.0"), PIECE_WHOLE);
	assert_int_equal(symbol_piece_kind("sum.part.0.constprop.1"), PIECE_PART);
	assert_int_equal(symbol_piece_kind("sum.part.0.cold"), PIECE_COLD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_read_as_their_source_names),
		cmocka_unit_test(clones_lead_to_their_original),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
