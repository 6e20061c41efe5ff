#include "translate/shapes.h"

#include <limits.h>
#include <string.h>

enum {
	/// Marks a link as the number of a cell with a shape.
	LINK_TO_SHAPE = 1 << 15,
};

/// A trie over the bytes, since no shape is the start of another. A link of 0 leads nowhere.
/// Nodes and shapes lie together, so that those of a short run share one huge page.
union cell {
	uint16_t links[UINT8_MAX + 1];
	struct instruction shape;
};

#define MOST_CELLS (SHAPES_BYTES / sizeof(union cell))
_Static_assert(MOST_CELLS <= LINK_TO_SHAPE, "a link has room for the number of any cell");

static union cell *cells;
static size_t cell_count = 1;

void shapes_init(void *memory)
{
	cells = memory;
}

static uint64_t field_at(const uint8_t *bytes, unsigned size_bits, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned i = size_bits / CHAR_BIT; i-- > 0;)
		value = value << CHAR_BIT | bytes[i];
	uint64_t sign = is_signed ? UINT64_C(1) << (size_bits - 1) : 0;
	return (value ^ sign) - sign;
}

bool shapes_recall(struct instruction *instruction)
{
	uint16_t link = 0;
	for (size_t i = 0; i < instruction->available; i++) {
		link = cells[link].links[instruction->bytes[i]];
		if (link == 0 || (link & LINK_TO_SHAPE))
			break;
	}
	if (!(link & LINK_TO_SHAPE))
		return false;
	const struct instruction *shape = &cells[link & ~LINK_TO_SHAPE].shape;
	if (shape->decoded.length > instruction->available)
		return false;
	instruction->kind = shape->kind;
	instruction->context = shape->context;
	instruction->decoded = shape->decoded;

	ZydisDecodedInstructionRaw *raw = &instruction->decoded.raw;
	const uint8_t *bytes = instruction->bytes;
	if (raw->disp.size)
		raw->disp.value = (int64_t)field_at(bytes + raw->disp.offset, raw->disp.size, true);
	for (size_t i = 0; i < 2 && raw->imm[i].size; i++)
		raw->imm[i].value.u = field_at(bytes + raw->imm[i].offset, raw->imm[i].size,
					       raw->imm[i].is_signed);
	return true;
}

static size_t shape_length(const ZydisDecodedInstruction *decoded)
{
	if (decoded->raw.disp.size)
		return decoded->raw.disp.offset;
	return decoded->raw.imm[0].size ? decoded->raw.imm[0].offset : decoded->length;
}

void shapes_remember(const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	size_t length = shape_length(decoded);
	// In other encodings a last byte can name a register or an opcode, as it does for `int`.
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_INT || cell_count + length > MOST_CELLS)
		return;
	uint16_t *link = &cells[0].links[instruction->bytes[0]];
	for (size_t i = 1; i < length; i++) {
		if (*link == 0)
			*link = (uint16_t)cell_count++;
		link = &cells[*link].links[instruction->bytes[i]];
	}
	cells[cell_count].shape = *instruction;
	*link = (uint16_t)(LINK_TO_SHAPE | cell_count++);
}
