#include "formats/archive/catalog.h"

#include <sys/param.h>

#include "base/text.h"
#include "profile/communicators.h"
#include "profile/format.h"

#define OWN_CREATOR "hotseat"
#define OWN_TIME_NAME "[hotseat]"

enum {
	/// Of all definitions together, and of all communicators that are used.
	MAX_NUMBERS = 1 << 27,
	MAX_COUNTERS = 16,
};

/// The places of the numbers that stream.h lists.
enum {
	FIELD_NAME = 1,
	PROCESS_NODE = 2,
	LOCATION_PROCESS = 2,
	REGION_CANONICAL_NAME = 2,
	REGION_DESCRIPTION,
	REGION_FILE,
	REGION_LINE,
	REGION_IS_MPI,
	GROUP_KIND = 1,
	GROUP_USE,
	GROUP_MEMBERS,
	COMMUNICATOR_GROUP = 2,
	COMMUNICATOR_OTHER_GROUP,
	COUNTER_IS_TIME = 2,
	SET_MEMBERS = 1,
};

struct definition {
	/// Its numbers in the catalog's.
	size_t first;
	size_t count;
	const char *text;
	/// What it has become, or NO_INDEX: a function, a thread, a metric, a communicator that is
	/// the same for all ranks, or for a process its rank.
	uint32_t made;
};

struct definitions {
	VEC(struct definition) list;
	struct index_map by_id;
};

struct catalog {
	struct import *import;
	struct definitions kinds[STREAM_ORIGIN];
	VEC(uint64_t) numbers;
	struct string_table texts;
	uint64_t ticks_per_s;
	bool is_own;
	uint32_t rank_count;
	/// By thread.
	VEC(uint32_t) ranks;
	/// Those that depend on who asks: by definition and rank, and by definition and side.
	struct index_map communicator_by_rank;
	struct index_map communicator_by_side;
	uint64_t listed_ranks;
};

struct catalog *catalog_new(struct import *import)
{
	struct catalog *catalog = memory_new(1, sizeof(*catalog));
	catalog->import = import;
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < ARRAY_LENGTH(catalog->kinds); i++) {
		vec_release(&catalog->kinds[i].list);
		index_map_release(&catalog->kinds[i].by_id);
	}
	vec_release(&catalog->numbers);
	string_table_release(&catalog->texts);
	vec_release(&catalog->ranks);
	index_map_release(&catalog->communicator_by_rank);
	index_map_release(&catalog->communicator_by_side);
	free(catalog);
}

void catalog_add(struct catalog *catalog, const struct stream_record *record)
{
	if (record->kind == STREAM_CLOCK && record->numbers.count > 0)
		catalog->ticks_per_s = record->numbers.items[0];
	if (record->kind == STREAM_CREATOR && *record->text) {
		catalog->is_own = strcmp(record->text, OWN_CREATOR) == 0;
		profile_set_text(&catalog->import->profile, FACT_CREATOR, record->text);
	}
	struct definitions *kind = &catalog->kinds[record->kind];
	if (index_map_get(&kind->by_id, record->numbers.items[0]) != NO_INDEX)
		return;
	index_map_put(&kind->by_id, record->numbers.items[0], kind->list.count);
	VEC_PUSH(&kind->list,
		 (struct definition){catalog->numbers.count, record->numbers.count,
				     string_table_keep(&catalog->texts, record->text), NO_INDEX});
	VEC_FOREACH(number, &record->numbers)
		VEC_PUSH(&catalog->numbers, *number);
	if (kind->list.count > MAX_DEFINITIONS || catalog->numbers.count > MAX_NUMBERS)
		import_refuse(catalog->import,
			      "it has more than %s definitions of a kind, or %s members of groups",
			      text_count(MAX_DEFINITIONS).text, text_count(MAX_NUMBERS).text);
}

uint64_t catalog_ticks_per_s(const struct catalog *catalog)
{
	return catalog->ticks_per_s;
}

static struct definition *find(const struct catalog *catalog, enum stream_kind kind, uint64_t id)
{
	uint32_t index = index_map_get(&catalog->kinds[kind].by_id, id);
	return index == NO_INDEX ? NULL : &catalog->kinds[kind].list.items[index];
}

