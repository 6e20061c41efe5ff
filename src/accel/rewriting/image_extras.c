#include "accel/rewriting/image_extras.h"

#include <sys/mman.h>
#include <xxhash.h>

#include "accel/rewriting/call_gates.h"
#include "accel/rewriting/call_recorder.h"
#include "accel/rewriting/counter_map.h"
#include "accel/rewriting/counting_code.h"
#include "accel/rewriting/image_frames.h"
#include "accel/rewriting/listener.h"

#define BOLT_COUNTERS_SECTION ".bolt.instr.counters"
#define EXTRA_CODE_SECTION ".text.extra"

enum {
	SPARE_BYTES = 256,
	OPCODE_INT3 = 0xcc,
	CALL_SLOTS_FOR_EACH_SITE = 8,
	FEWEST_CALL_SLOTS = 1 << 11,
	MOST_CALL_SLOTS = 1 << 17,
};

/// Returns the address of the new bytes.
static uint64_t fill(struct draft_section *section, uint8_t value, size_t size)
{
	uint64_t elf_vaddr = section->elf_vaddr + section->contents.size;
	if (size > 0)
		memset(buffer_extend(&section->contents, size), value, size);
	return elf_vaddr;
}

/// The draft's last section is the one for extra code.
static struct error *add_rest(const struct code_pair *pair, struct extra_code extra,
			      struct image_draft *draft, struct code_image *image)
{
	struct draft_section *code = &VEC_LAST(&draft->sections);
	fill(code, OPCODE_INT3, -code->contents.size % SPARE_BYTES);
	image->listener_elf_vaddr = fill(code, OPCODE_INT3, 0);
	listener_append_code(&code->contents);

	// Linkers leave the entries of discarded functions at address 0.
	uint64_t first_described = pair->is_joined ? 1 : pair->start_elf_vaddr;
	struct error *err = image_frames_add(draft, pair->rewritten, first_described, extra);
	struct draft_section *data = image_draft_add(draft, ".data", PROT_READ | PROT_WRITE);
	image->spare_elf_vaddr = fill(data, 0, SPARE_BYTES);
	return err;
}

static void name_code(struct image_draft *draft, const char *name, uint64_t elf_vaddr, size_t size)
{
	GElf_Sym entry = {.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
			  .st_value = elf_vaddr,
			  .st_size = size};
	VEC_PUSH(&draft->symbols, (struct layout_symbol){name, entry});
}

struct error *image_extras_add(const struct code_pair *pair, const uint64_t *gated_elf_vaddrs,
			       size_t gated_count, struct image_draft *draft,
			       struct code_image *image)
{
	image_draft_add(draft, EXTRA_CODE_SECTION, PROT_READ | PROT_EXEC);
	struct extra_code gates = {0};
	if (gated_count > 0)
		call_gates_add(pair, gated_elf_vaddrs, gated_count, draft, image, &gates);
	struct error *err = add_rest(pair, gates, draft, image);
	buffer_release(&gates.rules);
	if (image->gates.count > 0) {
		name_code(draft, "hotseat_count_progress", gates.elf_vaddr, gates.size_bytes);
		image->calls_elf_vaddr = fill(&VEC_LAST(&draft->sections), 0, GATE_TABLE_BYTES);
		call_gates_connect(draft, image);
	}
	return err;
}

static void add_call_table(struct image_draft *draft, size_t site_count,
			   struct counter_places *places)
{
	size_t slot_count = FEWEST_CALL_SLOTS;
	while (slot_count < site_count * CALL_SLOTS_FOR_EACH_SITE && slot_count < MOST_CALL_SLOTS)
		slot_count *= 2;
	places->call_slot_count = slot_count + CALL_RECORDER_PROBES;
	places->call_slots_elf_vaddr = fill(&VEC_LAST(&draft->sections), 0,
					    places->call_slot_count * sizeof(struct call_slot));

	struct call_recorder_settings settings = {
		.table_distance = places->call_slots_elf_vaddr - places->recorder_elf_vaddr,
		.mask = slot_count - 1,
	};
	size_t recorder_bytes = (size_t)(call_recorder_end - call_recorder);
	uint8_t *recorder = image_draft_bytes(draft, places->recorder_elf_vaddr, recorder_bytes);
	memcpy(recorder + recorder_bytes - sizeof(settings), &settings, sizeof(settings));
}

struct error *image_extras_add_counting(const struct code_pair *pair, const char *origin_path,
					struct image_draft *draft, struct code_image *image)
{
	const struct layout_section *note =
		elf_layout_find_section(pair->rewritten, BOLT_TABLES_SECTION);
	const struct draft_section *counters = image_draft_find(draft, BOLT_COUNTERS_SECTION);
	AUTO(bolt_tables_release) struct bolt_tables tables = {0};
	struct error *err =
		bolt_tables_parse(note ? note->contents : cursor_over(NULL, 0), &tables);
	if (err)
		return err;
	if (!note || !counters || counters->contents.size / sizeof(uint64_t) < tables.counter_count)
		return error_new("BOLT's output lacks its counters");
	struct counter_places places = {.origin_identity = elf_layout_identity(pair->original),
					.counters_elf_vaddr = counters->elf_vaddr};
	image->counters_elf_vaddr = places.counters_elf_vaddr;
	image->counter_count = tables.counter_count;

	struct draft_section *extra =
		image_draft_add(draft, EXTRA_CODE_SECTION, PROT_READ | PROT_EXEC);
	if ((err = counting_code_replace(pair->rewritten, pair->rewritten_audit, draft, extra)))
		return err;
	struct extra_code recorder = {.elf_vaddr = extra->elf_vaddr,
				      .size_bytes = (uint32_t)(call_recorder_end - call_recorder)};
	places.recorder_elf_vaddr = recorder.elf_vaddr;
	name_code(draft, "hotseat_count_call", recorder.elf_vaddr, recorder.size_bytes);
	name_code(draft, "hotseat_count_branch", recorder.elf_vaddr + recorder.size_bytes,
		  extra->contents.size - recorder.size_bytes);
	if ((err = add_rest(pair, recorder, draft, image)))
		return err;

	add_call_table(draft, tables.indirect_calls.count, &places);
	struct draft_section *data = &VEC_LAST(&draft->sections);
	places.token = XXH3_64bits_withSeed(note->contents.bytes, note->contents.size,
					    places.origin_identity);
	places.token_elf_vaddr = data->elf_vaddr + data->contents.size;
	buffer_u64(&data->contents, places.token);
	counter_map_encode(&places, origin_path, image, note->contents, &draft->counter_map);
	return NULL;
}
