#include "symbols/debug_info.h"

static struct error *open_dwarf(struct debug_info *info, const struct elf_file *holder,
				const struct debug_search *search)
{
	// Without the dwz file nothing is read, or libdw would take any file of that name for it.
	struct error *err = debug_file_find_shared(holder, search, &info->shared_file);
	if (!err && info->shared_file)
		err = dwarf_image_open(&info->shared_image, info->shared_file);
	if (!err)
		err = dwarf_image_open(&info->image, holder);
	if (!err && info->shared_file)
		dwarf_setalt(info->image.dwarf, info->shared_image.dwarf);
	return err;
}

struct debug_info debug_info_load(const struct elf_file *module, const struct debug_search *search)
{
	struct debug_info info = {0};
	if (!file_has_dwarf(module))
		info.problem = debug_file_find(module, search, &info.separate_file);
	const struct elf_file *holder = info.separate_file ? info.separate_file : module;
	if (search->names_only || !file_has_dwarf(holder))
		return info;
	info.problem = open_dwarf(&info, holder, search);
	if (!info.problem)
		info.index = dwarf_index_new(info.image.dwarf, module);
	return info;
}

void debug_info_release(struct debug_info *info)
{
	if (info->index)
		dwarf_index_free(info->index);
	dwarf_image_release(&info->image);
	dwarf_image_release(&info->shared_image);
	elf_file_release(&info->shared_file);
	elf_file_release(&info->separate_file);
	error_free(info->problem);
}