/// UINT64_MAX if there is no such definition, or it has no such number.
static uint64_t field(const struct catalog *catalog, const struct definition *definition,
		      size_t place)
{
	return definition && place < definition->count
		       ? catalog->numbers.items[definition->first + place]
		       : UINT64_MAX;
}

/// The definition whose id is at that place in another.
static struct definition *follow(const struct catalog *catalog, const struct definition *definition,
				 size_t place, enum stream_kind kind)
{
	return definition && place < definition->count
		       ? find(catalog, kind, field(catalog, definition, place))
		       : NULL;
}

static const char *text_at(const struct catalog *catalog, const struct definition *definition,
			   size_t place)
{
	const struct definition *string = follow(catalog, definition, place, STREAM_STRING);
	return string ? string->text : "";
}

static struct definition *process_of(const struct catalog *catalog,
				     const struct definition *location)
{
	return follow(catalog, location, LOCATION_PROCESS, STREAM_PROCESS);
}

/// Archives that are made by hand may give a communicator its locations directly.
static const struct definition *find_group_of_ranks(const struct catalog *catalog)
{
	VEC_FOREACH(group, &catalog->kinds[STREAM_GROUP].list)
		if (field(catalog, group, GROUP_USE) == GROUP_DEFINES_RANKS)
			return group;
	const struct definition *largest = NULL;
	VEC_FOREACH(group, &catalog->kinds[STREAM_GROUP].list)
		if (field(catalog, group, GROUP_KIND) == GROUP_OF_LOCATIONS &&
		    field(catalog, group, GROUP_USE) == GROUP_FOR_OTHER &&
		    (!largest || group->count > largest->count))
			largest = group;
	return catalog->kinds[STREAM_COMMUNICATOR].list.count > 0 ? largest : NULL;
}

/// A location has the rank that it is listed for, or else that of its process.
static void assign_ranks(struct catalog *catalog)
{
	const struct definitions *locations = &catalog->kinds[STREAM_LOCATION];
	while (catalog->ranks.count < locations->list.count)
		VEC_PUSH(&catalog->ranks, NO_INDEX);
	const struct definition *group = find_group_of_ranks(catalog);
	if (!group || group->count < GROUP_MEMBERS)
		return;
	catalog->rank_count = MIN(group->count - GROUP_MEMBERS, (size_t)MAX_RANKS + 1);
	for (uint32_t rank = catalog->rank_count; rank-- > 0;) {
		const struct definition *location =
			follow(catalog, group, GROUP_MEMBERS + rank, STREAM_LOCATION);
		struct definition *process = process_of(catalog, location);
		if (location)
			catalog->ranks.items[location - locations->list.items] = rank;
		if (process)
			process->made = rank;
	}
	for (size_t i = 0; i < locations->list.count; i++) {
		const struct definition *process = process_of(catalog, &locations->list.items[i]);
		if (catalog->ranks.items[i] == NO_INDEX && process)
			catalog->ranks.items[i] = process->made;
	}
}

/// OTF2 has no ids of the system's, so processes and threads are numbered.
static void define_thread(struct catalog *catalog, struct definition *location, uint32_t rank)
{
	struct profile *profile = &catalog->import->profile;
	const struct definition *process = process_of(catalog, location);
	uint32_t process_index = process ? process - catalog->kinds[STREAM_PROCESS].list.items : 0;
	struct thread thread = {
		.pid = rank != NO_INDEX ? rank : catalog->rank_count + process_index,
		.tid = profile->threads.count,
		.name = text_at(catalog, location, FIELD_NAME),
		.program = text_at(catalog, process, FIELD_NAME),
	};
	location->made = profile_add_thread(profile, thread).index;
	if (rank == NO_INDEX)
		return;
	const char *host =
		text_at(catalog, follow(catalog, process, PROCESS_NODE, STREAM_NODE), FIELD_NAME);
	profile_set_fact(profile,
			 (struct fact){FACT_OF_THREAD, location->made, FACT_RANK, .number = rank});
	profile_set_fact(profile,
			 (struct fact){FACT_OF_THREAD, location->made, FACT_HOST, .text = host});
}

