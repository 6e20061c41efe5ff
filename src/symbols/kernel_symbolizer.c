/// Names kernel code from kallsyms: lines of "ADDRESS TYPE NAME", with "\t[MODULE]" after those
/// of modules. The kernel proper comes first, in order of address. Producing the list costs the
/// kernel tens of milliseconds, so it is read only as far as needed.
#include "base/file.h"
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
	size_t name;
	/// An index in the common strings, or NO_INDEX for the kernel proper.
	uint32_t module;
	bool is_code;
	bool is_global;
};

struct kernel_symbolizer {
	struct symbolizer common;
	char *path;
	struct line_reader lines;
	bool is_read;
	/// In order of address between calls.
	VEC(struct kernel_symbol) symbols;
	struct buffer names;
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
	bool ends_code = strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
	VEC_PUSH(&kernel->symbols,
		 (struct kernel_symbol){
			 .address = address,
			 .name = kernel->names.size,
			 .module = module ? string_table_intern(&kernel->common.strings, module)
					  : NO_INDEX,
			 .is_code = *name && strchr("tTwW", type) && !ends_code,
			 .is_global = type == 'T',
		 });
	buffer_string(&kernel->names, name);
}

static int compare_symbols(const void *left_item, const void *right_item)
{
	const struct kernel_symbol *left = left_item;
	const struct kernel_symbol *right = right_item;
	return left->address != right->address ? COMPARE(left->address, right->address)
					       : COMPARE(left->name, right->name);
}

static bool is_hidden(const struct kernel_symbolizer *kernel)
{
	return kernel->symbols.count == 0 && kernel->zero_count > MAX_LEADING_ZEROS;
}

static void read_beyond(struct kernel_symbolizer *kernel, uint64_t address)
{
	if (!kernel->is_read && kernel->lines.fd < 0)
		kernel->lines.fd = file_open_in_root(-1, kernel->path);
	bool is_in_order = true;
	while (!kernel->is_read) {
		size_t count = kernel->symbols.count;
		if (count > 0) {
			const struct kernel_symbol *last = &VEC_LAST(&kernel->symbols);
			is_in_order &= last->module == NO_INDEX &&
				       (count == 1 || last[-1].address <= last->address);
			if (is_in_order && last->address > address)
				return;
		}
		char *line = is_hidden(kernel) ? NULL : line_reader_next(&kernel->lines);
		if (line)
			add_line(kernel, line);
		kernel->is_read = !line;
	}
	if (!is_in_order)
		VEC_SORT(&kernel->symbols, compare_symbols);
}

static const char *name_of(const struct kernel_symbolizer *kernel,
			   const struct kernel_symbol *symbol)
{
	return (const char *)kernel->names.bytes + symbol->name;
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
	size_t next = 0;
	for (size_t high = kernel->symbols.count; next < high;) {
		size_t middle = next + (high - next) / 2;
		if (symbols[middle].address <= address)
			next = middle + 1;
		else
			high = middle;
	}
	if (next == 0)
		return NULL;

	const struct kernel_symbol *best = &symbols[next - 1];
	for (size_t i = next - 1; i > 0 && symbols[i - 1].address == best->address; i--)
		if (is_better_name(kernel, &symbols[i - 1], best))
			best = &symbols[i - 1];
	// There are no sizes. A function reaches to its module's next one, and the last is trusted
	// only to the end of its page.
	bool has_end = next < kernel->symbols.count && symbols[next].module == best->module &&
		       (best->module == NO_INDEX || symbols[next].is_code);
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
	line_reader_release(&kernel->lines);
	vec_release(&kernel->symbols);
	buffer_release(&kernel->names);
	index_map_release(&kernel->ordinals);
	index_map_release(&kernel->last_ordinals);
	free(kernel->path);
}

struct symbolizer *symbolizer_for_kallsyms(const char *path)
{
	struct kernel_symbolizer *kernel = memory_new(1, sizeof(*kernel));
	kernel->common = (struct symbolizer){.resolve = resolve, .release = release};
	kernel->path = string_copy(path);
	kernel->lines.fd = -1;
	return &kernel->common;
}

struct symbolizer *symbolizer_for_kernel(void)
{
	return symbolizer_for_kallsyms("/proc/kallsyms");
}
