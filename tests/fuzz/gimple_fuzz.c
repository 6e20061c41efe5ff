/// The readers of GCC's dump and assembly, and the translation. The input chooses pieces of a dump,
/// since random bytes would never make a function.
#include "capture/gimple_ir.h"

static const char *const pieces[] = {
	"\n;; Function f (f, funcdef_no=0)\nint f (int a, real(kind=8) * b)\n{\n  int _1;\n",
	"\n;;   basic block 2, loop depth 0",
	"\n;;   basic block 3",
	"\n;;    succ: 3",
	"\n}",
	"\n  goto <bb 3>;",
	"\n  gimple_assign <",
	"\n  gimple_call <",
	"\n  gimple_cond <",
	"\n  gimple_switch <",
	"\n  gimple_return <",
	"\n  gimple_goto <",
	"\n  gimple_label <",
	"\n  # gimple_phi <",
	"plus_expr, ",
	"lt_expr, ",
	"abs_expr, ",
	"cond_expr, ",
	"addr_expr, ",
	"_1",
	"a_2(D)",
	"b_3(D)",
	"f",
	"(2)",
	"MEM ",
	"REALPART_EXPR <",
	"VIEW_CONVERT_EXPR<",
	"OBJ_TYPE_REF(",
	"case 1: ",
	"NULL",
	", ",
	"->",
	"{CLOBBER}",
	"1.5e+0",
	"\nf:",
	"\n\t.loc 1 2",
	"\n\t.file 1 \"",
	"\n\t.quad f",
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "%s%s", pieces[0], pieces[1]);
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < 0x80)
			buffer_u8(&text, bytes[i]);
		else
			buffer_puts(&text, pieces[bytes[i] % ARRAY_LENGTH(pieces)]);
	}
	AUTO(gimple_dump_release) struct gimple_dump dump = {0};
	AUTO(gcc_assembly_release) struct gcc_assembly assembly = {0};
	AUTO(buffer_release) struct buffer ir = {0};
	gimple_dump_parse(buffer_text(&text), &dump);
	gcc_assembly_parse(buffer_text(&text), &assembly);
	gimple_ir_write(&dump, &assembly, "/project/x.c", "/project", &ir);
	return 0;
}