struct error *catalog_settle(struct catalog *catalog)
{
	if (catalog->ticks_per_s == 0)
		return error_hint(error_new("it does not say how long a tick of its clock is"),
				  "check the archive with otf2-print");
	assign_ranks(catalog);
	if (catalog->rank_count > MAX_RANKS)
		return error_hint(
			error_new("it has more than %s ranks", text_count(MAX_RANKS).text),
			"trace fewer");
	struct definitions *locations = &catalog->kinds[STREAM_LOCATION];
	for (size_t i = 0; i < locations->list.count; i++)
		define_thread(catalog, &locations->list.items[i], catalog->ranks.items[i]);
	struct profile *profile = &catalog->import->profile;
	profile_set_count(profile, FACT_RANK_COUNT, catalog->rank_count);
	if (catalog->rank_count > 0) {
		profile_set_text(profile, FACT_JOB, catalog->import->path);
		// The library has applied the archive's corrections, so all ranks share a clock.
		profile_set_text(profile, FACT_CLOCK, catalog->import->path);
	}
	return NULL;
}

struct thread_id catalog_thread(const struct catalog *catalog, uint64_t id)
{
	const struct definition *location = find(catalog, STREAM_LOCATION, id);
	return (struct thread_id){location ? location->made : NO_INDEX};
}

static struct function_id define_function(struct catalog *catalog, const struct definition *region)
{
	struct import *import = catalog->import;
	const char *name = text_at(catalog, region, FIELD_NAME);
	const char *symbol = text_at(catalog, region, REGION_CANONICAL_NAME);
	if (catalog->is_own && strcmp(name, OWN_TIME_NAME) == 0)
		return OWN_TIME_FUNCTION;
	if (!*name)
		name = *symbol ? symbol : "[unnamed]";
	const char *module = catalog->is_own ? text_at(catalog, region, REGION_DESCRIPTION) : NULL;
	struct function function = {
		.module = import_module(import, module, ""),
		.symbol = *symbol ? symbol : name,
		.name = name,
		.file = text_at(catalog, region, REGION_FILE),
		.line = (uint32_t)field(catalog, region, REGION_LINE),
	};
	struct function_id id = profile_intern_function(&import->profile, function);
	if (field(catalog, region, REGION_IS_MPI) == true ||
	    (catalog->rank_count > 0 && text_starts_with(name, "MPI_")))
		profile_set_fact(&import->profile,
				 (struct fact){FACT_OF_FUNCTION, id.index, FACT_REGION,
					       .text = REGION_LABEL_MPI});
	else
		profile_set_function_number(&import->profile, id, FACT_PATCHED, 1);
	return id;
}

struct function_id catalog_function(struct catalog *catalog, uint64_t id)
{
	struct definition *region = find(catalog, STREAM_REGION, id);
	if (region && region->made == NO_INDEX)
		region->made = define_function(catalog, region).index;
	return (struct function_id){region ? region->made : NO_INDEX};
}

/// Is empty unless all members are ranks. Guard the result with vec_release().
static rank_list list_ranks(struct catalog *catalog, const struct definition *group, uint32_t asker)
{
	rank_list ranks = {0};
	uint64_t kind = field(catalog, group, GROUP_KIND);
	if (kind == GROUP_OF_SELF)
		VEC_PUSH(&ranks, asker);
	for (uint32_t rank = 0; kind == GROUP_OF_ALL_RANKS && rank < catalog->rank_count; rank++)
		VEC_PUSH(&ranks, rank);
	bool is_valid = true;
	for (size_t i = GROUP_MEMBERS; kind <= GROUP_OF_RANKS && i < group->count; i++) {
		uint64_t rank = field(catalog, group, i);
		if (kind == GROUP_OF_LOCATIONS) {
			uint32_t thread = catalog_thread(catalog, rank).index;
			rank = thread == NO_INDEX ? NO_INDEX : catalog->ranks.items[thread];
		}
		is_valid &= rank < catalog->rank_count;
		VEC_PUSH(&ranks, rank);
	}
	catalog->listed_ranks += ranks.count;
	if (!is_valid)
		ranks.count = 0;
	return ranks;
}

