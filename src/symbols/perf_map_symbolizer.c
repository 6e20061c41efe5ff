/// Names generated code from a perf map: lines of "START SIZE NAME", the numbers in hexadecimal.
#include "base/file.h"
#include "symbols/line_reader.h"
#include "symbols/range_map.h"
#include "symbols/symbolizer_kind.h"

struct perf_map_symbolizer {
	struct symbolizer common;
	int root_fd;
	char *path;
	struct line_reader lines;
	/// To indices in the common strings.
	struct range_map names;
	uint64_t bad_lines;
};

static void read_new_lines(struct perf_map_symbolizer *map)
{
	if (map->lines.fd < 0)
		map->lines.fd = file_open_in_root(map->root_fd, map->path);
	for (char *line; map->lines.fd >= 0 && (line = line_reader_next(&map->lines));) {
		uint64_t start;
		uint64_t size;
		if (line_take_hex(&line, &start) && line_take_hex(&line, &size) && *line &&
		    size <= UINT64_MAX - start)
			range_map_add(&map->names, start, start + size,
				      string_table_intern(&map->common.strings, line));
		else
			map->bad_lines++;
	}
}

static struct error *explain_miss(const struct perf_map_symbolizer *map)
{
	if (map->lines.fd < 0)
		return error_hint(
			error_new("generated code has no names, as there is no %s to read",
				  map->path),
			"have the runtime write it (node --perf-basic-prof, python -X perf, "
			"or a perf map agent for Java)");
	if (map->bad_lines > 0)
		return error_hint(error_new("%s has lines that cannot be read", map->path),
				  "each must be START SIZE NAME, with the numbers in hexadecimal");
	return error_hint(error_new("%s does not list all the generated code", map->path),
			  "have the runtime write it from the start");
}

static bool resolve(struct symbolizer *symbolizer, uint64_t address, source_frame_list *frames)
{
	struct perf_map_symbolizer *map = (struct perf_map_symbolizer *)symbolizer;
	read_new_lines(map);
	uint32_t name = range_map_find(&map->names, address);
	if (name == NO_INDEX) {
		symbolizer_set_shortfall(symbolizer, explain_miss(map));
		VEC_PUSH(frames, symbolizer_nameless_frame(symbolizer, "[generated]", address));
		VEC_LAST(frames).is_unbounded = true;
		return false;
	}
	VEC_PUSH(frames,
		 symbolizer_frame(symbolizer, symbolizer->strings.strings.items[name], NULL, 0));
	return true;
}

static void release(struct symbolizer *symbolizer)
{
	struct perf_map_symbolizer *map = (struct perf_map_symbolizer *)symbolizer;
	line_reader_release(&map->lines);
	range_map_release(&map->names);
	free(map->path);
}

struct symbolizer *symbolizer_for_perf_map(int root_fd, const char *path)
{
	struct perf_map_symbolizer *map = memory_new(1, sizeof(*map));
	map->common = (struct symbolizer){.resolve = resolve, .release = release};
	map->root_fd = root_fd;
	map->path = string_copy(path);
	map->lines.fd = -1;
	return &map->common;
}
