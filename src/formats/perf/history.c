#include "formats/perf/history.h"

#include <linux/perf_event.h>

#include "base/sorted.h"
#include "base/text.h"
#include "profile/module_path.h"

enum {
	/// Over all versions of all address spaces.
	MAX_MAPPINGS = 1 << 25,
	/// Of one space. The kernel's default limit is 65,530.
	MAX_MAPPINGS_OF_PROCESS = 1 << 18,
	MAX_NEWS = 1 << 25,
	EMPTY_SPACE = 0,
	KSYMBOL_IS_GONE = 1,
};

enum news_kind {
	NEWS_MAPPING,
	NEWS_NAME,
	NEWS_EXEC,
	NEWS_FORK,
	/// perf found the thread in /proc. Its mappings follow.
	NEWS_FOUND,
};

struct news {
	uint64_t time;
	enum news_kind kind;
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid;
	uint32_t parent_tid;
	const char *name;
	struct recorded_mapping mapping;
};

/// What holds from a time on: an index into the spaces or the lives.
struct version {
	uint64_t from;
	uint32_t index;
};

typedef VEC(struct version) version_list;

/// Versions, by a process's or a thread's id.
struct timelines {
	struct index_map by_id;
	VEC(version_list) lists;
};

struct space {
	struct address_space mappings;
	/// Any other process that has it copies it before a change.
	uint32_t owner_pid;
	bool is_shared;
};

/// A thread, from a fork or an exec to the next.
struct life {
	const char *name;
	const char *program;
	/// NO_INDEX before its first sample.
	uint32_t thread;
};

struct history {
	struct string_table strings;
	VEC(struct news) news;
	struct timelines processes;
	struct timelines threads;
	VEC(struct space) spaces;
	VEC(struct life) lives;
	struct address_space kernel;
	size_t mapping_count;
};

struct history *history_new(void)
{
	struct history *history = memory_new(1, sizeof(*history));
	VEC_PUSH(&history->spaces, (struct space){.is_shared = true});
	return history;
}

static void timelines_release(struct timelines *timelines)
{
	VEC_FOREACH(list, &timelines->lists)
		vec_release(list);
	vec_release(&timelines->lists);
	index_map_release(&timelines->by_id);
}

void history_free(struct history *history)
{
	string_table_release(&history->strings);
	vec_release(&history->news);
	timelines_release(&history->processes);
	timelines_release(&history->threads);
	VEC_FOREACH(space, &history->spaces)
		address_space_release(&space->mappings);
	vec_release(&history->spaces);
	vec_release(&history->lives);
	address_space_release(&history->kernel);
	free(history);
}

static void timelines_add(struct timelines *timelines, uint32_t id, uint64_t from, uint32_t index)
{
	if (index_map_get(&timelines->by_id, id) == NO_INDEX) {
		index_map_put(&timelines->by_id, id, timelines->lists.count);
		VEC_PUSH(&timelines->lists, (version_list){0});
	}
	version_list *list = &timelines->lists.items[index_map_get(&timelines->by_id, id)];
	VEC_PUSH(list, (struct version){from, index});
}

/// The first version also serves before its time. Returns NO_INDEX for an unknown id.
static inline uint32_t timelines_find(const struct timelines *timelines, uint32_t id, uint64_t time)
{
	uint32_t index = index_map_get(&timelines->by_id, id);
	if (index == NO_INDEX)
		return NO_INDEX;
	const version_list *list = &timelines->lists.items[index];
	if (VEC_LAST(list).from <= time)
		return VEC_LAST(list).index;
	size_t count = VEC_COUNT_UP_TO(list, from, time);
	return list->items[count > 0 ? count - 1 : 0].index;
}

static enum perf_module_kind classify(const char *path, uint16_t misc)
{
	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return text_starts_with(path, "[kernel.kallsyms") ? PERF_MODULE_KERNEL
								  : PERF_MODULE_KERNEL_PART;
	return module_path_is_fileless(path) ? PERF_MODULE_GENERATED : PERF_MODULE_FILE;
}

static void take_identity(struct history *history, struct perf_record *record,
			  struct file_identity *out)
{
	struct fields *in = &record->body;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		struct fields size = fields_take(in, sizeof(uint32_t), 1);
		struct fields id = fields_take(in, MAX_BUILD_ID_BYTES, 1);
		if (!in->has_failed)
			out->build_id = string_table_keep(
				&history->strings,
				build_id_format(fields_take(&id, size.in.bytes[0], 1)).text);
	} else {
		fields_u64(in); // device
		out->inode = fields_u64(in);
		out->inode_generation = fields_u64(in);
	}
	fields_u64(in); // protection and flags
}