static bool has_rank(const rank_list *ranks, uint32_t wanted)
{
	VEC_FOREACH(rank, ranks)
		if (*rank == wanted)
			return true;
	return false;
}

static uint32_t add_communicator(struct catalog *catalog, const struct definition *definition,
				 const rank_list *own, const rank_list *remote)
{
	AUTO(memory_release) char *members = rank_list_format(own->items, own->count);
	AUTO(memory_release) char *remote_members = rank_list_format(remote->items, remote->count);
	struct communicator communicator = {field(catalog, definition, 0),
					    text_at(catalog, definition, FIELD_NAME), members,
					    .remote_members = remote_members};
	return communicator_count_groups(&communicator)
		       ? profile_add_communicator(&catalog->import->profile, communicator).index
		       : NO_INDEX;
}

static uint32_t define_communicator(struct catalog *catalog, struct definition *definition,
				    uint32_t rank)
{
	const struct definition *group =
		follow(catalog, definition, COMMUNICATOR_GROUP, STREAM_GROUP);
	AUTO(vec_release) rank_list first = list_ranks(catalog, group, rank);
	AUTO(vec_release)
	rank_list second = list_ranks(
		catalog, follow(catalog, definition, COMMUNICATOR_OTHER_GROUP, STREAM_GROUP), rank);
	if (catalog->listed_ranks > 8 * (uint64_t)MAX_NUMBERS)
		import_refuse(catalog->import, "its communicators have more than 2^30 members");
	if (second.count == 0) {
		uint32_t index = add_communicator(catalog, definition, &first, &second);
		if (field(catalog, group, GROUP_KIND) != GROUP_OF_SELF)
			definition->made = index;
		return index;
	}
	bool is_first_side = has_rank(&first, rank);
	uint64_t key = 2 * definition->first + is_first_side;
	uint32_t index = index_map_get(&catalog->communicator_by_side, key);
	if (index == NO_INDEX)
		index = add_communicator(catalog, definition, is_first_side ? &first : &second,
					 is_first_side ? &second : &first);
	if (index != NO_INDEX)
		index_map_put(&catalog->communicator_by_side, key, index);
	return index;
}

struct communicator_id catalog_communicator(struct catalog *catalog, uint64_t id,
					    struct thread_id thread)
{
	struct definition *definition = find(catalog, STREAM_COMMUNICATOR, id);
	uint32_t rank = catalog->ranks.items[thread.index];
	if (!definition || rank == NO_INDEX)
		return (struct communicator_id){NO_INDEX};
	if (definition->made != NO_INDEX)
		return (struct communicator_id){definition->made};
	uint64_t key = index_pair(definition->first, rank);
	uint32_t index = index_map_get(&catalog->communicator_by_rank, key);
	if (index == NO_INDEX)
		index = define_communicator(catalog, definition, rank);
	if (index != NO_INDEX)
		index_map_put(&catalog->communicator_by_rank, key, index);
	return (struct communicator_id){index};
}

struct metric_id catalog_metric(struct catalog *catalog, uint64_t set, size_t member)
{
	struct definition *counter = follow(catalog, find(catalog, STREAM_COUNTER_SET, set),
					    SET_MEMBERS + member, STREAM_COUNTER);
	struct profile *profile = &catalog->import->profile;
	if (counter && counter->made == NO_INDEX && profile->metrics.count <= MAX_COUNTERS) {
		const char *name = text_at(catalog, counter, FIELD_NAME);
		bool is_time = field(catalog, counter, COUNTER_IS_TIME) == true;
		if (*name && profile_find_metric(profile, name).index == NO_INDEX)
			counter->made =
				profile_add_metric(profile,
						   (struct metric){name,
								   is_time ? UNIT_NS : UNIT_COUNT,
								   BASIS_EXACT})
					.index;
	}
	return (struct metric_id){counter ? counter->made : NO_INDEX};
}
