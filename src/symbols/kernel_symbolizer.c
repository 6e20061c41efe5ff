/// Names kernel code from kallsyms: lines of "ADDRESS TYPE NAME", with "\t[MODULE]" after those
/// of modules. The kernel proper comes first, in order of address. Producing the list costs the
/// kernel tens of milliseconds, so the part for its own code, which stays as it is until the next
/// boot, is cached. The rest is read only if an address needs it.
#include <inttypes.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "symbols/line_reader.h"
#include "symbols/names.h"
#include "symbols/symbolizer_kind.h"

enum {
	PAGE_BYTES = 4096,
	/// Per-CPU variables come first, and on some kernels a few are at address 0.
	MAX_LEADING_ZEROS = 64,
};

struct kernel_symbol {
	uint64_t address;
	/// An offset in the names.
	uint32_t name;
	/// 0 for the kernel proper, and otherwise one more than an index in `modules`.
	uint32_t module : 30;
	uint32_t is_code : 1;
	uint32_t is_global : 1;
};

enum extent {
	READ_NOTHING,
	READ_OWN_CODE,
	READ_ALL,
};

struct kernel_symbolizer {
	struct symbolizer common;
	char *path;
	/// NULL if nothing is to be cached.
	char *boot_id;
	enum extent extent;
	/// In order of address.
	VEC(struct kernel_symbol) symbols;
	struct buffer names;
	struct string_table modules;
	size_t zero_count;
	/// From an address to its function's ordinal, and from a name to the last ordinal given.
	struct index_map ordinals;
	struct index_map last_ordinals;
};

static void add_line(struct kernel_symbolizer *kernel, char *line)
{
	uint64_t address;
	if (!line_take_hex(&line, &address) || !line[0] || line[1] != ' ' || !line[2])
		return;
	if (address == 0) {
		kernel->zero_count++;
		return;
	}
	char type = line[0];
	char *module = line + 2;
	const char *name = strsep(&module, "\t");
	// Each function of a kernel with call padding has one of these before it.
	if (text_starts_with(name, "__pfx_"))
		return;
	bool ends_code = strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
	VEC_PUSH(&kernel->symbols,
		 (struct kernel_symbol){
			 .address = address,
			 .name = (uint32_t)kernel->names.size,
			 .module = module ? 1 + string_table_intern(&kernel->modules, module) : 0,
			 .is_code = *name && strchr("tTwW", type) && !ends_code,
			 .is_global = type == 'T',
		 });
	buffer_string(&kernel->names, name);
}

static bool is_hidden(const struct kernel_symbolizer *kernel)
{
	return kernel->symbols.count == 0 && kernel->zero_count > MAX_LEADING_ZEROS;
}

static const char *name_of(const struct kernel_symbolizer *kernel,
			   const struct kernel_symbol *symbol)
{
	return (const char *)kernel->names.bytes + symbol->name;
}

static bool has_reached_end_of_own_code(const struct kernel_symbolizer *kernel)
{
	return kernel->symbols.count > 0 &&
	       strcmp(name_of(kernel, &VEC_LAST(&kernel->symbols)), "_etext") == 0;
}

static bool read_line(struct kernel_symbolizer *kernel, struct line_reader *lines)
{
	char *line = is_hidden(kernel) ? NULL : line_reader_next(lines);
	if (line)
		add_line(kernel, line);
	return line;
}

/// An entry is the number of symbols, the symbols, and their names.
static void store_symbols(const struct kernel_symbolizer *kernel, const char *key)
{
	AUTO(buffer_release) struct buffer entry = {0};
	buffer_u64(&entry, kernel->symbols.count);
	buffer_append(&entry, kernel->symbols.items,
		      kernel->symbols.count * sizeof(struct kernel_symbol));
	buffer_append(&entry, kernel->names.bytes, kernel->names.size);
	cache_store(key, entry.bytes, entry.size);
}

static bool load_symbols(struct kernel_symbolizer *kernel, const char *key)
{
	AUTO(buffer_release) struct buffer entry = {0};
	if (!cache_load(key, &entry))
		return false;
	struct cursor in = cursor_over(entry.bytes, entry.size);
	uint64_t count;
	if (!cursor_u64(&in, &count) || count > cursor_left(&in) / sizeof(struct kernel_symbol))
		return false;
	VEC_RESERVE(&kernel->symbols, count);
	if (!cursor_copy(&in, count * sizeof(struct kernel_symbol), kernel->symbols.items))
		return false;
	kernel->symbols.count = count;
	kernel->names.size = 0;
	buffer_append(&kernel->names, in.bytes + cursor_offset(&in), cursor_left(&in));
	return true;
}

static void read_symbols(struct kernel_symbolizer *kernel, enum extent extent)
{
	kernel->extent = extent;
	kernel->symbols.count = 0;
	kernel->names.size = 0;
	AUTO(line_reader_release)
	struct line_reader lines = {.fd = file_open_in_root(-1, kernel->path)};

	// Whoever may not see the first address does not get the others from the cache.
	while (kernel->symbols.count == 0)
		if (!read_line(kernel, &lines))
			return;
	AUTO(memory_release) char *key = NULL;
	if (extent == READ_OWN_CODE && kernel->boot_id)
		key = string_format("kernel symbols 1 %s %" PRIx64, kernel->boot_id,
				    kernel->symbols.items[0].address);
	if (key && load_symbols(kernel, key))
		return;

	bool is_complete = false;
	while (!is_complete && read_line(kernel, &lines))
		is_complete = extent == READ_OWN_CODE && has_reached_end_of_own_code(kernel);
	VEC_SORT_BY(&kernel->symbols, address);
	if (key && is_complete)
		store_symbols(kernel, key);
}

