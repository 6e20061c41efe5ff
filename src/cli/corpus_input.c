#include "cli/corpus_input.h"

#include "cli/progress.h"

static void show_reading(void *progress, const char *name)
{
	progress_update(progress, "reading %s", name);
}

struct error *corpus_input_load(const char *manifest_path, enum split split, struct corpus *out)
{
	AUTO(progress_end) struct progress progress = progress_begin();
	return corpus_load(manifest_path, split, show_reading, &progress, out);
}
