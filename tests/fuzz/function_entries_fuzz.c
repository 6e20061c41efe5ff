/// The counting engine's reading of sections and symbols.
#include <assert.h>
#include <stdlib.h>

#include "changed_file.h"
#include "translate/entries.h"
#include "translate/file_view.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct buffer contents;

/// The file is its own debug file.
struct file_view file_view_open(const char *path)
{
	(void)path;
	return (struct file_view){.bytes = contents.bytes, .size_bytes = contents.size};
}

void file_view_close(struct file_view view)
{
	(void)view;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	contents = file_contents(FUZZ_SAMPLE_ELF);
	change_bytes(&contents, cursor_over(bytes, size));

	struct entries entries = entries_read(contents.bytes, contents.size);
	assert(entries.text.end <= contents.size && entries.plt.end <= contents.size);
	size_t found = 0;
	for (uint64_t place = entries.text.start; place <= entries.text.end; place++)
		found += entries_has(&entries, place);
	assert(found > 0 || size > 0);
	free(entries.bits);
	buffer_release(&contents);
	contents = (struct buffer){0};
	return 0;
}
