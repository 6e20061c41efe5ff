#include "trace/regions.h"

#include "profile/facts.h"
#include "trace/code_names.h"

static const struct {
	/// The value of FACT_REGION.
	const char *label;
	/// For a region that has a name.
	const char *module;
	/// For one that is known by its code: what to call it.
	const char *noun;
	/// For its payloads, as the benchmarks `regions` and `mpi` find it.
	unsigned extra_cost_ns;
} kinds[REGION_KIND_COUNT] = {
	[REGION_MPI] = {REGION_LABEL_MPI, "[mpi]", NULL, 80},
	[REGION_ANNOTATED] = {REGION_LABEL_ANNOTATED, "[regions]", NULL, 0},
	[REGION_OMP_PARALLEL] = {REGION_LABEL_OMP_PARALLEL, NULL, "omp parallel", 700},
	[REGION_OMP_BARRIER] = {REGION_LABEL_OMP_BARRIER, NULL, "omp barrier", 200},
	[REGION_OMP_CLOSING_BARRIER] = {REGION_LABEL_OMP_BARRIER, NULL, "omp closing barrier", 0},
	[REGION_OMP_TASK] = {REGION_LABEL_OMP_TASK, NULL, "omp task", 200},
};

static const char *const incident_facts[INCIDENT_KIND_COUNT] = {
	[INCIDENT_RESUMED] = FACT_RESUMED_CALLS,	  [INCIDENT_OVERLAP] = FACT_REGION_OVERLAPS,
	[INCIDENT_NO_BEGINNING] = FACT_REGION_STRAY_ENDS, [INCIDENT_NO_END] = FACT_REGION_UNENDED,
	[INCIDENT_TOO_DEEP] = FACT_REGION_TOO_DEEP,
};

struct known_region {
	bool defined;
	struct region region;
};

struct incident_counts {
	uint64_t by_kind[INCIDENT_KIND_COUNT];
};

struct regions {
	struct region_directory *directory;
	struct recording *recording;
	struct code_names *code_names;
	/// By id.
	struct known_region known[MAX_REGIONS];
	/// By function.
	VEC(struct incident_counts) incidents;
};

struct regions *regions_new(struct region_directory *directory, struct recording *recording)
{
	struct regions *regions = memory_new(1, sizeof(*regions));
	regions->directory = directory;
	regions->recording = recording;
	regions->code_names = code_names_new(recording->profile, recording->debug_folders);
	return regions;
}

void regions_free(struct regions *regions)
{
	vec_release(&regions->incidents);
	code_names_free(regions->code_names);
	free(regions);
}

static void set_count(struct regions *regions, struct function_id function, const char *name,
		      uint64_t count)
{
	if (count > 0)
		profile_set_function_number(regions->recording->profile, function, name,
					    (double)count);
}

/// One past the highest id.
static uint32_t id_limit(const struct regions *regions)
{
	uint32_t last_id = regions->directory->last_id;
	return last_id < MAX_REGIONS ? last_id + 1 : MAX_REGIONS;
}

static struct function_id define_by_name(struct regions *regions, const struct wire_region *entry)
{
	struct profile *profile = regions->recording->profile;
	AUTO(memory_release)
	char *name = string_copy_prefix(regions->directory->names + entry->name_offset,
					entry->name_bytes);
	struct module_id module = profile_intern_module(
		profile, (struct module){.path = kinds[entry->kind].module, .build_id = ""});
	return profile_intern_function(
		profile,
		(struct function){.module = module, .symbol = name, .name = name, .file = ""});
}

static struct function_id define_by_code(struct regions *regions, const struct wire_region *entry)
{
	return profile_intern_function(
		regions->recording->profile,
		code_names_describe(regions->code_names, (struct module_id){entry->profile_module},
				    entry->elf_vaddr, entry->kind != REGION_OMP_BARRIER,
				    kinds[entry->kind].noun));
}

