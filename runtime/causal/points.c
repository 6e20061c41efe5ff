#include "points.h"

#include <hotseat.h>

#include "annotation_point.h"
#include "session.h"

/// FNV-1a, and never 0.
static uint64_t hash_name(const char *name, size_t length)
{
	const uint64_t prime = UINT64_C(0x100000001b3);
	uint64_t hash = UINT64_C(0xcbf29ce484222325);
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)name[i]) * prime;
	return hash ? hash : 1;
}

static void set_name(struct causal_point *point, const char *name, size_t length)
{
	for (size_t i = 0; i < length && i < CAUSAL_NAME_BYTES - 1; i++)
		point->name[i] = name[i];
	point->has_name = true;
}

struct causal_point *point_named(const char *name, size_t length)
{
	uint64_t hash = hash_name(name, length);
	for (size_t i = 0; i < CAUSAL_MAX_POINTS; i++) {
		uint64_t found = session->point_hashes[i];
		if (found == 0 &&
		    atomic_compare_exchange_strong(&session->point_hashes[i], &found, hash)) {
			set_name(&session->points[i], name, length);
			found = hash;
		}
		if (found == hash)
			return &session->points[i];
	}
	return &session->points[CAUSAL_MAX_POINTS];
}

/// The note is the point's number plus 1, as a process may come to hold several runtimes.
static struct causal_point *point_of(struct hotseat_point *annotation, const char *name,
				     size_t length)
{
	uint64_t note = __atomic_load_n(&annotation->notes[0], __ATOMIC_RELAXED);
	if (note != 0)
		return &session->points[note - 1];
	struct causal_point *point = point_named(name, length);
	if (annotation->name)
		__atomic_store_n(&annotation->notes[0], point - session->points + 1,
				 __ATOMIC_RELAXED);
	return point;
}

/// What an arrival adds to a point's balance, and a departure takes from it.
static uint64_t balance_step(void)
{
	return 1 - (__builtin_ia32_rdtsc() >> CAUSAL_CYCLE_SHIFT << CAUSAL_IN_FLIGHT_BITS);
}

static void on_begin(struct hotseat_point *annotation, const char *name, size_t length)
{
	struct causal_point *point = point_of(annotation, name, length);
	point->arrivals.count++;
	point->balance += balance_step();
}

static void on_end(struct hotseat_point *annotation, const char *name, size_t length)
{
	struct causal_point *point = point_of(annotation, name, length);
	point->balance -= balance_step();
	point->departures.count++;
}

static void on_progress(struct hotseat_point *annotation, const char *name, size_t length)
{
	point_of(annotation, name, length)->visits.count++;
}

void points_connect(uintptr_t start, uintptr_t end)
{
	const uintptr_t alignment = _Alignof(struct hotseat_point);
	for (start += -start % alignment; start + sizeof(struct hotseat_point) <= end;
	     start += alignment) {
		struct hotseat_point *annotation = (struct hotseat_point *)start;
		if (!point_has_signature(annotation) || annotation->listener)
			continue;
		if (annotation->kind == HOTSEAT_KIND_BEGIN)
			annotation->listener = on_begin;
		else if (annotation->kind == HOTSEAT_KIND_END)
			annotation->listener = on_end;
		else if (annotation->kind == HOTSEAT_KIND_PROGRESS)
			annotation->listener = on_progress;
	}
}
