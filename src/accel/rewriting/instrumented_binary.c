#include "accel/rewriting/instrumented_binary.h"

#include "accel/rewriting/counter_map.h"
#include "accel/rewriting/elf_layout.h"

#define ORIGIN_HINT "set origin-exe, in the configuration, to the executable that was instrumented"

bool instrumented_binary_is(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	struct cursor contents;
	return file && elf_file_section(file, COUNTER_MAP_SECTION, &contents);
}

struct error *instrumented_binary_origin(const char *path, const char *origin_path, char **out)
{
	AUTO(counter_map_release) struct counter_map map = {0};
	struct error *err = counter_map_load(path, &map);
	if (err)
		return err;
	if (!origin_path)
		origin_path = map.origin_path;

	AUTO(elf_file_release) struct elf_file *origin = NULL;
	if ((err = elf_file_open(origin_path, &origin)))
		return error_hint(error_wrap(err, "looking for the original executable"),
				  ORIGIN_HINT);
	AUTO(elf_layout_release) struct elf_layout layout;
	elf_layout_read(origin, &layout);
	if (elf_layout_identity(&layout) != map.places.origin_identity)
		return error_hint(error_new("mismatch: %s is not the build that was instrumented, "
					    "so none of the profile (0 %%) would match it",
					    origin_path),
				  ORIGIN_HINT);
	*out = string_copy(origin_path);
	return NULL;
}

struct error *instrumented_binary_counters(const char *path, struct code_image *out)
{
	AUTO(counter_map_release) struct counter_map map = {0};
	struct error *err = counter_map_load(path, &map);
	if (err)
		return err;
	*out = (struct code_image){
		.counters_elf_vaddr = map.places.counters_elf_vaddr,
		.counter_count = map.tables.counter_count,
		.counter_tables_path = string_copy(path),
	};
	return NULL;
}
