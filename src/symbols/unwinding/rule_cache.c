#include "symbols/unwinding/rule_cache.h"

enum {
	FIRST_CAPACITY = 64
};

static bool pack_slot(const struct register_rule *rule, uint8_t number, uint8_t *out)
{
	switch (rule->kind) {
	case RULE_DEFAULT:
		*out = PACKED_SLOT_SAME;
		return true;
	case RULE_REGISTER:
		*out = PACKED_SLOT_SAME;
		return rule->base == number && rule->offset == 0;
	case RULE_UNDEFINED:
		*out = PACKED_SLOT_LOST;
		return true;
	case RULE_AT_OFFSET:
		*out = (uint8_t)(-(rule->offset / WORD_BYTES));
		return rule->offset == -(int64_t)*out * WORD_BYTES && *out != PACKED_SLOT_SAME &&
		       *out != PACKED_SLOT_LOST;
	default:
		return false;
	}
}

static bool pack(const struct frame_rules *rules, struct packed_rules *out)
{
	const struct register_rule *cfa = &rules->cfa;
	const struct register_rule *return_address = &rules->registers[UNWIND_RIP];
	out->traits = rules->traits;
	if (return_address->kind == RULE_UNDEFINED) {
		out->kind = PACKED_ROOT;
		return true;
	}
	if (return_address->kind != RULE_AT_OFFSET || return_address->offset != -WORD_BYTES ||
	    cfa->kind != RULE_REGISTER || (cfa->base != UNWIND_RSP && cfa->base != UNWIND_RBP) ||
	    cfa->offset != (int32_t)cfa->offset)
		return false;
	out->kind = cfa->base == UNWIND_RSP ? PACKED_FROM_RSP : PACKED_FROM_RBP;
	out->cfa_offset = (int32_t)cfa->offset;

	for (unsigned number = 0; number < UNWIND_RIP; number++)
		if (!register_is_callee_saved(number) &&
		    rules->registers[number].kind != RULE_DEFAULT)
			return false;
	for (size_t i = 0; i < PACKED_REGISTER_COUNT; i++) {
		uint8_t number = PACKED_REGISTERS[i];
		if (!pack_slot(&rules->registers[number], number, &out->slots[i]))
			return false;
	}
	return true;
}

static void grow(struct rule_cache *cache)
{
	AUTO(memory_release) struct rule_cache_item *old_items = cache->items;
	uint32_t old_capacity = cache->capacity;
	cache->capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
	cache->items = memory_new(cache->capacity, sizeof(*cache->items));
	for (uint32_t i = 0; i < old_capacity; i++)
		if (old_items[i].key)
			*rule_cache_probe(cache, old_items[i].key) = old_items[i];
}

const struct packed_rules *rule_cache_add(struct rule_cache *cache, uint32_t key,
					  const struct frame_rules *rules)
{
	if (cache->count >= cache->capacity / 2)
		grow(cache);
	struct rule_cache_item *item = rule_cache_probe(cache, key);
	*item = (struct rule_cache_item){.key = key, .rules.kind = PACKED_NONE};
	cache->count++;
	if (rules && !pack(rules, &item->rules)) {
		item->rules.kind = PACKED_ELSEWHERE;
		item->rules.index = (uint32_t)cache->unpacked.count;
		VEC_PUSH(&cache->unpacked, *rules);
	}
	return &item->rules;
}

void rule_cache_release(struct rule_cache *cache)
{
	free(cache->items);
	vec_release(&cache->unpacked);
}
