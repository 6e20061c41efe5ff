#include "translate/forget.h"

#include "kernel.h"
#include "translate/address_map.h"
#include "translate/edges.h"
#include "translate/places.h"

/// A tree that has code from a page.
struct page_user {
	struct block *root;
	struct page_user *next;
};

/// By page number.
static struct address_map page_users;

void forget_watch(struct block *block, bool by_page)
{
	if (block == block->root && block->origin->is_stable) {
		block->next_root = block->origin->roots;
		block->origin->roots = block;
	}
	if (!by_page)
		return;
	uint64_t last_page = (block_end(block) - 1) / PAGE_BYTES;
	for (uint64_t page = block->address / PAGE_BYTES; page <= last_page; page++) {
		void **users = address_map_at(&page_users, page);
		struct page_user *first = *users;
		if (first && first->root == block->root)
			continue;
		struct page_user *user = cache_allocate(sizeof(*user));
		*user = (struct page_user){block->root, first};
		*users = user;
	}
}

void forget_tree(struct block *root)
{
	if (root->is_forgotten)
		return;
	root->is_forgotten = true;
	struct place *place = place_at(root->address);
	place->root = NULL;
	place->copies = 0;
	for (struct edge *edge = root->incoming; edge; edge = edge->next_incoming)
		edges_break(edge);
	root->incoming = NULL;
}

static void forget_users(void **users)
{
	for (const struct page_user *user = *users; user; user = user->next)
		forget_tree(user->root);
	*users = NULL;
}

static void forget_pages(uint64_t first, uint64_t last)
{
	if (last - first < page_users.capacity) {
		for (uint64_t page = first; page <= last; page++)
			if (address_map_get(&page_users, page))
				forget_users(address_map_at(&page_users, page));
		return;
	}
	for (size_t i = 0; i < page_users.capacity; i++) {
		struct address_entry *entry = &page_users.entries[i];
		if (entry->key > first && entry->key - 1 <= last)
			forget_users(&entry->value);
	}
}

void forget_range(uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	for (const struct origin *origin; (origin = origin_take(start, end));)
		for (struct block *root = origin->roots; root; root = root->next_root)
			forget_tree(root);
	forget_pages(start / PAGE_BYTES, (end - 1) / PAGE_BYTES);
}
