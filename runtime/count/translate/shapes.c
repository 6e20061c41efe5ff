#include "translate/shapes.h"

#include <limits.h>
#include <string.h>

enum {
	MOST_NODES = 1 << 13,
	MOST_SHAPES = 1 << 14,
	/// Marks a link as a shape's number.
	LINK_TO_SHAPE = 1 << 15,
};

/// A trie over the bytes, since no shape is the start of another. A link of 0 leads nowhere.
static uint16_t nodes[MOST_NODES][UINT8_MAX + 1];
static size_t node_count = 1;
static struct instruction shapes[MOST_SHAPES];
static size_t shape_count;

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
		link = nodes[link][instruction->bytes[i]];
		if (link == 0 || (link & LINK_TO_SHAPE))
			break;
	}
	if (!(link & LINK_TO_SHAPE))
		return false;
	const struct instruction *shape = &shapes[link & ~LINK_TO_SHAPE];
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
	    decoded->mnemonic == ZYDIS_MNEMONIC_INT || shape_count == MOST_SHAPES ||
	    node_count + length > MOST_NODES)
		return;
	uint16_t *link = &nodes[0][instruction->bytes[0]];
	for (size_t i = 1; i < length; i++) {
		if (*link == 0)
			*link = (uint16_t)node_count++;
		link = &nodes[*link][instruction->bytes[i]];
	}
	shapes[shape_count] = *instruction;
	*link = (uint16_t)(LINK_TO_SHAPE | shape_count++);
}