static void take_mapping(struct history *history, struct perf_record *record, struct news *out)
{
	struct fields *in = &record->body;
	struct recorded_mapping *mapping = &out->mapping;
	out->pid = mapping->pid = fields_u32(in);
	out->tid = fields_u32(in);
	mapping->start = fields_u64(in);
	mapping->size_bytes = fields_u64(in);
	mapping->file_offset = fields_u64(in);
	if (record->type == PERF_RECORD_MMAP2)
		take_identity(history, record, &mapping->file);
	const char *path = fields_string(in);
	AUTO(memory_release) char *bare_path = module_path_undeleted(path);
	mapping->file.path = string_table_keep(&history->strings, bare_path);
	mapping->kind = classify(path, record->misc);
}

/// Returns false if the symbol is being removed.
static bool take_kernel_symbol(struct history *history, struct fields *in, struct news *out)
{
	out->mapping.kind = PERF_MODULE_KERNEL_SYMBOL;
	out->mapping.start = fields_u64(in);
	out->mapping.size_bytes = fields_u32(in);
	fields_u16(in); // type
	uint16_t flags = fields_u16(in);
	out->mapping.file.path = string_table_keep(&history->strings, fields_string(in));
	return !(flags & KSYMBOL_IS_GONE);
}

static bool maps_code_of_host(uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return !(misc & PERF_RECORD_MISC_MMAP_DATA) && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
	       mode != PERF_RECORD_MISC_GUEST_USER;
}

bool history_add(struct history *history, struct perf_record record, uint64_t time)
{
	struct fields *in = &record.body;
	struct news news = {.time = time, .mapping.file.build_id = ""};
	switch (record.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!maps_code_of_host(record.misc))
			return true;
		take_mapping(history, &record, &news);
		break;
	case PERF_RECORD_KSYMBOL:
		if (!take_kernel_symbol(history, in, &news))
			return true;
		break;
	case PERF_RECORD_COMM:
		news.kind = record.misc & PERF_RECORD_MISC_COMM_EXEC ? NEWS_EXEC : NEWS_NAME;
		news.pid = fields_u32(in);
		news.tid = fields_u32(in);
		news.name = string_table_keep(&history->strings, fields_string(in));
		break;
	case PERF_RECORD_FORK:
		news.kind = record.misc & PERF_RECORD_MISC_FORK_EXEC ? NEWS_FOUND : NEWS_FORK;
		news.pid = fields_u32(in);
		news.parent_pid = fields_u32(in);
		news.tid = fields_u32(in);
		news.parent_tid = fields_u32(in);
		break;
	default:
		return true;
	}
	if (!in->has_failed && history->news.count <= MAX_NEWS)
		VEC_PUSH(&history->news, news);
	return !in->has_failed;
}

static uint32_t latest_space(const struct history *history, uint32_t pid)
{
	uint32_t index = timelines_find(&history->processes, pid, UINT64_MAX);
	return index == NO_INDEX ? EMPTY_SPACE : index;
}

static bool displaces_other_code(const struct address_space *space, struct code_mapping mapping)
{
	const struct code_mapping *items = space->mappings.items;
	for (size_t i = VEC_COUNT_UP_TO(&space->mappings, end, mapping.start);
	     i < space->mappings.count && items[i].start < mapping.end; i++)
		if (items[i].module != mapping.module || items[i].load_bias != mapping.load_bias)
			return true;
	return false;
}

/// No sample can be in code before it is mapped, so a space needs a new version only when code
/// takes the place of other code. As in perf, an exec leaves the old mappings, which the kernel's
/// part of the exec is still called from.
static size_t add_to_process(struct history *history, const struct news *news,
			     struct code_mapping mapping)
{
	struct space *space = &history->spaces.items[latest_space(history, news->pid)];
	if (space->is_shared || space->owner_pid != news->pid ||
	    displaces_other_code(&space->mappings, mapping)) {
		struct space copy = {.owner_pid = news->pid};
		address_space_copy(&space->mappings, &copy.mappings);
		history->mapping_count += copy.mappings.mappings.count;
		timelines_add(&history->processes, news->pid, news->time, history->spaces.count);
		VEC_PUSH(&history->spaces, copy);
		space = &VEC_LAST(&history->spaces);
	}
	address_space_map(&space->mappings, mapping);
	history->mapping_count++;
	return space->mappings.mappings.count;
}

