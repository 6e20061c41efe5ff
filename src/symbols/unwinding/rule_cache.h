/// Keeps the rules of each address that was asked about. Nearly all rules fit, with their key, in
/// 16 bytes, so a frame costs one cache line.
#pragma once

#include "symbols/unwinding/frame_rules.h"

enum packed_kind {
	/// There are no rules.
	PACKED_NONE,
	PACKED_ROOT,
	/// The CFA is the register plus `cfa_offset`, and the return address is just below it.
	PACKED_FROM_RSP,
	PACKED_FROM_RBP,
	/// The rules are in the cache's `unpacked`, at `index`.
	PACKED_ELSEWHERE,
};

enum {
	PACKED_REGISTER_COUNT = 6,
	PACKED_SLOT_SAME = 0,
	PACKED_SLOT_LOST = UINT8_MAX,
};

/// The registers that `slots` are for.
static const uint8_t PACKED_REGISTERS[PACKED_REGISTER_COUNT] = {UNWIND_RBX, UNWIND_RBP, UNWIND_R12,
								UNWIND_R13, UNWIND_R14, UNWIND_R15};

struct packed_rules {
	union {
		int32_t cfa_offset;
		uint32_t index;
	};
	/// An enum packed_kind.
	uint8_t kind;
	/// A set of enum frame_trait.
	uint8_t traits;
	/// How many words below the CFA each register is saved, or a PACKED_SLOT value.
	uint8_t slots[PACKED_REGISTER_COUNT];
};

struct rule_cache_item {
	/// 0 in a free item.
	uint32_t key;
	struct packed_rules rules;
};

/// A zeroed cache is empty.
struct rule_cache {
	struct rule_cache_item *items;
	/// Zero or a power of two.
	uint32_t capacity;
	uint32_t count;
	VEC(struct frame_rules) unpacked;
};

/// The item that has `key`, or else the free one where it would go. The cache is not empty.
static inline struct rule_cache_item *rule_cache_probe(const struct rule_cache *cache, uint32_t key)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	for (uint32_t position = (uint32_t)(key * golden_ratio >> 32);; position++) {
		struct rule_cache_item *item = &cache->items[position & (cache->capacity - 1)];
		if (item->key == key || item->key == 0)
			return item;
	}
}

/// `key` is not 0. Returns NULL if it is new. Results are valid until the next addition.
static inline const struct packed_rules *rule_cache_find(const struct rule_cache *cache,
							 uint32_t key)
{
	if (cache->count == 0)
		return NULL;
	const struct rule_cache_item *item = rule_cache_probe(cache, key);
	return item->key ? &item->rules : NULL;
}

/// `rules` is NULL to note that there are none.
const struct packed_rules *rule_cache_add(struct rule_cache *cache, uint32_t key,
					  const struct frame_rules *rules);
void rule_cache_release(struct rule_cache *cache);
