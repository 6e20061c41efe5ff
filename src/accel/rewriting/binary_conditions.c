#include "accel/rewriting/binary_conditions.h"

#include "accel/rewriting/bolt.h"
#include "accel/rewriting/code_audit.h"
#include "accel/rewriting/counter_map.h"
#include "accel/rewriting/rewrite.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/joined_code.h"
#include "symbols/nameless_code.h"

#define RELINK "link it with -Wl,--emit-relocs, which `hotseat build` adds"

enum {
	/// New code reaches the old by 32-bit distances, and needs some of that range itself.
	LARGEST_SPAN_BYTES = 3U << 29,
	NAMED_DOUBTS = 3,
};

/// Runtimes that find their way by tables of code addresses, which BOLT does not update.
static const struct {
	const char *description;
	const char *section;
	const char *symbol;
} foreign_runtimes[] = {
	{"a Go program", ".gopclntab", "runtime.pclntab"},
	{"a Go program", ".go.buildinfo", "runtime.goexit"},
	{"a Go program", ".note.go.buildid", "runtime.main"},
	{"an OCaml program", NULL, "caml_frametable"},
	{"a Haskell program", NULL, "stg_ap_0_fast"},
	{"built with -fsplit-stack", NULL, "__morestack"},
};

static bool is_executable(const struct elf_layout *layout)
{
	uint64_t flags;
	return elf_file_header(layout->file)->e_type == ET_EXEC ||
	       elf_file_has_interpreter(layout->file) ||
	       (elf_file_dynamic_value(layout->file, DT_FLAGS_1, &flags) && flags & DF_1_PIE);
}

/// A BINARY.inst does not count, as the executable that it was made from is used in its place.
static bool is_rewritten(const struct elf_layout *layout)
{
	return elf_layout_find_section(layout, ".note.bolt_info") ||
	       (elf_layout_find_section(layout, JOINED_CODE_SECTION) &&
		!elf_layout_find_section(layout, COUNTER_MAP_SECTION));
}

static bool check_kind(const struct elf_layout *layout, const char *name, condition_list *out)
{
	const char *remedy = NULL;
	const char *kind = elf_layout_is_pie(layout) ? "a position-independent x86-64 executable"
						     : "an x86-64 executable";
	if (elf_file_header(layout->file)->e_type == ET_REL) {
		kind = "an object file, as -c and -r make";
		remedy = "link it into an executable with -Wl,--emit-relocs, which is not -r";
	} else if (!is_executable(layout)) {
		kind = "not an executable, but a shared library or the like";
		remedy = "name the program; a library is accelerated only if linked in statically";
	} else if (is_rewritten(layout)) {
		kind = "already rewritten by BOLT";
		remedy = "use the executable that it was made from; `hotseat accel instrument` "
			 "makes an instrumented one that can be accelerated";
	} else if (layout->end_elf_vaddr - layout->start_elf_vaddr > LARGEST_SPAN_BYTES) {
		kind = "too large: with its static data it takes over 1.5 GB";
		remedy = "allocate the large arrays at run time";
	}
	condition_add(out, "executable", remedy, "%s is %s", name, kind);
	return !remedy;
}

static bool check_language(const struct elf_layout *layout, const char *name, condition_list *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(foreign_runtimes); i++) {
		const char *section = foreign_runtimes[i].section;
		if (!(section && elf_layout_find_section(layout, section)) &&
		    !elf_layout_defines(layout, foreign_runtimes[i].symbol))
			continue;
		condition_add(
			out, "language",
			"use its compiler's own profile-guided optimisation, such as go build -pgo",
			"%s is %s, whose runtime would not find its way in moved code", name,
			foreign_runtimes[i].description);
		return false;
	}
	condition_add(out, "language", NULL, "no runtime in it depends on where its code is");
	return true;
}

/// Stripping leaves those that relocations name. The static function of the compiler's start-up
/// files tells the whole file's loss from that of a library which was linked in.
static bool lost_static_symbols(const struct elf_layout *layout)
{
	if (elf_layout_defines(layout, "frame_dummy"))
		return false;
	AUTO(function_table_release)
	struct function_table *table = function_table_new(layout->file);
	return nameless_code_count(layout->file, table) > 0;
}

static void check_symbols(const struct elf_layout *layout, const char *name, condition_list *out)
{
	size_t function_count = 0;
	bool has_local_function = false;
	VEC_FOREACH(symbol, &layout->symbols) {
		if (GELF_ST_TYPE(symbol->entry.st_info) != STT_FUNC ||
		    !elf_layout_is_code_symbol(layout, symbol))
			continue;
		function_count++;
		has_local_function |= GELF_ST_BIND(symbol->entry.st_info) == STB_LOCAL &&
				      GELF_ST_VISIBILITY(symbol->entry.st_other) == STV_DEFAULT;
	}
	// The compiler's start-up files have static functions, if the program has none.
	bool is_partly_stripped = elf_layout_defines(layout, "_init") &&
				  (!has_local_function || lost_static_symbols(layout));
	if (function_count > 0 && !is_partly_stripped)
		condition_add(out, "symbols", NULL, "it has the symbols of %s function%s",
			      text_count(function_count).text, text_plural(function_count));
	else
		condition_add(out, "symbols",
			      "use a build that is not stripped: leave out strip, -s and -x",
			      "%s is stripped%s", name,
			      function_count ? " of its static functions' symbols" : "");
}

