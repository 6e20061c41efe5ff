#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "formats/otf2/state.h"
#include "profile/communicators.h"
#include "profile/facts.h"

enum {
	/// A definition must fit in one of the library's chunks.
	MAX_STRING_BYTES = 64 * 1024,
	ROOT_NODE = 0,
};

/// Readers want each kind of definition numbered from 0, in order, and before it is used.
struct definer {
	struct archive_writer *writer;
	const struct profile *profile;
	OTF2_GlobalDefWriter *out;
	struct string_table strings;
	/// Their nodes follow the root.
	struct string_table hosts;
	uint32_t group_count;
	/// The texts of MPI's groups, and their ids.
	struct string_table member_lists;
	VEC(OTF2_GroupRef) member_groups;
};

static void definer_release(struct definer *definer)
{
	string_table_release(&definer->strings);
	string_table_release(&definer->hosts);
	string_table_release(&definer->member_lists);
	vec_release(&definer->member_groups);
}

/// Readers print names as they are, and those in Python refuse what is not UTF-8.
static OTF2_StringRef define_string(struct definer *definer, const char *raw)
{
	AUTO(memory_release) char *start = string_copy_prefix(raw, MAX_STRING_BYTES / 4);
	AUTO(buffer_release) struct buffer text = {0};
	text_append_printable(&text, start);
	size_t count = definer->strings.strings.count;
	uint32_t id = string_table_intern(&definer->strings, buffer_text(&text));
	if (id == count)
		archive_check(definer->writer, OTF2_GlobalDefWriter_WriteString(
						       definer->out, id, buffer_text(&text)));
	return id;
}

static void define_node(struct definer *definer, OTF2_SystemTreeNodeRef id, const char *name,
			const char *class_name, OTF2_SystemTreeNodeRef parent)
{
	OTF2_StringRef name_id = define_string(definer, name);
	archive_check(definer->writer, OTF2_GlobalDefWriter_WriteSystemTreeNode(
					       definer->out, id, name_id,
					       define_string(definer, class_name), parent));
}

static OTF2_SystemTreeNodeRef define_host(struct definer *definer, struct thread_id thread)
{
	const char *host = NULL;
	if (thread.index != NO_INDEX) {
		host = profile_text(definer->profile, FACT_OF_THREAD, thread.index, FACT_HOST);
		host = host ? host : profile_text(definer->profile, FACT_OF_RUN, 0, FACT_HOST);
	}
	host = host && *host ? host : "unknown";
	size_t count = definer->hosts.strings.count;
	uint32_t index = string_table_intern(&definer->hosts, host);
	if (index == count)
		define_node(definer, ROOT_NODE + 1 + index, host, "node", ROOT_NODE);
	return ROOT_NODE + 1 + index;
}

static void define_process(struct definer *definer, OTF2_LocationGroupRef id,
			   const struct process *process)
{
	AUTO(memory_release) char *name = NULL;
	if (process->rank != NO_INDEX) {
		name = string_format("MPI Rank %u", process->rank);
	} else {
		const struct thread *thread =
			&definer->profile->threads.items[process->thread.index];
		name = string_format("%s %u", thread->program, thread->pid);
	}
	OTF2_SystemTreeNodeRef host = define_host(definer, process->thread);
	archive_check(definer->writer, OTF2_GlobalDefWriter_WriteLocationGroup(
					       definer->out, id, define_string(definer, name),
					       OTF2_LOCATION_GROUP_TYPE_PROCESS, host,
					       OTF2_UNDEFINED_LOCATION_GROUP));
}

static void define_location(struct definer *definer, const struct location *location,
			    OTF2_LocationGroupRef group)
{
	const struct profile *profile = definer->profile;
	uint32_t thread = location->thread.index;
	AUTO(memory_release) char *name = NULL;
	if (thread == NO_INDEX)
		name = string_copy("[no events]");
	else
		name = string_format("%s %u%s", profile_thread_name(profile, location->thread),
				     profile->threads.items[thread].tid,
				     profile_text(profile, FACT_OF_THREAD, thread, FACT_UNRELIABLE)
					     ? " [unreliable]"
					     : "");
	archive_check(definer->writer,
		      OTF2_GlobalDefWriter_WriteLocation(
			      definer->out, location->id, define_string(definer, name),
			      OTF2_LOCATION_TYPE_CPU_THREAD, location->event_count, group));
}

/// A rank's group has its number, and other processes follow.
static void define_system(struct definer *definer, uint32_t rank_count)
{
	const struct archive_writer *writer = definer->writer;
	define_node(definer, ROOT_NODE, "machine", "machine", OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	AUTO(memory_release) uint32_t *groups = indices_new(writer->processes.count);
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		uint32_t process = process_of_rank(writer, rank);
		groups[process] = rank;
		define_process(definer, rank, &writer->processes.items[process]);
	}
	for (uint32_t i = 0, next = rank_count; i < writer->processes.count; i++) {
		if (groups[i] != NO_INDEX)
			continue;
		groups[i] = next++;
		define_process(definer, groups[i], &writer->processes.items[i]);
	}
	VEC_FOREACH(location, &writer->locations)
		define_location(definer, location, groups[location->process]);
}

