/// All that is read from an executable, and from BOLT's output, to make an image. One file serves
/// as both.
#include <assert.h>

#include "accel/rewriting/binary_conditions.h"
#include "accel/rewriting/counting_code.h"
#include "accel/rewriting/image_extras.h"
#include "accel/rewriting/stale_addresses.h"
#include "changed_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void plan_edits(const struct elf_layout *layout, const struct code_audit *audit)
{
	AUTO(vec_release) file_edit_list edits = {0};
	executable_edits_pad(layout, UINT32_MAX, &edits);
	executable_edits_forget_patch_points(layout, &edits);
	executable_edits_keep_landing_pads(layout, audit, &edits);
	executable_edits_order_plt(layout, layout, &edits);
	executable_edits_demote_old_copies(layout, &edits);
	VEC_FOREACH(edit, &edits)
		assert(edit->file_offset + edit->size_bytes <= layout->bytes.size);

	// The functions that lose their symbols seem to have moved.
	struct elf_layout halved = *layout;
	halved.symbols.count /= 2;
	AUTO(vec_release) stale_address_list stale = {0};
	stale_addresses_find(layout, audit, &halved, &stale);
	VEC_FOREACH(address, &stale)
		assert(address->file_offset + address->size_bytes <= layout->bytes.size);
}

static void make_image(const struct elf_layout *layout, bool is_valid)
{
	AUTO(code_audit_release) struct code_audit original;
	AUTO(code_audit_release) struct code_audit rewritten;
	code_audit_run(layout, 0, 0, &original);
	code_audit_run(layout, 0, 0, &rewritten);
	assert(!is_valid || original.functions.count > 0);
	VEC_FOREACH(function, &original.functions)
		assert(function->size_bytes <= function->span.size);

	plan_edits(layout, &original);

	struct code_pair pair = {.original = layout,
				 .original_audit = &original,
				 .rewritten = layout,
				 .rewritten_audit = &rewritten,
				 .start_elf_vaddr = 1};
	AUTO(image_draft_release) struct image_draft draft = {0};
	AUTO(code_image_release) struct code_image image = {0};
	bool has_new_doubts;
	error_free(new_code_extract(&pair, &draft, &image, &has_new_doubts));
	if (draft.sections.count == 0)
		return;
	error_free(counting_code_replace(layout, &rewritten, &draft,
					 image_draft_add(&draft, ".extra", PROT_EXEC)));
	uint64_t gated = image.entries.count ? VEC_LAST(&image.entries).old_elf_vaddr : 0;
	AUTO(error_release) struct error *err = image_extras_add(&pair, &gated, 1, &draft, &image);
	assert(!is_valid || !err);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer contents = file_contents(FUZZ_SAMPLE_ELF);
	change_bytes(&contents, cursor_over(bytes, size));

	AUTO(elf_file_release) struct elf_file *file = open_contents(&contents);
	if (!file)
		return 0;
	AUTO(elf_layout_release) struct elf_layout layout;
	elf_layout_read(file, &layout);
	elf_layout_identity(&layout);
	struct error *err = binary_conditions_require(&layout, "sample");
	assert(!err || size > 0);
	error_free(err);
	make_image(&layout, size == 0);
	return 0;
}
