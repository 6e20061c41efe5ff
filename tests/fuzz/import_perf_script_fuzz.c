/// Reads the text of `perf script`.
#include "formats/perf/script_reader.h"
#include "importing.h"

static const char valid[] =
	"# hostname : box\n"
	"# cmdline : perf record -g -- ./app 1\n"
	"V8 Worker 256/257 [001] U 2026-01-31 12:00:00.123456 10.000001:        300 cycles:u: \n"
	"\t            1a2b std::map<int, void (*)(int)>::at(int)+0x1f (/opt/my app (v2)/a.so)\n"
	"  map.h:12\n"
	"\t            2b3c inner (inlined)\n"
	"\t            2b3c _ZN4Grid5relaxEi (/bin/app+0x20)\n"
	"\t               0 [unknown] ([unknown])\n"
	" ABI:2 AX:0x1\n"
	"\n"
	"              dd     7 10.000003:          5 faults:             7f00             4d5e f (/x)\n"
	"dd 7 10.000004: PERF_RECORD_LOST lost 11\n"
	"dd 7 [000] 10.000005: sched:sched_switch: prev_comm=dd\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format(&perf_script_format, cursor_over(valid, sizeof(valid) - 1),
		    cursor_over(data, size));
	return 0;
}
