/// Reading back a prediction's JSON, and the page that is made of it.
#include <assert.h>

#include "formats/saved_prediction.h"
#include "report/html/html.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool examine(const char *text, size_t length)
{
	AUTO(stack_set_release) struct stack_set stacks = {0};
	AUTO(error_release)
	struct error *err = saved_prediction_parse(text, length, &stacks.profile, &stacks.weights);
	if (err)
		return false;
	const struct stack_filter keep_all = {0};
	const string_list none = {0};
	stack_set_settle(&stacks, &keep_all);
	FILE *out = fopen("/dev/null", "w");
	assert(out);
	struct html_result result =
		html_write(&(struct exhibit){.paths = &none, .stacks = &stacks}, 1,
			   &(struct html_options){"", .source_folders = &none}, out);
	fclose(out);
	assert(result.source_files == 0);
	return true;
}

/// Random bytes are seldom JSON, so the input is also tried as a list of changes to some.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	examine((const char *)bytes, size);
	char text[] = "{\"kind\":\"predict\",\"functions\":["
		      "{\"name\":\"f<T>(int)\",\"module_path\":\"/a\",\"file\":\"a.c\",\"line\":12,"
		      "\"self\":{\"share\":0.75}},{\"name\":\"g\",\"self\":{\"share\":2.5e-01}}]}";
	for (size_t i = 0; i + 1 < size; i += 2)
		text[bytes[i] % (sizeof(text) - 1)] = (char)bytes[i + 1];
	bool parsed = examine(text, sizeof(text) - 1);
	assert(parsed || size >= 2);
	return 0;
}
