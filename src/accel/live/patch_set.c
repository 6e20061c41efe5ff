#include "accel/live/patch_set.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/symbol_walk.h"
#include "target/live_code.h"

#define MAGIC "hotseat patches 1"
#define VIRTUAL_TABLE_PREFIX "_ZTV"
enum {
	LARGEST_TABLE_BYTES = 1 << 20
};

static bool is_within_page(uint64_t runtime_addr, size_t size)
{
	return runtime_addr % IMAGE_PAGE_BYTES + size <= IMAGE_PAGE_BYTES;
}

static struct error *add_jump(const struct patch_source *source, const struct elf_file *file,
			      uint64_t from_elf_vaddr, uint64_t to_elf_vaddr, patch_site_list *out)
{
	int64_t distance = (int64_t)(to_elf_vaddr - from_elf_vaddr - IMAGE_JUMP_BYTES);
	struct patch_site site = {.runtime_addr = source->load_bias + from_elf_vaddr,
				  .patched = PATCH_OPCODE | (uint64_t)(uint32_t)distance << 8};
	struct cursor code;
	if (distance != (int32_t)distance || !elf_file_code(file, from_elf_vaddr, &code) ||
	    !cursor_copy(&code, IMAGE_JUMP_BYTES, &site.original))
		return error_new("the function at %#" PRIx64
				 " cannot jump to its copy at %#" PRIx64,
				 from_elf_vaddr, to_elf_vaddr);
	// The jump may be all that the function was.
	if (is_within_page(site.runtime_addr, IMAGE_JUMP_BYTES) && site.original != site.patched)
		VEC_PUSH(out, site);
	return NULL;
}

static void add_slots(const struct patch_source *source, const GElf_Sym *table,
		      patch_site_list *out)
{
	size_t count = table->st_size / sizeof(uint64_t);
	AUTO(memory_release) uint64_t *words = memory_new(count, sizeof(*words));
	uint64_t start = source->load_bias + table->st_value;
	if (start % sizeof(*words) != 0 ||
	    !live_code_read(source->memory, start, words, count * sizeof(*words)))
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t old = words[i] - source->load_bias;
		size_t found = VEC_COUNT_UP_TO(&source->image->entries, old_elf_vaddr, old);
		const struct image_entry *entry =
			found ? &source->image->entries.items[found - 1] : NULL;
		if (entry && entry->old_elf_vaddr == old && entry->can_redirect &&
		    !entry->is_address_taken)
			VEC_PUSH(out,
				 (struct patch_site){start + i * sizeof(*words), words[i],
						     source->load_bias + entry->new_elf_vaddr});
	}
}

static void add_all_slots(const struct patch_source *source, patch_site_list *out)
{
	struct symbol_walk walk = symbol_walk_begin(source->executable, SHT_SYMTAB);
	GElf_Sym symbol;
	for (const char *name; (name = symbol_walk_next(&walk, &symbol));)
		if (text_starts_with(name, VIRTUAL_TABLE_PREFIX) && symbol.st_size > 0 &&
		    symbol.st_size <= LARGEST_TABLE_BYTES)
			add_slots(source, &symbol, out);
}

/// Tables have aliases, and a new entry may stand for two old ones.
static void sort_and_thin(patch_site_list *sites, size_t size_bytes)
{
	VEC_SORT_BY(sites, runtime_addr);
	size_t kept = 0;
	VEC_FOREACH(site, sites)
		if (kept == 0 ||
		    site->runtime_addr >= sites->items[kept - 1].runtime_addr + size_bytes)
			sites->items[kept++] = *site;
	sites->count = kept;
}

struct error *patch_set_build(const struct patch_source *source, struct patch_set *out)
{
	VEC_FOREACH(entry, &source->image->entries) {
		struct error *err = NULL;
		if (entry->can_redirect)
			err = add_jump(source, source->executable, entry->old_elf_vaddr,
				       entry->new_elf_vaddr, &out->sites[SITE_ENTRY]);
		if (!err && entry->can_point_back)
			err = add_jump(source, source->image_file, entry->new_elf_vaddr,
				       entry->old_elf_vaddr, &out->sites[SITE_RETURN]);
		if (err)
			return err;
	}
	// It only saves a jump, which is nothing beside the counting.
	if (source->image->counter_count == 0)
		add_all_slots(source, &out->sites[SITE_SLOT]);
	for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++)
		sort_and_thin(&out->sites[kind], site_bytes(kind));
	return NULL;
}

void patch_set_encode(const struct patch_set *set, struct buffer *out)
{
	size_t start = out->size;
	buffer_string(out, MAGIC);
	buffer_append(out, set->family_secret, FAMILY_SECRET_BYTES);
	buffer_u64(out, set->mark.runtime_addr);
	buffer_u64(out, set->mark.value);
	for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++) {
		buffer_u64(out, set->sites[kind].count);
		VEC_FOREACH(site, &set->sites[kind])
			buffer_append(out, site, sizeof(*site));
	}
	buffer_u64(out, XXH3_64bits(out->bytes + start, out->size - start));
}

static bool decode_sites(struct cursor *in, size_t size_bytes, patch_site_list *out)
{
	uint64_t count;
	if (!cursor_u64(in, &count))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		struct patch_site site;
		if (!cursor_copy(in, sizeof(site), &site) ||
		    !is_within_page(site.runtime_addr, size_bytes) ||
		    (i > 0 && site.runtime_addr <= VEC_LAST(out).runtime_addr))
			return false;
		VEC_PUSH(out, site);
	}
	return true;
}

bool patch_set_decode(struct cursor in, struct patch_set *out)
{
	const char *magic;
	if (!cursor_string(&in, &magic) || strcmp(magic, MAGIC) != 0 ||
	    !cursor_copy(&in, FAMILY_SECRET_BYTES, out->family_secret) ||
	    !cursor_u64(&in, &out->mark.runtime_addr) || !cursor_u64(&in, &out->mark.value))
		return false;
	for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++)
		if (!decode_sites(&in, site_bytes(kind), &out->sites[kind]))
			return false;
	uint64_t expected = XXH3_64bits(in.bytes, cursor_offset(&in));
	uint64_t checksum;
	return cursor_u64(&in, &checksum) && checksum == expected && cursor_left(&in) == 0;
}

void patch_set_release(struct patch_set *set)
{
	for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++)
		vec_release(&set->sites[kind]);
}
