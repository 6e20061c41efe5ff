#include "accel/image.h"

#include <string.h>

#include "target/proc.h"
#include "wire/patch_plan.h"

void code_image_release(struct code_image *image)
{
	VEC_FOREACH(function, &image->skipped)
		free(function->symbol);
	free(image->skipped.items);
	free(image->entries.items);
	free(image->gates.items);
	free(image->relocations.items);
	free(image->segments.items);
	free(image->counter_tables_path);
	free(image->path);
	*image = (struct code_image){0};
}

bool image_read_jump(pid_t tid, uint64_t runtime_addr, uint64_t *out)
{
	uint8_t code[IMAGE_JUMP_BYTES];
	if (proc_read_memory(tid, runtime_addr, sizeof(code), code) != sizeof(code))
		return false;
	int32_t distance;
	memcpy(&distance, code + 1, sizeof(distance));
	*out = code[0] == PATCH_OPCODE ? runtime_addr + sizeof(code) + (uint64_t)distance : 0;
	return true;
}