static OTF2_RegionRole mpi_role(const char *name)
{
	// The first that the name contains counts.
	static const struct {
		const char *part;
		OTF2_RegionRole role;
	} roles[] = {
		{"barrier", OTF2_REGION_ROLE_BARRIER},
		{"neighbor", OTF2_REGION_ROLE_COLL_OTHER},
		{"allgather", OTF2_REGION_ROLE_COLL_ALL2ALL},
		{"allreduce", OTF2_REGION_ROLE_COLL_ALL2ALL},
		{"alltoall", OTF2_REGION_ROLE_COLL_ALL2ALL},
		{"reduce_scatter", OTF2_REGION_ROLE_COLL_ALL2ALL},
		{"bcast", OTF2_REGION_ROLE_COLL_ONE2ALL},
		{"scatter", OTF2_REGION_ROLE_COLL_ONE2ALL},
		{"gather", OTF2_REGION_ROLE_COLL_ALL2ONE},
		{"reduce", OTF2_REGION_ROLE_COLL_ALL2ONE},
		{"scan", OTF2_REGION_ROLE_COLL_OTHER},
		{"send", OTF2_REGION_ROLE_POINT2POINT},
		{"recv", OTF2_REGION_ROLE_POINT2POINT},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++)
		if (strcasestr(name, roles[i].part))
			return roles[i].role;
	return OTF2_REGION_ROLE_FUNCTION;
}

struct region_class {
	OTF2_RegionRole role;
	OTF2_Paradigm paradigm;
};

static struct region_class classify(const struct profile *profile, uint32_t function)
{
	static const struct {
		const char *label;
		struct region_class class;
	} classes[] = {
		{REGION_LABEL_OMP_PARALLEL, {OTF2_REGION_ROLE_PARALLEL, OTF2_PARADIGM_OPENMP}},
		{REGION_LABEL_OMP_BARRIER, {OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_OPENMP}},
		{REGION_LABEL_OMP_TASK, {OTF2_REGION_ROLE_TASK, OTF2_PARADIGM_OPENMP}},
	};
	const char *label = profile_text(profile, FACT_OF_FUNCTION, function, FACT_REGION);
	if (!label)
		return (struct region_class){OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER};
	if (strcmp(label, REGION_LABEL_MPI) == 0)
		return (struct region_class){mpi_role(profile->functions.items[function].name),
					     OTF2_PARADIGM_MPI};
	for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
		if (strcmp(label, classes[i].label) == 0)
			return classes[i].class;
	return (struct region_class){OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
}

static void define_region(struct definer *definer, OTF2_RegionRef id,
			  const struct function *function, const char *module,
			  struct region_class class)
{
	OTF2_StringRef name = define_string(definer, function->name);
	OTF2_StringRef symbol = define_string(definer, function->symbol);
	OTF2_StringRef description = define_string(definer, module);
	OTF2_StringRef file = define_string(definer, function->file);
	archive_check(definer->writer, OTF2_GlobalDefWriter_WriteRegion(
					       definer->out, id, name, symbol, description,
					       class.role, class.paradigm, OTF2_REGION_FLAG_NONE,
					       file, function->line, function->line));
}

static void define_regions(struct definer *definer)
{
	const struct profile *profile = definer->profile;
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		define_region(definer, i, function,
			      profile->modules.items[function->module.index].path,
			      classify(profile, i));
	}
	define_region(definer, own_time_region(definer->writer),
		      &(struct function){.symbol = "[hotseat]", .name = "[hotseat]", .file = ""},
		      "",
		      (struct region_class){OTF2_REGION_ROLE_ARTIFICIAL,
					    OTF2_PARADIGM_MEASUREMENT_SYSTEM});
}

static void define_counters(struct definer *definer)
{
	const int nano_exponent = -9;
	for (uint32_t i = 0; i < definer->writer->counters.count; i++) {
		const struct metric *metric =
			&definer->profile->metrics.items[definer->writer->counters.items[i].index];
		bool is_time = strcmp(metric->unit, UNIT_NS) == 0;
		OTF2_StringRef name = define_string(definer, metric->name);
		OTF2_StringRef unit = define_string(definer, is_time ? "s" : "#");
		archive_check(definer->writer,
			      OTF2_GlobalDefWriter_WriteMetricMember(
				      definer->out, i, name, name, OTF2_METRIC_TYPE_OTHER,
				      OTF2_METRIC_ACCUMULATED_START, OTF2_TYPE_UINT64,
				      OTF2_BASE_DECIMAL, is_time ? nano_exponent : 0, unit));
		archive_check(definer->writer,
			      OTF2_GlobalDefWriter_WriteMetricClass(definer->out, i, 1, &i,
								    OTF2_METRIC_SYNCHRONOUS,
								    OTF2_RECORDER_KIND_CPU));
	}
}

typedef VEC(uint64_t) member_list;