/// Returns how many mappings the space then has.
static size_t replay_mapping(struct history *history, const struct news *news,
			     struct perf_modules *modules, bool will_unwind)
{
	struct code_mapping mapping = perf_modules_map(modules, &news->mapping, will_unwind);
	enum perf_module_kind kind = news->mapping.kind;
	if (kind == PERF_MODULE_FILE || kind == PERF_MODULE_GENERATED)
		return add_to_process(history, news, mapping);
	// perf writes an empty mapping if it may not see where the kernel is.
	if (kind == PERF_MODULE_KERNEL && mapping.end == 0)
		mapping.end = UINT64_MAX;
	address_space_map(&history->kernel, mapping);
	return history->kernel.mappings.count;
}

static void begin_life(struct history *history, uint32_t tid, uint64_t time, const char *name,
		       const char *program)
{
	timelines_add(&history->threads, tid, time, history->lives.count);
	VEC_PUSH(&history->lives, (struct life){name, program, NO_INDEX});
}

static struct life life_at(const struct history *history, uint32_t tid, uint64_t time)
{
	uint32_t index = timelines_find(&history->threads, tid, time);
	return index == NO_INDEX ? (struct life){"", "", NO_INDEX} : history->lives.items[index];
}

static void replay_name(struct history *history, const struct news *news)
{
	uint32_t index = timelines_find(&history->threads, news->tid, UINT64_MAX);
	const char *program = life_at(history, news->pid, UINT64_MAX).program;
	if (news->kind == NEWS_EXEC || (news->pid == news->tid && !*program))
		program = news->name;
	if (index == NO_INDEX || news->kind == NEWS_EXEC)
		begin_life(history, news->tid, news->time, news->name, program);
	else
		history->lives.items[index] = (struct life){news->name, program, NO_INDEX};
}

static void replay_fork(struct history *history, const struct news *news)
{
	struct life parent = life_at(history, news->parent_tid, UINT64_MAX);
	// Before Linux 4.20, what perf found in /proc differs from a fork only in having no time.
	bool is_found = news->kind == NEWS_FOUND || news->time == 0;
	begin_life(history, news->tid, news->time, is_found ? "" : parent.name,
		   is_found ? "" : parent.program);
	if (news->pid == news->parent_pid || is_found)
		return;
	uint32_t space = latest_space(history, news->parent_pid);
	history->spaces.items[space].is_shared = true;
	timelines_add(&history->processes, news->pid, news->time, space);
}

struct error *history_settle(struct history *history, struct perf_modules *modules,
			     bool will_unwind)
{
	bool fits = history->news.count <= MAX_NEWS;
	VEC_SORT_BY(&history->news, time);
	for (size_t i = 0; fits && i < history->news.count; i++) {
		const struct news *news = &history->news.items[i];
		if (news->kind == NEWS_MAPPING)
			fits = replay_mapping(history, news, modules, will_unwind) <=
				       MAX_MAPPINGS_OF_PROCESS &&
			       history->mapping_count <= MAX_MAPPINGS;
		else if (news->kind == NEWS_NAME || news->kind == NEWS_EXEC)
			replay_name(history, news);
		else
			replay_fork(history, news);
	}
	if (!fits)
		return error_hint(error_new("it has more mappings than the limit of %s, or of %s "
					    "for one process",
					    text_count(MAX_MAPPINGS).text,
					    text_count(MAX_MAPPINGS_OF_PROCESS).text),
				  "turn it into text with `perf script`, and name that file");
	if (history->kernel.mappings.count == 0) {
		struct news anywhere = {
			.mapping = {.kind = PERF_MODULE_KERNEL,
				    .file = {.path = PERF_KERNEL_PATH, .build_id = ""}}};
		replay_mapping(history, &anywhere, modules, false);
	}
	return NULL;
}

static uint32_t define_thread(struct history *history, struct profile *profile, uint32_t pid,
			      uint32_t tid, uint64_t time)
{
	if (timelines_find(&history->threads, tid, time) == NO_INDEX)
		begin_life(history, tid, 0, tid == 0 && pid == 0 ? "swapper" : "", "");
	struct life *life = &history->lives.items[timelines_find(&history->threads, tid, time)];
	const char *program = *life->program ? life->program : life_at(history, pid, time).name;
	struct thread thread = {pid, tid, *life->name ? life->name : program, program};
	return life->thread = profile_add_thread(profile, thread).index;
}

struct moment history_moment(struct history *history, struct profile *profile, uint32_t pid,
			     uint32_t tid, uint64_t time)
{
	uint32_t thread = life_at(history, tid, time).thread;
	if (thread == NO_INDEX)
		thread = define_thread(history, profile, pid, tid, time);
	uint32_t space = timelines_find(&history->processes, pid, time);
	if (space == NO_INDEX)
		space = EMPTY_SPACE;
	return (struct moment){{thread}, space, &history->spaces.items[space].mappings};
}

const struct address_space *history_kernel_space(const struct history *history)
{
	return &history->kernel;
}
