/// Reads both of Coz's formats.
#include "formats/import/coz_reader.h"
#include "importing.h"

static const char valid[] =
	"startup\ttime=1\n"
	"experiment\tselected=a.c:1\tspeedup=0.00\tduration=100\tselected-samples=1\n"
	"throughput-point\tname=p\tdelta=5\n"
	"latency-point\tname=l\tarrivals=4\tdepartures=4\tdifference=1\n"
	"experiment\tselected=a.c:1\tspeedup=0.00\tduration=110\tselected-samples=1\n"
	"progress-point\tname=p\ttype=source\tdelta=5\n"
	"{\"type\":\"experiment\",\"selected\":\"a.c:1\",\"speedup\":0.5,\"duration\":80}\n"
	"{\"type\":\"throughput_point\",\"name\":\"p\",\"delta\":6}\n"
	"latency-point\tname=l\tarrivals=5\tdepartures=4\tdifference=2\n"
	"runtime\ttime=900\nsamples\tlocation=a.c:1\tcount=3\nsamples\tlocation=a.c:1\tcount=8\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format(&coz_format, cursor_over(valid, sizeof(valid) - 1), cursor_over(data, size));
	return 0;
}