static void read_beyond(struct kernel_symbolizer *kernel, uint64_t address)
{
	if (kernel->extent == READ_NOTHING)
		read_symbols(kernel, READ_OWN_CODE);
	if (kernel->extent == READ_OWN_CODE && kernel->symbols.count > 0 &&
	    address >= VEC_LAST(&kernel->symbols).address)
		read_symbols(kernel, READ_ALL);
}

/// Labels such as __sched_text_start share their address with a function.
static bool is_better_name(const struct kernel_symbolizer *kernel,
			   const struct kernel_symbol *symbol, const struct kernel_symbol *other)
{
	if (symbol->is_code != other->is_code)
		return symbol->is_code;
	bool is_label = text_ends_with(name_of(kernel, symbol), "_text_start");
	if (is_label != text_ends_with(name_of(kernel, other), "_text_start"))
		return !is_label;
	size_t underscores = strspn(name_of(kernel, symbol), "_");
	size_t other_underscores = strspn(name_of(kernel, other), "_");
	if (underscores != other_underscores)
		return underscores < other_underscores;
	return symbol->is_global && !other->is_global;
}

static const struct kernel_symbol *find_symbol(const struct kernel_symbolizer *kernel,
					       uint64_t address)
{
	const struct kernel_symbol *symbols = kernel->symbols.items;
	size_t next = VEC_COUNT_UP_TO(&kernel->symbols, address, address);
	if (next == 0)
		return NULL;

	const struct kernel_symbol *best = &symbols[next - 1];
	for (size_t i = next - 1; i > 0 && symbols[i - 1].address == best->address; i--)
		if (is_better_name(kernel, &symbols[i - 1], best))
			best = &symbols[i - 1];
	// There are no sizes. A function reaches to its module's next one, and the last is trusted
	// only to the end of its page.
	bool has_end = next < kernel->symbols.count && symbols[next].module == best->module &&
		       (best->module == 0 || symbols[next].is_code);
	bool is_inside = has_end || address / PAGE_BYTES == best->address / PAGE_BYTES;
	return best->is_code && is_inside ? best : NULL;
}

/// Static functions often share a name.
static uint32_t ordinal_of(struct kernel_symbolizer *kernel, const char *kept_symbol,
			   uint64_t start)
{
	uint32_t ordinal = index_map_get(&kernel->ordinals, start);
	if (ordinal == NO_INDEX) {
		uint32_t last = index_map_get(&kernel->last_ordinals, (uintptr_t)kept_symbol);
		ordinal = last == NO_INDEX ? 0 : last + 1;
		index_map_put(&kernel->last_ordinals, (uintptr_t)kept_symbol, ordinal);
		index_map_put(&kernel->ordinals, start, ordinal);
	}
	return ordinal;
}

static bool resolve(struct symbolizer *symbolizer, uint64_t address, source_frame_list *frames)
{
	struct kernel_symbolizer *kernel = (struct kernel_symbolizer *)symbolizer;
	read_beyond(kernel, address);
	if (kernel->symbols.count == 0 && !symbolizer->shortfall)
		symbolizer_set_shortfall(
			symbolizer,
			error_hint(error_new("kernel functions have no names, as %s %s",
					     kernel->path,
					     kernel->zero_count ? "hides their addresses"
								: "cannot be read"),
				   "run as root, or set the sysctls kernel.kptr_restrict=0 and "
				   "kernel.perf_event_paranoid=1"));

	const struct kernel_symbol *found = find_symbol(kernel, address);
	if (!found) {
		VEC_PUSH(frames, symbolizer_nameless_frame(symbolizer, "[kernel]", address));
		return false;
	}
	const char *name = name_of(kernel, found);
	AUTO(memory_release) char *symbol = string_copy_prefix(name, symbol_original_length(name));
	struct source_frame frame = symbolizer_frame(symbolizer, symbol, NULL, 0);
	if (strcmp(symbol, name) == 0)
		frame.ordinal = ordinal_of(kernel, frame.symbol, found->address);
	VEC_PUSH(frames, frame);
	return true;
}

static void release(struct symbolizer *symbolizer)
{
	struct kernel_symbolizer *kernel = (struct kernel_symbolizer *)symbolizer;
	string_table_release(&kernel->modules);
	vec_release(&kernel->symbols);
	buffer_release(&kernel->names);
	index_map_release(&kernel->ordinals);
	index_map_release(&kernel->last_ordinals);
	free(kernel->boot_id);
	free(kernel->path);
}

struct symbolizer *symbolizer_for_kallsyms(const char *path, const char *boot_id)
{
	struct kernel_symbolizer *kernel = memory_new(1, sizeof(*kernel));
	kernel->common = (struct symbolizer){.resolve = resolve, .release = release};
	kernel->path = string_copy(path);
	kernel->boot_id = boot_id ? string_copy(boot_id) : NULL;
	return &kernel->common;
}

struct symbolizer *symbolizer_for_kernel(void)
{
	AUTO(buffer_release) struct buffer boot_id = {0};
	bool is_known = file_read_boot_id(&boot_id);
	return symbolizer_for_kallsyms("/proc/kallsyms", is_known ? buffer_text(&boot_id) : NULL);
}
