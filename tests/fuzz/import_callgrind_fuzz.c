/// Reads Callgrind's format.
#include "formats/import/callgrind_reader.h"
#include "importing.h"

static const char valid[] =
	"# callgrind format\ncreator: callgrind-3.19.0\npid: 7\ncmd: ./app 1\npart: 1\nthread: 1\n"
	"positions: instr line\nevent: T : time (ns)\nevents: Ir T\nsummary: 50 9\n"
	"ob=(1) /app\nfl=(1) a.c\nfn=(1) main\n0x10 3 10 2\nfi=(2) b.h\n+2 +1 5\n"
	"cob=(2) /lib.so\ncfi=(3) ???\ncfn=(2) 0x00ff\ncalls=2 0xff 0\n* * 35 7\n"
	"jcnd=1/2 +4 *\n* *\nfe=(1)\ncfn=(1)\ncalls=1 0x10 3\n-2 3 4\n"
	"ob=(2)\nfl=(3)\nfn=(2)\n0xff 0 35 7\ncfn=(1)\ncalls=1 0 0\n* * 3\ntotals: 50 9\n"
	"part: 2\nthread: 2\npositions: line\nevents: Memory Ir\nfn=(below main)\n1 -8 1\ntotals:\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format(&callgrind_format, cursor_over(valid, sizeof(valid) - 1),
		    cursor_over(data, size));
	return 0;
}
