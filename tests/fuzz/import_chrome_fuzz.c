/// Reads Chrome traces.
#include "formats/trace_events/chrome_reader.h"
#include "importing_events.h"

static const char valid[] =
	"{\"a\":[{\"b\":\"]\\\"\"}],\"n\":1,\"traceEvents\":[\n"
	"{\"ph\":\"B\",\"pid\":1,\"name\":\"a\",\"ts\":0},\n"
	"{\"ph\":\"B\",\"pid\":1,\"name\":\"b\",\"ts\":1.5},\n"
	"{\"ph\":\"X\",\"pid\":1,\"name\":\"\\ud83d\\ude00\\n\",\"ts\":2,\"dur\":5,\"args\":{}},\n"
	"{\"ph\":\"X\",\"pid\":1,\"name\":\"c\",\"ts\":4,\"dur\":7},\n"
	"{\"ph\":\"X\",\"pid\":1,\"name\":\"d\",\"ts\":4,\"tdur\":0},\n"
	"{\"ph\":\"E\",\"pid\":1,\"name\":\"a\",\"ts\":9},\n"
	"{\"ph\":\"E\",\"pid\":1,\"ts\":9},\n"
	"{\"ph\":\"X\",\"pid\":\"p\",\"tid\":-1,\"name\":\"e\",\"ts\":-1e14,\"dur\":\"3\"},\n"
	"{\"ph\":\"M\",\"pid\":1,\"name\":\"thread_name\",\"args\":{\"name\":\"t\"}}]}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_trace_format(&chrome_format, cursor_over(valid, sizeof(valid) - 1),
			  cursor_over(data, size));
	return 0;
}
