/// The readers of manifests and of label files.
#include "base/buffer.h"
#include "learn/labels.h"
#include "learn/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/// Tries the bytes after a header, as well as on their own, so that rows get read at all.
static void try_text(const char *header, const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer text = {0};
	buffer_puts(&text, header);
	buffer_append(&text, bytes, size);

	AUTO(manifest_release) struct manifest manifest = {0};
	error_free(manifest_parse(text.bytes, text.size, ".", &manifest));
	AUTO(labels_release) struct labels labels = {0};
	error_free(labels_parse(text.bytes, text.size, &labels));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	try_text("", bytes, size);
	try_text("symbol\tself\tcalls\tcredited\tfile\n", bytes, size);
	try_text("split\tname\tgroup\tlanguage\tprogram\tlabels\ntrain\t", bytes, size);
	return 0;
}