static bool define_region(struct regions *regions, uint32_t id)
{
	struct profile *profile = regions->recording->profile;
	const struct wire_region entry = regions->directory->entries[id];
	if (id >= id_limit(regions) || entry.kind >= REGION_KIND_COUNT ||
	    (uint64_t)entry.name_offset + entry.name_bytes > REGION_NAMES_BYTES ||
	    (kinds[entry.kind].noun && entry.profile_module >= profile->modules.count))
		return false;

	struct function_id function = kinds[entry.kind].noun ? define_by_code(regions, &entry)
							     : define_by_name(regions, &entry);
	profile_set_fact(profile, (struct fact){.subject = FACT_OF_FUNCTION,
						.index = function.index,
						.name = FACT_REGION,
						.text = kinds[entry.kind].label});
	set_count(regions, function, FACT_EXTRA_COST_NS, kinds[entry.kind].extra_cost_ns);
	regions->known[id] = (struct known_region){
		.defined = true, .region = {.function = function, .kind = entry.kind}};
	return true;
}

static const struct region *find_region(void *context, uint64_t id)
{
	struct regions *regions = context;
	if (id == NO_REGION || id >= MAX_REGIONS ||
	    !(regions->known[id].defined || define_region(regions, id)))
		return NULL;
	return &regions->known[id].region;
}

struct region_finder regions_finder(struct regions *regions)
{
	return (struct region_finder){.find = find_region, .context = regions};
}

void regions_note_incident(struct regions *regions, struct incident incident)
{
	while (regions->incidents.count <= incident.function.index)
		VEC_PUSH(&regions->incidents, (struct incident_counts){0});
	regions->incidents.items[incident.function.index].by_kind[incident.kind]++;
}

static uint64_t untimed_calls_of(const struct regions *regions, uint32_t id)
{
	uint64_t sum = 0;
	for (size_t stripe = 0; stripe < REGION_COUNT_STRIPES; stripe++)
		sum += regions->directory->untimed_calls[stripe][id];
	return sum;
}

void regions_add_untimed_calls(const struct regions *regions, uint64_t *calls)
{
	for (uint32_t id = 0; id < id_limit(regions); id++)
		if (regions->known[id].defined)
			calls[regions->known[id].region.function.index] +=
				untimed_calls_of(regions, id);
}

/// Regions that come to the same name share a function.
static void set_counts(struct regions *regions, const char *fact, const _Atomic uint64_t *by_id)
{
	size_t function_count = regions->recording->profile->functions.count;
	AUTO(memory_release) uint64_t *sums = memory_new(function_count, sizeof(*sums));
	for (uint32_t id = 0; id < id_limit(regions); id++)
		if (regions->known[id].defined)
			sums[regions->known[id].region.function.index] += by_id[id];
	for (uint32_t i = 0; i < function_count; i++)
		set_count(regions, (struct function_id){i}, fact, sums[i]);
}

void regions_update(struct regions *regions)
{
	for (uint32_t id = 0; id < id_limit(regions); id++)
		if (untimed_calls_of(regions, id) + regions->directory->merged_calls[id] > 0)
			find_region(regions, id);
	set_counts(regions, FACT_UNTIMED_RUNS, regions->directory->untimed_runs);
	set_counts(regions, FACT_MERGED_CALLS, regions->directory->merged_calls);
	for (uint32_t i = 0; i < regions->incidents.count; i++)
		for (size_t kind = 0; kind < INCIDENT_KIND_COUNT; kind++)
			set_count(regions, (struct function_id){i}, incident_facts[kind],
				  regions->incidents.items[i].by_kind[kind]);
	if (regions->directory->overflowed)
		recording_warn(
			regions->recording,
			error_hint(error_new("some regions are missing: a trace has room for %d, "
					     "with %d MB of names",
					     MAX_REGIONS - 1, REGION_NAMES_BYTES >> 20),
				   "use fewer different names"));
}

bool regions_mute(struct regions *regions, struct function_id function)
{
	bool muted = false;
	for (uint32_t id = 0; id < id_limit(regions); id++) {
		const struct known_region *known = &regions->known[id];
		if (known->defined && known->region.function.index == function.index &&
		    known->region.kind != REGION_MPI) {
			regions->directory->entries[id].muted = true;
			muted = true;
		}
	}
	set_count(regions, function, FACT_REGION_MUTED, muted);
	return muted;
}
