/// The two lists of symbols that come as text: perf maps and kallsyms.
#include <assert.h>

#include "changed_file.h"
#include "symbols/symbolizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void ask(struct symbolizer *symbolizer)
{
	AUTO(vec_release) source_frame_list frames = {0};
	for (uint64_t address = 1; address; address <<= 3) {
		symbolizer_resolve(symbolizer, address, &frames);
		assert(frames.count == 1 && frames.items[0].name && frames.items[0].file);
	}
	symbolizer_free(symbolizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	// Good lines at both ends let a short input be a whole line, and give it neighbours.
	AUTO(buffer_release) struct buffer text = {0};
	buffer_puts(&text, "8 T first\n8 10 first\n40 ");
	buffer_append(&text, bytes, size);
	buffer_puts(&text, "\n200 t last\t[module]\n");

	AUTO(passing_file_release)
	struct passing_file file = passing_file_of(text.bytes, text.size);
	ask(symbolizer_for_perf_map(-1, file.path));
	ask(symbolizer_for_kallsyms(file.path, NULL));
	return 0;
}
