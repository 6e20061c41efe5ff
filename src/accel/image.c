#include "accel/image.h"

void code_image_release(struct code_image *image)
{
	VEC_FOREACH(function, &image->skipped)
		free(function->symbol);
	free(image->skipped.items);
	free(image->entries.items);
	free(image->relocations.items);
	free(image->segments.items);
	free(image->counter_tables_path);
	free(image->path);
	*image = (struct code_image){0};
}