static void check_relocations(const struct elf_layout *layout, const char *name,
			      condition_list *out)
{
	const struct layout_section *table = elf_layout_find_section(layout, ".rela.text");
	if (table && table->contents.size > 0)
		condition_add(out, "relocations", NULL, "the linker kept its relocations");
	else
		condition_add(out, "relocations",
			      layout->symbols.count ? RELINK : RELINK ", and do not strip it",
			      "%s has no relocations for its code", name);
}

/// Unwinders hear of new code through the executable's or their library's calls to the loader.
static void check_unwinding(const struct elf_layout *layout, const char *name, condition_list *out)
{
	if (!elf_file_has_interpreter(layout->file))
		condition_add(out, "unwinding", "link it without -static",
			      "%s is linked statically, so its unwinder cannot be told of new code",
			      name);
	else if (elf_layout_defines(layout, "dl_iterate_phdr") ||
		 elf_layout_defines(layout, "_dl_find_object"))
		condition_add(out, "unwinding",
			      "build it without that function, and without sanitizers",
			      "%s has its own dl_iterate_phdr() or _dl_find_object(), so its "
			      "unwinder cannot be told of new code",
			      name);
	else
		condition_add(out, "unwinding", NULL, "its unwinder can be told of new code");
}

/// Appends the conditions that its headers and symbols decide. Later ones are left out where an
/// earlier one makes them meaningless.
static void binary_conditions_add(const struct elf_layout *layout, const char *name,
				  condition_list *out)
{
	if (!check_kind(layout, name, out) || !check_language(layout, name, out))
		return;
	check_symbols(layout, name, out);
	check_relocations(layout, name, out);
	check_unwinding(layout, name, out);
}

struct error *binary_conditions_require(const struct elf_layout *layout, const char *name)
{
	AUTO(condition_list_release) condition_list conditions = {0};
	binary_conditions_add(layout, name, &conditions);
	const struct condition *unmet = condition_first_unmet(&conditions);
	return unmet ? error_hint(error_new("%s", unmet->finding), "%s", unmet->remedy) : NULL;
}

/// Such functions stay as they are, so they are no obstacle. But they may be where the time goes.
static void check_code(const struct elf_layout *layout, condition_list *out)
{
	AUTO(code_audit_release) struct code_audit audit;
	code_audit_run(layout, 0, UINT64_MAX, &audit);
	AUTO(buffer_release) struct buffer names = {0};
	size_t count = 0;
	VEC_FOREACH(function, &audit.functions) {
		if (!function->doubt || ++count > NAMED_DOUBTS)
			continue;
		buffer_puts(&names, count > 1 ? "; " : "");
		text_append_printable(&names, function->symbol);
		buffer_printf(&names, ", as %s", function->doubt);
	}
	if (count == 0)
		condition_add(out, "code", NULL, "no function mixes code and data");
	else
		condition_add(out, "code", NULL, "%s function%s will be left as %s: %s%s",
			      text_count(count).text, text_plural(count),
			      count == 1 ? "it is" : "they are", buffer_text(&names),
			      count > NAMED_DOUBTS ? "; and more" : "");
}

static void check_bolt(condition_list *out)
{
	AUTO(bolt_release) struct bolt bolt = {0};
	AUTO(error_release) struct error *err = bolt_find(&bolt);
	if (err)
		condition_add(out, "bolt", err->hint, "%s", err->message);
	else
		condition_add(out, "bolt", NULL, "BOLT %u is at %s", bolt.major_version, bolt.path);
}

struct error *rewrite_check(const char *binary_path, condition_list *out)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	AUTO(error_release) struct error *err = elf_file_open(binary_path, &file);
	if (err && err->system_code)
		return TAKE(err);
	if (err) {
		condition_add(out, "executable", err->hint ?: "name a compiled program", "%s",
			      err->message);
		return NULL;
	}
	AUTO(elf_layout_release) struct elf_layout layout;
	elf_layout_read(file, &layout);

	// For /proc/PID/exe, this is what people know it by.
	AUTO(memory_release) char *real_path = realpath(binary_path, NULL);
	const char *name = path_base_name(real_path ? real_path : binary_path);
	size_t first = out->count;
	binary_conditions_add(&layout, name, out);
	bool is_fit = true;
	for (size_t i = first; i < out->count; i++)
		is_fit &= out->items[i].ok;
	if (is_fit && !elf_layout_find_section(&layout, COUNTER_MAP_SECTION))
		check_code(&layout, out);
	check_bolt(out);
	return NULL;
}