static OTF2_GroupRef define_group(struct definer *definer, OTF2_GroupType type,
				  OTF2_Paradigm paradigm, const member_list *members)
{
	archive_check(definer->writer,
		      OTF2_GlobalDefWriter_WriteGroup(
			      definer->out, definer->group_count, define_string(definer, ""), type,
			      paradigm, OTF2_GROUP_FLAG_NONE, members->count, members->items));
	return definer->group_count++;
}

static OTF2_GroupRef define_rank_group(struct definer *definer, const char *text)
{
	uint32_t index = string_table_intern(&definer->member_lists, text);
	if (index < definer->member_groups.count)
		return definer->member_groups.items[index];
	AUTO(vec_release) rank_list ranks = rank_list_parse(text);
	AUTO(vec_release) member_list members = {0};
	VEC_FOREACH(rank, &ranks)
		VEC_PUSH(&members, *rank);
	VEC_PUSH(&definer->member_groups,
		 define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, &members));
	return VEC_LAST(&definer->member_groups);
}

static void define_communicator(struct definer *definer, OTF2_CommRef id, const char *name,
				OTF2_GroupRef group)
{
	archive_check(definer->writer, OTF2_GlobalDefWriter_WriteComm(
					       definer->out, id, define_string(definer, name),
					       group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
}

static void define_paradigm(struct definer *definer, OTF2_Paradigm paradigm, const char *name,
			    OTF2_ParadigmClass class, const member_list *locations)
{
	archive_check(definer->writer,
		      OTF2_GlobalDefWriter_WriteParadigm(definer->out, paradigm,
							 define_string(definer, name), class));
	define_group(definer, OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigm, locations);
}

static void define_communicators(struct definer *definer, uint32_t rank_count)
{
	if (definer->profile->communicators.count == 0)
		return;
	AUTO(vec_release) member_list speakers = {0};
	for (uint32_t rank = 0; rank < rank_count; rank++)
		VEC_PUSH(&speakers, rank);
	define_paradigm(definer, OTF2_PARADIGM_MPI, "MPI", OTF2_PARADIGM_CLASS_PROCESS, &speakers);

	for (uint32_t i = 0; i < definer->profile->communicators.count; i++) {
		const struct communicator *communicator = &definer->profile->communicators.items[i];
		AUTO(memory_release)
		char *ranks = string_format("%s%s%s", communicator->members,
					    communicator->remote_size ? "," : "",
					    communicator->remote_members);
		define_communicator(definer, i, communicator->name,
				    define_rank_group(definer, ranks));
	}
}

static void define_teams(struct definer *definer)
{
	const struct archive_writer *writer = definer->writer;
	if (writer->teams.count == 0)
		return;
	AUTO(vec_release) member_list members = {0};
	VEC_FOREACH(location, &writer->locations)
		VEC_PUSH(&members, location->id);
	define_paradigm(definer, OTF2_PARADIGM_OPENMP, "OpenMP",
			OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN, &members);

	for (uint32_t i = 0; i < writer->teams.count; i++) {
		members.count = 0;
		VEC_FOREACH(location, &writer->teams.items[i].members)
			if (*location != NO_INDEX)
				VEC_PUSH(&members, *location);
		OTF2_GroupRef group = define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP,
						   OTF2_PARADIGM_OPENMP, &members);
		define_communicator(definer, definer->profile->communicators.count + i,
				    "Thread team", group);
	}
}

/// They are empty, but readers open one for each location.
static void write_local_definitions(struct archive_writer *writer)
{
	archive_check(writer, OTF2_Archive_OpenDefFiles(writer->archive));
	VEC_FOREACH(location, &writer->locations) {
		OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(writer->archive, location->id);
		archive_check(writer, local ? OTF2_Archive_CloseDefWriter(writer->archive, local)
					    : OTF2_ERROR_INVALID);
	}
	archive_check(writer, OTF2_Archive_CloseDefFiles(writer->archive));
}

/// The largest definition is a group of all locations.
static uint64_t chunk_bytes(const struct archive_writer *writer)
{
	uint64_t bytes = OTF2_CHUNK_SIZE_MIN + writer->locations.count * VARINT_MAX_BYTES;
	return bytes < OTF2_CHUNK_SIZE_MAX ? bytes : OTF2_CHUNK_SIZE_MAX;
}

void archive_write_definitions(struct archive_writer *writer, uint32_t rank_count)
{
	archive_check(writer, OTF2_Archive_SetDefChunkSize(writer->archive, chunk_bytes(writer)));
	write_local_definitions(writer);
	AUTO(definer_release)
	struct definer definer = {writer, writer->profile,
				  .out = OTF2_Archive_GetGlobalDefWriter(writer->archive)};
	if (!definer.out) {
		archive_note_result(writer, OTF2_ERROR_INVALID);
		return;
	}
	archive_check(writer, OTF2_GlobalDefWriter_WriteClockProperties(definer.out, NS_PER_S, 0,
									writer->end_ns + 1,
									OTF2_UNDEFINED_TIMESTAMP));
	define_string(&definer, "");
	define_system(&definer, rank_count);
	define_regions(&definer);
	define_counters(&definer);
	define_communicators(&definer, rank_count);
	define_teams(&definer);
}
